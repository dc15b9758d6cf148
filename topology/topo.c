/* Questions about a topology. No I/O. */
#include "topology/topo.h"

#include "base/status.h"

#include <stdlib.h>

void gp_topo_destroy(gp_topo_t *topo)
{
    if (!topo)
        return;
    for (int i = 0; i < topo->numa_count; i++)
        free(topo->numa[i].cpus);
    free(topo->numa);
    free(topo->nics);
    free(topo->gpus);
    free(topo->pci);
    free(topo);
}

int gp_topo_find_gpu(const gp_topo_t *topo, gp_bus_id_t bus_id)
{
    for (int i = 0; i < topo->gpu_count; i++)
        if (topo->gpus[i].bus_id == bus_id)
            return i;
    return GP_NONE;
}

int gp_topo_numa_of(const gp_topo_t *topo, int pci)
{
    return pci == GP_NONE ? GP_NONE : topo->pci[pci].numa;
}

gp_link_class_t gp_topo_pcie_class(const gp_topo_t *topo, int pci_a, int pci_b)
{
    if (pci_a == GP_NONE || pci_b == GP_NONE)
        return GP_LINK_UNKNOWN;

    /* Parents precede children, so lifting the later one meets at the common ancestor. */
    int at[2] = {pci_a, pci_b};
    int steps[2] = {0, 0};
    while (at[0] != at[1] && at[0] != GP_NONE && at[1] != GP_NONE) {
        int later = at[1] > at[0];
        at[later] = topo->pci[at[later]].parent;
        steps[later]++;
    }
    if (at[0] != at[1]) {
        int numa = topo->pci[pci_a].numa;
        return numa != GP_NONE && numa == topo->pci[pci_b].numa ? GP_LINK_NODE : GP_LINK_SYS;
    }
    if (topo->pci[at[0]].kind == GP_PCI_HOST_BRIDGE)
        return GP_LINK_PHB;
    /* One switch shows as two bridges: its upstream port, and a downstream port for each device. */
    return steps[0] <= 2 && steps[1] <= 2 ? GP_LINK_PIX : GP_LINK_PXB;
}

gp_link_t gp_topo_gpu_link(const gp_topo_t *topo, int gpu_a, int gpu_b)
{
    if (gpu_a == GP_NONE || gpu_b == GP_NONE)
        return (gp_link_t){GP_LINK_UNKNOWN, 0};
    if (gpu_a == gpu_b)
        return (gp_link_t){GP_LINK_SAME_GPU, 0};

    const gp_gpu_t *a = &topo->gpus[gpu_a];
    const gp_gpu_t *b = &topo->gpus[gpu_b];
    size_t links = gp_max(a->links_to[gpu_b], b->links_to[gpu_a]);
    if (!links)
        links = gp_min((size_t)a->switch_links, (size_t)b->switch_links);
    if (links)
        return (gp_link_t){GP_LINK_NVLINK, (uint8_t)links};
    bool ruled_out = (a->nvlink_known && !a->switch_links) || (b->nvlink_known && !b->switch_links);
    return (gp_link_t){ruled_out ? gp_topo_pcie_class(topo, a->pci, b->pci) : GP_LINK_UNKNOWN, 0};
}

static int least_used_of_nearest(const gp_topo_t *topo, int gpu, const int *users)
{
    int best = GP_NONE;
    gp_link_class_t best_class = GP_LINK_UNKNOWN;
    for (int nic = 0; nic < topo->nic_count; nic++) {
        gp_link_class_t class_ = gp_topo_pcie_class(topo, topo->gpus[gpu].pci, topo->nics[nic].pci);
        if (class_ != GP_LINK_UNKNOWN && (best == GP_NONE || class_ < best_class ||
                                          (class_ == best_class && users[nic] < users[best]))) {
            best = nic;
            best_class = class_;
        }
    }
    return best;
}

int gp_topo_nearest_nic(const gp_topo_t *topo, int gpu)
{
    int *users = gp_alloc((size_t)topo->nic_count * sizeof *users);
    int nic = GP_NONE;
    for (int i = 0; i <= gpu; i++) {
        nic = least_used_of_nearest(topo, i, users);
        if (nic != GP_NONE)
            users[nic]++;
    }
    free(users);
    return nic;
}
