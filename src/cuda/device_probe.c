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
static void try_kernels(const driver_t *driver, int device, gp_device_probe_t *probe)
{
    static uint64_t generations;
    void *context, *module;
    int major = 0;
    driver->attribute(&major, CAPABILITY_MAJOR, device);
    if (generations >> major % 64 & 1 || probe->kernels.load == GP_NO ||
        driver->retain(&context, device) || driver->make_current(context))
        return;
    generations |= UINT64_C(1) << major % 64;
    int error = driver->load(&module, probe->kernels.image);
    const char *name = NULL;
    driver->error_name(error, &name);
    probe->kernels.load = error ? GP_NO : GP_YES;
    snprintf(probe->kernels.error, sizeof probe->kernels.error, "%s (%d)", name ? name : "error",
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
    gp_device_probe_t *probe = data;
    driver_t driver;
    bool simulated;
    int count = 0;
    if (gp_library_open("libcuda.so.1", symbols, GP_COUNT(symbols), &driver, &simulated) !=
        GPUPATH_OK) {
        snprintf(probe->problem, sizeof probe->problem, "%s", gp_cause());
        return;
    }
    probe->loaded = true;
    driver.version(&probe->version);
    if ((probe->error = driver.init(0)) || (probe->error = driver.count(&count))) {
        const char *name = NULL;
        driver.error_name(probe->error, &name);
        snprintf(probe->problem, sizeof probe->problem, "cuInit: %s (%d)", name ? name : "error",
                 probe->error);
    }
    for (; probe->count < count && probe->count < GP_DEVICE_PROBE_MOST; probe->count++) {
        char bus_id[32] = "";
        int device = probe->count;
        driver.device(&device, probe->count);
        driver.bus_id(bus_id, sizeof bus_id, device);
        probe->gpus[probe->count].bus_id = gp_bus_id_parse(bus_id);
        probe->gpus[probe->count].rdma = attribute(&driver, RDMA_SUPPORTED, device);
        probe->gpus[probe->count].dma_buf = attribute(&driver, DMA_BUF_SUPPORTED, device);
        if (probe->kernels.image)
            try_kernels(&driver, device, probe);
    }
}

void gp_device_probe_take(gp_device_probe_t *probe, const void *kernels)
{
    *probe = (gp_device_probe_t){.kernels.image = kernels};
    probe->stuck = gp_child_run(count_gpus, probe, sizeof *probe, PATIENCE_SECONDS) != GPUPATH_OK;
    if (probe->stuck)
        snprintf(probe->problem, sizeof probe->problem, "starting the CUDA driver: %s", gp_cause());
}

bool gp_device_probe_is_too_late(void)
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
