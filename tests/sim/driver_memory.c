/* Allocation, pointer attributes and IPC.
 *
 * A process's device memory is one sparse memfd, which importers map through /proc. No offset in it
 * is used twice, so a stale mapping never shows a later allocation's data. */
#include "driver.h"
#include "faults.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GPU_BYTES  (UINT64_C(80) << 30)
#define FILE_BYTES (INT64_C(1) << 56)
/* An allocation's id stands before it, for as long as it lives. */
enum { PREFIX = 64 << 10 };

_Static_assert(sizeof(sim_origin_t) <= sizeof(CUipcMemHandle), "an origin must fit in a handle");

static int video_memory = -1;
static uint64_t next_offset;

static size_t span_of(size_t bytes)
{
    return PREFIX + (bytes + PREFIX - 1) / PREFIX * PREFIX;
}

static char *map_span(int fd, uint64_t offset, size_t bytes)
{
    char *span = mmap(NULL, span_of(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return span == MAP_FAILED ? NULL : span + PREFIX;
}

CUresult sim_allocate(sim_kind_t kind, CUdeviceptr *address, size_t bytes)
{
    CUcontext context = sim_current();
    if (!bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (bytes > GPU_BYTES - context->allocated)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (video_memory < 0) {
        video_memory = memfd_create("simulated-gpu", MFD_CLOEXEC);
        if (video_memory < 0 || ftruncate(video_memory, FILE_BYTES) != 0)
            sim_abort("cannot create the file that holds device memory");
    }
    char *data = map_span(video_memory, next_offset, bytes);
    if (!data)
        return CUDA_ERROR_OUT_OF_MEMORY;
    sim_region_t *region =
        sim_region_add(kind, sim_fault("cpuReadsDevice") ? (uintptr_t)data : 0, bytes, data);
    region->origin = (sim_origin_t){getpid(),     video_memory, context->gpu, region->id,
                                    region->base, bytes,        next_offset};
    memcpy(data - PREFIX, &region->origin.id, sizeof region->origin.id);
    next_offset += span_of(bytes);
    context->allocated += bytes;
    *address = region->base;
    return CUDA_SUCCESS;
}

static void *allocate_host(sim_kind_t kind, size_t bytes)
{
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return data == MAP_FAILED ? NULL : sim_region_add(kind, (uintptr_t)data, bytes, data)->data;
}

void sim_release(sim_region_t *region)
{
    if (region->kind <= SIM_VMM) {
        fallocate(video_memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)region->origin.offset, (off_t)span_of(region->bytes));
        region->context->allocated -= region->bytes;
    }
    if (region->kind < SIM_MANAGED)
        munmap(region->data - PREFIX, span_of(region->bytes));
    else if (region->kind != SIM_REGISTERED)
        munmap(region->data, region->bytes);
    sim_region_remove(region);
}

/* `kinds` has a bit for each kind that this way of freeing takes. */
static CUresult release_at(CUdeviceptr address, unsigned kinds)
{
    sim_region_t *region = sim_region_at(address);
    if (!region || region->base != address || !(kinds >> region->kind & 1))
        return CUDA_ERROR_INVALID_VALUE;
    if (region->kind != SIM_POOL)
        sim_await_held_streams(region->context);
    sim_drain_context(region->context);
    sim_release(region);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    SIM_CALL(SIM_CONTEXT);
    return sim_allocate(SIM_DEVICE, address, bytes);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    SIM_CALL(SIM_CONTEXT);
    (void)stream;
    return sim_allocate(SIM_POOL, address, bytes);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    (void)flags;
    *address = (uintptr_t)allocate_host(SIM_MANAGED, bytes);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address)
{
    SIM_CALL(SIM_CONTEXT);
    return release_at(address, 1 << SIM_DEVICE | 1 << SIM_POOL | 1 << SIM_MANAGED);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    SIM_CALL(SIM_CONTEXT);
    (void)stream;
    sim_region_t *region = sim_region_at(address);
    if (!region || region->kind != SIM_IMPORTED || !region->shareable || region->base != address)
        return release_at(address, 1 << SIM_DEVICE | 1 << SIM_POOL);
    sim_release(region);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    (void)flags;
    *address = allocate_host(SIM_PINNED, bytes ? bytes : 1);
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *address)
{
    SIM_CALL(SIM_CONTEXT);
    return release_at((uintptr_t)address, 1 << SIM_PINNED);
}

CUresult cuMemHostRegister(void *address, size_t bytes, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    (void)flags;
    CUdeviceptr base = (uintptr_t)address;
    const sim_region_t *other;
    for (size_t i = 0; (other = sim_region_number(i)); i++)
        if (other->base < base + bytes && base < other->base + other->bytes)
            return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if (!bytes || !sim_resolve(base, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    sim_region_add(SIM_REGISTERED, base, bytes, address);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *device, void *host, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    const sim_region_t *region = sim_region_at((uintptr_t)host);
    *device = (uintptr_t)host;
    return region && region->kind > SIM_MANAGED && !flags ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostUnregister(void *address)
{
    SIM_CALL(SIM_CONTEXT);
    return release_at((uintptr_t)address, 1 << SIM_REGISTERED) == CUDA_SUCCESS
               ? CUDA_SUCCESS
               : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    SIM_CALL(SIM_CONTEXT);
    *available = GPU_BYTES - sim_current()->allocated;
    *total = GPU_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    *bytes = GPU_BYTES;
    return cuDeviceGet(&device, device);
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address)
{
    SIM_CALL(SIM_CONTEXT);
    const sim_region_t *region = sim_region_at(address);
    if (!region)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = region->base;
    if (bytes)
        *bytes = region->bytes;
    return CUDA_SUCCESS;
}

/* Pageable memory gets zeros and no error, as from the real driver. */
static bool answer(CUdeviceptr address, CUpointer_attribute attribute, void *to)
{
    const sim_region_t *r = sim_region_at(address);
    sim_mapping_t mapping =
        r ? (sim_mapping_t){r->base, r->bytes, r->id, r->shareable, false} : (sim_mapping_t){0};
    if (r && r->kind == SIM_VMM) {
        r = sim_mapping_at(address) ? r : NULL;
        mapping = r ? *sim_mapping_at(address) : (sim_mapping_t){0};
    }
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)to = !r                      ? 0
                          : r->kind >= SIM_PINNED ? CU_MEMORYTYPE_HOST
                                                  : CU_MEMORYTYPE_DEVICE;
        return true;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(bool *)to = r && r->kind == SIM_MANAGED;
        return true;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        *(bool *)to = r && r->kind == SIM_DEVICE;
        return true;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        *(bool *)to = r && r->sync_memops;
        return true;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)to = mapping.id;
        return true;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)to = r ? r->base : 0;
        return true;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)to = r ? r->bytes : 0;
        return true;
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
        *(CUdeviceptr *)to = mapping.base;
        return true;
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
        *(size_t *)to = mapping.bytes;
        return true;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        *(void **)to = r && r->kind == SIM_POOL ? sim_pool_of(r->context, r->shareable) : NULL;
        return true;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        *(unsigned long long *)to = mapping.shareable ? SIM_BY_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE;
        return true;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)to = r ? r->context->device : CU_DEVICE_INVALID;
        return true;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)to = r && r->kind != SIM_POOL && r->kind != SIM_VMM ? r->context : NULL;
        return true;
    default:
        return false;
    }
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers,
                                CUdeviceptr address)
{
    SIM_CALL(SIM_INIT);
    for (unsigned i = 0; i < count; i++)
        if (!answer(address, attributes[i], answers[i]))
            return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

/* Unlike the call for several, it refuses pageable memory. */
CUresult cuPointerGetAttribute(void *to, CUpointer_attribute attribute, CUdeviceptr address)
{
    SIM_CALL(SIM_INIT);
    return sim_region_at(address) && answer(address, attribute, to) ? CUDA_SUCCESS
                                                                    : CUDA_ERROR_INVALID_VALUE;
}

/* No managed memory has been advised or prefetched anywhere. */
CUresult cuMemRangeGetAttribute(void *to, size_t room, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t bytes)
{
    SIM_CALL(SIM_INIT);
    const sim_region_t *region = sim_region_at(address);
    if (!region || region->kind != SIM_MANAGED || !sim_resolve(address, bytes) ||
        room != sizeof(int) ||
        (attribute != CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION &&
         attribute != CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION))
        return CUDA_ERROR_INVALID_VALUE;
    *(int *)to = CU_DEVICE_INVALID;
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address)
{
    SIM_CALL(SIM_INIT);
    sim_region_t *region = sim_region_at(address);
    if (!region || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
        return CUDA_ERROR_INVALID_VALUE;
    if (region->kind == SIM_VMM)
        return CUDA_ERROR_NOT_SUPPORTED;
    region->sync_memops = *(const unsigned *)value;
    return CUDA_SUCCESS;
}

/* The handle names the whole allocation, whatever address inside it is given. */
CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    SIM_CALL(SIM_CONTEXT);
    const sim_region_t *region = sim_region_at(address);
    if (!region || region->kind != SIM_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    *handle = (CUipcMemHandle){{0}};
    memcpy(handle, &region->origin, sizeof region->origin);
    return CUDA_SUCCESS;
}

static sim_region_t *mapping_that_overlaps(const sim_origin_t *origin)
{
    sim_region_t *region;
    for (size_t i = 0; (region = sim_region_number(i)); i++)
        if (region->kind == SIM_IMPORTED && !region->shareable &&
            region->context == sim_current() && region->origin.pid == origin->pid &&
            region->origin.base < origin->base + origin->bytes &&
            origin->base < region->origin.base + region->origin.bytes)
            break;
    return region;
}

char *sim_map_origin(const sim_origin_t *origin, char *at, size_t skipped)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", origin->pid, origin->fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *data = at ? mmap(at, origin->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                           (off_t)(origin->offset + PREFIX + skipped))
                    : map_span(fd, origin->offset, origin->bytes);
    close(fd);
    return data == MAP_FAILED ? NULL : data;
}

CUresult sim_describe(const sim_origin_t *origin, int *descriptor)
{
    *descriptor = memfd_create("simulated-handle", MFD_CLOEXEC);
    return write(*descriptor, origin, sizeof *origin) == sizeof *origin
               ? CUDA_SUCCESS
               : CUDA_ERROR_OPERATING_SYSTEM;
}

CUresult sim_read_descriptor(void *descriptor, sim_origin_t *origin)
{
    return pread((int)(uintptr_t)descriptor, origin, sizeof *origin, 0) == sizeof *origin
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

sim_region_t *sim_import(const sim_origin_t *origin)
{
    char *data = sim_map_origin(origin, NULL, 0);
    if (!data)
        return NULL;
    sim_region_t *region = sim_region_add(SIM_IMPORTED, 0, origin->bytes, data);
    region->origin = *origin;
    if (memcmp(data - PREFIX, &origin->id, sizeof origin->id) == 0)
        return region;
    sim_release(region); /* the exporter has freed it */
    return NULL;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    sim_origin_t origin;
    memcpy(&origin, &handle, sizeof origin);
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS || !origin.pid ||
        !sim_gpu_is_visible(origin.gpu))
        return CUDA_ERROR_INVALID_VALUE;
    if (origin.pid == getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!sim_peer_access(sim_current()->gpu, origin.gpu))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    sim_delay("mappingIsSlow");
    sim_region_t *region = mapping_that_overlaps(&origin);
    if (region && region->origin.id != origin.id)
        return CUDA_ERROR_ALREADY_MAPPED;
    if (!region)
        region = sim_import(&origin);
    if (!region)
        return CUDA_ERROR_INVALID_HANDLE;
    region->opens++;
    *address = region->base;
    return CUDA_SUCCESS;
}

/* For tests: how much of other processes' memory this one keeps from being freed. */
__attribute__((visibility("default"))) size_t gpusim_mapped_bytes(void);
size_t gpusim_mapped_bytes(void)
{
    CUresult entered = sim_enter(__func__, NULL, SIM_NOTHING);
    size_t bytes = sim_imported_vmm_bytes();
    const sim_region_t *region;
    for (size_t i = 0; (region = sim_region_number(i)); i++)
        bytes += region->kind == SIM_IMPORTED ? region->bytes : 0;
    sim_leave(&entered);
    return bytes;
}

/* It waits for no copy: one that still needs the mapping will abort the process. */
CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    SIM_CALL(SIM_CONTEXT);
    sim_region_t *region = sim_region_at(address);
    if (!region || region->base != address || region->kind != SIM_IMPORTED)
        return CUDA_ERROR_INVALID_VALUE;
    sim_await_held_streams(region->context);
    if (--region->opens == 0)
        sim_release(region);
    return CUDA_SUCCESS;
}
