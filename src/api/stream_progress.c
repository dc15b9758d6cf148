#include "api/stream.h"

#include "base/clock.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/complete.h"
#include "plan/reason.h"

#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>

/* It spins this long after anything has happened. After that a nap adds little to the wait. */
#define EAGER_FOR (5 * GP_MILLISECOND)

static GP_LIST_DEFINE(lines);
static size_t turns, unopened;
static bool started, closing;
static pthread_t thread;
static sem_t work;

/* To the engine it is a host message, between pinned buffers. */
static void post(gp_item_t *item, const struct gp_seat *seat)
{
    gp_message_t message = item->message;
    gp_packed_t packed = gp_packed(seat->bytes);
    message.buffer = seat->parcel.data;
    message.count = packed.count;
    message.type = packed.type;
    gp_checked_t checked = {.message = &message,
                            .comm = item->checked.comm,
                            .view = {.buffer = {.address = seat->parcel.data},
                                     .bytes = seat->bytes,
                                     .spread = {.base = seat->parcel.data, .count = seat->bytes}},
                            .keeps_receipt = true,
                            .site = item->checked.site};
    checked.view.buffer.memory = GP_MEMORY_PINNED;
    item->request = gp_post_start(item->op, &checked);
    item->request->message.type = MPI_PACKED; /* all that it needs of a type that is freed now */
    gp_packed_release(&packed);
    if (item->request->recorded)
        gp_writer_await(item->request->tally.ticket, GP_AWAITED_SURELY);
}

static bool have_moved(const gp_turn_t *turn)
{
    bool all = true;
    for (const gp_item_t *item = turn->items; item < turn->items + turn->count; item++)
        all &= item->request->unposted || gp_request_poll(item->request);
    return all && !gp_progress_is_owed();
}

/* The stream's copies are not timed: that would take events, which only the driver can read. */
static void restate(gp_receipt_t *receipt, const struct gp_seat *seat)
{
    if (!seat->bytes)
        return;
    receipt->memory = seat->memory;
    receipt->gpu = seat->gpu;
    if (receipt->reason == GP_REASON_EMPTY)
        return;
    receipt->path = GP_PATH_STAGED;
    receipt->reason = GP_REASON_STREAM_ORDERED;
    receipt->flags |= seat->flags;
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

static void open_gate(gp_turn_t *turn)
{
    for (int i = 0; i < turn->count; i++) {
        gp_request_t *request = turn->items[i].request;
        bool delivered = request->recorded && gp_receipt_delivered(&request->receipt);
        *turn->seats[i].parcel.arrived = delivered ? request->receipt.bytes : 0;
        restate(&request->receipt, &turn->seats[i]);
        gp_item_report(&turn->items[i]);
        raise_error_of(request);
    }
    unopened--;
    gp_gate_set(&turn->line->gate, GP_GATE_OPENED, turn->number);
}

static void retire(gp_turn_t *turn)
{
    for (gp_item_t *item = turn->items; item < turn->items + turn->count; item++) {
        gp_request_t *request = item->request;
        if (!request)
            continue;
        if (turn->broken && item->op == GP_OP_RECV) {
            request->receipt.state = GP_STATE_FAILED;
            request->receipt.detail = (uint16_t)turn->broken;
        }
        if (request->recorded)
            gp_tally_close(request->tally, &request->receipt);
        free(gp_request_retire(request).why);
    }
    gp_list_remove(&turn->node);
    gp_usher_leave_line(turn->line);
    turns--;
    gp_unlock();
    gp_comm_unpin(turn->items->checked.comm, turn->items->message.comm);
    gp_comm_release(turn->items->checked.comm);
    free(turn->items);
    free(turn);
    gp_lock();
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
static void give_up(gp_turn_t *turn, CUresult result)
{
    const gp_message_t *message = &turn->items->message;
    gp_error_t error = gp_error_of(MPI_ERR_OTHER, message->comm, gp_call_name(message->call),
                                   "its stream failed with %s", gp_driver_error(result));
    turn->broken = result;
    unopened -= turn->stage != GP_TURN_OPEN;
    gp_unlock();
    gp_error_raise(error);
    gp_lock();
    retire(turn);
}

/* Returns whether anything happened. */
static bool advance(gp_turn_t *turn)
{
    const gp_gate_t *gate = &turn->line->gate;
    if (turn->stage == GP_TURN_MOVING) {
        if (!have_moved(turn))
            return false;
        open_gate(turn);
        turn->stage = GP_TURN_OPEN;
        return true;
    }
    /* Asked first, since a turn that had passed by then has not failed. */
    CUresult error = turn->queued ? stream_error(gate->context) : CUDA_SUCCESS;
    if (turn->queued && turn->stage == GP_TURN_OPEN &&
        gp_gate_shows(gate, GP_GATE_PASSED, turn->number)) {
        retire(turn);
    } else if (error != CUDA_SUCCESS) {
        give_up(turn, error);
    } else if (turn->stage == GP_TURN_COMING &&
               gp_gate_shows(gate, GP_GATE_REACHED, turn->number)) {
        for (int i = 0; i < turn->count; i++)
            post(&turn->items[i], &turn->seats[i]);
        turn->stage = GP_TURN_MOVING;
    } else {
        return false;
    }
    return true;
}

/* Lines are only ever appended, so the list may grow while the lock is let go. */
static bool advance_all(void)
{
    bool any = false;
    for (gp_list_t *node = lines.next; node != &lines; node = node->next) {
        gp_list_t *queue = &GP_OWNER(node, gp_line_t, node)->turns;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a turn that is freed has left the queue */
        for (gp_turn_t *turn; (turn = GP_LIST_FIRST(queue, gp_turn_t, node)) && advance(turn);)
            any = true;
    }
    return any;
}

static void *usher(void *unused)
{
    uint64_t last_news = 0;
    for (;;) {
        gp_lock();
        /* Once every gate is open, the program may be in MPI_Finalize. */
        bool moving = unopened && gp_progress();
        if (advance_all() || moving)
            last_news = gp_now();
        bool idle = !turns, over = idle && closing;
        gp_unlock();
        if (over)
            return unused;
        if (idle) {
            sem_wait(&work);
            last_news = gp_now();
        } else if (gp_now() - last_news < EAGER_FOR) {
            sched_yield();
        } else {
            gp_nap();
        }
    }
}

/* Waits for the turns that are still queued. */
static void close_usher(void)
{
    gp_lock();
    closing = true;
    gp_unlock();
    sem_post(&work);
    pthread_join(thread, NULL);
    sem_destroy(&work);
    gp_lock();
    GP_LIST_EACH (node, &lines) {
        gp_line_t *line = GP_OWNER(node, gp_line_t, node);
        gp_gate_destroy(&line->gate);
        pthread_mutex_destroy(&line->queueing);
        free(line);
    }
    gp_list_init(&lines);
    started = closing = false;
    gp_unlock();
}

gp_line_t *gp_usher_take_line(gp_context_t *context, unsigned long long stream_id)
{
    if (!started) {
        sem_init(&work, 0, 0);
        if (gp_thread_start(&thread, usher, "the thread that serves streams") != GPUPATH_OK)
            return NULL;
        started = true;
        gp_progress_before_stop(close_usher);
    }
    gp_line_t *found = NULL;
    GP_LIST_EACH (node, &lines) {
        gp_line_t *line = GP_OWNER(node, gp_line_t, node);
        if (line->gate.context == context &&
            (line->stream_id == stream_id || (!found && !line->users)))
            found = line;
    }
    if (!found) {
        found = gp_alloc(sizeof *found);
        found->gate.context = context;
        gp_list_init(&found->turns);
        pthread_mutex_init(&found->queueing, NULL);
        gp_list_append(&lines, &found->node);
    }
    found->stream_id = stream_id;
    found->users++;
    context->holds++;
    return found;
}

void gp_usher_leave_line(gp_line_t *line)
{
    line->users--;
    line->gate.context->holds--;
}

void gp_usher_add(gp_turn_t *turn)
{
    gp_list_append(&turn->line->turns, &turn->node);
    unopened++;
    if (!turns++)
        sem_post(&work);
}
