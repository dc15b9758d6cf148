/* The MPI library that the program has loaded. Nothing here needs <mpi.h>, or loads an MPI.
 *
 * configure runs this module against each MPI that it is given, so an engine is installed under the
 * name that a job will look for. */
#ifndef GP_LOADER_MPI_LIBRARY_H
#define GP_LOADER_MPI_LIBRARY_H

#include "loader/objects.h"

typedef struct gp_mpi_library {
    void *handle;
    gp_object_t object;
    /* "openmpi" or "mpich"; "mpich-3" for MPICH's ABI without MPI 4's calls; else the soname. */
    const char *abi;
} gp_mpi_library_t;

typedef struct gp_mpi_version {
    char text[128];
} gp_mpi_version_t;

/* Every MPI has this function, and profiling tools do not. */
#define GP_MPI_MARK "PMPI_Get_library_version"

/* False while the process has none. Python opens its MPI late, and outside the global scope. */
bool gp_mpi_library_find(gp_mpi_library_t *mpi);
/* As "Open MPI v5.0.11". It needs no MPI_Init. */
gp_mpi_version_t gp_mpi_library_version(void *handle);

/* The C library's dlsym, past the one that libgpupath-mpi exports. */
typedef void *gp_dlsym_t(void *handle, const char *name);
gp_dlsym_t *gp_real_dlsym(void);

#endif
