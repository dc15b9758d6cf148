#include "transport/memory/handles.h"

#include "base/status.h"
#include "transport/socket.h"

#include <unistd.h>

#define BY_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

static CUresult attribute_of(const void *address, CUpointer_attribute attribute, void *answer)
{
    return gp_cu.pointer_attributes(1, &attribute, &answer, gp_address(address));
}

bool gp_handle_is_possible(const gp_buffer_t *buffer)
{
    unsigned long long types = 0;
    if (buffer->memory == GP_MEMORY_POOL || buffer->memory == GP_MEMORY_VMM)
        attribute_of(buffer->address, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, &types);
    return buffer->memory == GP_MEMORY_DEVICE || types & BY_DESCRIPTOR;
}

int gp_handle_descriptor(const void *address, gp_memory_t memory)
{
    int descriptor = -1;
    CUmemoryPool pool = NULL;
    CUmemGenericAllocationHandle handle;
    CUresult result =
        memory == GP_MEMORY_POOL
            ? attribute_of(address, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, (void *)&pool)
            : gp_cu.vmm_retain(&handle, (void *)address);
    if (result != CUDA_SUCCESS)
        return -1;
    if (memory == GP_MEMORY_POOL) {
        result = gp_cu.pool_export(&descriptor, pool, BY_DESCRIPTOR, 0);
    } else {
        result = gp_cu.vmm_export(&descriptor, handle, BY_DESCRIPTOR, 0);
        gp_cu.vmm_release(handle);
    }
    return result == CUDA_SUCCESS ? descriptor : -1;
}

/* The driver exports no pointer of a pool that has never been exported itself. */
static CUresult export_pool_pointer(gp_export_t *allocation)
{
    const int descriptor = gp_handle_descriptor(gp_pointer(allocation->base), GP_MEMORY_POOL);
    if (descriptor < 0)
        return CUDA_ERROR_NOT_SUPPORTED;
    close(descriptor);
    return gp_cu.pool_export_pointer(&allocation->pool_pointer, allocation->base);
}

/* VMM memory may have been mapped again elsewhere. */
bool gp_handle_covers(const gp_export_t *allocation, const void *address, size_t bytes)
{
    CUdeviceptr base = allocation->base;
    if (allocation->memory == GP_MEMORY_VMM)
        attribute_of(address, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, &base);
    return allocation->error == CUDA_SUCCESS && base == allocation->base &&
           gp_address(address) + bytes <= base + allocation->bytes;
}

gp_export_t gp_handle_make(const gp_buffer_t *buffer)
{
    gp_export_t allocation = {.id = buffer->id, .memory = buffer->memory};
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                                   CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    const CUdeviceptr address = gp_address(buffer->address);
    CUdeviceptr base = 0;
    size_t bytes = 0;
    allocation.error =
        buffer->memory == GP_MEMORY_VMM
            ? gp_cu.pointer_attributes(GP_COUNT(asked), asked, (void *[]){&base, &bytes}, address)
            : gp_cu.address_range(&base, &bytes, address);
    allocation.base = base;
    allocation.bytes = bytes;
    if (allocation.error == CUDA_SUCCESS && buffer->memory == GP_MEMORY_DEVICE)
        allocation.error = gp_cu.ipc_export(&allocation.handle, base);
    else if (allocation.error == CUDA_SUCCESS && buffer->memory == GP_MEMORY_POOL)
        allocation.error = export_pool_pointer(&allocation);
    return allocation;
}

static CUresult open_vmm(void *descriptor, size_t bytes, const CUmemAccessDesc *access,
                         CUdeviceptr *address)
{
    CUmemGenericAllocationHandle handle;
    CUresult result = gp_cu.vmm_import(&handle, descriptor, BY_DESCRIPTOR);
    if (result != CUDA_SUCCESS)
        return result;
    result = gp_cu.vmm_reserve(address, bytes, 0, 0, 0);
    if (result == CUDA_SUCCESS) {
        result = gp_cu.vmm_map(*address, bytes, 0, handle, 0);
        if (result == CUDA_SUCCESS &&
            (result = gp_cu.vmm_allow(*address, bytes, access, 1)) != CUDA_SUCCESS)
            gp_cu.vmm_unmap(*address, bytes);
        if (result != CUDA_SUCCESS)
            gp_cu.vmm_unreserve(*address, bytes);
    }
    gp_cu.vmm_release(handle); /* the mapping keeps it */
    return result;
}

/* Each allocation has an import of the pool to itself. In a common one, two allocations that follow
 * each other at one address would be one pointer, which the first to be closed would free. */
static CUresult open_pool(void *descriptor, CUmemPoolPtrExportData pointer,
                          const CUmemAccessDesc *access, gp_import_t *import)
{
    CUresult result = gp_cu.pool_import(&import->pool, descriptor, BY_DESCRIPTOR, 0);
    if (result != CUDA_SUCCESS)
        return result;
    result = gp_cu.pool_allow(import->pool, access, 1);
    if (result == CUDA_SUCCESS)
        result = gp_cu.pool_import_pointer(&import->address, import->pool, &pointer);
    if (result != CUDA_SUCCESS)
        gp_cu.pool_destroy(import->pool);
    return result;
}

CUresult gp_handle_open(int rank, const gp_export_t *allocation, const gp_context_t *context,
                        gp_import_t *import)
{
    const CUmemAccessDesc access = {
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device},
        .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (allocation->memory == GP_MEMORY_DEVICE)
        return gp_cu.ipc_open(&import->address, allocation->handle,
                              CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    const int descriptor = gp_socket_ask(rank, GP_DATAGRAM_ALLOCATION, allocation->id);
    if (descriptor < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    void *const as_pointer = gp_pointer((CUdeviceptr)descriptor);
    const CUresult result =
        allocation->memory == GP_MEMORY_POOL
            ? open_pool(as_pointer, allocation->pool_pointer, &access, import)
            : open_vmm(as_pointer, allocation->bytes, &access, &import->address);
    close(descriptor);
    return result;
}

void gp_handle_close(const gp_export_t *allocation, const gp_context_t *context,
                     const gp_import_t *import)
{
    if (allocation->memory == GP_MEMORY_DEVICE) {
        gp_cu.ipc_close(import->address);
    } else if (allocation->memory == GP_MEMORY_POOL) {
        gp_cu.pool_free(import->address, context->streams[GP_STREAM_NOW]);
        gp_cu.stream_wait(context->streams[GP_STREAM_NOW]);
        gp_cu.pool_destroy(import->pool);
    } else {
        gp_cu.vmm_unmap(import->address, allocation->bytes);
        gp_cu.vmm_unreserve(import->address, allocation->bytes);
    }
}
