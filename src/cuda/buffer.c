#include "cuda/buffer.h"

#include "base/status.h"

static void describe_gpu_memory(gp_buffer_t *buffer)
{
    unsigned managed = 0;
    unsigned exportable = 0;
    unsigned sync_memops = 0;
    unsigned long long id = 0;
    CUmemoryPool pool = NULL;
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_IS_MANAGED,     CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,    CU_POINTER_ATTRIBUTE_BUFFER_ID,
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_CONTEXT};
    void *answers[] = {&managed, &exportable,      &sync_memops,  &id,
                       &pool,    &buffer->ordinal, &buffer->owner};
    /* On failure the zeroed answers mean "not exportable", which staging can still move. */
    gp_cu.pointer_attributes(GP_COUNT(asked), asked, answers, gp_address(buffer->address));
    buffer->id = id;
    buffer->sync_memops = sync_memops;
    buffer->memory = managed      ? GP_MEMORY_MANAGED
                     : exportable ? GP_MEMORY_DEVICE
                     : pool       ? GP_MEMORY_POOL
                                  : GP_MEMORY_VMM;
}

void gp_buffer_classify(const void *address, gp_buffer_t *buffer)
{
    *buffer = (gp_buffer_t){.address = (char *)address, .memory = GP_MEMORY_PAGEABLE};
    if (!gp_cu.loaded || !address)
        return;

    /* Host messages pay for this query alone. It fails before the program's cuInit. */
    unsigned type = 0;
    CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *answer = &type;
    if (gp_cu.pointer_attributes(1, &asked, &answer, gp_address(address)) != CUDA_SUCCESS)
        return;
    if (type == CU_MEMORYTYPE_HOST)
        buffer->memory = GP_MEMORY_PINNED;
    else if (type != 0)
        describe_gpu_memory(buffer);
}

bool gp_buffer_gpus_in_use(void)
{
    CUcontext current;
    return gp_cu.loaded && gp_cu.context_current(&current) != CUDA_ERROR_NOT_INITIALIZED;
}
