#include "base/traps.h"
#include "topology/build.h"
#include "topology/ports.h"

gpupath_status_t gp_topo_discover(gp_topo_t **topo)
{
    GP_HOLD_TRAPS;
    gp_topo_t *found = gp_topo_create(GP_ORIGIN_LIVE);
    gpupath_status_t status = gp_topo_read_hwloc(found);
    if (status != GPUPATH_OK) {
        gp_topo_destroy(found);
        return status;
    }
    gp_topo_read_nvml(found);
    for (int i = 0; i < found->nic_count; i++)
        found->nics[i].gb_per_s = gp_ports_read(found->nics[i].device).gb_per_s;
    gp_topo_finish(found);
    *topo = found;
    return GPUPATH_OK;
}
