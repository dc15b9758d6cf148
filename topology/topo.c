/* Questions about a topology. No I/O. */
#include "topology/topo.h"

#include "base/status.h"
#include "topology/cards.h"

#include <stdio.h>

const char *const gp_origin_names[] = {"live", "hwloc", "nccl", "nvidia-smi"};
const char *const gp_cpu_maker_names[] = {NULL, "intel", "amd", "power", "arm"};
const char *const gp_pci_kind_names[] = {"host_bridge", "bridge",   "gpu",
                                         "nic",         "nvswitch", "switch"};

gp_word_t gp_device_name(const gp_topo_t *topo, int device)
{
    gp_word_t word = {""};
    if (device >= topo->gpu_count)
        snprintf(word.text, sizeof word.text, "NIC%d", device - topo->gpu_count);
    else if (device != GP_NONE)
        snprintf(word.text, sizeof word.text, "GPU%d", device);
    return word;
}

int gp_device_at(const gp_topo_t *topo, int pci)
{
    for (int device = 0; device < gp_device_count(topo); device++)
        if (gp_device_place(topo, device)->pci == pci)
            return device;
    return GP_NONE;
}

int gp_topo_find_gpu(const gp_topo_t *topo, gp_bus_id_t bus_id)
{
    for (int i = 0; i < topo->gpu_count && bus_id != GP_BUS_ID_NONE; i++)
        if (topo->gpus[i].at.bus_id == bus_id)
            return i;
    return GP_NONE;
}

const gp_numa_t *gp_topo_find_numa(const gp_topo_t *topo, int index)
{
    for (int i = 0; i < topo->numa_count; i++)
        if (topo->numa[i].index == index)
            return &topo->numa[i];
    return NULL;
}

int gp_topo_common_bridge(const gp_topo_t *topo, int pci_a, int pci_b)
{
    /* Parents precede children, so lifting the later one meets at the common ancestor. */
    while (pci_a != pci_b && pci_a != GP_NONE && pci_b != GP_NONE) {
        int *later = pci_a > pci_b ? &pci_a : &pci_b;
        *later = topo->pci[*later].parent;
    }
    return pci_a == pci_b ? pci_a : GP_NONE;
}

bool gp_topo_is_port(const gp_topo_t *topo, int pci)
{
    int parent = topo->pci[pci].parent;
    return topo->pci[pci].kind == GP_PCI_BRIDGE && parent != GP_NONE &&
           !gp_topo_is_port(topo, parent);
}

bool gp_topo_leads_to_device(const gp_topo_t *topo, int pci)
{
    for (int device = 0; device < gp_device_count(topo); device++)
        if (gp_topo_common_bridge(topo, pci, gp_device_place(topo, device)->pci) == pci)
            return true;
    return false;
}

/* One switch shows as two bridges: its upstream port, and a downstream port for each device. */
static int bridges_up_to(const gp_topo_t *topo, int pci, int top)
{
    int bridges = 0;
    while (pci != top) {
        pci = topo->pci[pci].parent;
        bridges += topo->pci[pci].kind == GP_PCI_SWITCH ? 2 : 1;
    }
    return bridges;
}

static bool has_host_bridge(const gp_topo_t *topo, int pci)
{
    while (pci != GP_NONE && topo->pci[pci].kind != GP_PCI_HOST_BRIDGE)
        pci = topo->pci[pci].parent;
    return pci != GP_NONE;
}

gp_link_class_t gp_topo_pcie_class(const gp_topo_t *topo, int device_a, int device_b)
{
    if (topo->stated)
        return topo->stated[device_a * gp_device_count(topo) + device_b];
    const gp_place_t *a = gp_device_place(topo, device_a);
    const gp_place_t *b = gp_device_place(topo, device_b);
    int top = gp_topo_common_bridge(topo, a->pci, b->pci);
    if (top != GP_NONE && topo->pci[top].kind == GP_PCI_HOST_BRIDGE)
        return GP_LINK_PHB;
    if (top != GP_NONE)
        return bridges_up_to(topo, a->pci, top) <= 2 && bridges_up_to(topo, b->pci, top) <= 2
                   ? GP_LINK_PIX
                   : GP_LINK_PXB;
    if (a->numa != b->numa && a->numa != GP_NONE && b->numa != GP_NONE)
        return GP_LINK_SYS;
    if (!has_host_bridge(topo, a->pci) || !has_host_bridge(topo, b->pci))
        return GP_LINK_UNKNOWN;
    bool one_node = a->numa == b->numa && (a->numa != GP_NONE || topo->numa_count <= 1);
    return one_node ? GP_LINK_NODE : GP_LINK_SYS;
}

int gp_topo_nvlinks(const gp_topo_t *topo, int gpu_a, int gpu_b)
{
    const gp_gpu_t *a = &topo->gpus[gpu_a];
    const gp_gpu_t *b = &topo->gpus[gpu_b];
    size_t links = gp_max(a->links_to[gpu_b], b->links_to[gpu_a]);
    if (!links)
        links = gp_min((size_t)a->switch_links, (size_t)b->switch_links);
    bool ruled_out = (a->nvlink_known && !a->switch_links) || (b->nvlink_known && !b->switch_links);
    return links || ruled_out ? (int)links : GP_NONE;
}

int gp_topo_switch_links(const gp_topo_t *topo, int gpu)
{
    size_t all = 0;
    size_t most = 0;
    for (int other = 0; other < topo->gpu_count && topo->origin == GP_ORIGIN_SMI; other++) {
        all += topo->gpus[gpu].links_to[other];
        most = gp_max(most, topo->gpus[gpu].links_to[other]);
    }
    return all > GP_MOST_NVLINKS ? (int)most : topo->gpus[gpu].switch_links;
}

gp_link_t gp_topo_link(const gp_topo_t *topo, int device_a, int device_b)
{
    if (device_a == GP_NONE || device_b == GP_NONE)
        return (gp_link_t){GP_LINK_UNKNOWN, 0};
    if (device_a == device_b)
        return (gp_link_t){GP_LINK_SAME_GPU, 0};
    bool gpus = device_a < topo->gpu_count && device_b < topo->gpu_count;
    int links = gpus ? gp_topo_nvlinks(topo, device_a, device_b) : 0;
    if (links > 0)
        return (gp_link_t){GP_LINK_NVLINK, (uint8_t)links};
    if (links == GP_NONE && topo->origin == GP_ORIGIN_LIVE)
        return (gp_link_t){GP_LINK_UNKNOWN, 0};
    return (gp_link_t){gp_topo_pcie_class(topo, device_a, device_b), 0};
}

bool gp_gpu_has_c2c(const gp_gpu_t *gpu)
{
    return gpu->c2c_gb_per_s > 0 || gpu->own_numa;
}

bool gp_topo_link_may_idle(const gp_topo_t *topo, int pci)
{
    const gp_pci_t *link = &topo->pci[pci];
    /* Only those two generations carry a whole number of quarters of a GB/s. */
    double quarters = 4 * link->gb_per_s;
    if (link->kind == GP_PCI_NIC || quarters < 1 || quarters > 32 || quarters != (int)quarters)
        return false;
    if (topo->origin != GP_ORIGIN_LIVE)
        return true;
    /* NVML, which gives the UUID, gives the rate of the slot too. */
    int gpu = link->kind == GP_PCI_GPU ? gp_device_at(topo, pci) : GP_NONE;
    return gpu != GP_NONE && !*topo->gpus[gpu].uuid;
}

gp_answer_t gp_topo_peer_access(const gp_topo_t *topo, int gpu_a, int gpu_b)
{
    const gp_gpu_t *a = &topo->gpus[gpu_a];
    const gp_gpu_t *b = &topo->gpus[gpu_b];
    if (a->peer_access[gpu_b] == GP_NO || b->peer_access[gpu_a] == GP_NO)
        return GP_NO;
    if (a->peer_access[gpu_b] == GP_YES || b->peer_access[gpu_a] == GP_YES)
        return GP_YES;
    bool barred = gp_card_bars_pcie_peers(a) || gp_card_bars_pcie_peers(b);
    return barred && gp_topo_link(topo, gpu_a, gpu_b).class_ > GP_LINK_NVLINK ? GP_NO : GP_UNKNOWN;
}
