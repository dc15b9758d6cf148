/* When queued work runs.
 *
 * It runs as late as CUDA allows: only once it has been asked about a few times, or waited for.
 * A copy reads its source when it runs, so reusing a buffer too early shows. */
#include "faults.h"
#include "queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static CUstream streams;

/* The simulator is not instrumented, so it tells ThreadSanitizer what a word orders. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void __tsan_acquire(void *address);
__attribute__((weak, visibility("default"))) void __tsan_release(void *address);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* A copy may read another GPU's memory, or write it. */
static void cross_link(const sim_work_t *copy, bool writes)
{
    const sim_region_t *far = sim_region_at(writes ? copy->to : copy->from);
    if (!far || far->kind != SIM_IMPORTED || far->origin.gpu == far->context->gpu)
        return;
    const int gpus[] = {far->origin.gpu, far->context->gpu};
    sim_delay("linkIsSlow");
    if (!sim_fault("copyAvoidsNvlink"))
        sim_count_traffic(gpus[writes], gpus[!writes], copy->bytes);
}

static double milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool waits_for_word(CUstream stream)
{
    const sim_work_t *work = stream->first;
    return work && work->waits &&
           (int32_t)(__atomic_load_n(work->word, __ATOMIC_ACQUIRE) - work->value) < 0;
}

/* Whether each of the hardware queues that streams share has one that waits for a word. */
static bool queues_are_held(CUcontext context)
{
    const char *asked = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    long free_queues = asked ? strtol(asked, NULL, 10) : 8;
    for (CUstream stream = streams; stream; stream = stream->next)
        free_queues -= stream->context == context && waits_for_word(stream);
    return free_queues <= 0;
}

static bool has_word_up_to(CUcontext context, unsigned long long number)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        for (const sim_work_t *work = stream->context == context ? stream->first : NULL;
             work && stream->words && work->number <= number; work = work->next)
            if (work->word)
                return true;
    return false;
}

static bool is_held(CUstream stream)
{
    const sim_work_t *work = stream->first;
    const unsigned long long barrier = stream->context->barrier;
    return work && (waits_for_word(stream) ||
                    (work->number > barrier && has_word_up_to(stream->context, barrier)) ||
                    (work->not_before > 0 && milliseconds_now() < work->not_before) ||
                    (work->needs_cores && queues_are_held(stream->context)));
}

bool sim_is_within_gpu(CUdeviceptr to, CUdeviceptr from)
{
    const sim_region_t *target = sim_region_at(to), *source = sim_region_at(from);
    return target && source && target->kind < SIM_MANAGED && source->kind < SIM_MANAGED &&
           target->origin.gpu == source->origin.gpu;
}

/* If that is a wait, other threads get a moment instead, and may run the stream on. */
void sim_run_first(CUstream stream)
{
    sim_work_t *work = stream->first;
    if (is_held(stream)) {
        sim_pause();
        return;
    }
    stream->first = work->next;
    if (work->word) {
        stream->words--;
        if (__tsan_acquire)
            (work->waits ? __tsan_acquire : __tsan_release)(work->word);
        if (!work->waits)
            __atomic_store_n(work->word, work->value, __ATOMIC_RELEASE);
    } else if (work->event) {
        work->event->milliseconds = milliseconds_now();
        work->event->pending--;
    } else if (work->kernel) {
        work->kernel(work->snapshot);
    } else {
        char *to = sim_resolve(work->to, work->bytes);
        const char *from = work->from ? sim_resolve(work->from, work->bytes) : work->snapshot;
        if (!to || (work->from && !from))
            sim_abort("memory was freed or unmapped under a queued copy");
        cross_link(work, false);
        cross_link(work, true);
        if (from)
            memmove(to, from, work->bytes);
        else
            memset(to, work->fill, work->bytes);
    }
    free(work->snapshot);
    free(work);
}

/* One copy at most, with the events on both sides of it, so that they time it closely. */
void sim_nudge(CUstream stream)
{
    sim_work_t *copy = stream->first;
    while (copy && copy->event)
        copy = copy->next;
    if (copy && copy->patience) {
        copy->patience--;
        return;
    }
    for (bool ran = false; stream->first && !is_held(stream) && (stream->first->event || !ran);
         sim_run_first(stream))
        ran |= !stream->first->event;
}

void sim_drain_stream(CUstream stream)
{
    while (stream->first)
        sim_run_first(stream);
}

void sim_drain_streams(CUcontext context, bool blocking_only)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context && (!blocking_only || stream->blocking))
            sim_drain_stream(stream);
}

static bool has_held_stream(CUcontext context)
{
    bool held = false;
    for (CUstream stream = streams; stream; stream = stream->next)
        held |= stream->context == context && stream->words;
    return held;
}

void sim_await_held_streams(CUcontext context)
{
    context->draining++;
    while (has_held_stream(context))
        sim_pause();
    context->draining--;
}

void sim_drain_context(CUcontext context)
{
    sim_drain_streams(context, false);
}

void sim_destroy_streams(CUcontext context)
{
    sim_drain_context(context);
    for (CUstream stream = streams; stream; stream = stream->next)
        stream->alive &= stream->context != context;
    context->legacy = NULL;
}

CUstream sim_create_stream(bool blocking)
{
    CUstream stream = sim_alloc(sizeof *stream);
    *stream = (struct CUstream_st){
        .next = streams, .context = sim_current(), .alive = true, .blocking = blocking};
    streams = stream;
    return stream;
}

CUstream sim_stream_named(CUstream handle)
{
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        if (!handle->alive)
            sim_abort("a stream was used after it, or its context, was destroyed");
        return handle;
    }
    CUcontext context = sim_current();
    if (!context || !context->active)
        return NULL;
    if (!context->legacy)
        context->legacy = sim_create_stream(false);
    return context->legacy;
}

/* The default stream and blocking streams wait for each other. */
void sim_enqueue(CUstream stream, sim_work_t work)
{
    int microseconds =
        stream->slowness && (work.bytes || work.kernel) ? sim_fault(stream->slowness) : 0;
    if (microseconds)
        work.not_before = milliseconds_now() + microseconds / 1e3;
    static unsigned dice = 1;
    while (stream->context->draining)
        sim_pause();
    if (stream == stream->context->legacy)
        sim_drain_streams(stream->context, true);
    else if (stream->blocking && stream->context->legacy)
        sim_drain_stream(stream->context->legacy);
    sim_work_t *queued = sim_alloc(sizeof *queued);
    *queued = work;
    queued->number = ++stream->context->queued;
    queued->needs_cores |= work.kernel || sim_is_within_gpu(work.to, work.from);
    queued->patience = 1 + (unsigned)rand_r(&dice) % 4;
    *(stream->first ? &stream->last->next : &stream->first) = queued;
    stream->last = queued;
    stream->words += work.word != NULL;
}

/* Whatever can run does. */
bool sim_is_idle(CUcontext context)
{
    bool idle = true;
    for (CUstream stream = streams; stream; stream = stream->next) {
        while (stream->context == context && stream->first && !is_held(stream))
            sim_run_first(stream);
        idle &= stream->context != context || !stream->first;
    }
    return idle;
}

CUresult sim_queue_kernel(CUstream handle, void (*run)(const void *parameter),
                          const void *parameter, size_t bytes)
{
    CUstream stream = sim_stream_named(handle);
    if (stream->context != sim_current())
        return CUDA_ERROR_INVALID_HANDLE;
    int microseconds =
        sim_fault("kernelIsQueued") + (stream->urgent ? 0 : sim_fault("wavesAreQueued"));
    sim_enqueue(stream, (sim_work_t){.not_before =
                                         microseconds ? milliseconds_now() + microseconds / 1e3 : 0,
                                     .kernel = run,
                                     .snapshot = memcpy(sim_alloc(bytes), parameter, bytes)});
    return CUDA_SUCCESS;
}

static void run_to_words(CUstream stream)
{
    while (stream->first && stream->words && !is_held(stream))
        sim_run_first(stream);
}

static void *run_by_itself(void *unused)
{
    for (sim_enter("runByItself", NULL, SIM_NOTHING);; sim_pause())
        for (CUstream stream = streams; stream; stream = stream->next)
            run_to_words(stream);
    return unused;
}

CUresult sim_queue_word(CUstream stream, CUdeviceptr address, uint32_t value, bool waits)
{
    static pthread_t runner;
    const sim_region_t *region = sim_region_at(address);
    if (!region || region->kind == SIM_MANAGED || address % sizeof value)
        return CUDA_ERROR_INVALID_VALUE;
    if (sim_fault("streamFaults"))
        stream->context->faulted = true;
    if (stream->context->faulted)
        return CUDA_SUCCESS;
    uint32_t *word = (void *)sim_resolve(address, sizeof value);
    sim_enqueue(stream, (sim_work_t){.word = word, .value = value, .waits = waits});
    if (waits && !runner && pthread_create(&runner, NULL, run_by_itself, NULL) != 0)
        sim_abort("no thread could be started");
    run_to_words(stream);
    return CUDA_SUCCESS;
}
