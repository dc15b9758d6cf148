#include "topology/sketch.h"

#include "base/status.h"
#include "topology/build.h"

#include <stdlib.h>

enum { LEVELS = GP_LINK_NODE - GP_LINK_PIX + 1 }; /* PIX, PXB, PHB and NODE */

typedef struct sketcher {
    const gp_topo_t *topo;
    gp_topo_t *sketch;
    int *groups[LEVELS]; /* for each device, the first that is within that class of it */
} sketcher_t;

static bool is_within(const gp_topo_t *topo, int a, int b, gp_link_class_t most)
{
    gp_link_class_t class_ = gp_topo_pcie_class(topo, a, b);
    if (class_ != GP_LINK_UNKNOWN && class_ <= most)
        return true;
    if (most != GP_LINK_NODE || a >= topo->gpu_count || b >= topo->gpu_count)
        return false;
    const gp_gpu_t *one = &topo->gpus[a];
    const gp_gpu_t *other = &topo->gpus[b];
    return one->at.numa == other->at.numa &&
           (one->at.numa != GP_NONE ||
            (class_ == GP_LINK_UNKNOWN && gp_cpus_equal(&one->cpus, &other->cpus)));
}

static int *group_devices(const gp_topo_t *topo, gp_link_class_t most)
{
    int devices = gp_device_count(topo);
    int *group = gp_alloc((size_t)devices * sizeof *group);
    for (int a = 0; a < devices; a++) {
        group[a] = a;
        for (int b = 0; b < a; b++) {
            if (group[a] == group[b] || !is_within(topo, a, b, most))
                continue;
            int kept = group[a] < group[b] ? group[a] : group[b];
            int merged = group[a] + group[b] - kept;
            for (int i = 0; i <= a; i++)
                group[i] = group[i] == merged ? kept : group[i];
        }
    }
    return group;
}

/* Whether the group of `first` at this level is more than one group of the level below. */
static bool branches(const sketcher_t *s, int level, int first)
{
    for (int device = first + 1; device < gp_device_count(s->topo); device++)
        if (s->groups[level][device] == first &&
            (level == 0 || s->groups[level - 1][device] != first))
            return true;
    return false;
}

static void place(const sketcher_t *s, int level, int first, gp_pci_t pci)
{
    if (level < 0) {
        pci.kind = first < s->topo->gpu_count ? GP_PCI_GPU : GP_PCI_NIC;
        gp_device_place(s->sketch, first)->pci = gp_topo_add_pci(s->sketch, pci);
        return;
    }
    int class_ = GP_LINK_PIX + level;
    if (class_ == GP_LINK_PHB || (class_ < GP_LINK_PHB && branches(s, level, first))) {
        pci.kind = class_ == GP_LINK_PHB ? GP_PCI_HOST_BRIDGE : GP_PCI_SWITCH;
        pci.parent = gp_topo_add_pci(s->sketch, pci);
    }
    for (int device = first; device < gp_device_count(s->topo); device++) {
        if (s->groups[level][device] != first || (level && s->groups[level - 1][device] != device))
            continue;
        gp_pci_t below = pci;
        /* Two lone devices are PXB only if there are more switches between them than one. */
        if (class_ == GP_LINK_PXB && branches(s, level, first) && !branches(s, 0, device))
            below.parent = gp_topo_add_pci(s->sketch, pci);
        place(s, level - 1, device, below);
    }
}

/* Above all that are known, so that it is drawn last. */
static int unused_numa(const sketcher_t *s)
{
    int last = s->sketch->numa_count ? s->sketch->numa[s->sketch->numa_count - 1].index : GP_NONE;
    for (int device = 0; device < gp_device_count(s->topo); device++)
        if (gp_device_place(s->topo, device)->numa > last)
            last = gp_device_place(s->topo, device)->numa;
    return last + 1;
}

gp_topo_t *gp_topo_sketch(const gp_topo_t *topo)
{
    sketcher_t s = {topo, gp_topo_create(topo->origin), {0}};
    for (int i = 0; i < topo->gpu_count; i++)
        *gp_topo_add_gpu(s.sketch, topo->gpus[i].at) = topo->gpus[i];
    for (int i = 0; i < topo->nic_count; i++)
        *gp_topo_add_nic(s.sketch, topo->nics[i].at) = topo->nics[i];
    for (int i = 0; i < topo->numa_count; i++)
        gp_topo_add_numa(s.sketch, &topo->numa[i]);
    for (int level = 0; level < LEVELS; level++)
        s.groups[level] = group_devices(topo, (gp_link_class_t)(GP_LINK_PIX + level));

    for (int first = 0; first < gp_device_count(topo); first++) {
        if (s.groups[LEVELS - 1][first] != first)
            continue;
        gp_numa_t numa = {.index = gp_device_place(topo, first)->numa, .socket = GP_NONE};
        if (numa.index == GP_NONE)
            numa.index = unused_numa(&s);
        if (first < topo->gpu_count)
            numa.cpus = topo->gpus[first].cpus;
        if (!gp_topo_find_numa(s.sketch, numa.index))
            gp_topo_add_numa(s.sketch, &numa);
        place(&s, LEVELS - 1, first,
              (gp_pci_t){GP_PCI_BRIDGE, GP_BUS_ID_NONE, GP_NONE, numa.index, 0});
    }
    for (int level = 0; level < LEVELS; level++)
        free(s.groups[level]);
    return s.sketch;
}
