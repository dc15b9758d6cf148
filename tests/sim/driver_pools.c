/* Memory pools. A pool's handle is its context, whose GPU alone has access; or for one that can be
 * shared, a byte further. Each allocation is made and freed by itself. */
#include "driver.h"

#include <string.h>
#include <sys/mman.h>

_Static_assert(sizeof(sim_origin_t) <= sizeof(CUmemPoolPtrExportData), "an origin must fit");

static bool any_exported;

static bool is_shareable(CUmemoryPool pool)
{
    return (uintptr_t)pool & 1;
}

CUmemoryPool sim_pool_of(CUcontext context, bool shareable)
{
    return (void *)((char *)context + shareable);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *kind)
{
    SIM_CALL(SIM_CONTEXT);
    *pool = sim_pool_of(sim_current(), kind->handleTypes == SIM_BY_DESCRIPTOR);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    SIM_CALL(SIM_INIT);
    return pool ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream)
{
    SIM_CALL(SIM_CONTEXT);
    (void)stream;
    const CUresult result = sim_allocate(SIM_POOL, address, bytes);
    if (result == CUDA_SUCCESS)
        sim_region_at(*address)->shareable = is_shareable(pool);
    return result;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool pool, CUmemLocation *location)
{
    SIM_CALL(SIM_INIT);
    bool own = location->type == CU_MEM_LOCATION_TYPE_DEVICE &&
               location->id == ((CUcontext)(void *)((char *)pool - is_shareable(pool)))->device;
    *flags = own ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access, size_t count)
{
    SIM_CALL(SIM_INIT);
    return pool && access && count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolExportToShareableHandle(void *descriptor, CUmemoryPool pool,
                                          CUmemAllocationHandleType type, unsigned long long flags)
{
    SIM_CALL(SIM_INIT);
    if (!is_shareable(pool) || type != SIM_BY_DESCRIPTOR || flags)
        return CUDA_ERROR_INVALID_VALUE;
    any_exported = true;
    return sim_describe(&(sim_origin_t){0}, descriptor);
}

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *pool, void *descriptor,
                                            CUmemAllocationHandleType type,
                                            unsigned long long flags)
{
    SIM_CALL(SIM_CONTEXT);
    *pool = sim_pool_of(sim_current(), true);
    return type != SIM_BY_DESCRIPTOR || flags ? CUDA_ERROR_INVALID_VALUE
                                              : sim_read_descriptor(descriptor, &(sim_origin_t){0});
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *data, CUdeviceptr address)
{
    SIM_CALL(SIM_INIT);
    const sim_region_t *region = sim_region_at(address);
    if (!region || !region->shareable || !any_exported || address != region->base)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(data, &region->origin, sizeof region->origin);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool pool,
                                CUmemPoolPtrExportData *data)
{
    SIM_CALL(SIM_CONTEXT);
    sim_origin_t origin;
    memcpy(&origin, data, sizeof origin);
    sim_region_t *region = is_shareable(pool) ? sim_import(&origin) : NULL;
    if (!region)
        return CUDA_ERROR_INVALID_VALUE;
    region->shareable = true;
    *address = region->base;
    return CUDA_SUCCESS;
}
