#include "machines.h"

#include "base/hash.h"
#include "topology/build.h"
#include "topology/cards.h"

static uint64_t state;

void seed_with(uint64_t seed)
{
    state = seed << 32;
}

int below(int limit)
{
    return (int)(gp_hash_pair(++state, 1) % (uint64_t)limit);
}

typedef struct maker {
    gp_topo_t *topo;
    bool for_nccl;
    const gp_numa_t *numa;
    unsigned buses;
} maker_t;

static int add(maker_t *maker, gp_pci_kind_t kind, int parent)
{
    static const double gigatransfers[] = {0, 8, 16, 32};
    bool host = kind == GP_PCI_HOST_BRIDGE;
    /* Scattered, so that the order of addresses is not that of the tree. */
    unsigned bus = ++maker->buses * 37 % 1009;
    return gp_topo_add_pci(
        maker->topo,
        (gp_pci_t){
            kind, host && maker->for_nccl ? GP_BUS_ID_NONE : gp_bus_id(bus / 256, bus % 256, 0, 0),
            parent, maker->numa->index, host ? 0 : gp_pcie_gb_per_s(gigatransfers[below(4)], 16)});
}

static void add_gpu(maker_t *maker, int parent)
{
    static const char *const models[] = {"", "NVIDIA H100", "GeForce RTX 4090",
                                         "<b>&amp;\"'</b> = 1"};
    gp_gpu_t *gpu =
        gp_topo_add_gpu(maker->topo, gp_topo_place_of(maker->topo, add(maker, GP_PCI_GPU, parent)));
    gpu->cpus = maker->numa->cpus;
    gpu->device_id = 0x2330;
    gpu->rdma = (gp_answer_t)below(3);
    gpu->c2c_gb_per_s = below(8) ? 0 : 450;
    gp_name_set(gpu->model, maker->for_nccl ? "" : models[below(4)]);
    if (!maker->for_nccl && below(2))
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%08x", (unsigned)below(INT32_MAX));
}

static void add_branch(maker_t *maker, int parent, int depth)
{
    gp_topo_t *topo = maker->topo;
    if (!maker->for_nccl)
        parent = add(maker, GP_PCI_BRIDGE, parent);
    if (depth < 2 && topo->gpu_count < 14 && below(2)) {
        int top = add(maker, maker->for_nccl ? GP_PCI_SWITCH : GP_PCI_BRIDGE, parent);
        for (int ports = 1 + below(3); ports--;)
            add_branch(maker, top, depth + 1);
    } else if (!topo->gpu_count || below(3)) {
        add_gpu(maker, parent);
    } else {
        gp_nic_t *nic =
            gp_topo_add_nic(topo, gp_topo_place_of(topo, add(maker, GP_PCI_NIC, parent)));
        snprintf(nic->device, sizeof nic->device, below(2) ? "mlx5_%u" : "mlx5_bond_%u",
                 maker->buses);
        nic->rdma = maker->for_nccl ? GP_UNKNOWN : (gp_answer_t)below(3);
        nic->gb_per_s = 12.5 * below(5);
    }
}

static void add_nvlinks(gp_topo_t *topo, bool for_nccl)
{
    enum { NONE, DIRECT, SWITCHED, UNKNOWN };
    int wiring = below(for_nccl ? UNKNOWN : UNKNOWN + 1);
    for (int a = 0; a < topo->gpu_count && wiring != UNKNOWN; a++) {
        gp_gpu_t *gpu = &topo->gpus[a];
        gpu->nvlink_known = true;
        gpu->switch_links = wiring == SWITCHED ? 18 - !below(6) : 0;
        gpu->cpu_links = wiring == DIRECT ? below(3) : 0;
        for (int b = 0; b < a; b++) {
            gpu->links_to[b] = topo->gpus[b].links_to[a] =
                (uint8_t)(wiring == DIRECT && below(2) ? 1 + below(12) : 0);
            gpu->peer_access[b] = topo->gpus[b].peer_access[a] =
                (uint8_t)(for_nccl ? GP_UNKNOWN : below(3));
        }
    }
    for (int a = 0; a < topo->gpu_count; a++) {
        gp_gpu_t *gpu = &topo->gpus[a];
        bool linked = gpu->switch_links || gpu->cpu_links;
        for (int b = 0; b < topo->gpu_count; b++)
            linked |= gpu->links_to[b];
        gpu->nvlink_gb_per_s = linked ? 25 : 0;
    }
}

gp_topo_t *random_machine(bool for_nccl)
{
    maker_t maker = {gp_topo_create(for_nccl   ? GP_ORIGIN_NCCL
                                    : below(2) ? GP_ORIGIN_LIVE
                                               : GP_ORIGIN_HWLOC),
                     for_nccl, NULL, 0};
    int nodes = 1 + below(4);
    int cores = 2 + below(70);
    int stride = 1 + below(8);
    bool interleaved = !below(4);
    maker.topo->cpu_maker = for_nccl ? GP_CPU_AMD : (gp_cpu_maker_t)below(GP_CPU_COUNT);
    maker.topo->simulated = !for_nccl && below(2);
    for (int node = 0; node < nodes; node++) {
        gp_numa_t numa = {.index = (nodes - 1 - node) * stride,
                          .socket = for_nccl ? GP_NONE : node / 2,
                          .bytes = for_nccl ? 0 : (uint64_t)below(1000) << 30};
        for (int core = 0; core < 2 * cores; core++)
            gp_cpus_add(&numa.cpus,
                        interleaved ? core * nodes + node
                                    : core / cores * nodes * cores + node * cores + core % cores);
        gp_topo_add_numa(maker.topo, &numa);
        maker.numa = &numa;
        for (int bridges = below(3) + !node; bridges--;) {
            int host = add(&maker, GP_PCI_HOST_BRIDGE, GP_NONE);
            for (int slots = for_nccl ? 1 : 1 + below(2); slots--;)
                add_branch(&maker, host, 0);
        }
        maker.numa = NULL;
    }
    add_nvlinks(maker.topo, for_nccl);
    gp_topo_finish(maker.topo);
    return maker.topo;
}

gp_topo_t *as_matrix(const gp_topo_t *machine)
{
    gp_topo_t *matrix = gp_topo_create(GP_ORIGIN_SMI);
    for (int i = 0; i < machine->gpu_count; i++) {
        gp_gpu_t *gpu = gp_topo_add_gpu(
            matrix, (gp_place_t){GP_BUS_ID_NONE, GP_NONE, machine->gpus[i].at.numa});
        gpu->cpus = machine->gpus[i].cpus;
        gpu->nvlink_known = true;
    }
    for (int i = 0; i < machine->nic_count; i++)
        gp_name_set(gp_topo_add_nic(matrix, (gp_place_t){GP_BUS_ID_NONE, GP_NONE, GP_NONE})->device,
                    machine->nics[i].device);
    for (int a = 0; a < gp_device_count(machine); a++) {
        for (int b = 0; b < a; b++) {
            uint8_t links = gp_topo_link(machine, a, b).number;
            if (links)
                matrix->gpus[a].links_to[b] = links;
            gp_topo_state_class(matrix, a, b,
                                links ? GP_LINK_UNKNOWN : gp_topo_pcie_class(machine, a, b));
        }
    }
    gp_topo_finish(matrix);
    return matrix;
}

static void write_name(const gp_topo_t *matrix, int device, bool numbered, FILE *to)
{
    if (device < matrix->gpu_count || numbered)
        fputs(gp_device_name(matrix, device).text, to);
    else
        fputs(matrix->nics[device - matrix->gpu_count].device, to);
}

void write_smi(const gp_topo_t *matrix, FILE *to)
{
    bool numbered = below(2);
    bool coloured = below(2);
    for (int b = 0; b < gp_device_count(matrix); b++) {
        fputs(coloured && !b ? "\t\033[4m" : "\t", to);
        write_name(matrix, b, numbered, to);
    }
    fprintf(to, "\tCPU Affinity\tNUMA Affinity%s%s\n", numbered ? "\tGPU NUMA ID" : "",
            coloured ? "\033[0m" : "");
    for (int a = 0; a < gp_device_count(matrix); a++) {
        write_name(matrix, a, numbered, to);
        for (int b = 0; b < gp_device_count(matrix); b++)
            fprintf(to, "\t%s", a == b ? " X " : gp_link_name(gp_topo_link(matrix, a, b)).text);
        if (a < matrix->gpu_count)
            fprintf(to, "\t%s\t%d%s\n", gp_cpus_list(&matrix->gpus[a].cpus).text,
                    matrix->gpus[a].at.numa, numbered ? "\t\tN/A" : "");
        else
            fputs("\t\t\n", to);
    }
    fputs("\nLegend:\n\n  X    = Self\n  SYS  = Far\n  NV#  = That many NVLinks\n", to);
    for (int nic = 0; nic < matrix->nic_count && numbered; nic++)
        fprintf(to, "%s  NIC%d: %s\n", nic ? "" : "\nNIC Legend:\n\n", nic,
                matrix->nics[nic].device);
}

static void write_nccl_gpu(const gp_topo_t *machine, const gp_gpu_t *gpu, FILE *to)
{
    fprintf(to, "<gpu sm=\"90\" gdr=\"%d\">\n", gpu->rdma == GP_UNKNOWN ? -1 : gpu->rdma == GP_YES);
    for (int other = 0; other < machine->gpu_count; other++)
        if (gpu->links_to[other])
            fprintf(to, "<nvlink target=\"%s\" count=\"%d\" tclass=\"0x030200\"/>\n",
                    gp_bus_id_name(machine->gpus[other].at.bus_id).text, gpu->links_to[other]);
    for (int link = 0; link < gpu->switch_links; link += 5)
        fprintf(to, "<nvlink target=\"fffffff:ffff:ff\" count=\"%d\" tclass=\"0x068000\"/>\n",
                gpu->switch_links - link < 5 ? gpu->switch_links - link : 5);
    if (gpu->cpu_links)
        fprintf(to, "<nvlink target=\"0006:00:00.0\" count=\"%d\" tclass=\"0x068001\"/>\n",
                gpu->cpu_links);
    fputs(gpu->c2c_gb_per_s > 0 ? "<c2c bw=\"45000\" count=\"10\"/></gpu>\n" : "</gpu>\n", to);
}

static void write_nccl_pci(const gp_topo_t *machine, int index, FILE *to)
{
    const gp_pci_t *pci = &machine->pci[index];
    int device = gp_device_at(machine, index);
    if (pci->kind != GP_PCI_HOST_BRIDGE)
        fprintf(to,
                "<pci busid=\"%s\" class=\"%s\" device=\"0x2330\" link_speed=\"%.0f.0 GT/s PCIe\" "
                "link_width=\"16\">\n",
                gp_bus_id_name(pci->bus_id).text,
                pci->kind == GP_PCI_GPU   ? "0x030200"
                : pci->kind == GP_PCI_NIC ? "0x020700"
                                          : "0x060400",
                pci->gb_per_s / gp_pcie_gb_per_s(8, 16) * 8);
    if (pci->kind == GP_PCI_GPU)
        write_nccl_gpu(machine, &machine->gpus[device], to);
    if (pci->kind == GP_PCI_NIC)
        fprintf(to, "<nic><net name=\"%s\" speed=\"%.0f\" port=\"1\"/></nic>\n",
                machine->nics[device - machine->gpu_count].device,
                machine->nics[device - machine->gpu_count].gb_per_s * 8000);
    for (int child = machine->pci_count; child--;)
        if (machine->pci[child].parent == index)
            write_nccl_pci(machine, child, to);
    if (pci->kind != GP_PCI_HOST_BRIDGE)
        fputs("</pci>\n", to);
}

void write_nccl(const gp_topo_t *machine, FILE *to)
{
    fputs("<system version=\"1\">\n", to);
    for (int node = machine->numa_count; node--;) {
        fprintf(to, "<cpu numaid=\"%d\" affinity=\"%s\" arch=\"x86_64\" vendor=\"AuthenticAMD\">\n",
                machine->numa[node].index, gp_cpus_mask(&machine->numa[node].cpus).text);
        for (int i = 0; i < machine->pci_count; i++)
            if (machine->pci[i].parent == GP_NONE &&
                machine->pci[i].numa == machine->numa[node].index)
                write_nccl_pci(machine, i, to);
        fputs("</cpu>\n", to);
    }
    fputs("</system>\n", to);
}
