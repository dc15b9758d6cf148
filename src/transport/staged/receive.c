/* The receiver's half of staging: from the sender's ring, or from MPI, to the buffer. */
#include "base/clock.h"
#include "base/list.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/status.h"
#include "cuda/stall.h"
#include "record/format.h"
#include "transport/staged/staged.h"

#include <stdlib.h>
#include <string.h>

/* For a host buffer: the CPU is the slower hop, and reads best what the GPU has only just written.
 */
enum { CHUNK_FOR_CPU = 512 << 10, AHEAD_OF_CPU = 2 << 20 };

typedef struct sender {
    gp_ring_t *ring;    /* NULL if its chunks come through MPI */
    uint64_t idle_from; /* when its last message ended */
    size_t slots;       /* that its chunks hold here */
    char *spare;        /* the one of them that is not in the inbound ring */
    uint64_t starved_since, full_in_pass;
    /* Its messages that ended in this pass. */
    uint64_t batch_began, batch_bytes;
} sender_t;

typedef struct gp_inflow {
    gp_list_t node;
    gp_transfer_t *transfer;
    sender_t *sender;
    size_t settled;
    uint64_t first_heard, began; /* word of its first chunk, and that chunk's first copy */
    bool stalled;
} inflow_t;

typedef struct inchunk {
    gp_list_t node;
    gp_staged_message_t message;
    char *slot; /* where MPI puts it, for a GPU */
    gp_bulk_t *bulk;
    gp_event_t *copied;
} inchunk_t;

static gp_ring_t *inbound;
static gp_map_t senders;
static size_t inflows;
static GP_LIST_DEFINE(unposted);
static GP_LIST_DEFINE(in_mpi);
static GP_LIST_DEFINE(postponed);
static GP_LIST_DEFINE(copying);
static GP_LIST_DEFINE(ended);

static sender_t *sender_of(const gp_transfer_t *transfer)
{
    gp_key_t key = gp_key((uint64_t)transfer->rank, 0);
    sender_t *sender = gp_map_get(&senders, key);
    if (!sender) {
        sender = gp_alloc(sizeof *sender);
        if (transfer->rank == gp_staged.channel->rank)
            sender->ring = gp_staged_outbound_ring(transfer->context);
        else if (transfer->same_node)
            sender->ring = gp_ring_attach(&transfer->offer->ring, transfer->rank);
        gp_map_put(&senders, key, sender);
    }
    return sender;
}

void gp_staged_start(gp_transfer_t *transfer)
{
    sender_t *sender = sender_of(transfer);
    gp_outcome_t *outcome = &transfer->outcome;
    outcome->link = (gp_link_t){sender->ring ? GP_LINK_SHM : GP_LINK_MPI, 0};
    if (!sender->ring && transfer->same_node)
        outcome->flags |= GP_FLAG_NO_RING;

    gp_staged_message_t pull = {.type = GP_STAGED_PULL,
                                .sender = transfer->offer->sender,
                                .bytes = transfer->bytes,
                                .chunk_limit = UINT64_MAX,
                                .held_limit = UINT64_MAX,
                                .shared = sender->ring != NULL};
    if (transfer->context) {
        if (!sender->ring && !inbound)
            inbound = gp_ring_create(gp_staged.settings->ring, transfer->context->gpu.bus_id);
        gp_ring_t *ring = sender->ring ? sender->ring : inbound;
        if (!ring) {
            outcome->error = CUDA_ERROR_OUT_OF_MEMORY;
            transfer->finished(transfer);
            return;
        }
        if (!gp_ring_pin(ring, transfer->context))
            outcome->flags |= GP_FLAG_UNPINNED;
        pull.chunk_limit = gp_ring_chunk_limit(ring);
    } else if (sender->ring) {
        pull.chunk_limit = CHUNK_FOR_CPU;
        pull.held_limit = AHEAD_OF_CPU;
    }
    pull.inflow = gp_alloc(sizeof *pull.inflow);
    *pull.inflow = (inflow_t){.transfer = transfer, .sender = sender};
    inflows++;
    gp_staged_tell(transfer->rank, &pull);
}

static char *destination_of(const inchunk_t *chunk)
{
    return chunk->message.inflow->transfer->buffer.address + chunk->message.offset;
}

static char *find_room(sender_t *sender, gp_outcome_t *outcome, size_t bytes)
{
    char *slot = inbound && !sender->ring ? gp_ring_take(inbound, bytes) : NULL;
    if (slot) {
        sender->starved_since = 0;
    } else if (!sender->slots && gp_staged_is_starved(&sender->starved_since)) {
        slot = sender->spare = malloc(bytes);
        outcome->flags |= GP_FLAG_UNPINNED;
    }
    sender->slots += slot != NULL;
    return slot;
}

static void give_room(sender_t *sender, char *slot, size_t bytes)
{
    sender->slots--;
    if (slot != sender->spare) {
        gp_ring_give(inbound, slot, bytes);
        return;
    }
    free(slot);
    sender->spare = NULL;
}

static void settle(inchunk_t *chunk, CUresult error)
{
    gp_staged_message_t *message = &chunk->message;
    inflow_t *inflow = message->inflow;
    gp_transfer_t *transfer = inflow->transfer;
    if (error != CUDA_SUCCESS)
        transfer->outcome.error = error;
    inflow->settled += message->bytes;
    if (inflow->settled == transfer->bytes)
        gp_list_append(&ended, &inflow->node);

    if (chunk->slot)
        give_room(inflow->sender, chunk->slot, message->bytes);
    if (message->shared && message->error == CUDA_SUCCESS) {
        message->type = GP_STAGED_FREED;
        gp_staged_tell(transfer->rank, message);
    }
    gp_list_remove(&chunk->node);
    free(chunk);
}

/* In its sender's ring, or where MPI has put it. */
static const char *source_of(const inchunk_t *chunk)
{
    if (chunk->message.shared)
        return chunk->message.inflow->sender->ring->base + chunk->message.ring_offset;
    return chunk->slot ? chunk->slot : destination_of(chunk);
}

static void copy_up_later(const void *chunk);

static void copy_up(inchunk_t *chunk)
{
    gp_context_t *context = chunk->message.inflow->transfer->context;
    if (context && gp_gpu_is_stalled()) {
        chunk->message.inflow->stalled = true;
        gp_list_remove(&chunk->node);
        gp_postpone(&postponed, copy_up_later, (const void *)&chunk, sizeof(inchunk_t *));
        return;
    }
    const char *from = source_of(chunk);
    char *to = destination_of(chunk);
    CUresult result = CUDA_SUCCESS;
    if (context)
        result =
            gp_context_copy(context, GP_STREAM_UP, to, from, chunk->message.bytes, &chunk->copied);
    else if (to != from && chunk->message.inflow->transfer->bytes >= GP_BEYOND_CACHE)
        gp_copy_past_cache(to, from, chunk->message.bytes);
    else if (to != from)
        memcpy(to, from, chunk->message.bytes);
    if (chunk->copied)
        gp_list_move_to(&copying, &chunk->node);
    else
        settle(chunk, result);
}

static void copy_up_later(const void *chunk)
{
    copy_up(*(inchunk_t *const *)chunk);
}

void gp_staged_on_chunk(const gp_staged_message_t *announced)
{
    inflow_t *inflow = announced->inflow;
    if (!inflow->first_heard) {
        inflow->first_heard = gp_now();
        inflow->began = inflow->first_heard - gp_min(announced->copy_ns, inflow->first_heard);
    }
    inflow->stalled |= announced->stalled;
    if (announced->unpinned)
        inflow->transfer->outcome.flags |= GP_FLAG_UNPINNED;

    inchunk_t *chunk = gp_alloc(sizeof *chunk);
    gp_list_init(&chunk->node);
    chunk->message = *announced;
    if (announced->error != CUDA_SUCCESS)
        settle(chunk, announced->error);
    else if (announced->shared)
        copy_up(chunk);
    else
        gp_list_append(&unposted, &chunk->node);
}

/* A sender's are posted in the order announced, which is the order in which they were sent. */
static void post_receives(void)
{
    static uint64_t pass;
    pass++;
    GP_LIST_EACH (node, &unposted) {
        inchunk_t *chunk = GP_OWNER(node, inchunk_t, node);
        gp_transfer_t *transfer = chunk->message.inflow->transfer;
        sender_t *sender = chunk->message.inflow->sender;
        if (sender->full_in_pass == pass ||
            (transfer->context &&
             !(chunk->slot = find_room(sender, &transfer->outcome, chunk->message.bytes)))) {
            sender->full_in_pass = pass;
            continue;
        }
        chunk->bulk = gp_staged.channel->bulk_receive(
            transfer->rank, chunk->slot ? chunk->slot : destination_of(chunk),
            chunk->message.bytes);
        gp_list_move_to(&in_mpi, node);
    }
}

/* Messages from one sender share a pipeline. Each is charged from its first copy or from the end of
 * the one before, whichever is later, so that queueing counts as waiting. Those that end in the
 * same pass split their time by bytes. */
static void time_ended(void)
{
    uint64_t now = gp_now();
    GP_LIST_EACH (node, &ended) {
        const inflow_t *inflow = GP_OWNER(node, inflow_t, node);
        sender_t *sender = inflow->sender;
        uint64_t began = gp_max(inflow->began, sender->idle_from);
        sender->batch_began = sender->batch_bytes ? gp_min(sender->batch_began, began) : began;
        sender->batch_bytes += inflow->settled;
    }
    GP_LIST_EACH (node, &ended) {
        const inflow_t *inflow = GP_OWNER(node, inflow_t, node);
        sender_t *sender = inflow->sender;
        gp_outcome_t *outcome = &inflow->transfer->outcome;
        double share = (double)inflow->settled / (double)sender->batch_bytes;
        /* Rounded up: a few bytes beside a large message did not move in no time. */
        outcome->move_ns = 1 + (uint64_t)((double)(now - sender->batch_began) * share);
        if (inflow->stalled || gp_staged.last_stall > inflow->first_heard)
            outcome->timing = GP_TIMING_INCLUDES_WAIT;
        else
            outcome->timing =
                sender->batch_bytes == inflow->settled ? GP_TIMING_WHOLE : GP_TIMING_SHARED;
        sender->idle_from = now;
    }
}

static void finish_ended(void)
{
    time_ended();
    GP_LIST_EACH (node, &ended) {
        inflow_t *inflow = GP_OWNER(node, inflow_t, node);
        gp_transfer_t *transfer = inflow->transfer;
        inflow->sender->batch_bytes = 0;
        gp_list_remove(node);
        free(inflow);
        inflows--;
        transfer->finished(transfer);
    }
}

bool gp_staged_receive_progress(void)
{
    if (!inflows)
        return false;
    gp_postponed_resume(&postponed);
    GP_LIST_EACH (node, &copying) {
        inchunk_t *chunk = GP_OWNER(node, inchunk_t, node);
        CUresult result = gp_event_query(chunk->copied);
        if (result == CUDA_ERROR_NOT_READY)
            break;
        gp_event_release(chunk->copied);
        settle(chunk, result);
    }
    post_receives();
    GP_LIST_EACH (node, &in_mpi) {
        inchunk_t *chunk = GP_OWNER(node, inchunk_t, node);
        if (gp_staged.channel->bulk_finished(chunk->bulk))
            copy_up(chunk);
    }
    if (!gp_list_empty(&ended))
        finish_ended();
    return inflows > 0;
}

static void forget_sender(void *data)
{
    sender_t *sender = data;
    if (sender->ring && !sender->ring->taken) /* this rank's own is the sending half's to destroy */
        gp_ring_destroy(sender->ring);
    free(sender);
}

void gp_staged_receive_close(void)
{
    gp_map_clear(&senders, forget_sender);
    gp_ring_destroy(inbound);
    inbound = NULL;
}
