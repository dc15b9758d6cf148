/* Streams, events and copies.
 *
 * Queued work runs as late as CUDA allows: only once it has been asked about a few times, or waited
 * for. A copy reads its source when it runs, so reusing a buffer too early shows. */
#include "driver.h"
#include "faults.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct work {
    struct work *next;
    unsigned patience; /* queries that it will yet refuse */
    double not_before; /* in milliseconds: it is queued behind the program's kernels */
    CUdeviceptr to, from;
    size_t bytes;
    void (*kernel)(const void *parameter);
    void *snapshot; /* of a pageable source, or a kernel's parameter */
    int fill;       /* the byte, if there is no source */
    CUevent event;
    uint32_t *word, value; /* to write, or to wait for */
    bool waits, needs_cores;
} work_t;

/* Handles are never freed, so that using a dead one is caught. */
struct CUstream_st {
    struct CUstream_st *next;
    CUcontext context;
    bool alive, blocking, urgent;
    const char *slowness; /* the fault that holds up each of its copies and kernels, if any */
    work_t *first, *last;
    unsigned words; /* queued. Whoever watches one makes no call, so such a stream runs by itself */
};

struct CUevent_st {
    CUcontext context;
    unsigned long long context_id;
    bool alive, timed, recorded;
    CUstream stream; /* NULL if it was recorded for the whole context */
    unsigned pending;
    double milliseconds;
};

/* The driver gives so short a copy to a GPU to its compute engine. */
enum { LONGEST_BY_COMPUTE = 24 << 10 };

static CUstream streams;

/* The simulator is not instrumented, so it tells ThreadSanitizer what a word orders. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void __tsan_acquire(void *address);
__attribute__((weak, visibility("default"))) void __tsan_release(void *address);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* A copy may read another GPU's memory, or write it. */
static void cross_link(const work_t *copy, bool writes)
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
    const work_t *work = stream->first;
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

static bool is_held(CUstream stream)
{
    const work_t *work = stream->first;
    return work && (waits_for_word(stream) ||
                    (work->not_before > 0 && milliseconds_now() < work->not_before) ||
                    (work->needs_cores && queues_are_held(stream->context)));
}

static bool is_within_gpu(CUdeviceptr to, CUdeviceptr from)
{
    const sim_region_t *target = sim_region_at(to), *source = sim_region_at(from);
    return target && source && target->kind < SIM_MANAGED && source->kind < SIM_MANAGED &&
           target->origin.gpu == source->origin.gpu;
}

/* If that is a wait, other threads get a moment instead, and may run the stream on. */
static void run_first(CUstream stream)
{
    work_t *work = stream->first;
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
static void nudge(CUstream stream)
{
    work_t *copy = stream->first;
    while (copy && copy->event)
        copy = copy->next;
    if (copy && copy->patience) {
        copy->patience--;
        return;
    }
    for (bool ran = false; stream->first && !is_held(stream) && (stream->first->event || !ran);
         run_first(stream))
        ran |= !stream->first->event;
}

void sim_drain_stream(CUstream stream)
{
    while (stream->first)
        run_first(stream);
}

static void drain_streams(CUcontext context, bool blocking_only)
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
    drain_streams(context, false);
}

void sim_destroy_streams(CUcontext context)
{
    sim_drain_context(context);
    for (CUstream stream = streams; stream; stream = stream->next)
        stream->alive &= stream->context != context;
    context->legacy = NULL;
}

static CUstream create_stream(bool blocking)
{
    CUstream stream = sim_alloc(sizeof *stream);
    *stream = (struct CUstream_st){
        .next = streams, .context = sim_current(), .alive = true, .blocking = blocking};
    streams = stream;
    return stream;
}

/* NULL if the default stream is meant and there is no context. */
static CUstream stream_named(CUstream handle)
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
        context->legacy = create_stream(false);
    return context->legacy;
}

/* The default stream and blocking streams wait for each other. */
static void enqueue(CUstream stream, work_t work)
{
    int microseconds =
        stream->slowness && (work.bytes || work.kernel) ? sim_fault(stream->slowness) : 0;
    if (microseconds)
        work.not_before = milliseconds_now() + microseconds / 1e3;
    static unsigned dice = 1;
    while (stream->context->draining)
        sim_pause();
    if (stream == stream->context->legacy)
        drain_streams(stream->context, true);
    else if (stream->blocking && stream->context->legacy)
        sim_drain_stream(stream->context->legacy);
    work_t *queued = sim_alloc(sizeof *queued);
    *queued = work;
    queued->needs_cores |= work.kernel || is_within_gpu(work.to, work.from);
    queued->patience = 1 + (unsigned)rand_r(&dice) % 4;
    *(stream->first ? &stream->last->next : &stream->first) = queued;
    stream->last = queued;
    stream->words += work.word != NULL;
}

static CUstream create_for(const void *caller, unsigned flags, int priority)
{
    CUstream stream = create_stream(!(flags & CU_STREAM_NON_BLOCKING));
    Dl_info maker;
    stream->urgent = priority < 0;
    if (dladdr(caller, &maker))
        stream->slowness = strstr(maker.dli_fname, "libgpupath") ? "gpupathIsSlow"
                           : strstr(maker.dli_fname, "libuct")   ? "ucxIsSlow"
                                                                 : NULL;
    return stream;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    *stream = create_for(__builtin_return_address(0), flags, 0);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    SIM_CALL(SIM_CONTEXT);
    *stream = create_for(__builtin_return_address(0), flags, priority);
    return CUDA_SUCCESS;
}

#define STREAM_CALL(need, handle)           \
    SIM_CALL(need);                         \
    CUstream stream = stream_named(handle); \
    if (!stream)                            \
    return CUDA_ERROR_INVALID_CONTEXT

CUresult cuStreamDestroy(CUstream handle)
{
    STREAM_CALL(SIM_INIT, handle);
    if (stream != handle)
        return CUDA_ERROR_INVALID_HANDLE;
    sim_drain_stream(stream);
    stream->alive = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext *context)
{
    STREAM_CALL(SIM_INIT, handle);
    *context = stream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream handle, unsigned long long *id)
{
    STREAM_CALL(SIM_INIT, handle);
    *id = (uintptr_t)stream;
    return CUDA_SUCCESS;
}

/* There are no graphs. */
CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    STREAM_CALL(SIM_INIT, handle);
    *status = sim_fault("streamIsCaptured") ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                            : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream handle)
{
    STREAM_CALL(SIM_INIT, handle);
    if (stream->context->faulted)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    nudge(stream);
    return stream->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle)
{
    STREAM_CALL(SIM_INIT, handle);
    if (stream == stream->context->legacy)
        drain_streams(stream->context, true);
    sim_drain_stream(stream);
    return CUDA_SUCCESS;
}

static CUevent live(CUevent event)
{
    if (!event || !event->alive || !event->context->active ||
        event->context->id != event->context_id)
        sim_abort("an event was used after it, or its context, was destroyed");
    return event;
}

static void await(CUevent event)
{
    while (live(event)->pending)
        run_first(event->stream);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    *event = sim_alloc(sizeof **event);
    **event = (struct CUevent_st){.context = sim_current(),
                                  .context_id = sim_current()->id,
                                  .alive = true,
                                  .timed = !(flags & CU_EVENT_DISABLE_TIMING)};
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    SIM_CALL(SIM_INIT);
    live(event)->alive = false;
    return CUDA_SUCCESS;
}

/* Open MPI takes such a handle, and never opens it. Nothing here could. */
CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event)
{
    SIM_CALL(SIM_INIT);
    *handle = (CUipcEventHandle){{0}};
    return live(event)->timed ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle)
{
    STREAM_CALL(SIM_INIT, handle);
    if (live(event)->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (event->stream != stream)
        await(event);
    event->stream = stream;
    event->recorded = true;
    event->pending++;
    enqueue(stream, (work_t){.event = event});
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    SIM_CALL(SIM_INIT);
    await(event);
    event->stream = NULL;
    event->recorded = true;
    return event->context == context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* Whatever can run does. */
static bool is_idle(CUcontext context)
{
    bool idle = true;
    for (CUstream stream = streams; stream; stream = stream->next) {
        while (stream->context == context && stream->first && !is_held(stream))
            run_first(stream);
        idle &= stream->context != context || !stream->first;
    }
    return idle;
}

CUresult cuEventQuery(CUevent event)
{
    SIM_CALL(SIM_INIT);
    if (live(event)->recorded && !event->stream)
        return is_idle(event->context) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    if (live(event)->pending)
        nudge(event->stream);
    return event->pending ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    SIM_CALL(SIM_INIT);
    await(event);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags)
{
    STREAM_CALL(SIM_INIT, handle);
    await(event);
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void *argument)
{
    STREAM_CALL(SIM_INIT, handle);
    sim_drain_stream(stream);
    function(argument);
    return CUDA_SUCCESS;
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback function, void *argument,
                             unsigned flags)
{
    STREAM_CALL(SIM_INIT, handle);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    sim_drain_stream(stream);
    function(handle, CUDA_SUCCESS, argument);
    return CUDA_SUCCESS;
}

/* Under its first name, which gpupath asks for and newer headers hide. */
#undef cuEventElapsedTime
__attribute__((visibility("default"))) CUresult cuEventElapsedTime(float *, CUevent, CUevent);

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    SIM_CALL(SIM_INIT);
    if (!live(start)->timed || !live(end)->timed || !start->recorded || !end->recorded)
        return CUDA_ERROR_INVALID_HANDLE;
    if (start->pending || end->pending)
        return CUDA_ERROR_NOT_READY;
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
}

CUresult sim_queue_kernel(CUstream handle, void (*run)(const void *parameter),
                          const void *parameter, size_t bytes)
{
    CUstream stream = stream_named(handle);
    if (stream->context != sim_current())
        return CUDA_ERROR_INVALID_HANDLE;
    int microseconds =
        sim_fault("kernelIsQueued") + (stream->urgent ? 0 : sim_fault("wavesAreQueued"));
    enqueue(stream,
            (work_t){.not_before = microseconds ? milliseconds_now() + microseconds / 1e3 : 0,
                     .kernel = run,
                     .snapshot = memcpy(sim_alloc(bytes), parameter, bytes)});
    return CUDA_SUCCESS;
}

/* With no source it fills. */
static CUresult queue_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, int fill,
                           size_t bytes)
{
    if (!bytes)
        return CUDA_SUCCESS;
    if (!sim_resolve(to, bytes) || (from && !sim_resolve(from, bytes)))
        return CUDA_ERROR_INVALID_VALUE;
    work_t work = {.to = to, .from = from, .fill = fill, .bytes = bytes};
    bool to_pageable = !sim_region_at(to);
    if (from && !sim_region_at(from) && !to_pageable) {
        work.snapshot = memcpy(sim_alloc(bytes), sim_resolve(from, bytes), bytes);
        work.from = 0;
    }
    enqueue(stream, work);
    if (to_pageable)
        sim_drain_stream(stream);
    return CUDA_SUCCESS;
}

/* A "synchronous" write to device memory returns early, unless it reads pinned or managed memory
 * or SYNC_MEMOPS is set. Pool memory heeds only the context's, as on an H100. */
static CUresult copy_on_default_stream(CUdeviceptr to, CUdeviceptr from, int fill, size_t bytes)
{
    CUstream stream = stream_named(NULL);
    CUresult result = queue_copy(stream, to, from, fill, bytes);
    const sim_region_t *ends[] = {sim_region_at(to), sim_region_at(from)};
    for (size_t i = 0; i < 2; i++)
        if (ends[i] && (ends[i]->kind >= SIM_MANAGED || stream->context->flags & SIM_SYNC_MEMOPS ||
                        (ends[i]->sync_memops && ends[i]->kind != SIM_POOL)))
            sim_drain_stream(stream);
    return result;
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    SIM_CALL(SIM_CONTEXT);
    return from || !bytes ? copy_on_default_stream(to, from, 0, bytes) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes)
{
    SIM_CALL(SIM_CONTEXT);
    return from || !bytes ? copy_on_default_stream(to, (uintptr_t)from, 0, bytes)
                          : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t bytes)
{
    SIM_CALL(SIM_CONTEXT);
    return copy_on_default_stream(to, 0, value, bytes);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream handle)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    return queue_copy(stream, to, 0, value, bytes);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream handle)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    const sim_region_t *target = sim_region_at(to);
    const bool by_compute = bytes <= LONGEST_BY_COMPUTE && target && target->kind < SIM_MANAGED;
    if (by_compute)
        sim_await_turn();
    const CUresult result =
        from || !bytes ? queue_copy(stream, to, from, 0, bytes) : CUDA_ERROR_INVALID_VALUE;
    if (result == CUDA_SUCCESS && bytes && by_compute && stream->first)
        stream->last->needs_cores = true;
    return result;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream handle)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    return sim_region_at(to) && sim_region_at(from) ? queue_copy(stream, to, from, 0, bytes)
                                                    : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *rows, CUstream handle)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    if (rows->srcMemoryType != CU_MEMORYTYPE_UNIFIED ||
        rows->dstMemoryType != CU_MEMORYTYPE_UNIFIED || rows->srcPitch < rows->WidthInBytes ||
        rows->dstPitch < rows->WidthInBytes)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = CUDA_SUCCESS;
    for (size_t row = 0; row < rows->Height && result == CUDA_SUCCESS; row++)
        result = queue_copy(stream, rows->dstDevice + row * rows->dstPitch,
                            rows->srcDevice + row * rows->srcPitch, 0, rows->WidthInBytes);
    return result;
}

static void run_to_words(CUstream stream)
{
    while (stream->words && !is_held(stream))
        run_first(stream);
}

static void *run_by_itself(void *unused)
{
    for (sim_enter("runByItself", NULL, SIM_NOTHING);; sim_pause())
        for (CUstream stream = streams; stream; stream = stream->next)
            run_to_words(stream);
    return unused;
}

static CUresult queue_word(CUstream stream, CUdeviceptr address, uint32_t value, bool waits)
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
    enqueue(stream, (work_t){.word = word, .value = value, .waits = waits});
    if (waits && !runner && pthread_create(&runner, NULL, run_by_itself, NULL) != 0)
        sim_abort("no thread could be started");
    run_to_words(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue32(CUstream handle, CUdeviceptr address, cuuint32_t value,
                              unsigned flags)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    return flags ? CUDA_ERROR_INVALID_VALUE : queue_word(stream, address, value, false);
}

CUresult cuStreamWaitValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    return flags ? CUDA_ERROR_INVALID_VALUE : queue_word(stream, address, value, true);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream handle)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    const sim_region_t *target = sim_region_at(to);
    const sim_region_t *source = sim_region_at(from);
    if (!target || !source || target->context != to_context || source->context != from_context)
        return CUDA_ERROR_INVALID_VALUE;
    if (is_within_gpu(to, from)) /* then it is a kernel */
        sim_await_turn();
    /* As with ACS or an IOMMU in the way: success is reported, and the copy never ends, brings
     * zeros, or loses a byte. */
    static uint32_t never;
    if (sim_fault("peerCopyStalls"))
        enqueue(stream, (work_t){.word = &never, .value = 1, .waits = true});
    if (sim_fault("peerCopyBringsZeros"))
        return queue_copy(stream, to, 0, 0, bytes);
    return queue_copy(stream, to, from, 0, bytes - (sim_fault("corruptPeerCopy") != 0));
}
