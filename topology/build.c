#include "topology/build.h"

#include "base/safe_text.h"
#include "base/status.h"
#include "topology/cards.h"

#include <ctype.h>
#include <stdlib.h>

gp_topo_t *gp_topo_create(gp_origin_t origin)
{
    gp_topo_t *topo = gp_alloc(sizeof *topo);
    topo->origin = origin;
    return topo;
}

void gp_topo_destroy(gp_topo_t *topo)
{
    if (!topo)
        return;
    free(topo->stated);
    free(topo->numa);
    free(topo->nics);
    free(topo->gpus);
    free(topo->pci);
    free(topo);
}

int gp_topo_add_pci(gp_topo_t *topo, gp_pci_t pci)
{
    topo->pci = gp_grow(topo->pci, (size_t)topo->pci_count, sizeof pci);
    topo->pci[topo->pci_count] = pci;
    return topo->pci_count++;
}

gp_place_t gp_topo_place_of(const gp_topo_t *topo, int pci)
{
    return (gp_place_t){topo->pci[pci].bus_id, pci, topo->pci[pci].numa};
}

void gp_topo_add_numa(gp_topo_t *topo, const gp_numa_t *numa)
{
    topo->numa = gp_grow(topo->numa, (size_t)topo->numa_count, sizeof *numa);
    int at = topo->numa_count++;
    for (; at > 0 && topo->numa[at - 1].index > numa->index; at--)
        topo->numa[at] = topo->numa[at - 1];
    topo->numa[at] = *numa;
}

gp_gpu_t *gp_topo_add_gpu(gp_topo_t *topo, gp_place_t at)
{
    if (topo->gpu_count == GP_MAX_GPUS)
        return NULL;
    topo->gpus = gp_grow(topo->gpus, (size_t)topo->gpu_count, sizeof *topo->gpus);
    gp_gpu_t *gpu = &topo->gpus[topo->gpu_count++];
    for (; gpu > topo->gpus && gpu[-1].at.bus_id > at.bus_id; gpu--)
        *gpu = gpu[-1];
    *gpu = (gp_gpu_t){.at = at, .nic = GP_NONE};
    return gpu;
}

gp_nic_t *gp_topo_add_nic(gp_topo_t *topo, gp_place_t at)
{
    topo->nics = gp_grow(topo->nics, (size_t)topo->nic_count, sizeof *topo->nics);
    gp_nic_t *nic = &topo->nics[topo->nic_count++];
    for (; nic > topo->nics && nic[-1].at.bus_id > at.bus_id; nic--)
        *nic = nic[-1];
    *nic = (gp_nic_t){.at = at};
    return nic;
}

void gp_topo_state_class(gp_topo_t *topo, int device_a, int device_b, gp_link_class_t class_)
{
    int devices = gp_device_count(topo);
    if (!topo->stated)
        topo->stated = gp_alloc((size_t)devices * (size_t)devices);
    topo->stated[device_a * devices + device_b] = (uint8_t)class_;
    topo->stated[device_b * devices + device_a] = (uint8_t)class_;
}

void gp_name_set(char name[GP_NAME_BYTES], const char *text)
{
    if (!text)
        return;
    size_t used = 0;
    for (; *text && used < GP_NAME_BYTES - 1; text++) {
        if (!isspace((unsigned char)*text))
            name[used++] = *text;
        else if (used && name[used - 1] != ' ')
            name[used++] = ' ';
    }
    name[used - (used && name[used - 1] == ' ')] = '\0';
    gp_text_make_printable(name);
}

int gp_topo_numa_near(const gp_topo_t *topo, const gp_cpus_t *cpus)
{
    const gp_numa_t *found = NULL;
    for (int i = 0; i < topo->numa_count; i++) {
        const gp_numa_t *node = &topo->numa[i];
        if (!gp_cpus_meet(&node->cpus, cpus))
            continue;
        if (found && !gp_cpus_meet(&found->cpus, &node->cpus))
            return GP_NONE; /* the firmware does not say which */
        found = found ? found : node;
    }
    return found ? found->index : GP_NONE;
}

static void round_rate(double *rate)
{
    uint64_t thousandths = ((uint64_t)(*rate * 2000) + 1) / 2;
    *rate = (double)thousandths / 1000;
}

typedef struct sorter {
    const gp_pci_t *old;
    int old_count;
    int *moved_to; /* by old index */
} sorter_t;

/* Copies a node after its ancestors. */
static int keep(gp_topo_t *topo, const sorter_t *sorter, int old)
{
    if (old != GP_NONE && sorter->moved_to[old] == GP_NONE) {
        gp_pci_t pci = sorter->old[old];
        pci.parent = keep(topo, sorter, pci.parent);
        round_rate(&pci.gb_per_s);
        sorter->moved_to[old] = gp_topo_add_pci(topo, pci);
    }
    return old == GP_NONE ? GP_NONE : sorter->moved_to[old];
}

typedef struct leaf {
    gp_bus_id_t bus_id;
    int order, pci;
} leaf_t;

static int by_bus_id(const void *left, const void *right)
{
    const leaf_t *a = left;
    const leaf_t *b = right;
    return a->bus_id != b->bus_id ? (a->bus_id > b->bus_id) - (a->bus_id < b->bus_id)
                                  : a->order - b->order;
}

/* The tree is built anew from its leaves, in bus id order. */
static void sort_tree(gp_topo_t *topo)
{
    gp_pci_t *old = topo->pci;
    sorter_t sorter = {old, topo->pci_count, gp_alloc((size_t)topo->pci_count * sizeof(int))};
    leaf_t *leaves = gp_alloc((size_t)topo->pci_count * sizeof *leaves);
    size_t count = 0;
    for (int i = 0; i < sorter.old_count; i++) {
        sorter.moved_to[i] = GP_NONE;
        if (old[i].kind == GP_PCI_NVSWITCH)
            leaves[count++] = (leaf_t){old[i].bus_id, gp_device_count(topo) + i, i};
    }
    for (int device = 0; device < gp_device_count(topo); device++) {
        const gp_place_t *at = gp_device_place(topo, device);
        if (at->pci != GP_NONE)
            leaves[count++] = (leaf_t){at->bus_id, device, at->pci};
    }
    qsort(leaves, count, sizeof *leaves, by_bus_id);
    topo->pci = NULL;
    topo->pci_count = 0;
    for (size_t i = 0; i < count; i++) {
        int pci = keep(topo, &sorter, leaves[i].pci);
        if (leaves[i].order < gp_device_count(topo))
            gp_device_place(topo, leaves[i].order)->pci = pci;
    }
    free(leaves);
    free(sorter.moved_to);
    free(old);
}

/* A matrix has links between GPUs and no others, whatever an edit to its saved form claims. */
static void settle_matrix(gp_topo_t *topo)
{
    for (int a = 0; a < topo->gpu_count; a++)
        for (int b = 0; b < a; b++)
            if (gp_topo_nvlinks(topo, a, b) > 0)
                topo->gpus[a].links_to[b] = (uint8_t)gp_topo_nvlinks(topo, a, b);
    for (int a = 0; a < topo->gpu_count; a++)
        topo->gpus[a].switch_links = 0;
    if (!topo->pci_count && gp_device_count(topo))
        gp_topo_state_class(topo, 0, 0, GP_LINK_UNKNOWN); /* a lone GPU has no pair to state */
}

static void find_nearest_nics(gp_topo_t *topo)
{
    int gpus[GP_MAX_GPUS];
    int nics[GP_MAX_GPUS];
    for (int i = 0; i < GP_MAX_GPUS; i++) {
        gpus[i] = i;
        nics[i] = GP_NONE;
    }
    gp_topo_spread_nics(topo, NULL, gpus, topo->gpu_count, nics);
    for (int i = 0; i < topo->gpu_count; i++)
        topo->gpus[i].nic = nics[i];
}

void gp_topo_finish(gp_topo_t *topo)
{
    sort_tree(topo);
    if (topo->origin == GP_ORIGIN_SMI)
        settle_matrix(topo);
    find_nearest_nics(topo);
    for (int i = 0; i < topo->nic_count; i++)
        round_rate(&topo->nics[i].gb_per_s);
    for (int i = 0; i < topo->gpu_count; i++) {
        gp_gpu_t *gpu = &topo->gpus[i];
        if (!gpu->capability)
            gpu->capability = gp_card_capability(gpu->device_id);
        if (gpu->rdma == GP_UNKNOWN && gp_card_is_geforce(gpu))
            gpu->rdma = GP_NO;
        round_rate(&gpu->nvlink_gb_per_s);
        round_rate(&gpu->c2c_gb_per_s);
        for (int other = 0; other < topo->gpu_count; other++)
            gpu->links_to[other] =
                (uint8_t)gp_max(gpu->links_to[other], topo->gpus[other].links_to[i]);
    }
}
