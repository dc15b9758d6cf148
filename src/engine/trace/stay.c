#include "engine/trace/stay.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/status.h"
#include "engine/core/lock.h"
#include "engine/trace/sites.h"
#include "record/guard.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Tests that are closer together than the first are one wait. */
enum { LONGEST_GAP_IN_LOOP_NS = 2000, SHORTEST_ABSENCE_NS = 250000 };

typedef struct gp_thread {
    gp_list_t node;
    uint16_t number;
    gp_receipt_t *slot, unsaved_slot;
    const gp_stay_timer_t *timer; /* of the call that it is in */
    gp_stay_t call;
    gp_stay_t loop; /* of tests, which the next may carry on; no time if there is none */
    uint64_t left_ns;
    uint64_t ends_ns; /* of the call, if it has said */
} thread_t;

/* A thread that ends leaves its number and slot to the next. */
static GP_LIST_DEFINE(living);
static GP_LIST_DEFINE(ended);
static _Thread_local thread_t *own;
static thread_t *only;
static pthread_key_t ending;
static uint16_t numbers;
static atomic_bool timing;

static void keep_if_telling(const gp_stay_t *stay)
{
    if (stay->ns >= GP_SHORTEST_STAY_NS || stay->flags)
        gp_writer_keep_stay(gp_engine.writer, stay);
}

static void end_loop(thread_t *thread)
{
    if (thread->loop.ns)
        keep_if_telling(&thread->loop);
    thread->loop.ns = 0;
}

static void show_outside(const thread_t *thread)
{
    thread->slot->state = gp_engine.threaded ? GP_STATE_DONE : GP_STATE_UNUSED;
}

static void name(thread_t *thread)
{
    char text[16] = "";
    prctl(PR_GET_NAME, text);
    const gp_fact_t fact = {
        .kind = GP_FACT_THREAD, .key = thread->number, .a = (uint64_t)syscall(SYS_gettid)};
    gp_writer_add_fact(gp_engine.writer, &fact, text);
}

static thread_t *create(void)
{
    thread_t *thread = gp_alloc(sizeof *thread);
    gp_list_init(&thread->node);
    numbers += gp_engine.threaded && numbers < UINT16_MAX;
    thread->number = numbers;
    if (!(thread->slot = gp_writer_thread_slot(gp_engine.writer)))
        thread->slot = &thread->unsaved_slot;
    gp_receipt_init(thread->slot, GP_OP_CALL, 0);
    thread->slot->thread = thread->number;
    thread->slot->flags = GP_FLAG_OF_THREAD;
    thread->slot->awaited = GP_AWAITED_SURELY;
    if (gp_engine.threaded)
        name(thread);
    return thread;
}

/* Needs the lock. */
GP_COLD static thread_t *enrol(void)
{
    thread_t *thread = GP_LIST_FIRST(&ended, thread_t, node);
    thread = thread ? thread : create();
    gp_list_move_to(&living, &thread->node);
    gp_guard_renew(0);
    show_outside(thread);
    if (gp_engine.threaded)
        pthread_setspecific(ending, own = thread);
    return thread;
}

static void on_thread_end(void *argument)
{
    thread_t *thread = argument;
    gp_lock();
    if (timing) {
        gp_guard_renew(0);
        end_loop(thread);
        thread->slot->state = GP_STATE_UNUSED;
        thread->timer = NULL;
        gp_list_move_to(&ended, &thread->node);
    }
    own = NULL;
    gp_unlock();
}

/* NULL for one that has not called MPI. */
static thread_t *this_thread(void)
{
    return !timing ? NULL : gp_engine.threaded ? own : only;
}

uint16_t gp_thread_number_of_many(void)
{
    return this_thread() ? own->number : 0;
}

void gp_stay_begin(gp_stay_timer_t *timer, gp_call_t call, const void *caller)
{
    thread_t *thread = this_thread();
    timer->thread = NULL;
    if (!timing)
        return;
    const uint64_t now = gp_now() - gp_engine.started_ns;
    if (thread)
        thread->timer = NULL;
    if (!gp_lock_unless_stuck())
        return;
    timer->thread = thread = thread ? thread : enrol();
    thread->timer = timer;
    thread->call.start_ns = now;
    thread->ends_ns = 0;
    thread->call.site = gp_site_of(caller, call);
    thread->call.thread = thread->number;
    thread->call.call = call;
    thread->call.flags = gp_call_completes(call) && now - thread->left_ns >= SHORTEST_ABSENCE_NS
                             ? GP_STAY_RETURNS
                             : 0;
    gp_guard_keep(now);
    gp_receipt_t *slot = thread->slot;
    slot->op = GP_OP_CALL;
    slot->call = call;
    slot->site = thread->call.site;
    slot->start_ns = now;
    slot->comm = GP_COMM_FOREIGN;
    slot->peer = GP_NO_RANK;
    slot->tag = -1;
    atomic_thread_fence(memory_order_release);
    slot->state = GP_STATE_PENDING;
    gp_unlock_unstuck();
}

void gp_stay_began_at(const gp_stay_timer_t *timer, uint64_t start_ns)
{
    if (timer->thread)
        timer->thread->call.start_ns = start_ns;
}

void gp_stay_end(gp_stay_timer_t *timer)
{
    thread_t *thread = timer->thread;
    if (!thread || !timing || thread->timer != timer || !gp_lock_unless_stuck())
        return;
    const uint64_t now = (thread->ends_ns ? thread->ends_ns : gp_now()) - gp_engine.started_ns;
    gp_stay_t *call = &thread->call;
    const bool polls = gp_call_polls(call->call);
    const bool in_loop =
        polls && thread->loop.ns && call->start_ns - thread->left_ns <= LONGEST_GAP_IN_LOOP_NS;
    call->ns = now - (in_loop ? thread->left_ns : call->start_ns);
    gp_writer_count_stay(gp_engine.writer, call, now);
    if (in_loop) {
        thread->loop.ns += call->ns;
        thread->loop.call = gp_call_probes(call->call) ? call->call : thread->loop.call;
    } else {
        end_loop(thread);
        if (polls)
            thread->loop = *call;
        else
            keep_if_telling(call);
    }
    thread->left_ns = now;
    thread->timer = NULL;
    show_outside(thread);
    gp_unlock_unstuck();
}

void gp_call_ends_at(uint64_t now)
{
    thread_t *thread = this_thread();
    if (thread)
        thread->ends_ns = now;
}

uint64_t gp_call_began(gp_call_t call)
{
    const thread_t *thread = this_thread();
    return thread && thread->timer && thread->call.call == call
               ? gp_engine.started_ns + thread->call.start_ns
               : gp_now();
}

static thread_t *show(gp_op_t op, uint64_t comm, int peer, int tag)
{
    thread_t *thread = this_thread();
    if (!thread || !thread->timer || !gp_lock_unless_stuck())
        return NULL;
    thread->slot->comm = comm;
    thread->slot->peer = peer;
    thread->slot->tag = tag;
    thread->slot->op = op;
    gp_unlock_unstuck();
    return thread;
}

void gp_stay_is_collective(uint64_t comm, int number)
{
    thread_t *thread = show(GP_OP_COLLECTIVE, comm, GP_NO_RANK, number);
    if (thread) {
        thread->call.flags |= GP_STAY_IS_COLLECTIVE;
        thread->call.comm = gp_comm_brief(comm);
        thread->call.number = number;
    }
}

void gp_stay_is_probe(uint64_t comm, int peer, int tag)
{
    show(GP_OP_RECV, comm, peer, tag);
}

void gp_stays_open(void)
{
    if (gp_engine.threaded && pthread_key_create(&ending, on_thread_end) != 0)
        return;
    gp_lock();
    gp_writer_set_flag(gp_engine.writer, GP_FILE_HAS_STAYS);
    only = enrol();
    timing = true;
    gp_unlock();
}

void gp_stays_close(void)
{
    gp_lock();
    if (atomic_exchange(&timing, false) && gp_engine.threaded)
        pthread_key_delete(ending);
    gp_guard_renew(0);
    GP_LIST_EACH (node, &living) {
        thread_t *thread = GP_OWNER(node, thread_t, node);
        end_loop(thread);
        thread->slot->state = GP_STATE_UNUSED;
        free(thread);
    }
    GP_LIST_EACH (node, &ended)
        free(GP_OWNER(node, thread_t, node));
    gp_unlock();
}
