#include "cuda/buffer.h"

#include "base/status.h"

void gp_buffer_classify(const void *address, gp_buffer_t *buffer)
{
    *buffer = (gp_buffer_t){.address = (char *)address, .memory = GP_MEMORY_PAGEABLE};
    if (!gp_cu.loaded || !address)
        return;

    /* Finding the address costs more than all the answers. It fails before the program's cuInit. */
    static const CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                                CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                                CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                                                CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                                CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                                                CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                                CU_POINTER_ATTRIBUTE_CONTEXT,
                                                CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                                CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, managed = 0, exportable = 0, sync_memops = 0;
    unsigned long long id = 0;
    CUmemoryPool pool = NULL;
    void *answers[] = {
        &type, &managed,         &exportable,    &sync_memops,         &id,
        &pool, &buffer->ordinal, &buffer->owner, &buffer->range_start, &buffer->range_bytes};
    CUpointer_attribute *questions = (CUpointer_attribute *)asked;
    CUresult result =
        gp_cu.pointer_attributes(GP_COUNT(asked), questions, answers, gp_address(address));
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_INITIALIZED)
        result = gp_cu.pointer_attributes(GP_COUNT(asked), questions, answers, gp_address(address));
    /* If it fails twice, the zeroed answers mean "not exportable", which staging can still move. */
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_INITIALIZED)
        gp_cu.pointer_attributes(1, questions, answers, gp_address(address));
    if (!type)
        return;
    buffer->id = id;
    buffer->sync_memops = sync_memops;
    buffer->memory = type == CU_MEMORYTYPE_HOST ? GP_MEMORY_PINNED
                     : managed                  ? GP_MEMORY_MANAGED
                     : exportable               ? GP_MEMORY_DEVICE
                     : pool                     ? GP_MEMORY_POOL
                                                : GP_MEMORY_VMM;
}

/* 0 if nothing of a GPU's is mapped there. */
static size_t left_in_mapping(CUdeviceptr address)
{
    enum { SMALLEST_MAPPING = 2 << 20 };
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                                   CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    unsigned type = 0;
    CUdeviceptr base = 0;
    size_t bytes = 0;
    CUresult result =
        gp_cu.pointer_attributes(GP_COUNT(asked), asked, (void *[]){&type, &base, &bytes}, address);
    if (result == CUDA_SUCCESS && !type)
        return 0;
    return address - base < bytes ? base + bytes - address
                                  : SMALLEST_MAPPING - address % SMALLEST_MAPPING;
}

size_t gp_buffer_room(const gp_buffer_t *buffer, size_t bytes)
{
    CUdeviceptr address = gp_address(buffer->address);
    size_t room = 0;
    if (address - buffer->range_start >= buffer->range_bytes) /* the driver did not say */
        return bytes;
    if (buffer->memory != GP_MEMORY_VMM)
        return gp_min(bytes, buffer->range_start + buffer->range_bytes - address);
    for (size_t more = 1; more && room < bytes; room += more)
        more = left_in_mapping(address + room);
    return gp_min(bytes, room);
}

bool gp_buffer_gpus_in_use(void)
{
    CUcontext current;
    return gp_cu.loaded && gp_cu.context_current(&current) != CUDA_ERROR_NOT_INITIALIZED;
}
