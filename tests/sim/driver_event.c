/* The driver's calls on events. */
#include "queue.h"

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
        sim_run_first(event->stream);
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
    sim_enqueue(stream, (sim_work_t){.event = event});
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

CUresult cuEventQuery(CUevent event)
{
    SIM_CALL(SIM_INIT);
    if (live(event)->recorded && !event->stream)
        return sim_is_idle(event->context) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    if (live(event)->pending)
        sim_nudge(event->stream);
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
