#include "engine/core/neighbours.h"

#include "base/map.h"
#include "base/status.h"

#include <stdlib.h>

static gp_neighbours_t *allocate(int topology, int sources, int destinations)
{
    /* The second half is for weights, which some MPIs write even if a graph has none. */
    const size_t count = (size_t)sources + (size_t)destinations + 1;
    gp_neighbours_t *n = gp_alloc(sizeof *n + 2 * count * sizeof *n->room);
    *n = (gp_neighbours_t){topology, sources, destinations, false, n->room, n->room + sources};
    return n;
}

static gp_neighbours_t *list_neighbours(MPI_Comm comm)
{
    int topology = MPI_UNDEFINED, in = 0, out, weighted, rank;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
        gp_neighbours_t *n = allocate(topology, in, out);
        int *weights = n->destinations + out;
        PMPI_Dist_graph_neighbors(comm, in, n->sources, weights, out, n->destinations,
                                  weights + in);
        return n;
    }
    PMPI_Comm_rank(comm, &rank);
    if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors_count(comm, rank, &in);
    else if (topology == MPI_CART)
        PMPI_Cartdim_get(comm, &in);
    in *= topology == MPI_CART ? 2 : 1;
    gp_neighbours_t *n = allocate(topology, in, in);
    n->destinations = n->sources;
    if (topology == MPI_GRAPH)
        PMPI_Graph_neighbors(comm, rank, in, n->sources);
    for (int i = 0; topology == MPI_CART && i < in; i += 2)
        PMPI_Cart_shift(comm, i / 2, 1, &n->sources[i], &n->sources[i + 1]);
    return n;
}

gp_neighbours_t *gp_neighbours_of(MPI_Comm comm)
{
    gp_neighbours_t *n = list_neighbours(comm);
    gp_map_t seen = {0};
    for (int i = 0; i < n->source_count; i++) {
        const gp_key_t key = gp_key((uint64_t)n->sources[i], 0);
        n->repeats |= n->sources[i] != MPI_PROC_NULL && gp_map_get(&seen, key);
        gp_map_put(&seen, key, n);
    }
    gp_map_clear(&seen, NULL);
    return n;
}

static int cartesian_like(MPI_Comm comm, int dimensions, MPI_Comm *made)
{
    int *sizes = gp_alloc((3 * (size_t)dimensions + 1) * sizeof *sizes);
    int *periods = sizes + dimensions;
    PMPI_Cart_get(comm, dimensions, sizes, periods, periods + dimensions);
    const int code = PMPI_Cart_create(comm, dimensions, sizes, periods, 0, made);
    free(sizes);
    return code;
}

/* MPI_Comm_dup would run the program's copy callbacks. */
static int create_like(MPI_Comm comm, const gp_neighbours_t *n, MPI_Comm *made)
{
    const int *volatile unweighted = MPI_UNWEIGHTED; /* GCC takes it for an array */
    MPI_Group group;
    if (n->topology == MPI_CART)
        return cartesian_like(comm, n->source_count / 2, made);
    if (n->topology != MPI_UNDEFINED)
        return PMPI_Dist_graph_create_adjacent(comm, n->source_count, n->sources, unweighted,
                                               n->destination_count, n->destinations, unweighted,
                                               MPI_INFO_NULL, 0, made);
    PMPI_Comm_group(comm, &group);
    const int code = PMPI_Comm_create(comm, group, made);
    PMPI_Group_free(&group);
    return code;
}

MPI_Comm gp_comm_like(MPI_Comm comm)
{
    MPI_Errhandler handler;
    MPI_Comm made;
    gp_neighbours_t *neighbours = gp_neighbours_of(comm);
    PMPI_Comm_get_errhandler(comm, &handler);
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int code = create_like(comm, neighbours, &made);
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
    free(neighbours);
    return code == MPI_SUCCESS ? made : MPI_COMM_NULL;
}
