#ifndef GP_CLI_TOPO_H
#define GP_CLI_TOPO_H

#include "topology/topo.h"

/* Links are shown between "devices": the GPUs, followed by the NICs. */
int gp_device_count(const gp_topo_t *topo);
gp_word_t gp_device_name(const gp_topo_t *topo, int device);
int gp_device_pci(const gp_topo_t *topo, int device);
gp_link_t gp_device_link(const gp_topo_t *topo, int a, int b);
/* The device at a place in the PCIe tree, or GP_NONE. */
int gp_device_at(const gp_topo_t *topo, int pci);
/* A GPU's nearest NIC, as a device; GP_NONE if there is none. */
int gp_device_nearest_nic(const gp_topo_t *topo, int gpu);

void gp_topo_print_text(const gp_topo_t *topo);
void gp_topo_print_json(const gp_topo_t *topo);

#endif
