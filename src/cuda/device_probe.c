#include "cuda/device_probe.h"

#include "base/child.h"
#include "base/library.h"
#include "base/status.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* Declared here and not through cuda.h, so that a driver of any age can say how old it is. */
typedef struct driver {
    int (*version)(int *version);
    int (*init)(unsigned flags);
    int (*error_name)(int error, const char **name);
    int (*count)(int *count);
    int (*device)(int *device, int ordinal);
    int (*bus_id)(char *text, int room, int device);
    int (*attribute)(int *value, int attribute, int device);
    int (*retain)(void **context, int device);
    int (*make_current)(void *context);
    int (*load)(void **module, const void *image);
} driver_t;

enum { CAPABILITY_MAJOR = 75, RDMA_SUPPORTED = 116, DMA_BUF_SUPPORTED = 124 };

/* Without persistence mode, starting eight GPUs can take most of a minute. */
enum { PATIENCE_SECONDS = 120 };

static gp_answer_t attribute(const driver_t *driver, int which, int device)
{
    int value;
    return driver->attribute(&value, which, device) ? GP_UNKNOWN : value ? GP_YES : GP_NO;
}

/* Once for each generation of GPU, since a context takes a while to make. */
static void try_kernels(const driver_t *driver, int device, gp_census_t *census)
{
    static uint64_t generations;
    void *context, *module;
    int major = 0;
    driver->attribute(&major, CAPABILITY_MAJOR, device);
    if (generations >> major % 64 & 1 || census->kernels.load == GP_NO ||
        driver->retain(&context, device) || driver->make_current(context))
        return;
    generations |= UINT64_C(1) << major % 64;
    int error = driver->load(&module, census->kernels.image);
    const char *name = NULL;
    driver->error_name(error, &name);
    census->kernels.load = error ? GP_NO : GP_YES;
    snprintf(census->kernels.error, sizeof census->kernels.error, "%s (%d)", name ? name : "error",
             error);
}

static void count_gpus(void *data)
{
#define SYMBOL(field, name)                    \
    {                                          \
        name, offsetof(driver_t, field), false \
    }
    static const gp_symbol_t symbols[] = {SYMBOL(version, "cuDriverGetVersion"),
                                          SYMBOL(init, "cuInit"),
                                          SYMBOL(error_name, "cuGetErrorName"),
                                          SYMBOL(count, "cuDeviceGetCount"),
                                          SYMBOL(device, "cuDeviceGet"),
                                          SYMBOL(bus_id, "cuDeviceGetPCIBusId"),
                                          SYMBOL(attribute, "cuDeviceGetAttribute"),
                                          SYMBOL(retain, "cuDevicePrimaryCtxRetain"),
                                          SYMBOL(make_current, "cuCtxSetCurrent"),
                                          SYMBOL(load, "cuModuleLoadData")};
    gp_census_t *census = data;
    driver_t driver;
    bool simulated;
    int count = 0;
    if (gp_library_open("libcuda.so.1", symbols, GP_COUNT(symbols), &driver, &simulated) !=
        GPUPATH_OK) {
        snprintf(census->problem, sizeof census->problem, "%s", gp_cause());
        return;
    }
    census->loaded = true;
    driver.version(&census->version);
    if ((census->error = driver.init(0)) || (census->error = driver.count(&count))) {
        const char *name = NULL;
        driver.error_name(census->error, &name);
        snprintf(census->problem, sizeof census->problem, "cuInit: %s (%d)", name ? name : "error",
                 census->error);
    }
    for (; census->count < count && census->count < GP_CENSUS_MOST; census->count++) {
        char bus_id[32] = "";
        int device = census->count;
        driver.device(&device, census->count);
        driver.bus_id(bus_id, sizeof bus_id, device);
        census->gpus[census->count].bus_id = gp_bus_id_parse(bus_id);
        census->gpus[census->count].rdma = attribute(&driver, RDMA_SUPPORTED, device);
        census->gpus[census->count].dma_buf = attribute(&driver, DMA_BUF_SUPPORTED, device);
        if (census->kernels.image)
            try_kernels(&driver, device, census);
    }
}

void gp_census_take(gp_census_t *census, const void *kernels)
{
    *census = (gp_census_t){.kernels.image = kernels};
    census->stuck =
        gp_child_run(count_gpus, census, sizeof *census, PATIENCE_SECONDS) != GPUPATH_OK;
    if (census->stuck)
        snprintf(census->problem, sizeof census->problem, "starting the CUDA driver: %s",
                 gp_cause());
}

bool gp_census_is_too_late(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *symbol = library ? dlsym(library, "cuDeviceGetCount") : NULL;
    int (*count_devices)(int *count);
    int count;
    memcpy(&count_devices, &symbol, sizeof symbol);
    bool started = symbol && count_devices(&count) == 0;
    if (library)
        dlclose(library);
    return started;
}
