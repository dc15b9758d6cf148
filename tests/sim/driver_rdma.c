/* The driver's side of GPUDirect RDMA. */
#include "driver.h"
#include "faults.h"
#include "rdma.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct late {
    struct late *next;
    char *byte;
} late_t;

static late_t *late_writes;
static size_t pinned_bytes;

static size_t lead_of(const char *at)
{
    return (uintptr_t)at % (size_t)sysconf(_SC_PAGESIZE);
}

static CUresult pin(const void *address, size_t bytes, char **window)
{
    SIM_CALL(SIM_CONTEXT);
    const sim_region_t *region = sim_region_at((uintptr_t)address);
    char *data = sim_resolve((uintptr_t)address, bytes);
    if (!region || !data || region->kind != SIM_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    if (pinned_bytes + bytes > (size_t)sim_machine()->gpus[region->context->gpu].bar1_mib << 20)
        return CUDA_ERROR_OUT_OF_MEMORY;
    char *pages = mremap(data - lead_of(data), 0, lead_of(data) + bytes, MREMAP_MAYMOVE);
    if (pages == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    pinned_bytes += bytes;
    *window = pages + lead_of(data);
    return CUDA_SUCCESS;
}

char *gpusim_rdma_pin(const void *address, size_t bytes)
{
    char *window = NULL;
    pin(address, bytes, &window);
    return window;
}

void gpusim_rdma_unpin(char *window, size_t bytes)
{
    for (late_t **at = &late_writes, *late; (late = *at);) {
        if ((size_t)(late->byte - window) >= bytes) {
            at = &late->next;
            continue;
        }
        *at = late->next; /* it stays wrong */
        free(late);
    }
    pinned_bytes -= bytes;
    munmap(window - lead_of(window), lead_of(window) + bytes);
}

void gpusim_rdma_written(char *window, size_t bytes)
{
    if (sim_machine()->gpus[0].write_ordering >= CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER)
        return;
    late_t *late = sim_alloc(sizeof *late);
    *late = (late_t){late_writes, window + bytes - 1};
    window[bytes - 1] ^= 1;
    late_writes = late;
}

CUresult cuFlushGPUDirectRDMAWrites(CUflushGPUDirectRDMAWritesTarget target,
                                    CUflushGPUDirectRDMAWritesScope scope)
{
    SIM_CALL(SIM_CONTEXT);
    (void)target, (void)scope;
    if (sim_machine()->gpus[sim_current()->gpu].no_flush)
        return CUDA_ERROR_NOT_SUPPORTED;
    for (late_t *late; (late = late_writes); free(late)) {
        late_writes = late->next;
        *late->byte ^= 1;
    }
    return CUDA_SUCCESS;
}

int gpusim_set_context_flags(unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    if (flags != sim_current()->flags)
        sim_await_held_streams(sim_current());
    sim_current()->flags = flags;
    return 0;
}

int gpusim_fault(const char *call)
{
    return sim_fault(call);
}
