/* The sender's half of staging: device to ring, then word to the receiver. */
#include "base/clock.h"
#include "base/list.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/status.h"
#include "cuda/stall.h"
#include "transport/staged/staged.h"

#include <stdlib.h>
#include <string.h>

/* Smaller messages get smaller chunks, so that their two hops still overlap. */
enum { CHUNKS_WANTED = 8, SMALLEST_CHUNK = 256 << 10 };
/* Through MPI each chunk costs a handshake, and over TCP a large one overflows the CPU's cache. */
enum { SMALLEST_BY_MPI = 512 << 10, LARGEST_BY_MPI = 1 << 20 };

typedef struct receiver {
    gp_list_t node; /* in `waiting`, while it has outflows */
    gp_list_t outflows;
    int rank;
    size_t held, held_limited; /* bytes of the ring; those of messages with a limit of their own */
    char *spare;               /* a chunk that is not in the ring */
    uint64_t starved_since;
} receiver_t;

/* A message that has bytes not yet queued. */
typedef struct outflow {
    gp_list_t node;
    gp_staged_message_t pull;
    size_t queued, chunk_bytes;
    uint64_t began;
} outflow_t;

typedef struct gp_outchunk {
    gp_list_t node;
    receiver_t *receiver;
    gp_staged_message_t message;
    char *slot;
    gp_event_t *copied;
    gp_bulk_t *bulk;
    uint64_t queued_ns, outflow_began;
} outchunk_t;

static gp_ring_t *ring;
static size_t all_held;
static gp_map_t receivers;
static GP_LIST_DEFINE(waiting);
static GP_LIST_DEFINE(copying);
static GP_LIST_DEFINE(in_mpi);
static GP_LIST_DEFINE(lent);
static uint64_t last_copied_ns;

gp_ring_t *gp_staged_outbound_ring(const gp_context_t *context)
{
    if (!ring)
        ring = gp_ring_create(gp_staged.settings->ring,
                              context ? context->gpu.bus_id : GP_BUS_ID_NONE);
    return ring;
}

static receiver_t *receiver_of(int rank)
{
    receiver_t *receiver = gp_map_get(&receivers, gp_key((uint64_t)rank, 0));
    if (!receiver) {
        receiver = gp_alloc(sizeof *receiver);
        receiver->rank = rank;
        gp_list_init(&receiver->node);
        gp_list_init(&receiver->outflows);
        gp_map_put(&receivers, gp_key((uint64_t)rank, 0), receiver);
    }
    return receiver;
}

void gp_staged_on_pull(int rank, const gp_staged_message_t *pull)
{
    gp_staged_message_t refusal = {.type = GP_STAGED_CHUNK,
                                   .error = CUDA_ERROR_OUT_OF_MEMORY,
                                   .inflow = pull->inflow,
                                   .bytes = pull->bytes};
    if (!gp_staged_outbound_ring(pull->sender->context)) {
        gp_staged_tell(rank, &refusal);
        return;
    }
    outflow_t *outflow = gp_alloc(sizeof *outflow);
    outflow->pull = *pull;
    size_t limit =
        gp_min(gp_min(gp_staged.settings->chunk, pull->chunk_limit), gp_ring_chunk_limit(ring));
    size_t share = (pull->bytes / CHUNKS_WANTED + GP_RING_UNIT - 1) / GP_RING_UNIT * GP_RING_UNIT;
    if (!pull->shared || !pull->sender->context)
        share = gp_min(gp_max(share, SMALLEST_BY_MPI), LARGEST_BY_MPI);
    outflow->chunk_bytes = gp_min(limit, gp_max(share, SMALLEST_CHUNK));

    receiver_t *receiver = receiver_of(rank);
    gp_list_append(&receiver->outflows, &outflow->node);
    if (gp_list_empty(&receiver->node))
        gp_list_append(&waiting, &receiver->node);
}

static void release(outchunk_t *chunk)
{
    if (chunk->slot == chunk->receiver->spare) {
        free(chunk->slot);
        chunk->receiver->spare = NULL;
    } else {
        gp_ring_give(ring, chunk->slot, chunk->message.bytes);
        chunk->receiver->held -= gp_max(chunk->message.bytes, GP_RING_UNIT);
        if (chunk->message.held_limit != UINT64_MAX)
            chunk->receiver->held_limited -= gp_max(chunk->message.bytes, GP_RING_UNIT);
        all_held -= gp_max(chunk->message.bytes, GP_RING_UNIT);
    }
    gp_list_remove(&chunk->node);
    free(chunk);
}

void gp_staged_on_freed(const gp_staged_message_t *freed)
{
    release(freed->chunk);
}

static char *find_room(receiver_t *receiver, size_t held_limit, size_t bytes)
{
    /* A receiver that has gone off to compute must leave some of the ring for the others. */
    size_t share = (ring->id.bytes - gp_min(all_held - receiver->held, ring->id.bytes)) / 4 * 3;
    char *slot = receiver->held < share && receiver->held_limited < held_limit
                     ? gp_ring_take(ring, bytes)
                     : NULL;
    if (slot) {
        if (held_limit != UINT64_MAX)
            receiver->held_limited += gp_max(bytes, GP_RING_UNIT);
        receiver->held += gp_max(bytes, GP_RING_UNIT);
        all_held += gp_max(bytes, GP_RING_UNIT);
        receiver->starved_since = 0;
    } else if (!receiver->held && !receiver->spare &&
               gp_staged_is_starved(&receiver->starved_since)) {
        slot = receiver->spare = malloc(bytes);
    }
    return slot;
}

/* Returns false if there is no room for it yet, or its GPU is stalled. */
static bool queue_chunk(receiver_t *receiver)
{
    outflow_t *outflow = GP_OWNER(receiver->outflows.next, outflow_t, node);
    const gp_transfer_t *transfer = outflow->pull.sender;
    size_t bytes = gp_min(outflow->chunk_bytes, outflow->pull.bytes - outflow->queued);
    /* A last chunk of one byte would need the cores of the receiver's GPU. */
    bytes -= outflow->pull.bytes - outflow->queued == bytes + 1;
    if (transfer->context && gp_gpu_is_stalled()) {
        gp_staged.last_stall = gp_now();
        return false;
    }
    if (transfer->context && !outflow->queued)
        outflow->pull.unpinned = !gp_ring_pin(ring, transfer->context);
    char *slot = find_room(receiver, outflow->pull.held_limit, bytes);
    if (!slot)
        return false;

    outchunk_t *chunk = gp_alloc(sizeof *chunk);
    chunk->queued_ns = gp_now();
    if (!outflow->queued)
        outflow->began = chunk->queued_ns;
    chunk->outflow_began = outflow->began;
    chunk->receiver = receiver;
    chunk->slot = slot;
    chunk->message = outflow->pull;
    chunk->message.type = GP_STAGED_CHUNK;
    chunk->message.chunk = chunk;
    chunk->message.bytes = bytes;
    chunk->message.offset = outflow->queued;
    if (slot == receiver->spare) {
        chunk->message.shared = false;
        chunk->message.unpinned = transfer->context != NULL;
    } else {
        chunk->message.ring_offset = (uint64_t)(slot - ring->base);
    }
    const char *from = transfer->buffer.address + outflow->queued;
    if (gp_memory_on_gpu(transfer->buffer.memory))
        chunk->message.error =
            gp_context_copy(transfer->context, GP_STREAM_DOWN, slot, from, bytes, &chunk->copied);
    else if (outflow->pull.bytes >= GP_BEYOND_CACHE)
        gp_copy_past_cache(slot, from, bytes);
    else
        memcpy(slot, from, bytes);
    gp_list_append(&copying, &chunk->node);

    outflow->queued += bytes;
    if (outflow->queued == outflow->pull.bytes) {
        gp_list_remove(&outflow->node);
        free(outflow);
    }
    return true;
}

/* One chunk for each receiver, so that finished copies are announced between rounds. */
static void queue_round(void)
{
    GP_LIST_DEFINE(served);
    GP_LIST_EACH (node, &waiting) {
        receiver_t *receiver = GP_OWNER(node, receiver_t, node);
        if (!queue_chunk(receiver))
            continue;
        gp_list_remove(node);
        if (!gp_list_empty(&receiver->outflows))
            gp_list_append(&served, node);
    }
    gp_list_splice(&waiting, &served);
}

static void announce(outchunk_t *chunk)
{
    gp_staged_message_t *message = &chunk->message;
    uint64_t now = gp_now();
    message->copy_ns = now - gp_max(chunk->queued_ns, last_copied_ns);
    message->stalled = gp_staged.last_stall > chunk->outflow_began;
    last_copied_ns = now;
    gp_staged_tell(chunk->receiver->rank, message);
    if (message->error != CUDA_SUCCESS) {
        release(chunk);
    } else if (message->shared) {
        gp_list_move_to(&lent, &chunk->node);
    } else {
        chunk->bulk =
            gp_staged.channel->bulk_send(chunk->receiver->rank, chunk->slot, message->bytes);
        gp_list_move_to(&in_mpi, &chunk->node);
    }
}

bool gp_staged_send_progress(void)
{
    GP_LIST_EACH (node, &copying) {
        outchunk_t *chunk = GP_OWNER(node, outchunk_t, node);
        if (chunk->copied) {
            CUresult result = gp_event_query(chunk->copied);
            if (result == CUDA_ERROR_NOT_READY)
                break;
            chunk->message.error = result;
            gp_event_release(chunk->copied);
        }
        announce(chunk);
    }
    GP_LIST_EACH (node, &in_mpi) {
        outchunk_t *chunk = GP_OWNER(node, outchunk_t, node);
        if (gp_staged.channel->bulk_finished(chunk->bulk))
            release(chunk);
    }
    queue_round();
    return !gp_list_empty(&waiting) || !gp_list_empty(&copying) || !gp_list_empty(&in_mpi) ||
           !gp_list_empty(&lent);
}

void gp_staged_send_close(void)
{
    gp_map_clear(&receivers, free);
    gp_ring_destroy(ring);
    ring = NULL;
}
