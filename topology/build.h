/* Putting a topology together. For this folder's sources and formats. */
#ifndef GP_TOPOLOGY_BUILD_H
#define GP_TOPOLOGY_BUILD_H

#include "topology/topo.h"

gp_topo_t *gp_topo_create(gp_origin_t origin);
int gp_topo_add_pci(gp_topo_t *topo, gp_pci_t pci);
gp_place_t gp_topo_place_of(const gp_topo_t *topo, int pci);
void gp_topo_add_numa(gp_topo_t *topo, const gp_numa_t *numa);
/* These insert in bus id order, with unknown addresses last, so indices and pointers hold only once
 * every device is in. A GPU past GP_MAX_GPUS gets NULL. */
gp_gpu_t *gp_topo_add_gpu(gp_topo_t *topo, gp_place_t at);
gp_nic_t *gp_topo_add_nic(gp_topo_t *topo, gp_place_t at);
/* Sets the PCIe class of a pair, in a topology that has all its devices and no tree. */
void gp_topo_state_class(gp_topo_t *topo, int device_a, int device_b, gp_link_class_t class_);

/* Copies a name from outside as printable ASCII, with single spaces. NULL leaves it as it is. */
void gp_name_set(char name[GP_NAME_BYTES], const char *text);
/* The lowest NUMA node that has the CPUs near a device; GP_NONE if unrelated nodes share them. */
int gp_topo_numa_near(const gp_topo_t *topo, const gp_cpus_t *cpus);

/* Drops bridges that lead nowhere, fills in what follows from a card's name, and puts everything in
 * one order and precision, so that equal machines print alike whatever their source. */
void gp_topo_finish(gp_topo_t *topo);

/* Fills an empty topology with the PCIe tree, NUMA nodes, NICs and the GPUs on the bus. */
gpupath_status_t gp_topo_read_hwloc(gp_topo_t *topo);
/* Adds what only NVML knows: UUIDs, NVLinks, peer access, and GPUs that sysfs does not show. */
void gp_topo_read_nvml(gp_topo_t *topo);

#endif
