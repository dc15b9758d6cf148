/* Keeps a collective's arguments valid after its call has returned. Fortran's bindings free their
 * arrays at once, and the program may free its datatypes. Needs the lock. */
#ifndef GP_ENGINE_COLLECTIVE_ARGUMENTS_H
#define GP_ENGINE_COLLECTIVE_ARGUMENTS_H

#include "engine/core/operation.h"

typedef struct gp_kept_arguments {
    void *arrays[7];
    size_t array_count;
    MPI_Datatype *types;
    size_t type_count;
} gp_kept_arguments_t;

/* Makes the shaped operation point to copies. `kept` must be zero. */
void gp_arguments_keep(gp_operation_t *operation, int ranks, gp_kept_arguments_t *kept);
void gp_arguments_release(gp_kept_arguments_t *kept);

#endif
