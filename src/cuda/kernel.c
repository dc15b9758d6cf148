/* Loading and running the embedded kernels. */
#include "base/status.h"
#include "cuda/context.h"
#include "cuda/kernel_image.h"

enum { THREADS = 256, MOST_BLOCKS = 1 << 14 };

static CUresult load(gp_context_t *context)
{
    static const char *const names[GP_KERNEL_COUNT] = {"gpupath_pack", "gpupath_reduce"};
    CUresult result = gp_kernel_image_bytes ? gp_context_enter(context) : CUDA_ERROR_NOT_SUPPORTED;
    if (result != CUDA_SUCCESS)
        return result;
    CUmodule module;
    result = gp_cu.module_load(&module, gp_kernel_image);
    if (result == CUDA_SUCCESS)
        context->kernels.module = module;
    for (int i = 0; i < GP_KERNEL_COUNT && result == CUDA_SUCCESS; i++)
        result = gp_cu.module_function(&context->kernels.functions[i], module, names[i]);
    gp_context_leave();
    return result;
}

CUresult gp_kernels_load(gp_context_t *context)
{
    if (!context->kernels.tried)
        context->kernels.error = load(context);
    context->kernels.tried = true;
    return context->kernels.error;
}

CUresult gp_kernel_launch(gp_context_t *context, gp_kernel_t kernel, void *job, uint64_t items)
{
    CUstream stream = context->streams[GP_STREAM_NOW];
    CUresult result = gp_kernels_load(context);
    if (result != CUDA_SUCCESS || !items || (result = gp_context_enter(context)) != CUDA_SUCCESS)
        return result;
    unsigned blocks = (unsigned)gp_min((items + THREADS - 1) / THREADS, MOST_BLOCKS);
    result = gp_cu.launch(context->kernels.functions[kernel], blocks, 1, 1, THREADS, 1, 1, 0,
                          stream, &job, NULL);
    gp_context_leave();
    return result;
}

CUresult gp_kernel_wait(const gp_context_t *context)
{
    return gp_cu.stream_wait(context->streams[GP_STREAM_NOW]);
}
