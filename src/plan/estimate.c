#include "plan/estimate.h"

#include "base/status.h"
#include "topology/cards.h"

#include <stdio.h>
#include <stdlib.h>

enum { HOST = GP_NONE }; /* as a device: the memory of whichever NUMA node the walk is at */

typedef struct walk {
    const gp_topo_t *topo;
    gp_estimate_t estimate;
    gp_stop_t at;
    const char *node; /* "" or "remote:" */
    double share;     /* of its usual rate that PCIe keeps on this leg */
} walk_t;

/* The part of a link's rate that is payload, and the rates that such links have: per NVLink,
 * PCIe 3 to 5 by 16 lanes, C2C to one of a Grace's two GPUs or its only one, and 100 to 400 Gb/s of
 * network. */
static const struct {
    const char *name;
    double payload, low, high;
} kinds[] = {[GP_HOP_NVLINK] = {"NVLink", 0.8, 14, 50},
             [GP_HOP_PCIE] = {"PCIe", 0.76, 15.75, 63},
             [GP_HOP_C2C] = {"C2C", 0.8, 225, 450},
             [GP_HOP_SOCKET] = {"CPU interconnect", 1, 6, 40},
             [GP_HOP_NETWORK] = {"network", 0.96, 12.5, 50}};

const char *gp_hop_kind_name(gp_hop_kind_t kind)
{
    return kinds[kind].name;
}

static double least(double a, double b)
{
    return a < b ? a : b;
}

static gp_hop_t *hop(walk_t *walk, gp_hop_kind_t kind, int links, double each, const char *to)
{
    gp_estimate_t *estimate = &walk->estimate;
    estimate->hops = gp_grow(estimate->hops, (size_t)estimate->count, sizeof *estimate->hops);
    gp_hop_t *added = &estimate->hops[estimate->count++];
    double scale = links * kinds[kind].payload * (kind == GP_HOP_PCIE ? walk->share : 1);
    *added = (gp_hop_t){.from = walk->at,
                        .kind = kind,
                        .nvlinks = kind == GP_HOP_NVLINK ? links : 0,
                        .peak = links * each,
                        .low = scale * (each > 0 ? each : kinds[kind].low),
                        .high = scale * (each > 0 ? each : kinds[kind].high)};
    snprintf(walk->at.name, sizeof walk->at.name, "%s%s", walk->node, to);
    added->to = walk->at;
    return added;
}

static void guess(walk_t *walk, const char *text)
{
    const char **guesses = walk->estimate.guesses;
    int at = 0;
    while (at < GP_MOST_GUESSES - 1 && guesses[at] && guesses[at] != text)
        at++;
    guesses[at] = text;
}

/* The link above `pci`. One that idles is rated like an unknown one of its width. */
static void pcie_hop(walk_t *walk, int pci, const char *to)
{
    double rate = walk->topo->pci[pci].gb_per_s;
    bool idle = gp_topo_link_may_idle(walk->topo, pci);
    gp_hop_t *added = hop(walk, GP_HOP_PCIE, 1, idle ? 0 : rate, to);
    if (!idle)
        return;
    double of_16_lanes = least(1, rate / gp_pcie_gb_per_s(2.5, 16));
    added->low *= of_16_lanes;
    added->high *= of_16_lanes;
    guess(walk, "a link that showed the speed of PCIe 1 or 2 was idle, and is faster under load");
}

static gp_stop_t numa_stop(int numa)
{
    gp_stop_t stop = {"host"};
    if (numa != GP_NONE)
        snprintf(stop.name, sizeof stop.name, "NUMA %d", numa);
    return stop;
}

static gp_stop_t pci_stop(const gp_topo_t *topo, int pci)
{
    const gp_pci_t *node = &topo->pci[pci];
    gp_stop_t stop;
    if (node->kind == GP_PCI_GPU || node->kind == GP_PCI_NIC)
        snprintf(stop.name, sizeof stop.name, "%s",
                 gp_device_name(topo, gp_device_at(topo, pci)).text);
    else
        snprintf(stop.name, sizeof stop.name, "switch %s", gp_bus_id_name(node->bus_id).text);
    return stop;
}

/* The next switch up, or GP_NONE at the CPU. A port belongs to whatever is above it. */
static int switch_above(const gp_topo_t *topo, int pci)
{
    do
        pci = topo->pci[pci].parent;
    while (pci != GP_NONE && gp_topo_is_port(topo, pci));
    return pci == GP_NONE || topo->pci[pci].kind == GP_PCI_HOST_BRIDGE ? GP_NONE : pci;
}

static void climb(walk_t *walk, int pci, int top, int numa)
{
    for (int next; pci != top; pci = next) {
        next = switch_above(walk->topo, pci);
        pcie_hop(walk, pci, (next == GP_NONE ? numa_stop(numa) : pci_stop(walk->topo, next)).name);
    }
}

static void descend(walk_t *walk, int top, int pci)
{
    if (pci == top)
        return;
    descend(walk, top, switch_above(walk->topo, pci));
    pcie_hop(walk, pci, pci_stop(walk->topo, pci).name);
}

static void over_c2c(walk_t *walk, const gp_gpu_t *gpu, const char *to)
{
    if (hop(walk, GP_HOP_C2C, 1, gpu->c2c_gb_per_s, to)->peak == 0)
        guess(walk, "a GPU that has a NUMA node of its own reaches its CPU over C2C, as on Grace");
}

/* POWER machines wire two or three of a GPU's NVLinks to the CPU, which few files show. */
static void over_power_nvlinks(walk_t *walk, const gp_gpu_t *gpu, const char *to)
{
    gp_hop_t *added = hop(walk, GP_HOP_NVLINK, 1, gp_card_nvlink(gpu->capability).gb_per_s, to);
    added->nvlinks = 0;
    added->peak = 0;
    added->low *= 2;
    added->high *= 3;
    guess(walk, "two or three NVLinks join each GPU to its POWER CPU");
}

/* Between a device and its CPU. Some GPUs have a better way there than PCIe. */
static void cpu_leg(walk_t *walk, int device, bool upward, bool pcie_only)
{
    const gp_topo_t *topo = walk->topo;
    const gp_place_t *at = gp_device_place(topo, device);
    const gp_gpu_t *gpu = device < topo->gpu_count && !pcie_only ? &topo->gpus[device] : NULL;
    gp_stop_t to = numa_stop(at->numa);
    if (!upward)
        snprintf(to.name, sizeof to.name, "%s", gp_device_name(topo, device).text);
    if (gpu && gpu->cpu_links && gpu->c2c_gb_per_s == 0)
        hop(walk, GP_HOP_NVLINK, gpu->cpu_links, gpu->nvlink_gb_per_s, to.name);
    else if (gpu && gp_gpu_has_c2c(gpu))
        over_c2c(walk, gpu, to.name);
    else if (gpu && topo->cpu_maker == GP_CPU_POWER && !gpu->nvlink_known &&
             gp_card_nvlink(gpu->capability).most)
        over_power_nvlinks(walk, gpu, to.name);
    else if (at->pci == GP_NONE)
        hop(walk, GP_HOP_PCIE, 1, 0, to.name);
    else if (upward)
        climb(walk, at->pci, GP_NONE, at->numa);
    else
        descend(walk, GP_NONE, at->pci);
}

/* What NCCL plans with, or 0. No file gives this link's rate. */
static double socket_gb_per_s(const gp_topo_t *topo)
{
    enum { SKYLAKE = 0x55, SAPPHIRE_RAPIDS = 0x8f, EMERALD_RAPIDS = 0xcf };
    static const double by_maker[GP_CPU_COUNT] = {
        [GP_CPU_AMD] = 16, [GP_CPU_POWER] = 32, [GP_CPU_ARM] = 6};
    int model = topo->cpu_model;
    if (topo->cpu_maker != GP_CPU_INTEL || !model)
        return by_maker[topo->cpu_maker];
    return model >= EMERALD_RAPIDS ? 40 : model >= SAPPHIRE_RAPIDS ? 22 : model >= SKYLAKE ? 10 : 6;
}

static void cross_cpus(walk_t *walk, int a, int b)
{
    const gp_topo_t *topo = walk->topo;
    const gp_numa_t *from = gp_topo_find_numa(topo, gp_device_place(topo, a)->numa);
    int numa = gp_device_place(topo, b)->numa;
    const gp_numa_t *to = gp_topo_find_numa(topo, numa);
    gp_link_class_t class_ = a == b ? GP_LINK_SAME_GPU : gp_topo_pcie_class(topo, a, b);
    bool apart = class_ == GP_LINK_SYS ||
                 (class_ == GP_LINK_UNKNOWN && gp_device_place(topo, a)->numa != numa);
    bool sockets_known = from && to && from->socket != GP_NONE && to->socket != GP_NONE;
    if (!apart || (sockets_known && from != to && from->socket == to->socket))
        return;
    if (numa != GP_NONE && numa == gp_device_place(topo, a)->numa) {
        guess(walk,
              "devices of one NUMA node share a socket, though the class between them is SYS");
        return;
    }
    double rate = socket_gb_per_s(topo);
    hop(walk, GP_HOP_SOCKET, 1, rate, numa == GP_NONE ? "another NUMA node" : numa_stop(numa).name)
        ->peak = 0;
    if (!sockets_known)
        guess(walk, "the NUMA nodes are on different sockets");
    if (rate > 0)
        guess(walk, "the link between sockets has the rate that NCCL plans with for such CPUs");
}

static void through_host(walk_t *walk, int a, int b, bool pcie_only)
{
    if (a != HOST)
        cpu_leg(walk, a, true, pcie_only);
    if (a != HOST && b != HOST)
        cross_cpus(walk, a, b);
    if (b != HOST)
        cpu_leg(walk, b, false, pcie_only);
}

static void over_nvlink(walk_t *walk, int a, int b, int links)
{
    const gp_gpu_t *gpus = walk->topo->gpus;
    double each = gpus[a].nvlink_gb_per_s > 0 ? gpus[a].nvlink_gb_per_s : gpus[b].nvlink_gb_per_s;
    bool matrix = walk->topo->origin == GP_ORIGIN_SMI;
    if (gp_topo_switch_links(walk->topo, a) && (matrix || !gpus[a].links_to[b]))
        hop(walk, GP_HOP_NVLINK, links, each, "NVSwitch");
    hop(walk, GP_HOP_NVLINK, links, each, gp_device_name(walk->topo, b).text);
}

/* From device to device, without resting in host memory. */
static void direct(walk_t *walk, int a, int b)
{
    const gp_topo_t *topo = walk->topo;
    gp_link_t link = gp_topo_link(topo, a, b);
    gp_link_class_t class_ = gp_topo_pcie_class(topo, a, b);
    int pci[2] = {gp_device_place(topo, a)->pci, gp_device_place(topo, b)->pci};
    if (link.class_ == GP_LINK_NVLINK) {
        over_nvlink(walk, a, b, link.number);
    } else if (class_ != GP_LINK_PIX && class_ != GP_LINK_PXB) {
        /* Intel's root complexes split peer traffic into small packets. */
        bool gpus = a < topo->gpu_count && b < topo->gpu_count;
        walk->share = gpus && topo->cpu_maker == GP_CPU_INTEL ? 1 / 1.2 : 1;
        through_host(walk, a, b, gpus);
        walk->share = 1;
    } else if (topo->stated) {
        hop(walk, GP_HOP_PCIE, 1, 0, class_ == GP_LINK_PIX ? "a switch" : "switches");
        hop(walk, GP_HOP_PCIE, 1, 0, gp_device_name(topo, b).text);
    } else {
        int top = gp_topo_common_bridge(topo, pci[0], pci[1]);
        top = gp_topo_is_port(topo, top) ? switch_above(topo, top) : top;
        climb(walk, pci[0], top, gp_device_place(topo, a)->numa);
        descend(walk, top, pci[1]);
    }
}

static int nic_of(const gp_topo_t *topo, int gpu)
{
    return gpu == HOST ? GP_NONE : topo->gpus[gpu].nic;
}

static void between_nodes(walk_t *walk, int from, int to, bool gdr)
{
    const gp_topo_t *topo = walk->topo;
    int nics[2] = {nic_of(topo, from), nic_of(topo, to)};
    int out = gp_device_of_nic(topo, nics[0]);
    int in = gp_device_of_nic(topo, nics[1]);
    if (gdr)
        direct(walk, from, out);
    else
        through_host(walk, from, out, false);
    walk->node = *walk->node ? "" : "remote:";
    double rate = out != HOST && in != HOST
                      ? least(topo->nics[nics[0]].gb_per_s, topo->nics[nics[1]].gb_per_s)
                      : 0;
    gp_hop_t *network =
        hop(walk, GP_HOP_NETWORK, 1, rate, in == HOST ? "host" : gp_device_name(topo, in).text);
    if (!topo->nic_count)
        network->low = 0.1; /* it may be Gigabit Ethernet */
    if (!gdr && topo->nic_count > 1 && (out != HOST || in != HOST))
        guess(walk, "MPI carries the staged data through the GPU's nearest NIC, and no other");
    if (gdr)
        direct(walk, in, to);
    else
        through_host(walk, in, to, false);
}

static walk_t start_at(const gp_topo_t *topo, int device, bool remote)
{
    walk_t walk = {.topo = topo, .node = remote ? "remote:" : "", .share = 1};
    snprintf(walk.at.name, sizeof walk.at.name, "%s%s", walk.node,
             device == HOST ? "host" : gp_device_name(topo, device).text);
    return walk;
}

gp_estimate_t gp_estimate_path(const gp_topo_t *topo, const gp_plan_request_t *request,
                               gp_path_t path, bool from_remote)
{
    int from = gp_memory_on_gpu(request->from.memory) ? request->from.gpu : HOST;
    int to = gp_memory_on_gpu(request->to.memory) ? request->to.gpu : HOST;
    walk_t walk = start_at(topo, from, from_remote);
    if (!request->bytes)
        return walk.estimate;
    if (!request->same_node)
        between_nodes(&walk, from, to, path == GP_PATH_GDR);
    else if (path != GP_PATH_PEER)
        through_host(&walk, from, to, false);
    else if (from != to)
        direct(&walk, from, to);

    gp_estimate_t *all = &walk.estimate;
    for (int i = 0; i < all->count; i++) {
        all->low = i ? least(all->low, all->hops[i].low) : all->hops[i].low;
        all->high = i ? least(all->high, all->hops[i].high) : all->hops[i].high;
    }
    for (int i = 0; i < all->count; i++)
        if (all->low == all->high && all->hops[i].low != all->hops[i].high)
            guess(&walk, "no link of unknown speed is slower than is usual for its kind");
    return *all;
}

double gp_estimate_peak(const gp_topo_t *topo, int device_a, int device_b)
{
    if (gp_topo_link(topo, device_a, device_b).class_ == GP_LINK_UNKNOWN)
        return 0;
    walk_t walk = start_at(topo, device_a, false);
    direct(&walk, device_a, device_b);
    double peak = 0;
    for (int i = 0; i < walk.estimate.count; i++)
        if (walk.estimate.hops[i].kind != GP_HOP_SOCKET)
            peak = i ? least(peak, walk.estimate.hops[i].peak) : walk.estimate.hops[i].peak;
    free(walk.estimate.hops);
    return peak;
}
