/* Ranks on this node with which device messages pass. Control messages to them go by a lane once
 * there is one, which costs a tenth of what MPI does. Needs the lock. */
#ifndef GP_ENGINE_CONTROL_ENDPOINT_H
#define GP_ENGINE_CONTROL_ENDPOINT_H

#include "base/list.h"
#include "engine/control/shm_queue.h"

typedef struct gp_neighbour {
    gp_list_t reading, behind; /* in the lists of those with a lane in, and with a backlog */
    gp_list_t backlog;
    int rank;
    gp_lane_t in, out;
    uint64_t last_taken;    /* when it was last known to have taken an offer that had a stake */
    bool wants_host_offers; /* its receives of large host messages are on a GPU */
    /* Whether it can fetch small messages by itself, and what it has been told of this rank. "No"
     * is final. */
    gp_answer_t takes_small_offers, told;
    struct gp_arrival **staked; /* its offers that it may yet withdraw, by stake */
} gp_neighbour_t;

/* Sends a message to gp_neighbours_on_message on another rank. */
typedef void gp_greeter_t(int rank, const void *message, size_t bytes);
void gp_neighbours_open(gp_greeter_t *greeter);

/* NULL until there is a lane to it. The second asks for one, once. */
gp_neighbour_t *gp_neighbour_find(int rank);
gp_neighbour_t *gp_neighbour_court(int rank);
bool gp_neighbour_wants_host_offers(int rank);
/* Of a rank whose lane a message has come by. */
gp_neighbour_t *gp_neighbour_sending(int rank);

/* As gp_control_send. */
void gp_neighbour_send(gp_neighbour_t *neighbour, uint32_t port, const void *message, size_t bytes,
                       unsigned *unsent);
void gp_neighbours_on_message(int rank, const void *message);
void gp_neighbour_on_host_offers(int rank, const void *message);
void gp_neighbour_on_small_offers(int rank, const void *message);
/* Whether any lane leads here. */
bool gp_neighbours_any(void);
void gp_neighbours_receive(void (*dispatch)(int rank, uint32_t port, const void *message));
/* Returns whether any message still waits for room. */
bool gp_neighbours_progress(void);
void gp_neighbours_close(void);

#endif
