#include "loader/mpi_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* The first version of dlsym on each processor, which every later glibc keeps. */
#ifdef __x86_64__
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

/* A sanitizer calls dlsym before it has set itself up. */
__attribute__((no_sanitize("address", "thread", "undefined"))) gp_dlsym_t *gp_real_dlsym(void)
{
    return (gp_dlsym_t *)dlvsym(RTLD_DEFAULT, "dlsym", DLSYM_VERSION);
}

/* The number tells the ABI. Vendors vary the rest: libmpi.so.12, libmpich.so.12, libmpi_gnu.so.12.
 */
static const char *abi_of(const gp_object_t *library)
{
    const char *soname = gp_object_soname(library);
    const char *number = strstr(soname, ".so.");
    if (number && strcmp(number, ".so.40") == 0)
        return "openmpi";
    if (number && strcmp(number, ".so.12") == 0)
        return gp_object_defines(library, "PMPI_Isend_c") ? "mpich" : "mpich-3";
    return soname;
}

bool gp_mpi_library_find(gp_mpi_library_t *mpi)
{
    if (!gp_object_defining(GP_MPI_MARK, NULL, &mpi->object) || !*mpi->object.path)
        return false;
    mpi->abi = abi_of(&mpi->object);
    mpi->handle = dlopen(mpi->object.path, RTLD_LAZY | RTLD_NOLOAD);
    return mpi->handle != NULL;
}

gp_mpi_version_t gp_mpi_library_version(void *handle)
{
    static char whole[8192]; /* the longest that any MPI gives */
    gp_mpi_version_t version = {""};
    int length;
    ((int (*)(char *, int *))gp_real_dlsym()(handle, GP_MPI_MARK))(whole, &length);
    if (sscanf(whole, "MPICH Version: %40s", version.text + strlen("MPICH ")) == 1)
        memcpy(version.text, "MPICH ", strlen("MPICH "));
    else
        sscanf(whole, "%127[^,\n]", version.text);
    return version;
}
