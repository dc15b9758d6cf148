/* Compiled to a fat binary, which the library embeds. */
#include "direct_bodies.h"
#include "gather_bodies.h"

/* Without it, taking a parameter's address gives each thread a copy. */
#if __CUDA_ARCH__ >= 700
#define SHARED_BY_THREADS __grid_constant__
#else
#define SHARED_BY_THREADS
#endif

#define THIS_THREAD ((uint64_t)blockIdx.x * blockDim.x + threadIdx.x)
#define ALL_THREADS ((uint64_t)gridDim.x * blockDim.x)

extern "C" __global__ void gpupath_pack(const SHARED_BY_THREADS gp_pack_job_t job)
{
    __shared__ gp_label_t label; /* it may lie across PCIe */
    if (threadIdx.x == 0)
        label = gp_pack_label(&job);
    __syncthreads();
    gp_pack_body(&job, label, THIS_THREAD, ALL_THREADS);
}

extern "C" __global__ void gpupath_reduce(const SHARED_BY_THREADS gp_reduce_job_t job)
{
    gp_reduce_body(&job, THIS_THREAD, ALL_THREADS);
}

/* These run on one stream, so one after another. */
__device__ static unsigned blocks_ended;
__device__ static volatile uint64_t first_began;

static __device__ uint64_t now(void)
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

static __device__ void begin(void)
{
    if (THIS_THREAD == 0)
        first_began = now();
}

/* The last block to end gives the signal. */
static __device__ void end(uint64_t address, bool wrote_afar)
{
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    if (wrote_afar)
        __threadfence_system();
    else
        __threadfence();
    if (gridDim.x > 1 && atomicInc(&blocks_ended, gridDim.x - 1) != gridDim.x - 1)
        return;
    __threadfence();
    uint64_t began = first_began, ended = now() | 1;
    /* One store, so that the host sees both words or neither. */
    asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(began), "l"(ended)
                 : "memory");
}

template <typename job_t> static __device__ void copy(const job_t &job)
{
    begin();
    gp_copy_body(job.copies, job.count, blockIdx.x, threadIdx.x, GP_THREADS);
    end(job.signal, false);
}

extern "C" __global__ void gpupath_copy_few(const SHARED_BY_THREADS gp_few_copies_job_t job)
{
    copy(job);
}

extern "C" __global__ void gpupath_copy_many(const SHARED_BY_THREADS gp_copy_job_t job)
{
    copy(job);
}

extern "C" __global__ void gpupath_restride(const SHARED_BY_THREADS gp_restride_job_t job)
{
    begin();
    gp_restride_body(&job, THIS_THREAD, ALL_THREADS);
    end(job.signal, false);
}

/* Left alone, it takes just too many registers for four blocks to share a core. */
extern "C" __global__ void __launch_bounds__(GP_THREADS, 4)
    gpupath_gather(const SHARED_BY_THREADS gp_gather_job_t job)
{
    begin();
    gp_plain_gather_body(&job, THIS_THREAD, ALL_THREADS);
    end(job.signal, job.writes_afar);
}

extern "C" __global__ void gpupath_gather_other(const SHARED_BY_THREADS gp_gather_job_t job)
{
    begin();
    gp_other_gather_body(&job, THIS_THREAD, ALL_THREADS);
    end(job.signal, job.writes_afar);
}
