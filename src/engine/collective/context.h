/* The ranks of one collective, and its messages. Those are ordinary sends and receives on the
 * private communicator, so they take every path, datatype and mix of memory. Call without the lock.
 */
#ifndef GP_ENGINE_COLLECTIVE_CONTEXT_H
#define GP_ENGINE_COLLECTIVE_CONTEXT_H

#include "engine/fallback/buffers.h"
#include "engine/pt2pt/request.h"
#include "schedule/schedule.h"

typedef struct gp_coll {
    const gp_operation_t *operation;
    gp_comm_t *comm;
    int rank, size;
    size_t *share_ends; /* of a reduce-scatter */
    gp_request_t *posted[GP_MOST_POSTED];
    int posted_count;
    gp_error_t error;
    gp_receipt_t receipt;
    gp_receipt_handle_t receipt_handle;
    bool agreed;       /* every rank knows that all have finished well */
    unsigned slowness; /* of what the receipt names so far */
} gp_coll_t;

/* These two return what they have raised. */
int gp_coll_open(gp_coll_t *coll, const gp_operation_t *operation, gp_comm_t *comm,
                 const gp_receipt_t *receipt);
int gp_coll_close(gp_coll_t *coll);

/* An empty part is skipped. With `from_copy`, a send's buffer is free again at once. */
void gp_coll_post(gp_coll_t *coll, gp_op_t op, int peer, gp_data_block_t part, bool from_copy);
void gp_coll_wait(gp_coll_t *coll);

void gp_coll_fail(gp_coll_t *coll, const char *doing, CUresult result);
/* Collective: whether no rank has failed. */
bool gp_coll_is_sound(gp_coll_t *coll);
/* The receipt names the slowest thing that it is told of. */
void gp_coll_note(gp_coll_t *coll, const gp_receipt_t *part);
/* Work that was meant for the GPU has passed through the host. */
void gp_coll_note_staged(gp_coll_t *coll, gp_reason_t reason, CUresult cause);

#endif
