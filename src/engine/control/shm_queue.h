/* A one-way queue of messages between two ranks of a node, in memory that both map. */
#ifndef GP_ENGINE_CONTROL_SHM_QUEUE_H
#define GP_ENGINE_CONTROL_SHM_QUEUE_H

#include "transport/ring.h"

enum { GP_CLAIMS = 16384, GP_SHM_QUEUE_LONGEST = GP_EAGER_MAX + 1024 };

typedef struct gp_shm_queue {
    gp_ring_t *ring;    /* NULL if there is no shared-memory queue */
    uint64_t at, limit; /* bytes so far; and for the writer, how far it knows it may go */
    uint64_t passes;
    uint32_t claims;
} gp_shm_queue_t;

/* The reader makes it, and the writer attaches. These return whether they could. */
bool gp_shm_queue_create(gp_shm_queue_t *queue);
bool gp_shm_queue_attach(gp_shm_queue_t *queue, const gp_ring_id_t *id, int rank);

/* False if it is full. */
bool gp_shm_queue_write(gp_shm_queue_t *queue, uint32_t id, const void *message, size_t bytes);
/* The first message, aligned for any type; NULL if there is none. It stays until it is dropped.
 * `bytes` includes its padding. */
const void *gp_shm_queue_peek(gp_shm_queue_t *queue, uint32_t *id, size_t *bytes);
void gp_shm_queue_drop(gp_shm_queue_t *queue);

/* A claim word decides who moves a small message: the receiver takes it to copy, the sender to
 * revoke, and only one gets it. The queue's writer sets it, and gets 0 if too many are out. */
uint32_t gp_shm_queue_set_claim(gp_shm_queue_t *queue);
bool gp_shm_queue_take_claim(gp_shm_queue_t *queue, uint32_t claim);

/* The reader shows that it is in MPI, and whether it is moving any of the writer's messages. Its
 * life changes with each sign and each message that it reads. */
void gp_shm_queue_show_pass(gp_shm_queue_t *queue, bool begins);
bool gp_shm_queue_reader_is_in_pass(const gp_shm_queue_t *queue);
uint64_t gp_shm_queue_reader_life(const gp_shm_queue_t *queue);
void gp_shm_queue_show_receiving(gp_shm_queue_t *queue, bool receiving);
bool gp_shm_queue_is_receiving(const gp_shm_queue_t *queue);
/* The writer shows whether it has messages for which there was no room. */
void gp_shm_queue_show_backlog(gp_shm_queue_t *queue, bool backlog);
bool gp_shm_queue_has_backlog(const gp_shm_queue_t *queue);

#endif
