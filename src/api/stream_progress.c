#include "api/stream.h"

#include "base/clock.h"
#include "base/thread.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/complete.h"
#include "engine/pt2pt/handover.h"
#include "plan/reason.h"

#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>

/* It spins this long after anything has happened. After that a nap adds little to the wait. */
#define EAGER_FOR (5 * GP_MILLISECOND)

static GP_LIST_DEFINE(stream_queues);
static GP_LIST_DEFINE(retired); /* operations that still hold their communicator */
static size_t stream_ops, unopened;
static bool started, closing;
static pthread_t thread;
static sem_t work;

/* To the engine it is a host message, between pinned buffers. */
static void post(gp_item_t *item, const struct gp_slot *slot)
{
    gp_message_t message = item->message;
    gp_packed_t packed = gp_packed(slot->bytes);
    message.buffer = slot->parcel.data;
    message.count = packed.count;
    message.type = packed.type;
    gp_checked_t checked = {.message = &message,
                            .comm = item->checked.comm,
                            .view = {.buffer = {.address = slot->parcel.data},
                                     .bytes = slot->bytes,
                                     .spread = {.base = slot->parcel.data, .count = slot->bytes}},
                            .keeps_receipt = true,
                            .site = item->checked.site};
    checked.view.buffer.memory = GP_MEMORY_PINNED;
    item->request = gp_post_start(item->op, &checked);
    item->request->message.type = MPI_PACKED; /* all that it needs of a type that is freed now */
    gp_packed_release(&packed);
    if (item->request->recorded)
        gp_receipt_await(item->request->receipt_handle, GP_AWAITED_SURELY);
}

static bool have_moved(const gp_stream_op_t *stream_op)
{
    bool all = true;
    for (const gp_item_t *item = stream_op->items; item < stream_op->items + stream_op->count;
         item++)
        all &= item->request->unposted || gp_request_poll(item->request);
    return all && !gp_progress_is_owed();
}

/* The stream's copies are not timed: that would take events, which only the driver can read. */
static void restate(gp_receipt_t *receipt, const struct gp_slot *slot)
{
    if (!slot->bytes)
        return;
    receipt->memory = slot->memory;
    receipt->gpu = slot->gpu;
    if (receipt->reason == GP_REASON_EMPTY)
        return;
    receipt->path = GP_PATH_STAGED;
    receipt->reason = GP_REASON_STREAM_ORDERED;
    receipt->flags |= slot->flags;
    receipt->timing = GP_TIMING_INCLUDES_WAIT;
    receipt->move_ns += receipt->wait_ns;
    receipt->wait_ns = 0;
}

/* The handler comes first: by default it ends the job before a kernel has used the wrong data. */
static void raise_error_of(gp_request_t *request)
{
    gp_error_t error = request->error;
    if (!error.why)
        return;
    gp_log("%s", error.why);
    error.why = NULL;
    gp_unlock();
    gp_error_raise(error);
    gp_lock();
}

static void open_gate(gp_stream_op_t *stream_op)
{
    for (int i = 0; i < stream_op->count; i++) {
        gp_request_t *request = stream_op->items[i].request;
        bool delivered = request->recorded && gp_receipt_delivered(&request->receipt);
        *stream_op->slots[i].parcel.arrived = delivered ? request->receipt.bytes : 0;
        restate(&request->receipt, &stream_op->slots[i]);
        gp_item_report(&stream_op->items[i]);
        raise_error_of(request);
    }
    unopened--;
    gp_gate_set(&stream_op->stream_queue->gate, GP_GATE_OPENED, stream_op->number);
}

static void retire(gp_stream_op_t *stream_op)
{
    for (gp_item_t *item = stream_op->items; item < stream_op->items + stream_op->count; item++) {
        gp_request_t *request = item->request;
        if (!request)
            continue;
        if (stream_op->broken && item->op == GP_OP_RECV) {
            request->receipt.state = GP_STATE_FAILED;
            request->receipt.error = (uint16_t)stream_op->broken;
        }
        if (request->recorded)
            gp_receipt_close(request->receipt_handle, &request->receipt);
        free(gp_request_retire(request).why);
    }
    gp_list_remove(&stream_op->node);
    gp_stream_progress_leave_stream_queue(stream_op->stream_queue);
    stream_ops--;
    gp_unlock();
    gp_comm_unpin(stream_op->items->checked.comm, stream_op->items->message.comm);
    gp_lock();
    gp_list_append(&retired, &stream_op->node);
}

/* On the program's thread. Letting go of a freed communicator calls MPI, which the stream thread
 * may not do once the gates are open: MPICH stops locking as MPI_Finalize begins. */
static void free_retired(void)
{
    GP_LIST_EACH (node, &retired) {
        gp_stream_op_t *stream_op = GP_OWNER(node, gp_stream_op_t, node);
        gp_comm_release(stream_op->items->checked.comm);
        free(stream_op->items);
        free(stream_op);
    }
    gp_list_init(&retired);
}

/* Whether its stream will never go on. Only at the end may the driver be asked: see cuda/gate.h. */
static CUresult stream_error(const gp_context_t *context)
{
    if (!gp_context_alive(context))
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    CUresult result = closing ? gp_cu.stream_query(context->streams[GP_STREAM_NOW]) : CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

/* The program's receipts may be gone by now. By default the handler ends the job, whose other
 * ranks are waiting for these messages. */
static void give_up(gp_stream_op_t *stream_op, CUresult result)
{
    const gp_message_t *message = &stream_op->items->message;
    gp_error_t error = gp_error_of(MPI_ERR_OTHER, message->comm, gp_call_name(message->call),
                                   "its stream failed with %s", gp_driver_error(result));
    stream_op->broken = result;
    unopened -= stream_op->stage != GP_STREAM_OP_OPEN;
    gp_unlock();
    gp_error_raise(error);
    gp_lock();
    retire(stream_op);
}

/* Returns whether anything happened. */
static bool advance(gp_stream_op_t *stream_op)
{
    const gp_gate_t *gate = &stream_op->stream_queue->gate;
    if (stream_op->stage == GP_STREAM_OP_MOVING) {
        if (!have_moved(stream_op))
            return false;
        open_gate(stream_op);
        stream_op->stage = GP_STREAM_OP_OPEN;
        return true;
    }
    /* Asked first, since an operation that had passed by then has not failed. */
    CUresult error = stream_op->queued ? stream_error(gate->context) : CUDA_SUCCESS;
    if (stream_op->queued && stream_op->stage == GP_STREAM_OP_OPEN &&
        gp_gate_shows(gate, GP_GATE_PASSED, stream_op->number)) {
        retire(stream_op);
    } else if (error != CUDA_SUCCESS) {
        give_up(stream_op, error);
    } else if (stream_op->stage == GP_STREAM_OP_COMING &&
               gp_gate_shows(gate, GP_GATE_REACHED, stream_op->number)) {
        for (int i = 0; i < stream_op->count; i++)
            post(&stream_op->items[i], &stream_op->slots[i]);
        stream_op->stage = GP_STREAM_OP_MOVING;
    } else {
        return false;
    }
    return true;
}

/* Queues are only ever appended, so the list may grow while the lock is let go. */
static bool advance_all(void)
{
    bool any = false;
    for (gp_list_t *node = stream_queues.next; node != &stream_queues; node = node->next) {
        gp_list_t *queue = &GP_OWNER(node, gp_stream_queue_t, node)->stream_ops;
        for (gp_stream_op_t *op; (op = GP_LIST_FIRST(queue, gp_stream_op_t, node)) && advance(op);)
            any = true;
    }
    return any;
}

static void stream_progress(void)
{
    uint64_t last_activity = 0;
    for (;;) {
        gp_lock();
        gp_handover_adopt_context();
        /* Once every gate is open, the program may be in MPI_Finalize. */
        bool moving = unopened && gp_progress();
        if (advance_all() || moving)
            last_activity = gp_now();
        bool idle = !stream_ops, over = idle && closing;
        gp_unlock();
        if (over)
            return;
        if (idle) {
            sem_wait(&work);
            last_activity = gp_now();
        } else if (gp_now() - last_activity < EAGER_FOR) {
            sched_yield();
        } else {
            gp_nap();
        }
    }
}

/* Waits for the operations that are still queued. */
static void close_stream_progress(void)
{
    gp_lock();
    closing = true;
    gp_unlock();
    sem_post(&work);
    pthread_join(thread, NULL);
    sem_destroy(&work);
    gp_lock();
    free_retired();
    GP_LIST_EACH (node, &stream_queues) {
        gp_stream_queue_t *stream_queue = GP_OWNER(node, gp_stream_queue_t, node);
        gp_gate_destroy(&stream_queue->gate);
        pthread_mutex_destroy(&stream_queue->queueing);
        free(stream_queue);
    }
    gp_list_init(&stream_queues);
    started = closing = false;
    gp_unlock();
}

gp_stream_queue_t *gp_stream_progress_take_stream_queue(gp_context_t *context,
                                                        unsigned long long stream_id)
{
    if (!started) {
        sem_init(&work, 0, 0);
        if (gp_thread_start(&thread, stream_progress, "gpupath-streams") != GPUPATH_OK)
            return NULL;
        started = true;
        gp_progress_before_stop(close_stream_progress);
    }
    gp_stream_queue_t *found = NULL;
    GP_LIST_EACH (node, &stream_queues) {
        gp_stream_queue_t *stream_queue = GP_OWNER(node, gp_stream_queue_t, node);
        if (stream_queue->gate.context == context &&
            (stream_queue->stream_id == stream_id || (!found && !stream_queue->users)))
            found = stream_queue;
    }
    if (!found) {
        found = gp_alloc(sizeof *found);
        found->gate.context = context;
        gp_list_init(&found->stream_ops);
        pthread_mutex_init(&found->queueing, NULL);
        gp_list_append(&stream_queues, &found->node);
    }
    found->stream_id = stream_id;
    found->users++;
    context->holds++;
    return found;
}

void gp_stream_progress_leave_stream_queue(gp_stream_queue_t *stream_queue)
{
    stream_queue->users--;
    stream_queue->gate.context->holds--;
}

void gp_stream_progress_add(gp_stream_op_t *stream_op)
{
    free_retired();
    gp_list_append(&stream_op->stream_queue->stream_ops, &stream_op->node);
    unopened++;
    if (!stream_ops++)
        sem_post(&work);
}
