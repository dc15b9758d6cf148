/* Where each of libgpupath-mpi's names leads.
 *
 * Wherever that library stands in the search order, it acts as if it stood last, just in front of
 * MPI. So a name leads to the next tool that defines it, and with none left to the engine. */
#ifndef GP_LOADER_ROUTES_H
#define GP_LOADER_ROUTES_H

#include "loader/calls.h"
#include "loader/mpi_library.h"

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

/* Fills one in. Ends the process if no other library has the call. */
void *gp_route_find(gp_entry_t entry, gp_call_id_t id);

typedef struct gp_attachment {
    gp_mpi_library_t mpi;
    gp_object_t engine_object;
    void *engine;
    char *refusal;          /* why there is no engine */
    void *own[GP_CALL_IDS]; /* MPI's PMPI_ functions; NULL for those that it lacks */
} gp_attachment_t;

/* Settles on the MPI that is loaded, for good. NULL while the process has none. */
const gp_attachment_t *gp_attach(void);
/* NULL until that has happened. */
const gp_attachment_t *gp_attached(void);

/* For a name that is wrapped, with or without its P; else GP_CALL_IDS. */
gp_call_id_t gp_call_id_of(const char *name);
const char *gp_profiled_name(gp_call_id_t id);
/* What stands for MPI's own function, beneath every tool. NULL if no MPI that is loaded has it. */
void *gp_route_beneath_tools(gp_call_id_t id);

#endif
