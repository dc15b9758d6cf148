/* Numbers for the places in the program that call MPI. Needs the lock. */
#ifndef GP_ENGINE_TRACE_SITES_H
#define GP_ENGINE_TRACE_SITES_H

#include "engine/core/mpi_compat.h"
#include "record/format.h"

/* `caller` is a return address. 0 once the numbers have run out. */
uint16_t gp_site_of(const void *caller, gp_call_t call);
void gp_sites_close(void);

/* Keeps the name for reports. Takes the lock. */
void gp_engine_comm_named(MPI_Comm comm, const char *name);

#endif
