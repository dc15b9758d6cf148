/* A rank's neighbours in a communicator's topology, in the order of a neighbourhood call's blocks.
 */
#ifndef GP_ENGINE_CORE_NEIGHBOURS_H
#define GP_ENGINE_CORE_NEIGHBOURS_H

#include "engine/core/mpi_compat.h"

/* One allocation. A neighbour may be MPI_PROC_NULL. */
typedef struct gp_neighbours {
    int topology; /* as MPI_Topo_test gives it */
    int source_count, destination_count;
    bool repeats; /* a rank is among its sources twice */
    int *sources, *destinations;
    int room[];
} gp_neighbours_t;

/* The caller frees it. Without a topology there are none. */
gp_neighbours_t *gp_neighbours_of(MPI_Comm comm);
/* Collective. A communicator of the same ranks and neighbours, with none of its attributes; null if
 * MPI has no more to give. */
MPI_Comm gp_comm_like(MPI_Comm comm);

#endif
