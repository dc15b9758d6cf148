#include "config.h"

#include "engine/core/mpi_compat.h"

#include "base/terms.h"
#include "loader/engines.h"
#include "loader/objects.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Threads that each make their first call of <gpupath.h> set it again, at the same time. */
static void *_Atomic mpi_handle;

#if GP_WRAPS_MPICH_EXTENSIONS
_Thread_local int gp_handled_error;
#endif

void *gp_mpi_symbol(const char *name)
{
    void *symbol = gp_real_dlsym()(mpi_handle, name);
    dlerror(); /* a failed lookup is no error of the program's */
    return symbol;
}

/* The dynamic linker has bound these to libgpupath-mpi, or to a tool. */
static void *to_mpi_itself(const char *name, bool weak, void *bound, void *unused)
{
    (void)weak, (void)unused;
    return strncmp(name, "PMPI", strlen("PMPI")) == 0 ? gp_real_dlsym()(mpi_handle, name) : bound;
}

const char *gpupath_engine_bind(void *handle)
{
    gp_object_t engine;
    mpi_handle = handle;
    gp_object_at((const void *)&mpi_handle, &engine);
    gp_object_rebind(&engine, to_mpi_itself, NULL);
    return PACKAGE_VERSION;
}

int gp_open_mpi_release(void)
{
    static const char start[] = "Open MPI v";
    gp_mpi_version_t version = gp_mpi_library_version(mpi_handle);
    char *dot;
    if (strncmp(version.text, start, strlen(start)) != 0)
        return 0;
    long major = strtol(version.text + strlen(start), &dot, 10);
    return (int)(100 * major + strtol(dot + 1, NULL, 10));
}

#ifdef OPEN_MPI
/* Whether Open MPI's point-to-point component has that name. */
static gp_answer_t pml_is(const char *name)
{
    enum { NAME_LIES_WITHIN = 148 }; /* bytes of the component's description */
    const void *component = gp_mpi_symbol("mca_pml_base_selected_component");
    return !component                                                    ? GP_UNKNOWN
           : memmem(component, NAME_LIES_WITHIN, name, strlen(name) + 1) ? GP_YES
                                                                         : GP_NO;
}
#endif

bool gp_mpi_may_be_ob1(void)
{
#ifdef OPEN_MPI
    return pml_is("ob1") != GP_NO;
#else
    return false;
#endif
}

bool gp_mpi_overruns_plain_receives(void)
{
#ifdef OPEN_MPI
    static gp_answer_t overruns;
    if (!overruns)
        overruns = pml_is("ucx") == GP_YES ? GP_NO : GP_YES;
    return overruns == GP_YES;
#else
    return false;
#endif
}

int gp_open_mpi_setting(const char *name)
{
    int (*find)(const char *name, int *index) = gp_mpi_symbol("mca_base_var_find_by_name");
    int (*get)(int index, const int **value, void *source, const char **file) =
        gp_mpi_symbol("mca_base_var_get_value");
    const int *value = NULL;
    int index;
    return find && get && find(name, &index) == 0 && get(index, &value, NULL, NULL) == 0 && value
               ? *value
               : 0;
}
