#include "base/status.h"
#include "cli/topo.h"

#include <stdio.h>

static const char *plural(int count)
{
    return count == 1 ? "" : "s";
}

static const char *or_unknown(const char *text)
{
    return *text ? text : "?";
}

static gp_word_t numa_name(int numa)
{
    gp_word_t word = {"?"};
    if (numa != GP_NONE)
        snprintf(word.text, sizeof word.text, "%d", numa);
    return word;
}

static void print_nvlinks(const gp_topo_t *topo, const gp_gpu_t *gpu)
{
    int to_gpus = 0;
    for (int other = 0; other < topo->gpu_count; other++)
        to_gpus += gpu->links_to[other];
    const int counts[] = {to_gpus, gpu->switch_links, gpu->cpu_links};
    static const char *const ends[] = {"GPUs", "NVSwitch", "the CPU"};
    int printed = 0;
    for (size_t i = 0; i < GP_COUNT(counts); i++)
        if (counts[i])
            printf("%s%d to %s", printed++ ? ", " : "", counts[i], ends[i]);
    if (!printed)
        fputs(gpu->nvlink_known ? "none" : "?", stdout);
    if (gpu->nvlink_gb_per_s > 0)
        printf(", %g GB/s each", gpu->nvlink_gb_per_s);
}

static void print_gpus(const gp_topo_t *topo)
{
    printf("\n%-6s%-14s%-42s%-6s%-13s%s\n", "", "Bus id", "UUID", "NUMA", "Nearest NIC", "NVLinks");
    for (int i = 0; i < topo->gpu_count; i++) {
        const gp_gpu_t *gpu = &topo->gpus[i];
        int nic = gp_device_nearest_nic(topo, i);
        printf("%-6s%-14s%-42s%-6s%-13s", gp_device_name(topo, i).text,
               gp_bus_id_name(gpu->bus_id).text, or_unknown(gpu->uuid),
               numa_name(gp_topo_numa_of(topo, gpu->pci)).text,
               nic != GP_NONE    ? gp_device_name(topo, nic).text
               : topo->nic_count ? "?"
                                 : "none");
        print_nvlinks(topo, gpu);
        putchar('\n');
    }
}

static void print_matrix(const gp_topo_t *topo)
{
    int devices = gp_device_count(topo);
    printf("\n%5s", "");
    for (int b = 0; b < devices; b++)
        printf("%6s", gp_device_name(topo, b).text);
    for (int a = 0; a < topo->gpu_count; a++) {
        printf("\n%-5s", gp_device_name(topo, a).text);
        for (int b = 0; b < devices; b++)
            printf("%6s", a == b ? "X" : or_unknown(gp_link_name(gp_device_link(topo, a, b)).text));
    }
    puts("\n\nNV#: that many NVLinks. By PCIe: PIX one switch, PXB several, PHB a host bridge,\n"
         "NODE two host bridges of one NUMA node, SYS between NUMA nodes.");
}

static void print_branch(const gp_topo_t *topo, int index, int depth)
{
    const gp_pci_t *pci = &topo->pci[index];
    int device = gp_device_at(topo, index);
    printf("%*s%s  ", 2 * depth, "", gp_bus_id_name(pci->bus_id).text);
    if (pci->kind == GP_PCI_HOST_BRIDGE)
        printf("host bridge, NUMA %s", numa_name(pci->numa).text);
    else if (device == GP_NONE)
        fputs(pci->kind == GP_PCI_NVSWITCH ? "NVSwitch" : "bridge", stdout);
    else if (pci->kind == GP_PCI_NIC)
        printf("%s %s", gp_device_name(topo, device).text,
               topo->nics[device - topo->gpu_count].device);
    else
        printf("%s%s%s", gp_device_name(topo, device).text, *topo->gpus[device].model ? " " : "",
               topo->gpus[device].model);
    if (device != GP_NONE && pci->gb_per_s > 0)
        printf(", %.1f GB/s", pci->gb_per_s);
    putchar('\n');
    for (int child = index + 1; child < topo->pci_count; child++)
        if (topo->pci[child].parent == index)
            print_branch(topo, child, depth + 1);
}

void gp_topo_print_text(const gp_topo_t *topo)
{
    printf("%d GPU%s, %d RDMA NIC%s, %d NUMA node%s%s\n", topo->gpu_count, plural(topo->gpu_count),
           topo->nic_count, plural(topo->nic_count), topo->numa_count, plural(topo->numa_count),
           topo->simulated ? " (simulated)" : "");
    if (*topo->nvml_problem)
        printf("NVML is not available%s (%s)\n",
               topo->gpu_count ? ", so UUIDs and NVLinks are unknown" : "", topo->nvml_problem);
    if (topo->gpu_count)
        print_gpus(topo);
    if (topo->gpu_count && gp_device_count(topo) > 1)
        print_matrix(topo);

    putchar('\n');
    for (const gp_numa_t *numa = topo->numa; numa < topo->numa + topo->numa_count; numa++)
        printf("NUMA %d: %s%s, %s\n", numa->index, *numa->cpus ? "CPUs " : "no CPUs", numa->cpus,
               gp_size_name(numa->bytes).text);
    if (topo->pci_count)
        puts("\nPCIe tree");
    for (int i = 0; i < topo->pci_count; i++)
        if (topo->pci[i].parent == GP_NONE)
            print_branch(topo, i, 1);
}
