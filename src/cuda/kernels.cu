/* Compiled to a fat binary, which the library embeds. */
#include "kernel_bodies.h"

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
    gp_pack_body(&job, THIS_THREAD, ALL_THREADS);
}

extern "C" __global__ void gpupath_reduce(const SHARED_BY_THREADS gp_reduce_job_t job)
{
    gp_reduce_body(&job, THIS_THREAD, ALL_THREADS);
}
