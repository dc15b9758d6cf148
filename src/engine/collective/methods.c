#include "engine/collective/methods.h"

#define LINEAR(builder) builder, GP_ALGORITHM_LINEAR, false, builder

const gp_methods_t gp_methods[] = {
    [GP_PATTERN_BROADCAST] = {gp_build_broadcast, GP_ALGORITHM_TREE, true,
                              gp_build_linear_broadcast},
    [GP_PATTERN_GATHER] = {LINEAR(gp_build_gather)},
    [GP_PATTERN_SCATTER] = {LINEAR(gp_build_scatter)},
    [GP_PATTERN_ALLGATHER] = {gp_build_allgather, GP_ALGORITHM_RING, true,
                              gp_build_linear_allgather},
    [GP_PATTERN_ALLTOALL] = {gp_build_alltoall, GP_ALGORITHM_PAIRWISE, false, gp_build_alltoall},
    [GP_PATTERN_NEIGHBOUR_ALLGATHER] = {LINEAR(gp_build_neighbour_allgather)},
    [GP_PATTERN_NEIGHBOUR_ALLTOALL] = {LINEAR(gp_build_neighbour_alltoall)},
    [GP_PATTERN_REDUCE] = {gp_build_reduce, GP_ALGORITHM_HALVING, true, NULL},
    [GP_PATTERN_ALLREDUCE] = {gp_build_allreduce, GP_ALGORITHM_HALVING, true, NULL},
    [GP_PATTERN_REDUCE_SCATTER] = {gp_build_reduce_scatter, GP_ALGORITHM_HALVING, true, NULL},
    [GP_PATTERN_SCAN] = {gp_build_scan, GP_ALGORITHM_DOUBLING, false, NULL},
    [GP_PATTERN_EXSCAN] = {gp_build_exscan, GP_ALGORITHM_DOUBLING, false, NULL}};
