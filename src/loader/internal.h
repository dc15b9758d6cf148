/* MPI's own library and its components call PMPI_ names too. Those calls must not reach the engine,
 * so their imports are bound straight to MPI. Its Fortran bindings are left alone: they speak for
 * the program. Thread-safe. */
#ifndef GP_LOADER_INTERNAL_H
#define GP_LOADER_INTERNAL_H

#include "loader/mpi_library.h"
#include "loader/names.h"

typedef struct gp_attachment {
    gp_mpi_library_t mpi;
    gp_object_t engine_object;
    void *engine;
    char *refusal;          /* why there is no engine */
    void *own[GP_CALL_IDS]; /* MPI's PMPI_ functions; NULL for those that it lacks */
} gp_attachment_t;

/* Before MPI has been called. The attachment is kept. */
void gp_internal_open(const gp_attachment_t *attachment);

/* Whether a PMPI_ call that returns to `caller` is MPI's own, from a component that was loaded
 * since. The address alone cannot tell: a callback of the program's that ends in a tail call
 * returns into MPI as well. */
bool gp_is_internal(const void *caller, gp_call_id_t id);

#endif
