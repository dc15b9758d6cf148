#include "base/status.h"
#include "topology/sources.h"

gp_gpu_t *gp_topo_add_gpu(gp_topo_t *topo, gp_bus_id_t bus_id, int pci)
{
    if (!topo->gpus)
        topo->gpus = gp_alloc(GP_MAX_GPUS * sizeof *topo->gpus);
    if (topo->gpu_count == GP_MAX_GPUS)
        return NULL;
    int at = topo->gpu_count++;
    for (; at > 0 && topo->gpus[at - 1].bus_id > bus_id; at--)
        topo->gpus[at] = topo->gpus[at - 1];
    topo->gpus[at] = (gp_gpu_t){.bus_id = bus_id, .pci = pci};
    return &topo->gpus[at];
}

gpupath_status_t gp_topo_discover(gp_topo_t **topo)
{
    gp_topo_t *found = gp_alloc(sizeof *found);
    gpupath_status_t status = gp_topo_read_hwloc(found);
    if (status != GPUPATH_OK) {
        gp_topo_destroy(found);
        return status;
    }
    gp_topo_read_nvml(found);
    *topo = found;
    return GPUPATH_OK;
}
