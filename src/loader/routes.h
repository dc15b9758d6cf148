/* Where each of libgpupath-mpi's names leads.
 *
 * Wherever that library stands in the search order, it acts as if it stood last, just in front of
 * MPI. So a name leads to the next tool that defines it, and with none left to the engine. */
#ifndef GP_LOADER_ROUTES_H
#define GP_LOADER_ROUTES_H

#include "loader/calls.h"

#include <stdatomic.h>
#include <stdbool.h>

#define GP_ENUMERATE(name, arguments) GP_ID_##name,
typedef enum gp_call_id { GP_WRAPPED_CALLS(GP_ENUMERATE) GP_CALL_IDS } gp_call_id_t;

typedef enum gp_entry {
    GP_ENTRY_PLAIN,    /* MPI_X */
    GP_ENTRY_PROFILED, /* PMPI_X */
    GP_ENTRY_INTERNAL, /* PMPI_X, called by MPI itself: that never reaches the engine */
    GP_ENTRIES
} gp_entry_t;

/* NULL until the first call. */
extern __attribute__((visibility("hidden"))) void *_Atomic gp_routes[GP_ENTRIES][GP_CALL_IDS];

/* Fills one in. Ends the process if there is no MPI, or it lacks the call. */
void *gp_route_find(gp_entry_t entry, gp_call_id_t id);

/* Whether `caller` is code of MPI's own. Its Fortran bindings are not: they speak for the program.
 */
bool gp_is_inside_mpi(const void *caller);

/* For a name that is wrapped, with or without its P; else GP_CALL_IDS. */
gp_call_id_t gp_call_id_of(const char *name);
/* What stands for MPI's own function, beneath every tool. NULL if no MPI that is loaded has it. */
void *gp_route_beneath_tools(gp_call_id_t id);

#endif
