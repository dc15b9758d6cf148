/* A buffer's context, and ordering gpupath's copies after those that the program thinks are over.
 *
 * cudaMemcpy and cudaMemset can return before the data has landed, yet programs send right after
 * them. SYNC_MEMOPS cures that for later calls. As an attribute it works only on plain and managed
 * memory: pool memory ignores it, and VMM memory refuses it. As a context's flag it works on all,
 * but setting that waits for every kernel. Until one of them is set, gpupath waits for the default
 * stream. */
#include "cuda/context.h"

/* A kernel on the default stream may be waiting for this very message. */
#define LONGEST_WAIT (20 * GP_MILLISECOND)
enum { LOOKS_BEFORE_FLAG = 16 };

/* Pool and VMM memory belong to a device only: use a context that the program has there. */
static CUresult context_on_device(int ordinal, CUcontext *handle)
{
    CUdevice device;
    CUdevice current;
    CUresult result = gp_cu.device_get(&device, ordinal);
    if (result != CUDA_SUCCESS)
        return result;
    if (gp_cu.context_current(handle) == CUDA_SUCCESS && *handle &&
        gp_cu.context_id(*handle, &(unsigned long long){0}) == CUDA_SUCCESS &&
        gp_cu.context_device(&current) == CUDA_SUCCESS && current == device)
        return CUDA_SUCCESS;

    unsigned flags;
    int active = 0;
    gp_cu.primary_state(device, &flags, &active);
    result = gp_cu.primary_retain(handle, device);
    if (result == CUDA_SUCCESS && active)
        gp_cu.primary_release(device); /* its lifetime stays the program's business */
    return result;
}

static CUresult await_default_stream(bool *waited)
{
    const uint64_t deadline = gp_now() + LONGEST_WAIT;
    CUresult result;
    while ((result = gp_cu.stream_query(NULL)) == CUDA_ERROR_NOT_READY && gp_now() < deadline)
        *waited = true;
    return result;
}

void gp_context_wish_sync_memops(gp_context_t *context)
{
    if (context->flags & GP_SYNC_MEMOPS || !gp_cu.context_set_flags ||
        gp_context_await_idle(context, 0) != GP_YES || gp_context_enter(context) != CUDA_SUCCESS)
        return;
    if (gp_cu.context_flags(&context->flags) == CUDA_SUCCESS &&
        gp_cu.context_set_flags(context->flags | GP_SYNC_MEMOPS) == CUDA_SUCCESS)
        context->flags |= GP_SYNC_MEMOPS;
    gp_context_leave();
}

/* The flag slows the program's own cudaMemset, so it is set only where the waiting costs more. */
static CUresult order_after_program(gp_context_t *context, const gp_buffer_t *buffer,
                                    bool has_attribute)
{
    unsigned on = 1;
    bool waited = false;
    /* Asking blocks during a stall (stall.h), so beside a held stream the last answer serves. */
    if (!gp_any_queue_is_held())
        gp_cu.context_flags(&context->flags);
    if (context->flags & GP_SYNC_MEMOPS || gp_context_is_capturing())
        return CUDA_SUCCESS;
    if (has_attribute)
        gp_cu.pointer_set(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, gp_address(buffer->address));
    const CUresult result = await_default_stream(&waited);
    if (!has_attribute || waited)
        context->default_stream_looks += !has_attribute && waited ? LOOKS_BEFORE_FLAG : 1;
    if (result == CUDA_SUCCESS && context->default_stream_looks >= LOOKS_BEFORE_FLAG)
        gp_context_wish_sync_memops(context);
    return result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
               ? CUDA_SUCCESS
               : result;
}

CUresult gp_context_for(const gp_buffer_t *buffer, gp_context_t **context)
{
    const bool has_attribute =
        buffer->memory == GP_MEMORY_DEVICE || buffer->memory == GP_MEMORY_MANAGED;
    CUcontext handle = buffer->owner;
    CUresult result = handle ? CUDA_SUCCESS : context_on_device(buffer->ordinal, &handle);
    if (result == CUDA_SUCCESS)
        result = gp_context_of(handle, context);
    if (result != CUDA_SUCCESS || (has_attribute && buffer->sync_memops))
        return result;
    result = gp_context_enter(*context);
    if (result == CUDA_SUCCESS) {
        result = order_after_program(*context, buffer, has_attribute);
        gp_context_leave();
    }
    return result;
}
