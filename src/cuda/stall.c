#include "cuda/stall.h"

#include "base/thread.h"
#include "cuda/scratch.h"

#include <stdlib.h>
#include <string.h>

/* A test holds for less time than the program needs to begin a stall. It may be queued behind the
 * program's own copies, so each that fails doubles the patience. */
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
static uint64_t patience_ns = LEAST_PATIENCE_NS, last_passed, paused_at;

/* Queueing a copy blocks for as long as the program is freeing memory. gpupath's own threads run
 * beside that, so they leave the test to this one. */
static struct {
    bool running, passed;
    pthread_t thread;
    uint64_t deadline;
} tester;

void gp_stall_watch(gp_context_t *context)
{
    for (const gp_scratch_t *source = sources; source; source = source->next)
        if (source->context == context)
            return;
    gp_scratch_t *source = context->pinned ? gp_scratch_take(context, 1) : NULL;
    if (source) {
        source->next = sources;
        sources = source;
    }
}

void gp_stall_close(void)
{
    if (tester.running)
        pthread_join(tester.thread, NULL);
    tester.running = false;
    for (gp_scratch_t *source; (source = sources); gp_scratch_give(source))
        sources = source->next;
}

/* A GPU that has failed is not stalled: the work that follows will report it. */
static bool copies_by(const gp_scratch_t *source, uint64_t deadline)
{
    gp_context_t *context = source->context;
    CUstream stream = context->streams[GP_STREAM_NOW];
    if (!context->holds || !gp_context_alive(context) || gp_context_enter(context) != CUDA_SUCCESS)
        return true;
    CUresult result = gp_cu.stream_query(stream); /* an earlier test may still be waiting */
    if (result == CUDA_SUCCESS &&
        gp_cu.copy(gp_address(&context->pinned->stall_test), gp_address(source->buffer.address),
                   sizeof context->pinned->stall_test, stream) == CUDA_SUCCESS) {
        do
            result = gp_cu.stream_query(stream);
        while (result == CUDA_ERROR_NOT_READY && gp_now() < deadline);
    }
    gp_context_leave();
    return result != CUDA_ERROR_NOT_READY;
}

static bool all_copy_by(uint64_t deadline)
{
    for (const gp_scratch_t *source = sources; source; source = source->next)
        if (!copies_by(source, deadline))
            return false;
    return true;
}

static void run_tester(void)
{
    tester.passed = all_copy_by(tester.deadline);
}

static bool passes_by_tester(uint64_t deadline)
{
    tester.deadline = deadline;
    if (gp_thread_start(&tester.thread, run_tester, "gpupath-stall") != GPUPATH_OK)
        return true;
    tester.running = !gp_thread_join_by(tester.thread, deadline);
    return !tester.running && tester.passed;
}

static bool own_thread_must_wait(uint64_t now)
{
    if (!paused_at && now - last_passed > PAUSE)
        paused_at = now;
    if (tester.running)
        tester.running = !gp_thread_join_by(tester.thread, now);
    return tester.running || (paused_at && now - paused_at < PAUSE);
}

bool gp_gpu_is_stalled(void)
{
    static _Thread_local uint64_t holds_until;
    if (!gp_any_queue_is_held())
        return false;
    const uint64_t now = gp_now();
    if (now < holds_until)
        return false;
    if (gp_thread_is_own() && own_thread_must_wait(now))
        return true;
    const uint64_t deadline = now + patience_ns;
    if (!(gp_thread_is_own() ? passes_by_tester : all_copy_by)(deadline)) {
        paused_at = gp_now();
        if (paused_at >= deadline)
            patience_ns = gp_min(2 * patience_ns, MOST_PATIENCE);
        return true;
    }
    patience_ns = LEAST_PATIENCE_NS;
    paused_at = 0;
    last_passed = gp_now();
    holds_until = last_passed + HOLDS_FOR_NS;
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
    for (postponed_t *postponed; (postponed = GP_LIST_FIRST(&due, postponed_t, node));) {
        gp_list_remove(&postponed->node);
        postponed->resume(postponed->argument);
        free(postponed);
    }
    return !gp_list_empty(list);
}
