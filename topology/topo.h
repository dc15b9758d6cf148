/* One machine: its PCIe tree, GPUs, RDMA NICs and NUMA nodes, and the links between them. */
#ifndef GP_TOPOLOGY_TOPO_H
#define GP_TOPOLOGY_TOPO_H

#include "base/bus_id.h"

#include <gpupath.h>

enum { GP_NONE = -1, GP_MAX_GPUS = 128, GP_NAME_BYTES = 96 };

typedef enum gp_pci_kind {
    GP_PCI_HOST_BRIDGE,
    GP_PCI_BRIDGE,
    GP_PCI_GPU,
    GP_PCI_NIC,
    GP_PCI_NVSWITCH
} gp_pci_kind_t;

/* Only bridges that lead to a GPU, NIC or NVSwitch are kept. A parent precedes its children. */
typedef struct gp_pci {
    gp_pci_kind_t kind;
    gp_bus_id_t bus_id; /* of a host bridge: its first bus */
    int parent;         /* GP_NONE for a host bridge */
    int numa;           /* OS index of the nearest NUMA node with CPUs */
    double gb_per_s;    /* of the link to its parent; 0 if unknown */
} gp_pci_t;

typedef struct gp_gpu {
    gp_bus_id_t bus_id;
    int pci; /* GP_NONE if it is not in the PCIe tree that this process may read */
    char uuid[GP_NAME_BYTES], model[GP_NAME_BYTES];
    bool nvlink_known; /* NVML answered for this GPU; else the link counts say nothing */
    int switch_links, cpu_links;
    double nvlink_gb_per_s; /* one link, one direction; 0 if unknown */
    uint8_t links_to[GP_MAX_GPUS];
    uint8_t peer_access[GP_MAX_GPUS]; /* gp_answer_t */
} gp_gpu_t;

typedef struct gp_nic {
    int pci;
    char device[GP_NAME_BYTES];
} gp_nic_t;

typedef struct gp_numa {
    int index;
    uint64_t bytes;
    char *cpus; /* as a list: "0-7,16-23" */
} gp_numa_t;

/* GPUs and NICs are in bus id order, which is how nvidia-smi numbers GPUs. */
typedef struct gp_topo {
    gp_pci_t *pci;
    gp_gpu_t *gpus;
    gp_nic_t *nics;
    gp_numa_t *numa;
    int pci_count, gpu_count, nic_count, numa_count;
    bool simulated;
    char nvml_problem[256]; /* why NVML could not be asked; else empty */
} gp_topo_t;

/* Reads this machine without creating a CUDA context. Having no GPU or no NVML is no failure. */
gpupath_status_t gp_topo_discover(gp_topo_t **topo);
void gp_topo_destroy(gp_topo_t *topo);

/* These return GP_NONE for what is not there. */
int gp_topo_find_gpu(const gp_topo_t *topo, gp_bus_id_t bus_id);
int gp_topo_numa_of(const gp_topo_t *topo, int pci);
/* GPUs that have several equally near NICs are spread over them. */
int gp_topo_nearest_nic(const gp_topo_t *topo, int gpu);

gp_link_class_t gp_topo_pcie_class(const gp_topo_t *topo, int pci_a, int pci_b);
/* NVLink where there is one, else the PCIe class; unknown if an NVLink cannot be ruled out. */
gp_link_t gp_topo_gpu_link(const gp_topo_t *topo, int gpu_a, int gpu_b);

#endif
