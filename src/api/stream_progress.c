#include "api/stream.h"

#include "base/clock.h"
#include "base/thread.h"
#include "cuda/stall.h"
#include "engine/progress/helper.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/handover.h"
#include "transport/memory/pattern.h"

#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>

/* It spins this long after anything has happened. After that a nap adds little to the wait. */
#define EAGER_FOR (5 * GP_MILLISECOND)
/* For so long it does not even yield its core. Between looks it leaves the lock to the program. */
enum { GREEDY_FOR_NS = 50000, PAUSE_FOR_STREAM_NS = 2000, PAUSE_FOR_RANK_NS = 200 };
#define EXAMINE_EVERY (50 * GP_MILLISECOND)

static GP_LIST_DEFINE(stream_queues);
static GP_LIST_DEFINE(retired); /* operations that still hold their communicator */
static size_t stream_ops, unopened;
static bool started, closing;
static pthread_t thread;
static sem_t work;

static gp_stream_op_t *neighbour(const gp_stream_op_t *stream_op, gp_list_t *node)
{
    return node == &stream_op->stream_queue->stream_ops ? NULL
                                                        : GP_OWNER(node, gp_stream_op_t, node);
}

static void open_gate(gp_stream_op_t *stream_op)
{
    gp_stream_op_deliver(stream_op);
    gp_stream_op_t *next = neighbour(stream_op, stream_op->node.next);
    if (next)
        gp_stream_op_label_sends(next);
    unopened--;
    stream_op->stage = GP_STREAM_OP_OPEN;
    gp_gate_set(&stream_op->stream_queue->gate, GP_GATE_OPENED, stream_op->number);
}

static void unlist(gp_stream_op_t *stream_op)
{
    gp_stream_op_end(stream_op);
    gp_list_remove(&stream_op->node);
    if (gp_list_empty(&stream_op->stream_queue->stream_ops))
        gp_queues_hold(-1);
    unopened -= stream_op->stage != GP_STREAM_OP_OPEN;
    stream_ops--;
}

static void retire(gp_stream_op_t *stream_op)
{
    unlist(stream_op);
    gp_stream_progress_leave_stream_queue(stream_op->stream_queue);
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

/* Whether its stream will never go on. Until the end, only another thread may ask the driver: see
 * cuda/gate.h. */
static CUresult stream_error(gp_stream_op_t *stream_op)
{
    gp_context_t *context = stream_op->stream_queue->gate.context;
    const uint64_t now = gp_now();
    if (!stream_op->examined_ns)
        stream_op->examined_ns = now;
    if (context->fault || (now - stream_op->examined_ns < EXAMINE_EVERY && !closing))
        return context->fault;
    stream_op->examined_ns = now;
    if (!gp_context_alive(context))
        context->fault = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    else if (closing)
        gp_context_look_for_fault(context);
    else
        gp_helper_examine(context);
    return context->fault;
}

/* The program's receipts may be gone by now. By default the handler ends the job. */
static void give_up(gp_stream_op_t *stream_op, CUresult result)
{
    const gp_message_t *message = &stream_op->items->message;
    gp_error_t error = gp_error_of(MPI_ERR_OTHER, message->comm, gp_call_name(message->call),
                                   "its stream failed with %s", gp_driver_error(result));
    stream_op->broken = result;
    if (stream_op->stage == GP_STREAM_OP_COMING)
        gp_stream_op_post_in_vain(stream_op);
    gp_unlock();
    gp_error_raise(error);
    gp_lock();
    retire(stream_op);
}

static gp_gate_word_t word_awaited(const gp_stream_op_t *stream_op)
{
    return stream_op->stage == GP_STREAM_OP_OPEN ? GP_GATE_PASSED : GP_GATE_REACHED;
}

/* Returns whether anything happened. */
static bool advance(gp_stream_op_t *stream_op)
{
    if (stream_op->stage == GP_STREAM_OP_MOVING) {
        const bool moved = gp_stream_op_has_moved(stream_op);
        if (moved)
            open_gate(stream_op);
        return moved;
    }
    /* Asked first, since an operation that had passed by then has not failed. */
    const CUresult error = stream_op->queued ? stream_error(stream_op) : CUDA_SUCCESS;
    const bool shows =
        gp_gate_shows(&stream_op->stream_queue->gate, word_awaited(stream_op), stream_op->number);
    if (shows && stream_op->queued && stream_op->stage == GP_STREAM_OP_OPEN) {
        retire(stream_op);
    } else if (error != CUDA_SUCCESS) {
        give_up(stream_op, error);
    } else if (shows && stream_op->stage == GP_STREAM_OP_COMING) {
        gp_stream_op_post(stream_op);
        stream_op->stage = GP_STREAM_OP_MOVING;
    } else {
        return false;
    }
    return true;
}

/* What the stream thread waits for. With no gate, that is another rank, or several things. */
typedef struct watch {
    const gp_gate_t *gate;
    gp_gate_word_t word;
    uint32_t turn;
} watch_t;

/* Queues are only ever appended, so the list may grow while the lock is let go. */
static bool advance_all(watch_t *watch)
{
    bool any = false;
    unsigned waiting = 0;
    for (gp_list_t *node = stream_queues.next; node != &stream_queues; node = node->next) {
        gp_stream_queue_t *queue = GP_OWNER(node, gp_stream_queue_t, node);
        gp_stream_op_t *op;
        while ((op = GP_LIST_FIRST(&queue->stream_ops, gp_stream_op_t, node)) && advance(op))
            any = true;
        if (op)
            *watch = waiting++ || op->stage == GP_STREAM_OP_MOVING
                         ? (watch_t){0}
                         : (watch_t){&queue->gate, word_awaited(op), op->number};
    }
    return any;
}

static void pause_for(watch_t watch)
{
    const uint64_t until = gp_now() + (watch.gate ? PAUSE_FOR_STREAM_NS : PAUSE_FOR_RANK_NS);
    while (!(watch.gate && gp_gate_shows(watch.gate, watch.word, watch.turn)) && gp_now() < until)
        continue;
}

static void stream_progress(void)
{
    for (uint64_t last_activity = 0;;) {
        watch_t watch = {0};
        gp_lock();
        gp_handover_adopt_context();
        bool active = advance_all(&watch);
        /* Once every gate is open, the program may be in MPI_Finalize. */
        if (!active && unopened)
            active = gp_progress();
        bool idle = !stream_ops, over = idle && closing;
        gp_unlock();
        if (over)
            return;
        if (idle)
            sem_wait(&work);
        const uint64_t now = gp_now();
        if (active || idle)
            last_activity = now;
        if (now - last_activity < GREEDY_FOR_NS)
            pause_for(watch);
        else if (now - last_activity < EAGER_FOR)
            sched_yield();
        else
            gp_nap();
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
    gp_stall_close();
    started = closing = false;
    gp_unlock();
}

/* What is otherwise done on first use, and would wait for the stream. */
static void prepare_for_holding(gp_context_t *context)
{
    gp_test_pattern_offer(context, &gp_engine.settings);
    gp_handover_warm_up(context);
}

void gp_stream_progress_catch_up(void)
{
    if (!unopened)
        gp_progress();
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
        if (!context->holds)
            prepare_for_holding(context);
        gp_list_init(&found->stream_ops);
        pthread_mutex_init(&found->queueing, NULL);
        gp_list_append(&stream_queues, &found->node);
    }
    gp_stall_watch(context);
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
    gp_comm_hold(stream_op->items->checked.comm);
    gp_list_append(&stream_op->stream_queue->stream_ops, &stream_op->node);
    const gp_stream_op_t *before = neighbour(stream_op, stream_op->node.prev);
    if (!before)
        gp_queues_hold(1);
    if (!before || before->stage == GP_STREAM_OP_OPEN)
        gp_stream_op_label_sends(stream_op);
    unopened++;
    if (!stream_ops++)
        sem_post(&work);
}

void gp_stream_progress_withdraw(gp_stream_op_t *stream_op)
{
    unlist(stream_op);
    gp_comm_release(stream_op->items->checked.comm);
}
