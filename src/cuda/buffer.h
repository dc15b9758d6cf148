/* What kind of memory an address is. Asked afresh each time: addresses are reused. */
#ifndef GP_CUDA_BUFFER_H
#define GP_CUDA_BUFFER_H

#include "base/terms.h"
#include "cuda/driver.h"

typedef struct gp_buffer {
    char *address;
    gp_memory_t memory;
    /* The rest is set for GPU memory only. */
    int ordinal;
    CUcontext owner;  /* NULL for pool and VMM memory */
    uint64_t id;      /* of the allocation; never reused in this process */
    bool sync_memops; /* CU_POINTER_ATTRIBUTE_SYNC_MEMOPS */
    /* Of the allocation, pinned ones too. For VMM memory, of the reserved addresses. */
    CUdeviceptr range_start;
    size_t range_bytes;
} gp_buffer_t;

/* Whether it is plain device memory, and its allocation has those bytes too. */
static inline bool gp_buffer_holds(const gp_buffer_t *buffer, CUdeviceptr from, size_t bytes)
{
    const size_t offset = from - buffer->range_start;
    return buffer->memory == GP_MEMORY_DEVICE && offset < buffer->range_bytes &&
           bytes <= buffer->range_bytes - offset;
}

/* Thread-safe. Needs no driver and no context, and creates none. */
void gp_buffer_classify(const void *address, gp_buffer_t *buffer);

/* Whether gp_buffer_classify finds a GPU's memory there. */
static inline bool gp_points_to_gpu(const void *address)
{
    gp_buffer_t buffer;
    gp_buffer_classify(address, &buffer);
    return gp_memory_on_gpu(buffer.memory);
}

/* How many of `bytes`, from a GPU buffer's address, are in its allocation; or for VMM memory, in
 * mappings that follow each other. Thread-safe. */
size_t gp_buffer_room(const gp_buffer_t *buffer, size_t bytes);
/* False until the program has initialised CUDA. Thread-safe. */
bool gp_buffer_gpus_in_use(void);

#endif
