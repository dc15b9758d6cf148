/* MPI's own library and its components call PMPI_ names too. Those calls must not reach the engine,
 * so their imports are bound straight to MPI. Its Fortran bindings are left alone: they speak for
 * the program. Thread-safe. */
#ifndef GP_LOADER_INTERNAL_H
#define GP_LOADER_INTERNAL_H

#include "loader/routes.h"

/* Before MPI has been called. */
void gp_internal_open(const gp_attachment_t *attachment);

/* Whether a PMPI_ call that returns to `caller` is MPI's own, from a component that was loaded
 * since. The address alone cannot tell: a callback of the program's that ends in a tail call
 * returns into MPI as well. */
bool gp_is_internal(const void *caller, gp_call_id_t id);

#endif
