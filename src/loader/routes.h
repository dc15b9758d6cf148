/* Where each of libgpupath-mpi's names leads.
 *
 * Wherever that library stands in the search order, it acts as if it stood last, just in front of
 * MPI. So a name leads to the next tool that defines it, and with none left to the engine. */
#ifndef GP_LOADER_ROUTES_H
#define GP_LOADER_ROUTES_H

#include "loader/internal.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef enum gp_entry {
    GP_ENTRY_PLAIN,    /* MPI_X */
    GP_ENTRY_PROFILED, /* PMPI_X */
    GP_ENTRY_INTERNAL, /* PMPI_X, called by MPI itself: that never reaches the engine */
    GP_ENTRIES
} gp_entry_t;

/* NULL until the first call. */
extern __attribute__((visibility("hidden"))) void *_Atomic gp_routes[GP_ENTRIES][GP_CALL_IDS];

/* Fills one in. Ends the process if no other library has the call. */
void *gp_route_find(gp_entry_t entry, gp_call_id_t id);

/* Settles on the MPI that is loaded, for good. NULL while the process has none. */
const gp_attachment_t *gp_attach(void);
/* NULL until that has happened. */
const gp_attachment_t *gp_attached(void);

/* What stands for MPI's own function, beneath every tool. NULL if no MPI that is loaded has it. */
void *gp_route_beneath_tools(gp_call_id_t id);

#endif
