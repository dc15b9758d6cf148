/* The peer path: the receiver maps the sender's allocation by CUDA IPC, and pulls from it. */
#include "transport/peer.h"

#include "base/clock.h"
#include "base/status.h"
#include "record/format.h"
#include "transport/peer_check.h"
#include "transport/peer_exports.h"
#include "transport/peer_mappings.h"

#include <stdlib.h>

typedef struct message {
    uint64_t id;
    enum { MAPPED, REVOKED } news;
} message_t;

/* Timed on the GPU, so that a program which computes before it waits does not slow the figure. */
typedef struct copy {
    gp_list_t node;
    gp_transfer_t *transfer;
    gp_event_t *began, *ended;
    bool end_lent; /* the next copy began where this one ended, and will release the event */
    uint64_t queued_ns;
} copy_t;

static const gp_channel_t *channel;
static GP_LIST_DEFINE(copies);
static uint64_t last_looked, last_ended;

static void tell(int rank, int news, uint64_t id)
{
    message_t message = {id, news};
    channel->send(rank, GP_PATH_PEER, &message, sizeof message);
}

static void revoke_at(int importer, uint64_t id)
{
    tell(importer, REVOKED, id);
}

static void tell_mapped(int exporter, uint64_t id)
{
    tell(exporter, MAPPED, id);
}

static void peer_open(const gp_channel_t *given, const gp_settings_t *settings)
{
    channel = given;
    gp_exports_open(revoke_at);
    gp_peer_check_open(settings, channel->rank, tell_mapped);
    gp_mappings_open(settings->map_entries, settings->map_bytes);
}

static void peer_offer(const gp_transfer_t *transfer, gp_offer_t *offer)
{
    if (transfer->buffer.memory == GP_MEMORY_DEVICE && transfer->rank != channel->rank &&
        offer->preferred != GP_PATH_STAGED)
        offer->allocation = gp_exports_get(&transfer->buffer, transfer->context);
}

static void peer_deliver(int rank, const void *data)
{
    const message_t *message = data;
    if (message->news == MAPPED)
        gp_exports_add_importer(message->id, rank);
    else
        gp_mappings_revoke(rank, message->id);
}

bool gp_peer_map(gp_transfer_t *transfer, gp_peer_use_t use)
{
    const gp_export_t *allocation = &transfer->offer->allocation;
    gp_outcome_t *outcome = &transfer->outcome;
    transfer->source = gp_address(transfer->offer->address);
    if (transfer->rank == channel->rank)
        return true;
    outcome->one_buffer = allocation->error != CUDA_SUCCESS;
    outcome->error = outcome->one_buffer
                         ? allocation->error
                         : gp_mapping_acquire(transfer->rank, allocation, transfer->context,
                                              &transfer->mapping, &transfer->setup_ns);
    if (outcome->error != CUDA_SUCCESS) {
        outcome->reason = outcome->one_buffer ? GP_REASON_EXPORT_FAILED : GP_REASON_OPEN_FAILED;
        return false;
    }
    if (transfer->setup_ns)
        tell_mapped(transfer->rank, allocation->id);
    if (!gp_peer_check(transfer, use)) {
        gp_peer_unmap(transfer);
        return false;
    }
    transfer->source += transfer->mapping->local - allocation->base;
    return true;
}

void gp_peer_unmap(gp_transfer_t *transfer)
{
    if (transfer->mapping)
        gp_mapping_release(transfer->mapping);
    transfer->mapping = NULL;
}

void gp_peer_finish(gp_transfer_t *transfer, CUresult error, gp_reason_t failed_step)
{
    gp_peer_unmap(transfer);
    transfer->outcome.error = error;
    if (error != CUDA_SUCCESS)
        transfer->outcome.reason = failed_step;
    transfer->finished(transfer);
}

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
    const gp_transfer_t *transfer = copy->transfer;
    gp_context_t *context = transfer->context;
    copy->queued_ns = gp_now();
    /* Each timed event idles the GPU for a microsecond, so back-to-back copies share one. */
    copy_t *before = still_running(context);
    CUresult result =
        before ? CUDA_SUCCESS : gp_event_record(context, GP_STREAM_PEER, true, &copy->began);
    /* A mapping belongs to the context that opened it, so that is both ends of the copy. */
    if (result == CUDA_SUCCESS)
        result =
            gp_cu.copy_peer(gp_address(transfer->buffer.address), context->handle, transfer->source,
                            context->handle, transfer->bytes, context->streams[GP_STREAM_PEER]);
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

static void peer_start(gp_transfer_t *transfer)
{
    bool strided = transfer->from_shape || transfer->to_shape;
    if (!gp_peer_map(transfer, strided ? GP_PEER_KERNEL_READS : GP_PEER_READS))
        transfer->finished(transfer);
    else if (transfer->by_kernel)
        gp_peer_kernels_add(transfer);
    else
        gp_peer_copy(transfer);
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
        CUDA_SUCCESS) {
        outcome->move_ns = (uint64_t)(milliseconds * (double)GP_MILLISECOND);
        outcome->timing = GP_TIMING_WHOLE;
    } else {
        outcome->move_ns = now - copy->queued_ns;
        outcome->timing = GP_TIMING_INCLUDES_WAIT;
    }
}

static bool peer_progress(void)
{
    bool busy = gp_peer_kernels_progress();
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
    if (!busy) {
        gp_exports_sweep();
        gp_mappings_sweep();
    }
    return busy;
}

static void peer_close(void)
{
    gp_peer_check_close();
    gp_mappings_close();
    gp_exports_close();
}

const gp_transport_ops_t gp_peer_ops = {
    .open = peer_open,
    .offer = peer_offer,
    .start = peer_start,
    .deliver = peer_deliver,
    .flush = gp_peer_kernels_flush,
    .progress = peer_progress,
    .close = peer_close,
};
