/* Virtual memory management. A reservation is one region, whose bytes all exist from the start; its
 * mappings say which of them the program may use. A handle is just its size, its device and the
 * bits below. An imported one is mapped over the reservation's own bytes. */
#include "driver.h"

enum { MOST_MAPPINGS = 256, GRANULARITY = 2 << 20 };
/* A handle that was retained or imported has the number of its mapping, or of its import. */
enum { DEVICES = 1 << 8, SHAREABLE = 1 << 8, IMPORTED = 1 << 9, NUMBER = 1 << 10 };

static sim_mapping_t mappings[MOST_MAPPINGS];
static sim_origin_t imports[MOST_MAPPINGS]; /* `base` is the offset in the owner's reservation */

static size_t number_of(CUmemGenericAllocationHandle handle)
{
    return handle / NUMBER % MOST_MAPPINGS;
}

size_t sim_imported_vmm_bytes(void)
{
    size_t bytes = 0;
    for (const sim_mapping_t *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++)
        bytes += mapping->imported ? mapping->bytes : 0;
    return bytes;
}

sim_mapping_t *sim_mapping_at(CUdeviceptr address)
{
    for (sim_mapping_t *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++)
        if (address - mapping->base < mapping->bytes)
            return mapping;
    return NULL;
}

bool sim_is_mapped(CUdeviceptr address, size_t bytes)
{
    const sim_mapping_t *mapping = NULL;
    for (CUdeviceptr at = address; at < address + bytes; at = mapping->base + mapping->bytes)
        if (!(mapping = sim_mapping_at(at)))
            return false;
    return true;
}

CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *kind,
                                       CUmemAllocationGranularity_flags option)
{
    (void)kind, (void)option;
    *bytes = GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    SIM_CALL(SIM_CONTEXT);
    (void)alignment, (void)hint, (void)flags;
    return bytes % GRANULARITY ? CUDA_ERROR_INVALID_VALUE : sim_allocate(SIM_VMM, address, bytes);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *kind, unsigned long long flags)
{
    (void)flags;
    if (kind->requestedHandleTypes & ~SIM_BY_DESCRIPTOR)
        return CUDA_ERROR_NOT_SUPPORTED;
    *handle = bytes | (unsigned)kind->location.id | (kind->requestedHandleTypes ? SHAREABLE : 0);
    return bytes % GRANULARITY ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    static unsigned long long ids = 1ULL << 40;
    SIM_CALL(SIM_CONTEXT);
    const sim_region_t *region = sim_region_at(address);
    if (!region || region->kind != SIM_VMM || bytes != handle / GRANULARITY * GRANULARITY ||
        offset || flags || sim_mapping_at(address))
        return CUDA_ERROR_INVALID_VALUE;
    const sim_origin_t *origin = handle & IMPORTED ? &imports[number_of(handle)] : NULL;
    if (origin && !sim_map_origin(origin, region->data + (address - region->base), origin->base))
        return CUDA_ERROR_INVALID_HANDLE;
    for (sim_mapping_t *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++) {
        if (!mapping->bytes) {
            *mapping = (sim_mapping_t){address, bytes, ++ids, handle & SHAREABLE, origin != NULL};
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes)
{
    SIM_CALL(SIM_CONTEXT);
    sim_mapping_t *mapping = sim_mapping_at(address);
    if (!mapping || mapping->base != address || mapping->bytes != bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (!mapping->imported) /* a copy that still needs an import will abort the process */
        sim_drain_context(sim_current());
    mapping->bytes = 0;
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                        size_t count)
{
    SIM_CALL(SIM_CONTEXT);
    (void)access, (void)count;
    return sim_is_mapped(address, bytes) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address)
{
    SIM_CALL(SIM_INIT);
    if (!sim_mapping_at(address))
        return CUDA_ERROR_INVALID_VALUE;
    bool own = location->type == CU_MEM_LOCATION_TYPE_DEVICE &&
               location->id == sim_region_at(address)->context->device;
    *flags = own ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    SIM_CALL(SIM_INIT);
    const sim_mapping_t *mapping = sim_mapping_at((uintptr_t)address);
    if (!mapping)
        return CUDA_ERROR_INVALID_VALUE;
    *handle = mapping->bytes | (unsigned)sim_region_at(mapping->base)->context->device |
              (mapping->shareable ? SHAREABLE : 0) | (size_t)(mapping - mappings) * NUMBER;
    return CUDA_SUCCESS;
}

CUresult cuMemExportToShareableHandle(void *descriptor, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    SIM_CALL(SIM_INIT);
    const sim_mapping_t *mapping = &mappings[number_of(handle)];
    if (!(handle & SHAREABLE) || type != SIM_BY_DESCRIPTOR || flags)
        return CUDA_ERROR_INVALID_VALUE;
    sim_origin_t origin = sim_region_at(mapping->base)->origin;
    origin.base = mapping->base - origin.base;
    origin.bytes = mapping->bytes;
    return sim_describe(&origin, descriptor);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *descriptor,
                                        CUmemAllocationHandleType type)
{
    static size_t count;
    SIM_CALL(SIM_INIT);
    const size_t number = count++ % MOST_MAPPINGS;
    const CUresult result = type == SIM_BY_DESCRIPTOR
                                ? sim_read_descriptor(descriptor, &imports[number])
                                : CUDA_ERROR_INVALID_VALUE;
    *handle = imports[number].bytes | IMPORTED | number * NUMBER;
    return result;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *kind,
                                                CUmemGenericAllocationHandle handle)
{
    *kind = (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = (int)(handle % DEVICES)}};
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes)
{
    SIM_CALL(SIM_INIT);
    sim_region_t *region = sim_region_at(address);
    if (!region || region->kind != SIM_VMM || region->base != address || region->bytes != bytes)
        return CUDA_ERROR_INVALID_VALUE;
    for (CUdeviceptr at = address; at < address + bytes; at += GRANULARITY)
        if (sim_mapping_at(at))
            return CUDA_ERROR_INVALID_VALUE;
    sim_release(region);
    return CUDA_SUCCESS;
}
