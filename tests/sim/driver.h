/* Inside the stand-in for libcuda.so.1. One lock covers it all. */
#ifndef GPUSIM_DRIVER_H
#define GPUSIM_DRIVER_H

#include "machine.h"

#include <stdint.h>

#pragma GCC visibility push(default)
#include <cuda.h>
#if CUDA_VERSION < 12010
CUresult cuCtxSetFlags(unsigned flags);
#endif
#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext context, CUevent event);
#endif
#pragma GCC visibility pop

#define SIM_BY_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
enum { SIM_SYNC_MEMOPS = 0x80 };

/* Each device has one context, its primary. */
struct CUctx_st {
    int device, gpu; /* the ordinal, and the index in the machine */
    unsigned long long id;
    int holders;
    unsigned flags;
    unsigned draining; /* calls that wait for all its work, and hold new work back */
    bool active, faulted;
    bool peers[SIM_MAX_GPUS];
    /* Work is numbered as it is queued. None after the barrier runs until all up to it has. */
    unsigned long long queued, barrier;
    size_t allocated;
    CUstream legacy;
};

typedef enum sim_need { SIM_NOTHING, SIM_INIT, SIM_CONTEXT } sim_need_t;

CUresult sim_enter(const char *call, const void *caller, sim_need_t need);
void sim_leave(const CUresult *unused);

/* Lets go of the lock for a moment. */
void sim_pause(void);

/* Begins a driver call: locks until it returns, and returns at once if the call is to fail. */
#define SIM_CALL(need)                                          \
    __attribute__((cleanup(sim_leave))) CUresult entered =      \
        sim_enter(__func__, __builtin_return_address(0), need); \
    if (entered != CUDA_SUCCESS)                                \
    return entered

CUcontext sim_current(void);
bool sim_gpu_is_visible(int gpu);
/* For what would corrupt memory or crash on a real GPU. */
_Noreturn void sim_abort(const char *mistake);
void *sim_alloc(size_t bytes);

typedef enum sim_kind {
    SIM_DEVICE,
    SIM_POOL,
    SIM_VMM,
    SIM_IMPORTED,
    SIM_MANAGED, /* from here on, the CPU may touch it */
    SIM_PINNED,
    SIM_REGISTERED
} sim_kind_t;

typedef struct sim_origin {
    int pid, fd, gpu;
    uint64_t id, base, bytes, offset;
} sim_origin_t;

typedef struct sim_region {
    CUdeviceptr base;
    size_t bytes;
    char *data; /* where the bytes really are */
    sim_kind_t kind;
    CUcontext context;
    unsigned long long id;
    bool sync_memops;
    bool shareable; /* pool memory that has, or came by, a descriptor */
    unsigned opens;
    sim_origin_t origin;
} sim_region_t;

/* NULL for pageable memory, and for device addresses that are not allocated. */
sim_region_t *sim_region_at(CUdeviceptr address);
/* NULL past the last. */
sim_region_t *sim_region_number(size_t index);
/* Makes one in the current context. With no `base` it takes the lowest free device address. */
sim_region_t *sim_region_add(sim_kind_t kind, CUdeviceptr base, size_t bytes, void *data);
void sim_region_remove(sim_region_t *region);
/* Where the CPU can reach these bytes; NULL if they are not all allocated. */
char *sim_resolve(CUdeviceptr address, size_t bytes);

typedef struct sim_mapping {
    CUdeviceptr base;
    size_t bytes;
    unsigned long long id;
    bool shareable, imported;
} sim_mapping_t;

/* In a region of VMM memory; NULL where nothing is mapped. */
sim_mapping_t *sim_mapping_at(CUdeviceptr address);
bool sim_is_mapped(CUdeviceptr address, size_t bytes);

/* Device memory, in the current context. */
CUresult sim_allocate(sim_kind_t kind, CUdeviceptr *address, size_t bytes);
/* Maps bytes of another process's device memory, from that offset; NULL if it cannot. */
char *sim_map_origin(const sim_origin_t *origin, char *at, size_t skipped);
/* NULL if its owner has freed it. */
sim_region_t *sim_import(const sim_origin_t *origin);
/* A shareable handle is a file that holds an origin. */
CUresult sim_describe(const sim_origin_t *origin, int *descriptor);
CUresult sim_read_descriptor(void *descriptor, sim_origin_t *origin);
CUmemoryPool sim_pool_of(CUcontext context, bool shareable);
size_t sim_imported_vmm_bytes(void);
/* Frees a region, whatever its kind. */
void sim_release(sim_region_t *region);
CUresult sim_queue_kernel(CUstream handle, void (*run)(const void *parameter),
                          const void *parameter, size_t bytes);
/* As another process on the GPU would, `gpuIsBusy` holds compute work up for some microseconds. */
void sim_await_turn(void);
/* As loading, unmapping and setting flags do: waits for every stream that is held, and meanwhile
 * lets no thread queue new work. */
void sim_await_held_streams(CUcontext context);
void sim_drain_context(CUcontext context);
void sim_drain_stream(CUstream stream);
void sim_destroy_streams(CUcontext context);

#endif
