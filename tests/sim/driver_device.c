/* Initialisation, devices and contexts. */
#include "driver.h"
#include "faults.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEEPEST_STACK = 16 };

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool initialised;
static int device_count;
static struct CUctx_st contexts[SIM_MAX_GPUS];
static unsigned long long context_ids;
static _Thread_local CUcontext stack[DEEPEST_STACK];
static _Thread_local int depth;

void sim_abort(const char *mistake)
{
    fprintf(stderr, "simulated CUDA driver: %s\n", mistake);
    abort();
}

void *sim_alloc(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        sim_abort("out of host memory");
    return memory;
}

CUcontext sim_current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

static CUresult check_context(CUcontext context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return context->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult sim_enter(const char *call, const void *caller, sim_need_t need)
{
    pthread_mutex_lock(&mutex);
    if (need != SIM_NOTHING && !initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    CUresult fault = (CUresult)sim_fault_from(call, caller);
    return fault || need != SIM_CONTEXT ? fault : check_context(sim_current());
}

void sim_leave(const CUresult *unused)
{
    (void)unused;
    pthread_mutex_unlock(&mutex);
}

void sim_pause(void)
{
    pthread_mutex_unlock(&mutex);
    usleep(20);
    pthread_mutex_lock(&mutex);
}

bool sim_gpu_is_visible(int gpu)
{
    for (int i = 0; i < device_count; i++)
        if (contexts[i].gpu == gpu)
            return true;
    return false;
}

static bool reveal(int gpu)
{
    if (gpu < 0 || gpu >= sim_machine()->count || sim_gpu_is_visible(gpu) ||
        sim_machine()->gpus[gpu].forbidden)
        return false;
    contexts[device_count] = (struct CUctx_st){.device = device_count, .gpu = gpu};
    device_count++;
    return true;
}

static int gpu_named(const char *name, size_t length)
{
    /* Numbers count only the GPUs that the process may open. */
    long number = isdigit((unsigned char)*name) ? strtol(name, NULL, 10) : -1;
    for (int gpu = 0; number >= 0 && gpu < sim_machine()->count; gpu++)
        if (!sim_machine()->gpus[gpu].forbidden && number-- == 0)
            return gpu;
    for (int gpu = 0; length && gpu < sim_machine()->count; gpu++)
        if (strncmp(sim_machine()->gpus[gpu].uuid, name, length) == 0)
            return gpu;
    return -1;
}

CUresult cuInit(unsigned flags)
{
    SIM_CALL(SIM_NOTHING);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (initialised)
        return CUDA_SUCCESS;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    for (int gpu = 0; !visible && gpu < sim_machine()->count; gpu++)
        reveal(gpu);
    while (visible && reveal(gpu_named(visible, strcspn(visible, ",")))) {
        visible += strcspn(visible, ",");
        visible += *visible == ',';
    }
    initialised = device_count > 0;
    return initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = sim_machine()->cuda_version ? sim_machine()->cuda_version : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAME(suffix)                               \
    {                                              \
        CUDA_ERROR_##suffix, "CUDA_ERROR_" #suffix \
    }
    static const struct {
        CUresult error;
        const char *name;
    } names[] = {{CUDA_SUCCESS, "CUDA_SUCCESS"},
                 NAME(INVALID_VALUE),
                 NAME(NO_BINARY_FOR_GPU),
                 NAME(OUT_OF_MEMORY),
                 NAME(NOT_INITIALIZED),
                 NAME(NO_DEVICE),
                 NAME(INVALID_DEVICE),
                 NAME(INVALID_CONTEXT),
                 NAME(ALREADY_MAPPED),
                 NAME(PEER_ACCESS_UNSUPPORTED),
                 NAME(INVALID_HANDLE),
                 NAME(NOT_READY),
                 NAME(ILLEGAL_ADDRESS),
                 NAME(CONTEXT_IS_DESTROYED),
                 NAME(NOT_SUPPORTED),
                 NAME(UNKNOWN)};
    *name = NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (names[i].error == error)
            *name = names[i].name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    return cuGetErrorName(error, text);
}

/* Each call is here in one version, the newest. */
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *found)
{
    char newer[128];
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    (void)version, (void)flags;
    snprintf(newer, sizeof newer, "%s_v2", name);
    if (!(*function = dlsym(self, newer)))
        *function = dlsym(self, name);
    dlclose(self);
    if (found)
        *found = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

#define DEVICE_CALL(device)                       \
    SIM_CALL(SIM_INIT);                           \
    if ((device) < 0 || (device) >= device_count) \
    return CUDA_ERROR_INVALID_DEVICE

static const sim_gpu_t *gpu_of(CUdevice device)
{
    return &sim_machine()->gpus[contexts[device].gpu];
}

CUresult cuDeviceGetCount(int *count)
{
    SIM_CALL(SIM_INIT);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    DEVICE_CALL(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device)
{
    DEVICE_CALL(device);
    snprintf(name, (size_t)room, "%s", gpu_of(device)->model);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    DEVICE_CALL(device);
    *uuid = (CUuuid){{0}};
    size_t digits = 0;
    for (const char *c = gpu_of(device)->uuid; *c && digits < 2 * sizeof uuid->bytes; c++) {
        if (isxdigit((unsigned char)*c)) {
            char *byte = &uuid->bytes[digits++ / 2];
            *byte = (char)((unsigned char)*byte << 4 | strtoul((char[]){*c, '\0'}, NULL, 16));
        }
    }
    return CUDA_SUCCESS;
}

static const char *bus_id_of(CUdevice device)
{
    return (gpu_of(device)->slice ? sim_machine()->gpus : gpu_of(device))->bus_id;
}

/* Of "DOMAIN:BUS:DEVICE.FUNCTION". */
static int bus_id_part(CUdevice device, int index)
{
    const char *part = bus_id_of(device);
    while (index--)
        part = strchr(part, ':') + 1;
    return (int)strtol(part, NULL, 16);
}

/* CUDA writes four digits of the domain where NVML writes eight. */
CUresult cuDeviceGetPCIBusId(char *bus_id, int room, CUdevice device)
{
    DEVICE_CALL(device);
    const char *full = bus_id_of(device);
    snprintf(bus_id, (size_t)room, "%s", strncmp(full, "0000", 4) ? full : full + 4);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    enum { ATTRIBUTE_MPS_ENABLED = 133 }; /* older headers lack it */
    DEVICE_CALL(device);
    if (attribute == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED)
        *value = !gpu_of(device)->no_rdma;
    else if (attribute == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED)
        *value = !gpu_of(device)->no_dma_buf;
    else if (attribute == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS)
        *value = !gpu_of(device)->no_flush;
    else if (attribute == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING)
        *value = gpu_of(device)->write_ordering;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = gpu_of(device)->capability / 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = gpu_of(device)->capability % 10;
    else if (attribute == CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)
        *value = bus_id_part(device, 0);
    else if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        *value = bus_id_part(device, 1);
    else if (attribute == CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)
        *value = bus_id_part(device, 2);
    else if ((int)attribute == ATTRIBUTE_MPS_ENABLED)
        *value = gpu_of(device)->mps;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    DEVICE_CALL(device);
    if (peer < 0 || peer >= device_count)
        return CUDA_ERROR_INVALID_DEVICE;
    *can = device != peer && sim_peer_access(contexts[device].gpu, contexts[peer].gpu);
    return CUDA_SUCCESS;
}

static void reset(CUcontext context)
{
    sim_destroy_streams(context);
    sim_region_t *region;
    for (size_t i = 0; (region = sim_region_number(i));) {
        if (region->context == context)
            sim_release(region);
        else
            i++;
    }
    memset(context->peers, 0, sizeof context->peers);
    context->active = false;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    DEVICE_CALL(device);
    *context = &contexts[device];
    if (!contexts[device].active)
        contexts[device].id = ++context_ids;
    contexts[device].active = true;
    contexts[device].holders++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    DEVICE_CALL(device);
    if (!contexts[device].holders)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--contexts[device].holders == 0)
        reset(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    DEVICE_CALL(device);
    reset(&contexts[device]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    DEVICE_CALL(device);
    *flags = 0;
    *active = contexts[device].active;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    SIM_CALL(SIM_INIT);
    *context = sim_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    SIM_CALL(SIM_INIT);
    depth -= depth > 0;
    if (context)
        stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    SIM_CALL(SIM_INIT);
    if (!context)
        return CUDA_ERROR_INVALID_VALUE;
    if (depth == DEEPEST_STACK)
        sim_abort("contexts are pushed and never popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    SIM_CALL(SIM_INIT);
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    SIM_CALL(SIM_CONTEXT);
    *device = sim_current()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    SIM_CALL(SIM_INIT);
    context = context ? context : sim_current();
    CUresult result = check_context(context);
    if (result == CUDA_SUCCESS)
        *id = context->id;
    return result;
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    SIM_CALL(SIM_CONTEXT);
    *flags = sim_current()->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    if (flags != sim_current()->flags)
        sim_await_held_streams(sim_current());
    sim_current()->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode current;
    CUstreamCaptureMode before = current;
    current = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    SIM_CALL(SIM_CONTEXT);
    sim_drain_context(sim_current());
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    SIM_CALL(SIM_CONTEXT);
    CUcontext context = sim_current();
    if (flags || !peer || peer == context)
        return CUDA_ERROR_INVALID_VALUE;
    if (!sim_peer_access(context->gpu, peer->gpu))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (context->peers[peer->device])
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    context->peers[peer->device] = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    SIM_CALL(SIM_CONTEXT);
    if (!peer || !sim_current()->peers[peer->device])
        return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    sim_current()->peers[peer->device] = false;
    return CUDA_SUCCESS;
}
