/* Which of a communicator's ranks share a node. */
#ifndef GP_SCHEDULE_NODE_MAP_H
#define GP_SCHEDULE_NODE_MAP_H

#include <stdint.h>

/* One allocation. Nodes are numbered in the order of their lowest ranks. */
typedef struct gp_node_map {
    int count;
    int fewest_ranks;        /* on any node */
    int *node_of, *place_of; /* by rank; a place counts from 0 on each node */
    int *starts, *ranks;     /* each node's ranks, in order; a last start ends them */
    int room[];
} gp_node_map_t;

/* From any number that tells each rank's node. The caller frees it. */
gp_node_map_t *gp_node_map_of(const uint64_t *nodes, int ranks);

static inline int gp_node_size(const gp_node_map_t *map, int node)
{
    return map->starts[node + 1] - map->starts[node];
}

static inline int gp_node_rank(const gp_node_map_t *map, int node, int place)
{
    return map->ranks[map->starts[node] + place];
}

#endif
