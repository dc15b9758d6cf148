/* One machine: its PCIe tree, GPUs, RDMA NICs and NUMA nodes, and the links between them.
 * What its source did not say is GP_NONE, GP_BUS_ID_NONE, empty or zero. Rates are GB/s, one way.
 */
#ifndef GP_TOPOLOGY_TOPO_H
#define GP_TOPOLOGY_TOPO_H

#include "base/bus_id.h"
#include "base/cpus.h"

#include <gpupath.h>

enum { GP_NONE = -1, GP_MAX_GPUS = 128, GP_NAME_BYTES = 96 };

/* What first described the machine. Saved files store the numbers of this enum and the next. */
typedef enum gp_origin {
    GP_ORIGIN_LIVE,
    GP_ORIGIN_HWLOC,
    GP_ORIGIN_NCCL,
    GP_ORIGIN_SMI,
    GP_ORIGIN_COUNT
} gp_origin_t;

typedef enum gp_cpu_maker {
    GP_CPU_UNKNOWN,
    GP_CPU_INTEL,
    GP_CPU_AMD,
    GP_CPU_POWER,
    GP_CPU_ARM,
    GP_CPU_COUNT
} gp_cpu_maker_t;

typedef enum gp_pci_kind {
    GP_PCI_HOST_BRIDGE,
    GP_PCI_BRIDGE,
    GP_PCI_GPU,
    GP_PCI_NIC,
    GP_PCI_NVSWITCH,
    GP_PCI_SWITCH, /* a whole one; where its ports are known, each is a bridge instead */
    GP_PCI_KIND_COUNT
} gp_pci_kind_t;

/* As the saved formats spell them. */
extern const char *const gp_origin_names[GP_ORIGIN_COUNT];
extern const char *const gp_cpu_maker_names[GP_CPU_COUNT];
extern const char *const gp_pci_kind_names[GP_PCI_KIND_COUNT];

/* Only bridges that lead to a GPU, NIC or NVSwitch are kept. A parent precedes its children. */
typedef struct gp_pci {
    gp_pci_kind_t kind;
    gp_bus_id_t bus_id; /* of a host bridge: its first bus */
    int parent;
    int numa;        /* OS index of the nearest NUMA node with CPUs */
    double gb_per_s; /* of the link to its parent */
} gp_pci_t;

typedef struct gp_place {
    gp_bus_id_t bus_id;
    int pci, numa;
} gp_place_t;

typedef struct gp_gpu {
    gp_place_t at;
    gp_cpus_t cpus;         /* the nearest */
    double nvlink_gb_per_s; /* of one link */
    double c2c_gb_per_s;    /* to a Grace CPU */
    int nic;          /* the nearest; GPUs that have several equally near are spread over them */
    int device_id;    /* on the PCI bus */
    int capability;   /* 90 for compute capability 9.0 */
    gp_answer_t rdma; /* whether the card can do GPUDirect RDMA */
    int switch_links, cpu_links;
    uint8_t links_to[GP_MAX_GPUS];
    uint8_t peer_access[GP_MAX_GPUS]; /* gp_answer_t */
    char uuid[GP_NAME_BYTES], model[GP_NAME_BYTES];
    bool nvlink_known; /* the counts of links leave none out */
    bool own_numa; /* its memory is a NUMA node, as on Grace, even if `c2c_gb_per_s` is unknown */
} gp_gpu_t;

typedef struct gp_nic {
    gp_place_t at;
    char device[GP_NAME_BYTES];
    double gb_per_s;  /* of its network ports */
    gp_answer_t rdma; /* whether it could register GPU memory */
} gp_nic_t;

typedef struct gp_numa {
    int index, socket;
    uint64_t bytes;
    gp_cpus_t cpus;
} gp_numa_t;

/* GPUs and NICs are in bus id order, which is how nvidia-smi numbers GPUs. */
typedef struct gp_topo {
    gp_pci_t *pci;
    gp_gpu_t *gpus;
    gp_nic_t *nics;
    gp_numa_t *numa;
    int pci_count, gpu_count, nic_count, numa_count;
    /* From a source with a matrix and no tree: the PCIe class of each pair of devices. */
    uint8_t *stated;
    gp_origin_t origin;
    gp_cpu_maker_t cpu_maker;
    int cpu_model; /* Intel's number, in family 6 */
    bool simulated;
    char nvml_problem[256]; /* why NVML could not be asked; else empty */
} gp_topo_t;

/* Reads this machine without creating a CUDA context. Having no GPU or no NVML is no failure. */
gpupath_status_t gp_topo_discover(gp_topo_t **topo);
void gp_topo_destroy(gp_topo_t *topo);

/* "Devices" are the GPUs, followed by the NICs. */
static inline int gp_device_count(const gp_topo_t *topo)
{
    return topo->gpu_count + topo->nic_count;
}

static inline int gp_device_of_nic(const gp_topo_t *topo, int nic)
{
    return nic == GP_NONE ? GP_NONE : topo->gpu_count + nic;
}

static inline gp_place_t *gp_device_place(const gp_topo_t *topo, int device)
{
    return device < topo->gpu_count ? &topo->gpus[device].at
                                    : &topo->nics[device - topo->gpu_count].at;
}

/* "GPU0", "NIC3"; empty for GP_NONE. */
gp_word_t gp_device_name(const gp_topo_t *topo, int device);

/* These return GP_NONE or NULL for what is not there. */
int gp_device_at(const gp_topo_t *topo, int pci);
int gp_topo_find_gpu(const gp_topo_t *topo, gp_bus_id_t bus_id);
const gp_numa_t *gp_topo_find_numa(const gp_topo_t *topo, int index);
/* The lowest bridge above both. */
int gp_topo_common_bridge(const gp_topo_t *topo, int pci_a, int pci_b);

/* Gives each of `count` users of GPUs one of its nearest NICs, or GP_NONE, with ties spread evenly.
 * On entry `nics` has each one's favourite among equals. `usable` may be NULL for all. */
void gp_topo_spread_nics(const gp_topo_t *topo, const bool *usable, const int *gpus, int count,
                         int *nics);

/* A root port, or a switch's downstream port: the upper end of its child's link. */
bool gp_topo_is_port(const gp_topo_t *topo, int pci);
/* To a GPU or NIC, and not just to an NVSwitch. */
bool gp_topo_leads_to_device(const gp_topo_t *topo, int pci);
gp_link_class_t gp_topo_pcie_class(const gp_topo_t *topo, int device_a, int device_b);
/* How many NVLinks join two GPUs, directly or through switches; GP_NONE if that is unknown. */
int gp_topo_nvlinks(const gp_topo_t *topo, int gpu_a, int gpu_b);
/* A matrix does not say, but where its row adds up to more links than any GPU has, they are
 * switched. */
int gp_topo_switch_links(const gp_topo_t *topo, int gpu);
/* NVLink where there is one, else the PCIe class. If NVLinks are unknown, a file's machine gets the
 * class that the file shows; a live one gets none, since receipts repeat it as fact. */
gp_link_t gp_topo_link(const gp_topo_t *topo, int device_a, int device_b);
/* Whether the GPU reaches its CPU over C2C, as on Grace. A paste shows only its NUMA node. */
bool gp_gpu_has_c2c(const gp_gpu_t *gpu);
/* Whether the rate of a link is that of PCIe 1 or 2, to which an idle link drops, and may not be
 * what a transfer gets. */
bool gp_topo_link_may_idle(const gp_topo_t *topo, int pci);
/* The driver's word, or failing that what is known of the cards. */
gp_answer_t gp_topo_peer_access(const gp_topo_t *topo, int gpu_a, int gpu_b);

#endif
