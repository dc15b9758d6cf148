/* The driver's copies and fills. */
#include "faults.h"
#include "queue.h"

#include <string.h>

/* The driver gives so short a copy to a GPU to its compute engine. */
enum { LONGEST_BY_COMPUTE = 24 << 10 };

/* With no source it fills. */
static CUresult queue_copy(CUstream stream, CUdeviceptr to, CUdeviceptr from, int fill,
                           size_t bytes)
{
    if (!bytes)
        return CUDA_SUCCESS;
    if (!sim_resolve(to, bytes) || (from && !sim_resolve(from, bytes)))
        return CUDA_ERROR_INVALID_VALUE;
    sim_work_t work = {.to = to, .from = from, .fill = fill, .bytes = bytes};
    bool to_pageable = !sim_region_at(to);
    if (from && !sim_region_at(from) && !to_pageable) {
        work.snapshot = memcpy(sim_alloc(bytes), sim_resolve(from, bytes), bytes);
        work.from = 0;
    }
    sim_enqueue(stream, work);
    if (to_pageable)
        sim_drain_stream(stream);
    return CUDA_SUCCESS;
}

/* A "synchronous" write to device memory returns early, unless it reads pinned or managed memory
 * or SYNC_MEMOPS is set. Pool memory heeds only the context's, as on an H100. */
static CUresult copy_on_default_stream(CUdeviceptr to, CUdeviceptr from, int fill, size_t bytes)
{
    CUstream stream = sim_stream_named(NULL);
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

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream handle)
{
    STREAM_CALL(SIM_CONTEXT, handle);
    const sim_region_t *target = sim_region_at(to);
    const sim_region_t *source = sim_region_at(from);
    if (!target || !source || target->context != to_context || source->context != from_context)
        return CUDA_ERROR_INVALID_VALUE;
    if (sim_is_within_gpu(to, from)) /* then it is a kernel */
        sim_await_turn();
    /* As with ACS or an IOMMU in the way: success is reported, and the copy never ends, brings
     * zeros, or loses a byte. */
    static uint32_t never;
    if (sim_fault("peerCopyStalls"))
        sim_enqueue(stream, (sim_work_t){.word = &never, .value = 1, .waits = true});
    if (sim_fault("peerCopyBringsZeros"))
        return queue_copy(stream, to, 0, 0, bytes);
    return queue_copy(stream, to, from, 0, bytes - (sim_fault("corruptPeerCopy") != 0));
}
