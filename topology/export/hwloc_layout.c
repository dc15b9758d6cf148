#include "topology/export/hwloc_layout.h"

#include "base/status.h"

#include <stdlib.h>

static bool has_devices(const gp_topo_t *tree, int numa)
{
    for (int i = 0; i < tree->pci_count; i++)
        if (tree->pci[i].numa == numa)
            return true;
    return false;
}

/* hwloc wants children in the order of their first CPUs, and those with none last. */
static unsigned first_cpu(const gp_hwloc_node_t *nodes, int count, const gp_hwloc_node_t *node,
                          bool of_socket)
{
    unsigned first = (unsigned)gp_cpus_next(&node->numa.cpus, 0);
    for (int i = 0; of_socket && node->numa.socket != GP_NONE && i < count; i++)
        if (nodes[i].numa.socket == node->numa.socket)
            first = (unsigned)gp_min(first, (unsigned)gp_cpus_next(&nodes[i].numa.cpus, 0));
    return first;
}

typedef struct ranked {
    int64_t keys[4];
    gp_hwloc_node_t node;
} ranked_t;

static int by_keys(const void *left, const void *right)
{
    const int64_t *a = ((const ranked_t *)left)->keys;
    const int64_t *b = ((const ranked_t *)right)->keys;
    for (int i = 0; i < 4; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static void sort_nodes(gp_hwloc_node_t *nodes, int count)
{
    ranked_t *ranked = gp_alloc((size_t)count * sizeof *ranked);
    for (int i = 0; i < count; i++) {
        const gp_hwloc_node_t *node = &nodes[i];
        ranked[i] = (ranked_t){{first_cpu(nodes, count, node, true), node->numa.socket,
                                first_cpu(nodes, count, node, false), i},
                               *node};
    }
    qsort(ranked, (size_t)count, sizeof *ranked, by_keys);
    for (int i = 0; i < count; i++)
        nodes[i] = ranked[i].node;
    free(ranked);
}

gp_hwloc_node_t *gp_hwloc_lay_out(const gp_topo_t *topo, const gp_topo_t *tree, int *node_count)
{
    gp_cpus_t taken = {0};
    int count = (int)gp_max((size_t)tree->numa_count, 1);
    gp_hwloc_node_t *nodes = gp_alloc((size_t)count * sizeof *nodes);
    nodes[0].numa.socket = GP_NONE;
    for (int i = 0; i < tree->numa_count; i++) {
        gp_hwloc_node_t *node = &nodes[i];
        *node = (gp_hwloc_node_t){tree->numa[i], gp_topo_find_numa(topo, tree->numa[i].index)};
        gp_cpus_drop(&node->numa.cpus, &taken);
        gp_cpus_join(&taken, &node->numa.cpus);
    }
    for (int i = 0, spare = 0; i < count; i++) {
        gp_hwloc_node_t *node = &nodes[i];
        if (!gp_cpus_empty(&node->numa.cpus) ||
            !(gp_cpus_empty(&taken) || has_devices(tree, node->numa.index)))
            continue;
        while (spare < GP_MAX_CPUS - 1 && gp_cpus_has(&taken, spare))
            spare++;
        gp_cpus_add(&node->numa.cpus, spare);
        gp_cpus_add(&taken, spare);
    }
    sort_nodes(nodes, count);
    *node_count = count;
    return nodes;
}
