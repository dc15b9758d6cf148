#include "engine/watch/watched.h"

#include "engine/core/error.h"
#include "engine/core/lock.h"
#include "engine/fallback/buffers.h"
#include "engine/route/route.h"
#include "engine/taps/verdict.h"
#include "engine/trace/recent.h"

#include <stdlib.h>

static gp_watched_t *spare; /* linked as twins */

/* A receipt names a GPU if any of its memory is seen to be on one. Needs the lock. */
static void note_memory_at(gp_receipt_t *receipt, uintptr_t address)
{
    if (gp_memory_on_gpu(receipt->memory))
        return;
    const gp_recent_t *found = gp_recent_look(gp_pointer(address), gp_call_began(receipt->call));
    if (gp_memory_on_gpu(found->memory))
        receipt->gpu = gp_route_device_number(found->ordinal);
    if (gp_memory_on_gpu(found->memory) || !receipt->memory)
        receipt->memory = found->memory;
}

/* Returns its span. A datatype with gaps may join host memory to a GPU's. */
static gp_interval_t note_memory(gp_receipt_t *receipt, gp_data_block_t block, uint64_t bytes)
{
    gp_interval_t span = gp_data_block_span(block);
    gp_lock();
    note_memory_at(receipt, span.from);
    if (span.to - span.from != bytes)
        note_memory_at(receipt, span.to - 1);
    gp_unlock();
    return span;
}

static gp_watched_t *create(gp_op_t op, gp_call_t call, const void *caller, gp_comm_t *comm)
{
    gp_lock();
    gp_watched_t *watched = spare;
    if (watched)
        spare = watched->twin;
    gp_unlock();
    if (watched)
        memset(watched, 0, sizeof *watched);
    else
        watched = gp_alloc(sizeof *watched);
    gp_list_init(&watched->node);
    watched->caller = caller;
    watched->comm = comm;
    gp_comm_hold(watched->comm);
    gp_receipt_init(&watched->blank, op, call);
    watched->blank.comm = watched->comm->id;
    watched->blank.mover = GP_MOVER_MPI;
    watched->blank.timing = GP_TIMING_INCLUDES_WAIT;
    return watched;
}

static bool has_valid_data(const gp_message_t *m)
{
    return m->count >= 0 && !gp_type_is_null(m->type);
}

static void describe_buffer(gp_watched_t *watched, gp_receipt_t *receipt, const gp_message_t *m)
{
    gp_data_block_t block = {m->buffer, m->count, m->type};
    receipt->bytes = gp_data_block_bytes(block);
    if (!receipt->bytes)
        return;
    gp_interval_t span = note_memory(receipt, block, receipt->bytes);
    watched->strided = span.to - span.from != receipt->bytes;
    if (gp_memory_on_gpu(receipt->memory) || receipt->bytes >= GP_SHORTEST_SIGHTED)
        *(receipt->op == GP_OP_SEND ? &watched->read : &watched->written) = span;
}

static gp_watched_t *of_message(const gp_message_t *m, gp_op_t op)
{
    if (!m || m->peer == MPI_PROC_NULL || m->comm == MPI_COMM_NULL || !m->comm ||
        !has_valid_data(m))
        return NULL;
    gp_watched_t *watched = create(op, m->call, m->caller, gp_comm_of(m->comm));
    describe_buffer(watched, &watched->blank, m);
    gp_lock();
    gp_receipt_address(&watched->blank, m, watched->comm, gp_engine.started_ns);
    gp_unlock();
    return watched;
}

gp_watched_t *gp_watched_messages(const gp_message_t *send, const gp_message_t *receive)
{
    gp_watched_t *first = of_message(send, GP_OP_SEND), *second = of_message(receive, GP_OP_RECV);
    if (first)
        first->twin = second;
    return first ? first : second;
}

static gp_interval_t note_blocks(gp_receipt_t *receipt, const gp_descriptor_t *descriptor)
{
    gp_interval_t span = {0};
    /* Blocks of one count lie in order, so the first and the last span them all. */
    int step = descriptor->counts.at || descriptor->absent || descriptor->blocks < 2
                   ? 1
                   : descriptor->blocks - 1;
    for (int i = 0; i < descriptor->blocks; i += step) {
        gp_data_block_t block = gp_descriptor_block(descriptor, i);
        uint64_t bytes = gp_data_block_bytes(block);
        if (bytes) /* only with a datatype each can blocks lie in memory of their own */
            gp_interval_widen(&span, descriptor->types || !span.to
                                         ? note_memory(receipt, block, bytes)
                                         : gp_data_block_span(block));
    }
    return span;
}

gp_watched_t *gp_watched_collective(gp_operation_t *o, gp_comm_t *comm)
{
    gp_descriptors_shape(o, comm);
    if (!gp_descriptor_is_valid(&o->out) || !gp_descriptor_is_valid(&o->in))
        return NULL;
    gp_watched_t *watched = create(GP_OP_COLLECTIVE, o->call, o->caller, comm);
    watched->blank.tag = o->number;
    watched->blank.flags = o->pattern == GP_PATTERN_BARRIER ? GP_FLAG_UNLISTED : 0;
    gp_interval_t in = note_blocks(&watched->blank, &o->in);
    gp_interval_t out = note_blocks(&watched->blank, &o->out);
    watched->blank.bytes = gp_max(gp_descriptor_bytes(&o->out), gp_descriptor_bytes(&o->in));
    if (gp_memory_on_gpu(watched->blank.memory) || watched->blank.bytes >= GP_SHORTEST_SIGHTED) {
        watched->read = o->out.blocks ? out : in;
        watched->written = in;
    }
    return watched;
}

static bool is_sighted(const gp_watched_t *watched)
{
    return watched->read.to || watched->written.to;
}

static void begin_sighting(gp_watched_t *watched)
{
    if (!is_sighted(watched))
        return;
    watched->sighting =
        (gp_sighting_t){.read.bytes = watched->read,
                        .written.bytes = watched->written,
                        .all_on_gpu = watched->blank.op != GP_OP_COLLECTIVE && !watched->strided &&
                                      gp_memory_on_gpu(watched->blank.memory)};
    gp_sighting_add(&watched->sighting);
}

void gp_watched_give_buffer(gp_watched_t *watched, const gp_message_t *receive)
{
    if (!watched || !has_valid_data(receive))
        return;
    watched->receipt.call = receive->call;
    describe_buffer(watched, &watched->receipt, receive);
    begin_sighting(watched);
}

gp_watched_t *gp_watched_start(gp_watched_t *watched, gp_awaited_t how)
{
    for (gp_watched_t *part = watched; part && !part->active; part = part->twin) {
        begin_sighting(part);
        part->active = true;
        part->receipt = part->blank;
        part->receipt.awaited = how;
        gp_lock();
        part->receipt_handle = gp_receipt_begin(&part->receipt, part->caller);
        gp_unlock();
    }
    return watched;
}

void gp_watched_await(gp_watched_t *watched, gp_awaited_t how)
{
    for (gp_watched_t *part = watched; part && part->active; part = part->twin)
        gp_receipt_await(part->receipt_handle, how);
}

/* MPIs leave the status of these two undefined. */
static bool has_status(const gp_receipt_t *receipt)
{
    return receipt->call != GP_CALL_Isendrecv && receipt->call != GP_CALL_Isendrecv_replace;
}

static void end_part(gp_watched_t *part, int code, const MPI_Status *status)
{
    gp_receipt_t *receipt = &part->receipt;
    int cancelled = 0;
    if (is_sighted(part))
        gp_sighting_remove(&part->sighting);
    part->active = false;
    receipt->move_ns = gp_now() - gp_engine.started_ns - receipt->start_ns;
    receipt->state = gp_state_after(code);
    if (status && code == MPI_SUCCESS && gp_engine.has_cancelled && receipt->op != GP_OP_COLLECTIVE)
        PMPI_Test_cancelled(status, &cancelled);
    if (cancelled)
        receipt->state = GP_STATE_CANCELLED;
    if (!status)
        receipt->flags |= GP_FLAG_UNPOSTED;
    gp_lock();
    if (status && receipt->op == GP_OP_RECV && gp_receipt_delivered(receipt) && has_status(receipt))
        gp_receipt_matched(receipt, part->comm, status);
    gp_verdict_give(&part->sighting, part->strided, receipt);
    gp_receipt_close(part->receipt_handle, receipt);
    gp_unlock();
}

void gp_watched_end(gp_watched_t *watched, int code, const MPI_Status *status)
{
    for (gp_watched_t *part = watched; part && part->active; part = part->twin) {
        /* A pair has one error, and a truncation is its receive's. */
        bool spared = part->twin && gp_state_after(code) == GP_STATE_TRUNCATED;
        end_part(part, spared ? MPI_SUCCESS : code, status);
    }
}

void gp_watched_abandon(gp_watched_t *watched)
{
    for (gp_watched_t *part = watched; part && part->active; part = part->twin) {
        const gp_sighting_t *seen = &part->sighting;
        if (part->receipt.op != GP_OP_SEND) {
            gp_sighting_abandon(seen);
            continue;
        }
        end_part(part, MPI_SUCCESS, &gp_engine.empty_status);
        if (gp_sighting_bytes(seen) < part->receipt.bytes)
            gp_sighting_abandon(seen);
    }
}

void gp_watched_destroy(gp_watched_t *watched)
{
    for (gp_watched_t *next; watched; watched = next) {
        next = watched->twin;
        if (watched->active && is_sighted(watched))
            gp_sighting_remove(&watched->sighting);
        gp_comm_release(watched->comm);
        gp_lock();
        watched->twin = spare;
        spare = watched;
        gp_unlock();
    }
}

void gp_watched_close(void)
{
    for (gp_watched_t *next; spare; spare = next) {
        next = spare->twin;
        free(spare);
    }
}
