#include "cuda/stall.h"

#include "base/thread.h"
#include "cuda/scratch.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A test holds for less time than the program needs to begin a stall. It may be queued behind the
 * program's own copies, so each that takes too long doubles the patience. */
enum { HOLDS_FOR_NS = 50000, LEAST_PATIENCE_NS = 200000 };
#define MOST_PATIENCE (50 * GP_MILLISECOND)
/* A stall can begin between a test and the work that follows it on a thread of gpupath's own. Most
 * begin just after the program has posted its messages, so such a thread first lets this pass. */
#define PAUSE (2 * GP_MILLISECOND)

typedef struct postponed {
    gp_list_t node;
    void (*resume)(const void *);
    _Alignas(max_align_t) char argument[];
} postponed_t;

/* What the tests copy from, one for each context. The tester reads the list without the lock. */
static gp_scratch_t *_Atomic sources;
static uint64_t patience_ns = LEAST_PATIENCE_NS;

/* Queueing a copy blocks for as long as any thread is freeing memory, so a thread does just that.
 */
static struct {
    bool started;
    pthread_t thread;
    sem_t asked;
    atomic_bool testing, closing;
} tester;

/* Of gpupath's own threads. */
static struct {
    uint64_t until; /* 0 once a test has passed */
    uint64_t last_passed;
    unsigned spell;
} pausing;

/* A GPU that has failed is not stalled: the work that follows will report it. */
static void copy_from(const gp_scratch_t *source)
{
    gp_context_t *context = source->context;
    CUstream stream = context->streams[GP_STREAM_NOW];
    if (!context->holds || !gp_context_alive(context) || gp_context_enter(context) != CUDA_SUCCESS)
        return;
    const uint64_t spin_until = gp_now() + LEAST_PATIENCE_NS;
    if (gp_cu.copy(gp_address(&context->pinned->stall_test), gp_address(source->buffer.address),
                   sizeof context->pinned->stall_test, stream) == CUDA_SUCCESS)
        while (context->holds && gp_cu.stream_query(stream) == CUDA_ERROR_NOT_READY)
            if (gp_now() > spin_until)
                gp_nap();
    gp_context_leave();
}

static void run_tester(void)
{
    while (!tester.closing) {
        if (sem_wait(&tester.asked) != 0)
            continue;
        for (const gp_scratch_t *source = sources; source; source = source->next)
            copy_from(source);
        tester.testing = false;
    }
}

void gp_stall_watch(gp_context_t *context)
{
    for (const gp_scratch_t *source = sources; source; source = source->next)
        if (source->context == context)
            return;
    if (!tester.started) {
        sem_init(&tester.asked, 0, 0);
        tester.started = gp_thread_start(&tester.thread, run_tester, "gpupath-stall") == GPUPATH_OK;
    }
    gp_scratch_t *source = tester.started && context->pinned ? gp_scratch_take(context, 1) : NULL;
    if (source) {
        source->next = sources;
        sources = source;
    }
}

void gp_stall_close(void)
{
    if (!tester.started)
        return;
    tester.closing = true;
    sem_post(&tester.asked);
    pthread_join(tester.thread, NULL);
    sem_destroy(&tester.asked);
    tester.started = false;
    tester.closing = false;
    for (gp_scratch_t *source; (source = sources); gp_scratch_give(source))
        sources = source->next;
}

/* One that ends after its deadline says nothing of the present. */
static bool passes_test(uint64_t now)
{
    if (tester.testing)
        return false;
    tester.testing = true;
    sem_post(&tester.asked);
    for (const uint64_t deadline = now + patience_ns; tester.testing && gp_now() < deadline;)
        sched_yield();
    const bool passed = !tester.testing;
    patience_ns = passed ? gp_max(patience_ns - patience_ns / 8, LEAST_PATIENCE_NS)
                         : gp_min(2 * patience_ns, MOST_PATIENCE);
    return passed;
}

static bool own_thread_must_pause(uint64_t now)
{
    const unsigned spell = gp_queues_held_spell();
    if (spell != pausing.spell || (!pausing.until && now - pausing.last_passed > PAUSE))
        pausing.until = now + PAUSE;
    pausing.spell = spell;
    return now < pausing.until;
}

bool gp_gpu_is_stalled(void)
{
    static _Thread_local uint64_t holds_until;
    if (!gp_any_queue_is_held() || !sources)
        return false;
    const uint64_t now = gp_now();
    if (now < holds_until)
        return false;
    if ((gp_thread_is_own() && own_thread_must_pause(now)) || !passes_test(now))
        return true;
    holds_until = gp_now() + HOLDS_FOR_NS;
    if (gp_thread_is_own()) {
        pausing.until = 0;
        pausing.last_passed = holds_until - HOLDS_FOR_NS;
    }
    return false;
}

void gp_postpone(gp_list_t *list, void (*resume)(const void *), const void *argument, size_t bytes)
{
    postponed_t *postponed = gp_alloc(sizeof *postponed + bytes);
    postponed->resume = resume;
    memcpy(postponed->argument, argument, bytes);
    gp_list_append(list, &postponed->node);
}

bool gp_postponed_resume(gp_list_t *list)
{
    if (gp_list_empty(list))
        return false;
    if (gp_gpu_is_stalled())
        return true;
    GP_LIST_DEFINE(due); /* a call may be postponed again */
    gp_list_splice(&due, list);
    GP_LIST_EACH (node, &due) {
        postponed_t *postponed = GP_OWNER(node, postponed_t, node);
        postponed->resume(postponed->argument);
        free(postponed);
    }
    return !gp_list_empty(list);
}
