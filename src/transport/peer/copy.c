/* Peer copies by the GPU's copy engines. */
#include "base/clock.h"
#include "base/status.h"
#include "record/format.h"
#include "transport/peer/check.h"
#include "transport/peer/peer.h"

#include <stdlib.h>

/* Timed on the GPU, so that a program which computes before it waits does not slow the figure. */
typedef struct copy {
    gp_list_t node;
    gp_transfer_t *transfer;
    gp_event_t *began, *ended;
    bool end_lent; /* the next copy began where this one ended, and will release the event */
    uint64_t queued_ns;
} copy_t;

static GP_LIST_DEFINE(copies);
static uint64_t last_looked, last_ended;

/* The copy that a new one in this context will follow with no pause, if any. */
static copy_t *still_running(const gp_context_t *context)
{
    copy_t *last = gp_list_empty(&copies) ? NULL : GP_OWNER(copies.prev, copy_t, node);
    bool running = last && last->transfer->context == context &&
                   gp_event_query(last->ended) == CUDA_ERROR_NOT_READY;
    return running ? last : NULL;
}

static CUresult enqueue(copy_t *copy)
{
    gp_transfer_t *transfer = copy->transfer;
    gp_context_t *context = transfer->context;
    copy->queued_ns = gp_now();
    /* Each timed event idles the GPU for a microsecond, so back-to-back copies share one. */
    copy_t *before = still_running(context);
    CUresult result =
        before ? CUDA_SUCCESS : gp_event_record(context, GP_STREAM_PEER, true, &copy->began);
    /* A mapping belongs to the context that opened it, so that is both ends of the copy. */
    if (result == CUDA_SUCCESS)
        result = gp_cu.copy_peer(gp_address(transfer->buffer.address), context->handle,
                                 gp_peer_state(transfer)->source, context->handle, transfer->bytes,
                                 context->streams[GP_STREAM_PEER]);
    if (result == CUDA_SUCCESS)
        result = gp_event_record(context, GP_STREAM_PEER, true, &copy->ended);
    if (result == CUDA_SUCCESS && before) {
        copy->began = before->ended;
        before->end_lent = true;
    }
    return result;
}

static void finish(copy_t *copy, CUresult error)
{
    gp_transfer_t *transfer = copy->transfer;
    gp_list_remove(&copy->node);
    gp_event_release(copy->began);
    if (!copy->end_lent)
        gp_event_release(copy->ended);
    free(copy);
    gp_peer_finish(transfer, error, GP_REASON_COPY_FAILED);
}

void gp_peer_copy(gp_transfer_t *transfer)
{
    copy_t *copy = gp_alloc(sizeof *copy);
    gp_list_init(&copy->node);
    copy->transfer = transfer;
    CUresult result = gp_context_enter(transfer->context);
    if (result == CUDA_SUCCESS) {
        result = enqueue(copy);
        gp_context_leave();
    }
    if (result == CUDA_SUCCESS)
        gp_list_append(&copies, &copy->node);
    else
        finish(copy, result);
}

static void time_copy(const copy_t *copy, uint64_t now)
{
    gp_outcome_t *outcome = &copy->transfer->outcome;
    float milliseconds;
    GP_RELAXED;
    outcome->cost_ns = gp_was_watched(copy->queued_ns, last_looked, now)
                           ? now - gp_max(copy->queued_ns, last_ended)
                           : 0;
    copy->transfer->began_ns = copy->queued_ns;
    copy->transfer->ended_ns = last_ended = now;
    if (gp_cu.event_elapsed(&milliseconds, copy->began->handle, copy->ended->handle) ==
            CUDA_SUCCESS &&
        milliseconds > 0) {
        outcome->move_ns = (uint64_t)(milliseconds * (double)GP_MILLISECOND);
        outcome->timing = GP_TIMING_WHOLE;
    } else {
        outcome->move_ns = now - copy->queued_ns;
        outcome->timing = GP_TIMING_INCLUDES_WAIT;
    }
}

bool gp_peer_copies_progress(void)
{
    for (copy_t *copy; (copy = GP_LIST_FIRST(&copies, copy_t, node));) {
        CUresult result = gp_event_query(copy->ended);
        uint64_t now = gp_now();
        if (result == CUDA_SUCCESS)
            time_copy(copy, now);
        last_looked = now;
        if (result == CUDA_ERROR_NOT_READY) {
            gp_peer_check_overdue(copy->transfer, now - gp_max(copy->queued_ns, last_ended));
            return true;
        }
        finish(copy, result);
    }
    return false;
}
