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

const char *gp_driver_error(CUresult result)
{
    const char *name = NULL;
    if (gp_cu.loaded)
        gp_cu.error_name(result, &name);
    return name ? name : "an unknown CUDA error";
}
