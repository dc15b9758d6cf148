/* From MPI's record of how a datatype was made to a layout. Needs no lock. */
#ifndef GP_ENGINE_DATATYPE_FLATTEN_H
#define GP_ENGINE_DATATYPE_FLATTEN_H

#include "cuda/layout.h"
#include "engine/core/mpi_compat.h"

bool gp_type_is_derived(MPI_Datatype type);
MPI_Aint gp_type_extent(MPI_Datatype type);

/* Adds one element of the type to an unfinished layout. False for a constructor that is unknown. */
bool gp_type_describe(MPI_Datatype type, gp_layout_t *layout, gp_piece_t *element);
/* A finished layout of the caller's own, or NULL. */
gp_layout_t *gp_type_flatten(MPI_Datatype type);

#endif
