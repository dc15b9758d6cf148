/* The peer path: the receiver maps the sender's allocation by CUDA IPC, and pulls from it. */
#include "base/clock.h"
#include "base/status.h"
#include "record/format.h"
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
    gp_mapping_t *mapping;
    gp_event_t *began, *ended;
    bool end_lent; /* the next copy began where this one ended, and will release the event */
    uint64_t queued_ns;
} copy_t;

static const gp_channel_t *channel;
static GP_LIST_DEFINE(copies);

static void tell(int rank, int news, uint64_t id)
{
    message_t message = {id, news};
    channel->send(rank, GP_PATH_PEER, &message, sizeof message);
}

static void revoke_at(int importer, uint64_t id)
{
    tell(importer, REVOKED, id);
}

static void peer_open(const gp_channel_t *given, const gp_settings_t *settings)
{
    channel = given;
    gp_exports_open(revoke_at);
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

static CUresult map_source(copy_t *copy, CUdeviceptr *source)
{
    const gp_transfer_t *transfer = copy->transfer;
    const gp_export_t *allocation = &transfer->offer->allocation;
    *source = gp_address(transfer->offer->address);
    if (transfer->rank == channel->rank)
        return CUDA_SUCCESS;

    bool opened;
    CUresult result =
        gp_mapping_acquire(transfer->rank, allocation, transfer->context, &copy->mapping, &opened);
    if (result != CUDA_SUCCESS)
        return result;
    if (opened)
        tell(transfer->rank, MAPPED, allocation->id);
    *source = copy->mapping->local + (*source - allocation->base);
    return CUDA_SUCCESS;
}

/* The copy that a new one in this context will follow with no pause, if any. */
static copy_t *still_running(const gp_context_t *context)
{
    copy_t *last = gp_list_empty(&copies) ? NULL : GP_OWNER(copies.prev, copy_t, node);
    bool running = last && last->transfer->context == context &&
                   gp_event_query(last->ended) == CUDA_ERROR_NOT_READY;
    return running ? last : NULL;
}

static CUresult enqueue(copy_t *copy, CUdeviceptr source)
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
            gp_cu.copy_peer(gp_address(transfer->buffer.address), context->handle, source,
                            context->handle, transfer->bytes, context->streams[GP_STREAM_PEER]);
    if (result == CUDA_SUCCESS)
        result = gp_event_record(context, GP_STREAM_PEER, true, &copy->ended);
    if (result == CUDA_SUCCESS && before) {
        copy->began = before->ended;
        before->end_lent = true;
    }
    return result;
}

static void finish(copy_t *copy, CUresult error, gp_reason_t failed_step)
{
    gp_transfer_t *transfer = copy->transfer;
    gp_list_remove(&copy->node);
    gp_event_release(copy->began);
    if (!copy->end_lent)
        gp_event_release(copy->ended);
    if (copy->mapping)
        gp_mapping_release(copy->mapping);
    free(copy);
    transfer->outcome.error = error;
    if (error != CUDA_SUCCESS)
        transfer->outcome.reason = failed_step;
    transfer->finished(transfer);
}

static void peer_start(gp_transfer_t *transfer)
{
    copy_t *copy = gp_alloc(sizeof *copy);
    gp_list_init(&copy->node);
    copy->transfer = transfer;

    gp_reason_t step = GP_REASON_EXPORT_FAILED;
    CUresult result = transfer->offer->allocation.error;
    transfer->outcome.one_buffer = result != CUDA_SUCCESS;
    if (result == CUDA_SUCCESS) {
        step = GP_REASON_OPEN_FAILED;
        result = gp_context_enter(transfer->context);
    }
    if (result == CUDA_SUCCESS) {
        CUdeviceptr source;
        result = map_source(copy, &source);
        if (result == CUDA_SUCCESS) {
            step = GP_REASON_COPY_FAILED;
            result = enqueue(copy, source);
        }
        gp_context_leave();
    }
    if (result == CUDA_SUCCESS)
        gp_list_append(&copies, &copy->node);
    else
        finish(copy, result, step);
}

static void time_copy(const copy_t *copy)
{
    gp_outcome_t *outcome = &copy->transfer->outcome;
    float milliseconds;
    if (gp_cu.event_elapsed(&milliseconds, copy->began->handle, copy->ended->handle) ==
        CUDA_SUCCESS) {
        outcome->move_ns = (uint64_t)(milliseconds * (double)GP_MILLISECOND);
        outcome->timing = GP_TIMING_WHOLE;
    } else {
        outcome->move_ns = gp_now() - copy->queued_ns;
        outcome->timing = GP_TIMING_INCLUDES_WAIT;
    }
}

static bool peer_progress(void)
{
    for (copy_t *copy; (copy = GP_LIST_FIRST(&copies, copy_t, node));) {
        CUresult result = gp_event_query(copy->ended);
        if (result == CUDA_ERROR_NOT_READY)
            return true;
        if (result == CUDA_SUCCESS)
            time_copy(copy);
        finish(copy, result, GP_REASON_COPY_FAILED);
    }
    gp_exports_sweep();
    return false;
}

static void peer_close(void)
{
    gp_mappings_close();
    gp_exports_close();
}

const gp_transport_ops_t gp_peer_ops = {
    .open = peer_open,
    .offer = peer_offer,
    .start = peer_start,
    .deliver = peer_deliver,
    .progress = peer_progress,
    .close = peer_close,
};
