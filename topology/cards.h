/* What is known of hardware from its name and numbers alone. */
#ifndef GP_TOPOLOGY_CARDS_H
#define GP_TOPOLOGY_CARDS_H

#include "topology/topo.h"

enum { GP_VENDOR_NVIDIA = 0x10de, GP_MOST_NVLINKS = 18 };

/* GP_PCI_GPU, GP_PCI_NVSWITCH or GP_NONE, from a PCI vendor and a class such as 0x0302. */
int gp_card_kind(unsigned vendor, unsigned class_);
/* From the PCI device id; 0 if that is newer than this table. */
int gp_card_capability(int device_id);
/* GeForce and TITAN, whose drivers refuse GPUDirect RDMA. */
bool gp_card_is_geforce(const gp_gpu_t *gpu);
/* From Turing on, those also refuse peer access except over NVLink. */
bool gp_card_bars_pcie_peers(const gp_gpu_t *gpu);
/* Amazon's Elastic Fabric Adapter, by the names that its device gets. */
bool gp_nic_is_efa(const gp_nic_t *nic);

typedef struct gp_nvlink_kind {
    int most;        /* on one GPU */
    double gb_per_s; /* of one */
} gp_nvlink_kind_t;

/* Zeros for a generation that has no NVLink, or is unknown. */
gp_nvlink_kind_t gp_card_nvlink(int capability);

double gp_pcie_gb_per_s(double gigatransfers, unsigned lanes);
/* The arguments are as hwloc and NCCL give them, or NULL. */
void gp_topo_set_cpu(gp_topo_t *topo, const char *architecture, const char *vendor,
                     const char *family, const char *model);

#endif
