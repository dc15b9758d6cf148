/* Where a topology comes from. Private to this folder. */
#ifndef GP_TOPOLOGY_SOURCES_H
#define GP_TOPOLOGY_SOURCES_H

#include "topology/topo.h"

/* Fills an empty topology with the PCIe tree, NUMA nodes, NICs and the GPUs on the bus. */
gpupath_status_t gp_topo_read_hwloc(gp_topo_t *topo);
/* Adds what only NVML knows: UUIDs, NVLinks, peer access, and GPUs that sysfs does not show. */
void gp_topo_read_nvml(gp_topo_t *topo);

/* Inserts in bus id order, so indices hold only once every GPU is in. NULL past GP_MAX_GPUS. */
gp_gpu_t *gp_topo_add_gpu(gp_topo_t *topo, gp_bus_id_t bus_id, int pci);

#endif
