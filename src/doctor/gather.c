/* Asks the libraries. The kernel's files are read by the checks that need them. */
#include "base/child.h"
#include "cuda/kernel_image.h"
#include "cuda/nvml.h"
#include "doctor/checks.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static unsigned number_from(int (*call)(gp_nvml_device_t, unsigned *), gp_nvml_device_t device)
{
    unsigned number;
    return call && call(device, &number) == GP_NVML_SUCCESS ? number : 0;
}

static uint64_t total_from(int (*call)(gp_nvml_device_t, gp_nvml_memory_t *),
                           gp_nvml_device_t device)
{
    gp_nvml_memory_t memory;
    return call(device, &memory) == GP_NVML_SUCCESS ? memory.total : 0;
}

static gp_health_t read_health(const gp_nvml_t *nvml, gp_nvml_device_t device)
{
    gp_health_t health = {.readable = true,
                          .memory = total_from(nvml->memory, device),
                          .bar1 = total_from(nvml->bar1, device),
                          .width = number_from(nvml->pcie_width, device),
                          .full_width = number_from(nvml->pcie_full_width, device),
                          .generation = number_from(nvml->pcie_generation, device),
                          .full_generation = number_from(nvml->pcie_full_generation, device)};
    unsigned mig = 0;
    unsigned pending;
    int result = nvml->mig_mode ? nvml->mig_mode(device, &mig, &pending) : GP_NVML_NOT_SUPPORTED;
    if (result == GP_NVML_SUCCESS || result == GP_NVML_NOT_SUPPORTED)
        health.mig = result == GP_NVML_SUCCESS && mig ? GP_YES : GP_NO;
    for (unsigned link = 0; link < GP_NVML_MOST_LINKS; link++) {
        gp_nvml_link_t state = gp_nvml_link(nvml, device, link);
        health.links_up += state == GP_NVML_LINK_UP;
        health.links_down += state == GP_NVML_LINK_DOWN;
    }
    return health;
}

static void ask_nvml(gp_patient_t *patient)
{
    gp_nvml_t nvml = {0};
    gp_nvml_gpu_t gpus[GP_MAX_GPUS];
    if (gp_nvml_open(&nvml) != GPUPATH_OK)
        return; /* the topology has the cause */
    if (nvml.version(patient->driver_version, sizeof patient->driver_version) != GP_NVML_SUCCESS)
        *patient->driver_version = '\0';
    for (size_t i = 0, count = gp_nvml_list(&nvml, gpus, GP_COUNT(gpus)); i < count; i++) {
        int gpu = gp_topo_find_gpu(patient->topo, gpus[i].bus_id);
        if (gpu != GP_NONE)
            patient->health[gpu] = read_health(&nvml, gpus[i].device);
    }
    nvml.shutdown();
}

/* UCX looks for its modules in "ucx" beside its libraries, and says nothing if one fails to load.
 */
static void open_ucx(void *data)
{
    __typeof__(((gp_patient_t *)0)->ucx) *ucx = data;
    const char *(*version)(void);
    Dl_info where;
    void *library = dlopen("libucp.so.0", RTLD_NOW);
    void *symbol = library ? dlsym(library, "ucp_get_version_string") : NULL;
    if (!symbol || !dladdr(symbol, &where)) {
        snprintf(ucx->problem, sizeof ucx->problem, "%s", dlerror());
        return;
    }
    memcpy(&version, &symbol, sizeof symbol);
    snprintf(ucx->version, sizeof ucx->version, "%s", version());
    const char *slash = strrchr(where.dli_fname, '/');
    snprintf(ucx->folder, sizeof ucx->folder, "%.*s", slash ? (int)(slash - where.dli_fname) : 1,
             slash ? where.dli_fname : ".");

    char module[512];
    const char *elsewhere = getenv("UCX_MODULE_DIR");
    snprintf(module, sizeof module, "%s/ucx/libuct_cuda.so.0", ucx->folder);
    if (elsewhere && access(module, F_OK) != 0)
        snprintf(module, sizeof module, "%s/libuct_cuda.so.0", elsewhere);
    if (access(module, F_OK) != 0)
        snprintf(ucx->cuda_problem, sizeof ucx->cuda_problem, "was built without CUDA");
    else if (!dlopen(module, RTLD_LAZY))
        snprintf(ucx->cuda_problem, sizeof ucx->cuda_problem, "cannot load its CUDA module: %s",
                 dlerror());
}

void gp_gather(gp_patient_t *patient)
{
    gp_device_probe_take(&patient->probe, gp_kernel_image_bytes ? gp_kernel_image : NULL);
    ask_nvml(patient);
    /* In a child, because loading UCX hooks the allocator and takes over signals. */
    if (gp_child_run(open_ucx, &patient->ucx, sizeof patient->ucx, 30) != GPUPATH_OK)
        snprintf(patient->ucx.problem, sizeof patient->ucx.problem, "loading libucp.so.0: %s",
                 gp_cause());
}
