#include "schedule/node_map.h"

#include "base/map.h"
#include "base/status.h"

gp_node_map_t *gp_node_map_of(const uint64_t *nodes, int ranks)
{
    gp_node_map_t *map = gp_alloc(sizeof *map + (4 * (size_t)ranks + 1) * sizeof *map->room);
    gp_map_t lowest = {0}; /* by node, its lowest rank's entry in `node_of` */
    map->node_of = map->room;
    map->place_of = map->node_of + ranks;
    map->ranks = map->place_of + ranks;
    map->starts = map->ranks + ranks;
    for (int rank = 0; rank < ranks; rank++) {
        const int *known = gp_map_get(&lowest, gp_key(nodes[rank], 0));
        map->node_of[rank] = known ? *known : map->count++;
        map->place_of[rank] = map->starts[map->node_of[rank] + 1]++;
        if (!known)
            gp_map_put(&lowest, gp_key(nodes[rank], 0), &map->node_of[rank]);
    }
    map->fewest_ranks = ranks;
    for (int node = 0; node < map->count; node++) {
        map->fewest_ranks = (int)gp_min(map->fewest_ranks, map->starts[node + 1]);
        map->starts[node + 1] += map->starts[node];
    }
    for (int rank = 0; rank < ranks; rank++)
        map->ranks[map->starts[map->node_of[rank]] + map->place_of[rank]] = rank;
    gp_map_clear(&lowest, NULL);
    return map;
}
