/* What nvcc's code calls to register and launch a kernel. The driver finds its body by name. */
#include "runtime.h"

#include <stdint.h>
#include <stdlib.h>

#define VISIBLE __attribute__((visibility("default")))
#define EXPORTED(...)    \
    VISIBLE __VA_ARGS__; \
    __VA_ARGS__

enum { MOST_KERNELS = 64 };

static struct CUkern_st {
    const void *stub, *image;
    const char *name;
} kernels[MOST_KERNELS];
static int kernel_count;

static _Thread_local struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} pending;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): nvcc chose the names */
EXPORTED(void **__cudaRegisterFatBinary(void *wrapper))
{
    return (void **)wrapper + 1; /* the image's address follows two 32-bit words */
}

EXPORTED(void __cudaRegisterFatBinaryEnd(void **image))
{
    (void)image;
}

EXPORTED(void __cudaUnregisterFatBinary(void **image))
{
    (void)image;
}

EXPORTED(char __cudaInitModule(void **image))
{
    (void)image;
    return 1;
}

EXPORTED(void __cudaRegisterFunction(void **image, const char *stub, const char *name))
{
    if (kernel_count == MOST_KERNELS)
        abort();
    kernels[kernel_count++] = (struct CUkern_st){stub, *image, name};
}

EXPORTED(unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                              cudaStream_t stream))
{
    pending = (__typeof__(pending)){grid, block, shared_bytes, stream};
    return 0;
}

EXPORTED(cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                                cudaStream_t *stream))
{
    *grid = pending.grid;
    *block = pending.block;
    *shared_bytes = pending.shared_bytes;
    *stream = pending.stream;
    return cudaSuccess;
}

EXPORTED(cudaError_t __cudaGetKernel(struct CUkern_st **kernel, const void *stub))
{
    for (*kernel = kernels; *kernel < kernels + kernel_count; ++*kernel)
        if ((*kernel)->stub == stub)
            return cudaSuccess;
    return sim_report(CUDA_ERROR_NOT_FOUND);
}

EXPORTED(cudaError_t __cudaLaunchKernel(struct CUkern_st *kernel, dim3 grid, dim3 block,
                                        void **parameters, size_t shared_bytes,
                                        cudaStream_t stream))
{
    CUmodule module = NULL;
    CUfunction function = NULL;
    cudaError_t error = IN_CONTEXT(cuModuleLoadData(&module, kernel->image));
    if (!error)
        error = sim_report(cuModuleGetFunction(&function, module, kernel->name));
    return error ? error
                 : sim_report(cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y,
                                             block.z, (unsigned)shared_bytes, stream, parameters,
                                             NULL));
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **parameters,
                             size_t shared_bytes, cudaStream_t stream)
{
    struct CUkern_st *kernel;
    cudaError_t error = __cudaGetKernel(&kernel, stub);
    return error ? error
                 : __cudaLaunchKernel(kernel, grid, block, parameters, shared_bytes, stream);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
