/* The driver's calls on streams. */
#include "faults.h"
#include "queue.h"

#include <dlfcn.h>
#include <string.h>

static CUstream create_for(const void *caller, unsigned flags, int priority)
{
    CUstream stream = sim_create_stream(!(flags & CU_STREAM_NON_BLOCKING));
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
    sim_nudge(stream);
    return stream->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle)
{
    STREAM_CALL(SIM_INIT, handle);
    if (stream == stream->context->legacy)
        sim_drain_streams(stream->context, true);
    sim_drain_stream(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue32(CUstream handle, CUdeviceptr address, cuuint32_t value,
                              unsigned flags)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    return flags ? CUDA_ERROR_INVALID_VALUE : sim_queue_word(stream, address, value, false);
}

CUresult cuStreamWaitValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    return flags ? CUDA_ERROR_INVALID_VALUE : sim_queue_word(stream, address, value, true);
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
