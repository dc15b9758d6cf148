#include "cuda/context.h"

#include "base/settings.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

static gp_context_t *contexts;

bool gp_context_is_current(const gp_context_t *context)
{
    CUcontext current;
    return context && gp_cu.context_current(&current) == CUDA_SUCCESS && current == context->handle;
}

CUresult gp_context_enter(const gp_context_t *context)
{
    CUresult result = gp_cu.context_push(context->handle);
    if (result == CUDA_SUCCESS)
        gp_driver_relax();
    return result;
}

void gp_context_leave(void)
{
    CUcontext left;
    gp_driver_unrelax(NULL);
    gp_cu.context_pop(&left);
}

bool gp_context_alive(const gp_context_t *context)
{
    unsigned long long id;
    gp_buffer_t pinned;
    if (context->pinned_id) {
        gp_buffer_classify(context->pinned, &pinned);
        return pinned.id == context->pinned_id;
    }
    return gp_cu.context_id(context->handle, &id) == CUDA_SUCCESS && id == context->id;
}

static void destroy(gp_context_t *context)
{
    bool usable =
        !context->holds && gp_context_alive(context) && gp_context_enter(context) == CUDA_SUCCESS;
    for (size_t i = 0; i < GP_COUNT(context->spare_events); i++) {
        for (gp_event_t *event; (event = context->spare_events[i]); free(event)) {
            context->spare_events[i] = event->next;
            if (usable)
                gp_cu.event_destroy(event->handle);
        }
    }
    if (usable) {
        for (int i = 0; i < GP_STREAM_COUNT; i++)
            if (context->streams[i])
                gp_cu.stream_destroy(context->streams[i]);
        if (context->idle.event)
            gp_cu.event_destroy(context->idle.event);
        if (context->kernels.module)
            gp_cu.module_unload(context->kernels.module);
        if (context->pinned)
            gp_cu.host_free(context->pinned);
        gp_context_leave();
    }
    free(context);
}

static int attribute_of(const gp_context_t *context, CUdevice_attribute attribute)
{
    int value;
    return gp_cu.device_attribute(&value, attribute, context->device) == CUDA_SUCCESS ? value : 0;
}

static void read_rdma_abilities(gp_context_t *context)
{
    int ordering = attribute_of(context, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING);
    context->rdma.flush =
        ordering < CU_GPU_DIRECT_RDMA_WRITES_ORDERING_ALL_DEVICES &&
        attribute_of(context, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS) &
            CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST;
    context->rdma.supported =
        attribute_of(context, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED) &&
        (context->rdma.flush || ordering >= CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER);
    context->rdma.dma_buf = attribute_of(context, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED);
}

CUresult gp_context_flush_rdma(const gp_context_t *context)
{
    CUresult result = context->rdma.flush ? gp_context_enter(context) : CUDA_SUCCESS;
    if (!context->rdma.flush || result != CUDA_SUCCESS)
        return result;
    result = gp_cu.flush_rdma(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                              CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES);
    gp_context_leave();
    return result;
}

/* Drivers before CUDA 12.3 do not say. */
gp_answer_t gp_device_under_mps(CUdevice device)
{
    enum { ATTRIBUTE_MPS_ENABLED = 133 };
    int on;
    if (gp_cu.device_attribute(&on, (CUdevice_attribute)ATTRIBUTE_MPS_ENABLED, device) !=
        CUDA_SUCCESS)
        return GP_UNKNOWN;
    return on ? GP_YES : GP_NO;
}

CUresult gp_device_identify(CUdevice device, gp_gpu_id_t *gpu)
{
    char bus_id[32] = "";
    CUresult result = gp_cu.device_uuid(&gpu->uuid, device);
    gp_cu.device_bus_id(bus_id, sizeof bus_id, device);
    gpu->bus_id = gp_bus_id_parse(bus_id);
    return result;
}

static bool is_primary(const gp_context_t *context)
{
    unsigned flags;
    int active = 0;
    CUcontext primary = NULL;
    if (gp_cu.primary_state(context->device, &flags, &active) == CUDA_SUCCESS && active &&
        gp_cu.primary_retain(&primary, context->device) == CUDA_SUCCESS)
        gp_cu.primary_release(context->device);
    return primary == context->handle;
}

CUresult gp_stream_create(CUstream *stream)
{
    enum { HIGHEST_PRIORITY = -1000 }; /* the driver takes the nearest that it has */
    return gp_cu.stream_create(stream, CU_STREAM_NON_BLOCKING, HIGHEST_PRIORITY);
}

static CUresult equip(gp_context_t *context)
{
    CUresult result = gp_cu.context_device(&context->device);
    if (result == CUDA_SUCCESS)
        result = gp_device_identify(context->device, &context->gpu);
    for (int i = 0; i < GP_STREAM_COUNT && result == CUDA_SUCCESS; i++)
        result = gp_stream_create(&context->streams[i]);
    if (result != CUDA_SUCCESS)
        return result;

    read_rdma_abilities(context);
    context->mps = gp_device_under_mps(context->device);
    void *pinned;
    if (gp_cu.host_alloc(&pinned, sizeof *context->pinned, 0) == CUDA_SUCCESS)
        context->pinned = memset(pinned, 0, sizeof *context->pinned);
    gp_buffer_t own;
    gp_buffer_classify(is_primary(context) ? NULL : context->pinned, &own);
    context->pinned_id = own.id;
    return CUDA_SUCCESS;
}

CUresult gp_context_of(CUcontext handle, gp_context_t **found)
{
    unsigned long long id;
    CUresult result = gp_cu.context_id(handle, &id);
    if (result != CUDA_SUCCESS)
        return result;
    for (*found = contexts; *found; *found = (*found)->next)
        if ((*found)->id == id)
            return CUDA_SUCCESS;

    gp_context_t *context = gp_alloc(sizeof *context);
    context->handle = handle;
    context->id = id;
    result = gp_context_enter(context);
    if (result == CUDA_SUCCESS) {
        result = equip(context);
        gp_context_leave();
    }
    if (result != CUDA_SUCCESS) {
        destroy(context);
        return result;
    }
    context->next = contexts;
    *found = contexts = context;
    return CUDA_SUCCESS;
}

/* The program may reset the device meanwhile, after which no stream of gpupath's may be named. */
void gp_context_look_for_fault(gp_context_t *context)
{
    GP_RELAXED;
    if (!gp_context_alive(context) || gp_context_enter(context) != CUDA_SUCCESS)
        return;
    const CUresult result = gp_cu.stream_query(CU_STREAM_PER_THREAD);
    gp_context_leave();
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        context->fault = result;
}

gp_answer_t gp_context_can_reach(const gp_context_t *context, const gp_gpu_id_t *gpu)
{
    int count = 0;
    gp_cu.device_count(&count);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        CUdevice device;
        CUuuid uuid;
        int can;
        if (gp_cu.device_get(&device, ordinal) == CUDA_SUCCESS &&
            gp_cu.device_uuid(&uuid, device) == CUDA_SUCCESS &&
            memcmp(&uuid, &gpu->uuid, sizeof uuid) == 0 &&
            gp_cu.can_access_peer(&can, context->device, device) == CUDA_SUCCESS)
            return can || device == context->device ? GP_YES : GP_NO;
    }
    return GP_UNKNOWN;
}

void gp_contexts_close(void)
{
    while (contexts) {
        gp_context_t *context = contexts;
        contexts = context->next;
        destroy(context);
    }
}
