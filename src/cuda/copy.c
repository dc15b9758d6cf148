/* Copies, and the events that tell when they have finished. */
#include "base/status.h"
#include "cuda/context.h"

#include <stdlib.h>
#include <string.h>

/* The driver hands a short copy to a GPU to its compute engine, where it waits for the program's
 * kernels and for other processes' turns. A copy of two rows goes to a copy engine. */
enum { LONGEST_BY_COMPUTE = 32 << 10 };

CUresult gp_rows_queue(CUstream stream, gp_rows_t to, gp_rows_t from, size_t width, size_t count)
{
    const CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = gp_address(from.first),
                                .dstDevice = gp_address(to.first),
                                .srcPitch = from.pitch,
                                .dstPitch = to.pitch,
                                .WidthInBytes = width,
                                .Height = count};
    return gp_cu.copy_rows(&rows, stream);
}

static CUresult queue_halves(CUstream stream, char *device, const char *host, size_t bytes)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t shift = 0; shift <= bytes % 2 && result == CUDA_SUCCESS; shift++)
        result = gp_rows_queue(stream, (gp_rows_t){device + shift, bytes / 2},
                               (gp_rows_t){(char *)host + shift, bytes / 2}, bytes / 2, 2);
    return result;
}

static size_t within_range(const char *address, size_t bytes)
{
    gp_buffer_t buffer;
    gp_buffer_classify(address, &buffer);
    size_t into = gp_address(address) - buffer.range_start;
    return into < buffer.range_bytes ? gp_min(bytes, buffer.range_bytes - into) : bytes;
}

CUresult gp_copy_queue(CUstream stream, void *to, const void *from, size_t bytes)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t at = 0, part; at < bytes && result == CUDA_SUCCESS; at += part) {
        char *target = (char *)to + at;
        const char *source = (const char *)from + at;
        part = bytes - at;
        result = gp_cu.copy(gp_address(target), gp_address(source), part, stream);
        if (result == CUDA_ERROR_INVALID_VALUE &&
            (part = within_range(target, within_range(source, part))) < bytes - at)
            result = gp_cu.copy(gp_address(target), gp_address(source), part, stream);
    }
    return result;
}

static CUresult queue(CUstream stream, void *to, const void *from, size_t bytes, bool up)
{
    if (up && bytes >= 2 && bytes <= LONGEST_BY_COMPUTE &&
        queue_halves(stream, to, from, bytes) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    return gp_copy_queue(stream, to, from, bytes);
}

static CUresult bounce(gp_context_t *context, void *to, const void *from, size_t bytes, bool up)
{
    CUstream stream = context->streams[GP_STREAM_NOW];
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = queue(stream, to, from, bytes, up);
    if (result == CUDA_SUCCESS)
        result = gp_cu.stream_wait(stream);
    gp_context_leave();
    return result;
}

static CUresult move(gp_context_t *context, void *to, const void *from, size_t bytes)
{
    CUstream stream = context->streams[GP_STREAM_NOW];
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = gp_copy_queue(stream, to, from, bytes);
    CUresult waited = gp_cu.stream_wait(stream); /* after a failure too, for the parts before it */
    gp_context_leave();
    return result == CUDA_SUCCESS ? waited : result;
}

CUresult gp_context_read(gp_context_t *context, void *host, const void *device, size_t bytes)
{
    if (!context->pinned || bytes > GP_EAGER_MAX)
        return move(context, host, device, bytes);
    CUresult result = bounce(context, context->pinned->bounce, device, bytes, false);
    memcpy(host, context->pinned->bounce, bytes);
    return result;
}

CUresult gp_context_write(gp_context_t *context, void *device, const void *host, size_t bytes)
{
    if (!context->pinned || bytes > GP_EAGER_MAX)
        return move(context, device, host, bytes);
    return bounce(context, device, memcpy(context->pinned->bounce, host, bytes), bytes, true);
}

/* With every queue held, only copies to and from the host go on. */
CUresult gp_context_move(gp_context_t *context, void *to, const void *from, size_t bytes)
{
    if (!gp_queues_are_held() || !gp_points_to_gpu(to))
        return move(context, to, from, bytes);
    void *host = malloc(bytes);
    CUresult result = host ? move(context, host, from, bytes) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS)
        result = gp_context_write(context, to, host, bytes);
    free(host);
    return result;
}

CUresult gp_context_copy(gp_context_t *context, gp_stream_t stream, void *to, const void *from,
                         size_t bytes, gp_event_t **finished)
{
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = queue(context->streams[stream], to, from, bytes, stream == GP_STREAM_UP);
    if (result == CUDA_SUCCESS)
        result = gp_event_record(context, stream, false, finished);
    gp_context_leave();
    return result;
}

static CUresult take_event(gp_context_t *context, bool timed, gp_event_t **taken)
{
    gp_event_t *event = context->spare_events[timed];
    if (event) {
        context->spare_events[timed] = event->next;
    } else {
        CUevent handle;
        CUresult result = gp_cu.event_create(&handle, timed ? 0 : CU_EVENT_DISABLE_TIMING);
        if (result != CUDA_SUCCESS)
            return result;
        event = gp_alloc(sizeof *event);
        *event = (gp_event_t){.handle = handle, .timed = timed, .context = context};
    }
    *taken = event;
    return CUDA_SUCCESS;
}

CUresult gp_event_record(gp_context_t *context, gp_stream_t stream, bool timed, gp_event_t **event)
{
    gp_event_t *taken = NULL;
    CUresult result = take_event(context, timed, &taken);
    if (result == CUDA_SUCCESS)
        result = gp_cu.event_record(taken->handle, context->streams[stream]);
    if (result == CUDA_SUCCESS) {
        taken->stream = stream;
        *event = taken;
        return CUDA_SUCCESS;
    }
    /* Nobody can watch the queued copy now, so it may not outlive this call. */
    gp_cu.stream_wait(context->streams[stream]);
    gp_event_release(taken);
    return result;
}

CUresult gp_event_query(const gp_event_t *event)
{
    /* A device reset takes its events along, and a stale handle would crash the driver. */
    if (!gp_context_alive(event->context))
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    GP_RELAXED;
    CUresult result = gp_cu.event_query(event->handle);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        gp_cu.stream_wait(event->context->streams[event->stream]);
    return result;
}

void gp_event_release(gp_event_t *event)
{
    if (event) {
        event->next = event->context->spare_events[event->timed];
        event->context->spare_events[event->timed] = event;
    }
}
