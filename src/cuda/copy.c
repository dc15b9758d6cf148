/* Copies, and the events that tell when they have finished. */
#include "base/settings.h"
#include "base/status.h"
#include "cuda/context.h"

#include <stdlib.h>
#include <string.h>

CUresult gp_context_move(gp_context_t *context, void *to, const void *from, size_t bytes)
{
    CUstream stream = context->streams[GP_STREAM_NOW];
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = gp_cu.copy(gp_address(to), gp_address(from), bytes, stream);
    if (result == CUDA_SUCCESS)
        result = gp_cu.stream_wait(stream);
    gp_context_leave();
    return result;
}

CUresult gp_context_read(gp_context_t *context, void *host, const void *device, size_t bytes)
{
    if (!context->bounce || bytes > GP_EAGER_MAX)
        return gp_context_move(context, host, device, bytes);
    CUresult result = gp_context_move(context, context->bounce, device, bytes);
    memcpy(host, context->bounce, bytes);
    return result;
}

CUresult gp_context_write(gp_context_t *context, void *device, const void *host, size_t bytes)
{
    if (context->bounce && bytes <= GP_EAGER_MAX)
        host = memcpy(context->bounce, host, bytes);
    return gp_context_move(context, device, host, bytes);
}

CUresult gp_context_copy(gp_context_t *context, gp_stream_t stream, void *to, const void *from,
                         size_t bytes, gp_event_t **finished)
{
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = gp_cu.copy(gp_address(to), gp_address(from), bytes, context->streams[stream]);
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
