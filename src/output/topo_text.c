#include "output/table.h"
#include "output/topo.h"
#include "plan/estimate.h"

static gp_word_t number_name(int number)
{
    gp_word_t word = {""};
    if (number != GP_NONE)
        snprintf(word.text, sizeof word.text, "%d", number);
    return word;
}

static void add_rate(gp_table_t *table, double rate)
{
    if (rate > 0)
        gp_table_add(table, "%.*f", rate < 100, rate);
    else
        gp_table_add(table, "%s", "");
}

static gp_table_t start_table(const char *const *headings, size_t count)
{
    gp_table_t table = {.columns = count};
    for (size_t i = 0; i < count; i++)
        gp_table_add(&table, "%s", headings[i]);
    putchar('\n');
    return table;
}

static void add_nvlinks(gp_table_t *table, const gp_topo_t *topo, const gp_gpu_t *gpu)
{
    char text[160] = "";
    int to_gpus = 0;
    for (int other = 0; other < topo->gpu_count; other++)
        to_gpus += gpu->links_to[other];
    const int counts[] = {to_gpus, gpu->switch_links, gpu->cpu_links};
    static const char *const ends[] = {"GPUs", "NVSwitch", "the CPU"};
    for (size_t i = 0; i < GP_COUNT(counts); i++)
        if (counts[i])
            gp_text_append(text, sizeof text, "%s%d to %s", *text ? ", " : "", counts[i], ends[i]);
    if (!*text && gpu->nvlink_known)
        gp_text_append(text, sizeof text, "none%s",
                       topo->origin == GP_ORIGIN_NCCL ? " in this file" : "");
    if (gpu->nvlink_gb_per_s > 0)
        gp_text_append(text, sizeof text, ", %g GB/s each", gpu->nvlink_gb_per_s);
    gp_table_add(table, "%s", topo->origin == GP_ORIGIN_SMI ? "" : text);
}

static void print_gpus(const gp_topo_t *topo)
{
    static const char *const headings[] = {" ",           "Bus id",  "NUMA", "Nearest cores",
                                           "Nearest NIC", "NVLinks", "UUID"};
    gp_table_t table = start_table(headings, GP_COUNT(headings));
    for (int i = 0; i < topo->gpu_count; i++) {
        const gp_gpu_t *gpu = &topo->gpus[i];
        int nic = topo->gpus[i].nic;
        gp_table_add(&table, "%s", gp_device_name(topo, i).text);
        gp_table_add(&table, "%s", gp_bus_id_name(gpu->at.bus_id).text);
        gp_table_add(&table, "%s", number_name(gpu->at.numa).text);
        gp_table_add(&table, "%s", gp_cpus_list(&gpu->cpus).text);
        if (nic == GP_NONE)
            gp_table_add(&table, "%s", topo->nic_count ? "" : "none");
        else
            gp_table_add(&table, "NIC%d%s%s", nic, *topo->nics[nic].device ? " " : "",
                         topo->nics[nic].device);
        add_nvlinks(&table, topo, gpu);
        gp_table_add(&table, "%s", gpu->uuid);
    }
    gp_table_print(&table, true);
}

static gp_table_t start_matrix(const gp_topo_t *topo, const char *title, int devices,
                               const char *last)
{
    gp_table_t table = {.columns = (size_t)devices + 1 + (last != NULL)};
    gp_table_add(&table, "%s", title);
    for (int b = 0; b < devices; b++)
        gp_table_add(&table, "%s", gp_device_name(topo, b).text);
    if (last)
        gp_table_add(&table, "%s", last);
    return table;
}

static bool is_unsure(const gp_topo_t *topo, int a, int b)
{
    return a < topo->gpu_count && b < topo->gpu_count && gp_topo_nvlinks(topo, a, b) == GP_NONE &&
           gp_topo_link(topo, a, b).class_ != GP_LINK_UNKNOWN;
}

static void print_classes(const gp_topo_t *topo)
{
    int devices = gp_device_count(topo);
    bool unsure = false;
    gp_table_t table = start_matrix(topo, "Link", devices, NULL);
    for (int a = 0; a < devices; a++) {
        gp_table_add(&table, "%s", gp_device_name(topo, a).text);
        for (int b = 0; b < devices; b++) {
            bool star = a != b && is_unsure(topo, a, b);
            gp_table_add(&table, "%s%s", a == b ? "X" : gp_link_name(gp_topo_link(topo, a, b)).text,
                         star ? "*" : "");
            unsure |= star;
        }
    }
    putchar('\n');
    gp_table_print(&table, false);
    puts("NV#: that many NVLinks. By PCIe: PIX one switch, PXB several, PHB a host bridge,\n"
         "NODE two host bridges of one NUMA node, SYS between NUMA nodes.");
    if (unsure)
        puts("*: unless there is an NVLink, which the file does not say.");
}

static void print_rates(const gp_topo_t *topo)
{
    int devices = gp_device_count(topo);
    gp_table_t table = start_matrix(topo, "GB/s", devices, NULL);
    for (int a = 0; a < topo->gpu_count; a++) {
        gp_table_add(&table, "%s", gp_device_name(topo, a).text);
        for (int b = 0; b < devices; b++) {
            if (a == b)
                gp_table_add(&table, "-");
            else
                add_rate(&table, gp_estimate_peak(topo, a, b));
        }
    }
    putchar('\n');
    gp_table_print(&table, false);
    puts("One way, on the wire, of the slowest NVLink or PCIe link between them.");
}

static void print_paths(const gp_subject_t *subject)
{
    const gp_topo_t *topo = subject->topo;
    gp_table_t table = start_matrix(topo, "Path", topo->gpu_count, "remote");
    for (int a = 0; a < topo->gpu_count; a++) {
        gp_table_add(&table, "%s", gp_device_name(topo, a).text);
        for (int b = 0; b <= topo->gpu_count; b++) {
            bool remote = b == topo->gpu_count;
            gp_path_t path = gp_subject_plan(subject, a, remote ? a : b, remote).path;
            gp_table_add(&table, "%s%s", gp_path_name(path),
                         !remote && a != b && is_unsure(topo, a, b) ? "*" : "");
        }
    }
    putchar('\n');
    gp_table_print(&table, false);
    puts("For 1 MiB. Remote is the same GPU of a second such machine.\n"
         "`gpupath explain` says why, and what it assumes.");
}

static void print_branch(const gp_topo_t *topo, int index, int depth)
{
    static const char *const kinds[] = {"host bridge", "bridge", "", "", "NVSwitch", "switch"};
    const gp_pci_t *pci = &topo->pci[index];
    int device = gp_device_at(topo, index);
    const char *detail = device == GP_NONE          ? ""
                         : device < topo->gpu_count ? topo->gpus[device].model
                                                    : topo->nics[device - topo->gpu_count].device;
    printf("%*s%s%s%s%s%s%s", 2 * depth, "", gp_bus_id_name(pci->bus_id).text,
           pci->bus_id == GP_BUS_ID_NONE ? "" : "  ", kinds[pci->kind],
           gp_device_name(topo, device).text, *detail ? " " : "", detail);
    if (pci->kind == GP_PCI_HOST_BRIDGE)
        printf(", NUMA %s", pci->numa == GP_NONE ? "?" : number_name(pci->numa).text);
    if (device != GP_NONE && pci->gb_per_s > 0)
        printf(", %.1f GB/s%s", pci->gb_per_s,
               gp_topo_link_may_idle(topo, index) ? " (perhaps idle)" : "");
    putchar('\n');
    for (int child = index + 1; child < topo->pci_count; child++)
        if (topo->pci[child].parent == index)
            print_branch(topo, child, depth + 1);
}

static void print_numa(const gp_topo_t *topo)
{
    if (topo->numa_count)
        putchar('\n');
    for (int i = 0; i < topo->numa_count; i++) {
        const gp_numa_t *numa = &topo->numa[i];
        const char *none = topo->origin == GP_ORIGIN_NCCL ? "CPUs unknown" : "no CPUs";
        printf("NUMA %d: %s%s", numa->index, gp_cpus_empty(&numa->cpus) ? none : "CPUs ",
               gp_cpus_list(&numa->cpus).text);
        if (numa->bytes)
            printf(", %s", gp_size_name(numa->bytes).text);
        if (numa->socket != GP_NONE)
            printf(", socket %d", numa->socket);
        putchar('\n');
    }
}

void gp_topo_print_text(const gp_subject_t *subject)
{
    const gp_topo_t *topo = subject->topo;
    const char *gaps[GP_MOST_GAPS];
    char headline[128];
    gp_topo_headline(topo, headline, sizeof headline);
    puts(headline);
    if (*topo->nvml_problem)
        printf("NVML is not available%s (%s)\n",
               topo->gpu_count ? ", so UUIDs and NVLinks are unknown" : "", topo->nvml_problem);
    for (int i = 0, count = gp_topo_gaps(topo, gaps); i < count; i++)
        puts(gaps[i]);
    if (topo->gpu_count)
        print_gpus(topo);
    if (topo->gpu_count && gp_device_count(topo) > 1)
        print_classes(topo);
    if (topo->gpu_count && gp_device_count(topo) > 1 && topo->origin != GP_ORIGIN_SMI)
        print_rates(topo);
    if (topo->gpu_count)
        print_paths(subject);
    print_numa(topo);
    if (topo->pci_count)
        puts("\nPCIe tree");
    for (int i = 0; i < topo->pci_count; i++)
        if (topo->pci[i].parent == GP_NONE)
            print_branch(topo, i, 1);
}
