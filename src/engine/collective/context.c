#include "engine/collective/context.h"

#include "engine/calls/post.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"
#include "engine/trace/receipt.h"

#include <limits.h>
#include <stdlib.h>

int gp_coll_open(gp_coll_t *coll, const gp_operation_t *operation, gp_comm_t *comm,
                 const gp_receipt_t *receipt)
{
    int code = gp_comm_agree_on_tags(comm, operation->comm);
    if (code != MPI_SUCCESS)
        return code;
    *coll = (gp_coll_t){.operation = operation,
                        .comm = comm,
                        .rank = comm->rank,
                        .size = comm->size,
                        .error = GP_NO_ERROR,
                        .receipt = *receipt};
    if (operation->pattern == GP_PATTERN_REDUCE_SCATTER)
        coll->share_ends = gp_share_ends(operation, comm->size);
    /* Stands if this rank has nothing to send or receive. */
    coll->receipt.path = GP_PATH_HOST;
    coll->receipt.reason = GP_REASON_EMPTY;
    coll->receipt.timing = GP_TIMING_INCLUDES_WAIT;
    gp_lock();
    coll->receipt_handle = gp_receipt_begin_collective(&coll->receipt, operation->caller);
    gp_unlock();
    return MPI_SUCCESS;
}

/* Only the program's own communicator hears of an error, and only of the first. */
static void keep_error(gp_coll_t *coll, gp_error_t error)
{
    if (error.code == MPI_SUCCESS || coll->error.code != MPI_SUCCESS) {
        free(error.why);
        return;
    }
    coll->error = error;
    coll->error.comm = coll->operation->comm;
}

void gp_coll_fail(gp_coll_t *coll, const char *doing, CUresult result)
{
    coll->receipt.error = (uint16_t)result;
    keep_error(coll, gp_error_of(MPI_ERR_OTHER, coll->operation->comm, coll->operation->name,
                                 "%s failed with %s", doing, gp_driver_error(result)));
}

bool gp_coll_is_sound(gp_coll_t *coll)
{
    int failed = coll->error.code != MPI_SUCCESS ? coll->rank : coll->size;
    int code = PMPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MIN, coll->operation->comm);
    if (code != MPI_SUCCESS)
        keep_error(coll, (gp_error_t){.code = code, .comm = MPI_COMM_NULL});
    else if (failed < coll->size)
        keep_error(coll, gp_error_of(MPI_ERR_OTHER, coll->operation->comm, coll->operation->name,
                                     "it failed on rank %d of the communicator", failed));
    return coll->error.code == MPI_SUCCESS;
}

/* A rank that failed has passed on wrong data, so every rank must hear of it. */
int gp_coll_close(gp_coll_t *coll)
{
    free(coll->share_ends);
    bool sound = coll->agreed || gp_coll_is_sound(coll);
    gp_lock();
    gp_receipt_end_collective(&coll->receipt, coll->receipt_handle, !sound);
    gp_unlock();
    return gp_error_raise(coll->error);
}

/* A copy within the rank, or a small block, says least of how the data went. */
static unsigned slowness_of(const gp_receipt_t *part)
{
    unsigned grade = part->path == GP_PATH_HOST ? 3 : 0;
    for (unsigned i = 0; i < GP_TRANSPORT_COUNT; i++)
        if (part->path == gp_paths[i])
            grade = 4 + i;
    if (part->peer == gp_engine.rank)
        grade = 1;
    else if (part->reason == GP_REASON_SMALL_MESSAGE)
        grade = 2;
    return (grade * 2 + gp_reason_info(part->reason)->fallback) << 8 | part->link.class_;
}

void gp_coll_note(gp_coll_t *coll, const gp_receipt_t *part)
{
    gp_receipt_t *receipt = &coll->receipt;
    receipt->flags |= part->flags & ~(GP_FLAG_AT_SENDER | GP_FLAG_IN_COLLECTIVE);
    if (receipt->gpu == GP_NO_GPU)
        receipt->gpu = part->gpu;
    if (slowness_of(part) <= coll->slowness)
        return;
    coll->slowness = slowness_of(part);
    receipt->path = part->path;
    receipt->link = part->link;
    receipt->reason = part->reason;
    receipt->error = part->error;
}

void gp_coll_note_staged(gp_coll_t *coll, gp_reason_t reason, CUresult cause)
{
    coll->slowness = UINT_MAX;
    coll->receipt.path = GP_PATH_STAGED;
    coll->receipt.link = (gp_link_t){GP_LINK_UNKNOWN, 0};
    coll->receipt.reason = reason;
    coll->receipt.error = (uint16_t)cause;
}

void gp_coll_wait(gp_coll_t *coll)
{
    gp_lock();
    for (int i = 0; i < coll->posted_count; i++) {
        gp_request_wait(coll->posted[i]);
        gp_coll_note(coll, &coll->posted[i]->receipt);
        keep_error(coll, gp_request_retire(coll->posted[i]));
    }
    gp_unlock();
    coll->posted_count = 0;
}

void gp_coll_post(gp_coll_t *coll, gp_op_t op, int peer, gp_data_block_t part, bool from_copy)
{
    if (!gp_data_block_bytes(part))
        return;
    gp_lock();
    gp_message_t message = {coll->operation->call,
                            coll->operation->caller,
                            part.buffer,
                            (gp_count_t)part.count,
                            part.type,
                            gp_comm_world_rank(coll->comm, peer),
                            coll->comm->tags[op == GP_OP_SEND ? coll->rank : peer],
                            gp_engine.comm};
    gp_unlock();
    gp_error_t error = GP_NO_ERROR;
    gp_request_t *request = gp_post_part(&message, op, from_copy, &error);
    if (!request) { /* an empty message keeps the other rank in step */
        keep_error(coll, error);
        message.count = 0;
        message.type = MPI_BYTE;
        request = gp_post_part(&message, op, false, &error);
    }
    if (!request)
        gp_die("%s: MPI refused one of its messages", coll->operation->name);
    coll->posted[coll->posted_count++] = request;
}
