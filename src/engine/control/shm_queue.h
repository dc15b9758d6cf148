/* A one-way queue of messages between two ranks of a node, in memory that both map. */
#ifndef GP_ENGINE_CONTROL_SHM_QUEUE_H
#define GP_ENGINE_CONTROL_SHM_QUEUE_H

#include "transport/ring.h"

enum { GP_STAKES = 16384, GP_LANE_LONGEST = GP_EAGER_MAX + 1024 };

typedef struct gp_lane {
    gp_ring_t *ring;    /* NULL if there is no lane */
    uint64_t at, limit; /* bytes so far; and for the writer, how far it knows it may go */
    uint32_t stakes;
} gp_lane_t;

/* The reader makes it, and the writer attaches. These return whether they could. */
bool gp_lane_create(gp_lane_t *lane);
bool gp_lane_attach(gp_lane_t *lane, const gp_ring_id_t *id);

/* False if it is full. */
bool gp_lane_write(gp_lane_t *lane, uint32_t port, const void *message, size_t bytes);
/* The first message, aligned for any type; NULL if there is none. It stays until it is dropped. */
const void *gp_lane_peek(gp_lane_t *lane, uint32_t *port);
void gp_lane_drop(gp_lane_t *lane);

/* A stake is something that either end may take, and only one gets. The writer sets it; 0 means
 * that too many are out. */
uint32_t gp_lane_set_stake(gp_lane_t *lane);
bool gp_lane_take_stake(gp_lane_t *lane, uint32_t stake);

#endif
