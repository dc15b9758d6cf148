/* The engines of an installation: a folder for each ABI, in `gpupath` beside the libraries. */
#ifndef GP_LOADER_ENGINES_H
#define GP_LOADER_ENGINES_H

#include "loader/mpi_library.h"

#include <gpupath.h>

#define GP_INTERPOSER  "libgpupath-mpi.so.0"
#define GP_ENGINE_FILE "libgpupath-engine.so"

/* What an engine exports, beside MPI's names and those of <gpupath.h> that take MPI's types.
 * The first binds the engine's own calls to that MPI, past every tool, and gives its release. */
const char *gpupath_engine_bind(void *mpi_handle);
bool gpupath_engine_has_run(void);
/* Of each interface of UCX's. `release` is 1022 for UCX 1.22, and 1000 if it is unknown. */
void gpupath_engine_uct_opened(void *interface, const void *parameters, unsigned release);
void gpupath_engine_uct_closing(void *interface);

/* Begins the line on which an engine's `accept trust` says whether its MPI is trusted. */
#define GP_TRUST_LINE "gpupath asked: "

/* libgpupath-mpi's export: a symbol of the engine that it uses. NULL if there is none. */
void *gpupath_loader_symbol(const char *name);

/* The folder of the library or program that holds `address`, with links resolved. Free it. */
char *gp_folder_of(const void *address);

typedef void gp_engine_visit_t(const char *abi, const char *serves, void *argument);
/* Visits those that are installed in the folder `libraries`, by name. Returns how many. */
size_t gp_engines_list(const char *libraries, gp_engine_visit_t *visit, void *argument);
/* Whether one serves that MPI. If not, the cause names the MPI and the cure. */
gpupath_status_t gp_engine_find(const char *libraries, const gp_mpi_library_t *mpi);
/* Opens it, from beside the calling library. NULL with the cause. Thread-safe. */
void *gp_engine_open(const gp_mpi_library_t *mpi);

#endif
