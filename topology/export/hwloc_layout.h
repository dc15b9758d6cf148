/* NUMA nodes as hwloc needs them: at least one, none sharing a CPU, and a CPU wherever devices are.
 */
#ifndef GP_TOPOLOGY_EXPORT_HWLOC_LAYOUT_H
#define GP_TOPOLOGY_EXPORT_HWLOC_LAYOUT_H

#include "topology/topo.h"

typedef struct gp_hwloc_node {
    gp_numa_t numa;
    const gp_numa_t *real; /* in `topo`; NULL if the node is made up */
} gp_hwloc_node_t;

/* The nodes of `tree`, which is `topo` or its sketch, with each socket's together. Free them. */
gp_hwloc_node_t *gp_hwloc_lay_out(const gp_topo_t *topo, const gp_topo_t *tree, int *node_count);

#endif
