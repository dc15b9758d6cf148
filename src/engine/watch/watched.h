/* One transfer that MPI moves, from its call until it is seen to end. Call without the lock. */
#ifndef GP_ENGINE_WATCH_WATCHED_H
#define GP_ENGINE_WATCH_WATCHED_H

#include "engine/core/operation.h"
#include "engine/taps/sightings.h"
#include "engine/trace/receipt.h"

typedef struct gp_watched {
    gp_list_t node;          /* among those that have one request handle */
    struct gp_watched *twin; /* the receive of a call that also sends */
    gp_comm_t *comm;
    const void *caller;
    bool persistent, active, strided;
    gp_receipt_t blank; /* what each start begins from */
    gp_receipt_t receipt;
    gp_receipt_handle_t receipt_handle;
    gp_interval_t read, written; /* its buffers; empty where no copy of them would tell anything */
    gp_sighting_t sighting;
} gp_watched_t;

/* These give NULL for a call that moves nothing, or that MPI will reject. The rest take NULL.
 * Either message may be NULL. */
gp_watched_t *gp_watched_messages(const gp_message_t *send, const gp_message_t *receive);
gp_watched_t *gp_watched_collective(gp_operation_t *operation, gp_comm_t *comm);
/* Gives the receive of a message that was probed its buffer. It has been started. */
void gp_watched_give_buffer(gp_watched_t *watched, const gp_message_t *receive);

/* Before MPI is given it. Returns its argument. */
gp_watched_t *gp_watched_start(gp_watched_t *watched, gp_awaited_t how);
void gp_watched_await(gp_watched_t *watched, gp_awaited_t how);
/* `status` is NULL if MPI refused to start it. */
void gp_watched_end(gp_watched_t *watched, int code, const MPI_Status *status);
/* The program has freed its request. A send counts as done, since MPI will deliver it. A receive is
 * left pending. */
void gp_watched_abandon(gp_watched_t *watched);
void gp_watched_destroy(gp_watched_t *watched);
void gp_watched_close(void);

#endif
