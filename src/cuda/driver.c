#include "cuda/driver.h"

#include "base/library.h"
#include "base/status.h"

#include <pthread.h>

gp_driver_t gp_cu;

static gpupath_status_t load(void)
{
#define SYMBOL(field, symbol) {#symbol, offsetof(gp_driver_t, field), false},
    static const gp_symbol_t symbols[] = {
        {"cuEventElapsedTime", offsetof(gp_driver_t, event_elapsed), false},
        {"cuCtxSetFlags", offsetof(gp_driver_t, context_set_flags), true},
        {"cuCtxRecordEvent", offsetof(gp_driver_t, context_record), true},
        GP_DRIVER_CALLS(SYMBOL)};
    gpupath_status_t status =
        gp_library_open("libcuda.so.1", symbols, GP_COUNT(symbols), &gp_cu, &gp_cu.simulated);
    gp_cu.loaded = status == GPUPATH_OK;
    return status;
}

gpupath_status_t gp_driver_load(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    gpupath_status_t status = gp_cu.loaded ? GPUPATH_OK : load();
    pthread_mutex_unlock(&mutex);
    return status;
}

static _Thread_local struct {
    unsigned depth;
    CUstreamCaptureMode before;
} relaxed;

int gp_driver_relax(void)
{
    if (relaxed.depth++ == 0) {
        relaxed.before = CU_STREAM_CAPTURE_MODE_RELAXED;
        gp_cu.swap_capture_mode(&relaxed.before);
    }
    return 0;
}

void gp_driver_unrelax(const int *unused)
{
    (void)unused;
    if (--relaxed.depth == 0 && relaxed.before != CU_STREAM_CAPTURE_MODE_RELAXED)
        gp_cu.swap_capture_mode(&relaxed.before);
}

static void synchronise_primary(int ordinal)
{
    CUdevice device;
    CUcontext primary;
    unsigned flags;
    int active = 0;
    if (gp_cu.device_get(&device, ordinal) != CUDA_SUCCESS ||
        gp_cu.primary_state(device, &flags, &active) != CUDA_SUCCESS || !active ||
        gp_cu.primary_retain(&primary, device) != CUDA_SUCCESS)
        return;
    if (gp_cu.context_push(primary) == CUDA_SUCCESS) {
        gp_cu.context_wait();
        gp_cu.context_pop(&primary);
    }
    gp_cu.primary_release(device);
}

/* A kernel's error is sticky, so the transfer or the program's next call will report it. */
void gp_driver_synchronise(void)
{
    int count = 0;
    if (!gp_cu.loaded || gp_cu.device_count(&count) != CUDA_SUCCESS)
        return;
    gp_cu.context_wait();
    for (int ordinal = 0; ordinal < count; ordinal++)
        synchronise_primary(ordinal);
}

const char *gp_driver_error(CUresult result)
{
    const char *name = NULL;
    if (gp_cu.loaded)
        gp_cu.error_name(result, &name);
    return name ? name : "an unknown CUDA error";
}
