/* Loading and running the embedded kernels. */
#include "base/status.h"
#include "cuda/context.h"
#include "cuda/kernel_image.h"

enum { MOST_BLOCKS = 1 << 14 };

static CUresult load(gp_context_t *context)
{
    static const char *const names[GP_KERNEL_COUNT] = {
        "gpupath_pack",     "gpupath_reduce", "gpupath_copy_few",    "gpupath_copy_many",
        "gpupath_restride", "gpupath_gather", "gpupath_gather_other"};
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
    static bool said;
    if (context->kernels.tried)
        return context->kernels.error;
    context->kernels.tried = true;
    context->kernels.error = load(context);
    if (context->kernels.error != CUDA_SUCCESS && !said) {
        gp_log("gpupath's kernels do not load (%s), so datatypes are copied block by block and the "
               "CPU reduces. Build gpupath with an nvcc that knows this GPU, and is no newer than "
               "its driver",
               gp_kernel_image_bytes ? gp_driver_error(context->kernels.error)
                                     : "it was built without them");
        said = true;
    }
    return context->kernels.error;
}

CUresult gp_kernels_need(gp_context_t *context)
{
    return context->kernels.tried || gp_context_await_idle(context, GP_SECOND) != GP_NO
               ? gp_kernels_load(context)
               : CUDA_ERROR_NOT_READY;
}

void gp_kernels_wish(gp_context_t *context)
{
    if (!context->kernels.tried && gp_context_await_idle(context, 0) != GP_NO)
        gp_kernels_load(context);
}

CUresult gp_kernel_queue(gp_context_t *context, gp_kernel_t kernel, gp_stream_t stream, void *job,
                         unsigned blocks)
{
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = gp_cu.launch(context->kernels.functions[kernel], blocks, 1, 1, GP_THREADS, 1, 1, 0,
                          context->streams[stream], &job, NULL);
    gp_context_leave();
    return result;
}

CUresult gp_kernel_launch(gp_context_t *context, gp_kernel_t kernel, gp_stream_t stream, void *job,
                          uint64_t items)
{
    CUresult result = gp_kernels_need(context);
    if (result != CUDA_SUCCESS || !items)
        return result;
    return gp_kernel_queue(context, kernel, stream, job,
                           (unsigned)gp_min((items + GP_THREADS - 1) / GP_THREADS, MOST_BLOCKS));
}

CUresult gp_kernel_wait(const gp_context_t *context)
{
    GP_RELAXED;
    return gp_cu.stream_wait(context->streams[GP_STREAM_NOW]);
}
