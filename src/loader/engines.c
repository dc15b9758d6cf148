#include "config.h"

#include "loader/engines.h"

#include "base/status.h"
#include "loader/objects.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *gp_folder_of(const void *address)
{
    gp_object_t object;
    char *path = gp_object_at(address, &object)
                     ? realpath(*object.path ? object.path : "/proc/self/exe", NULL)
                     : NULL;
    if (!path)
        return gp_text_copy(".");
    *strrchr(path, '/') = '\0';
    return path;
}

static char *own_folder;

/* A relative path in LD_PRELOAD means nothing once the program has changed its directory. */
__attribute__((constructor)) static void find_own_folder(void)
{
    if (!own_folder)
        own_folder = gp_folder_of(&own_folder);
}

size_t gp_engines_list(const char *libraries, gp_engine_visit_t *visit, void *argument)
{
    struct dirent **entries = NULL;
    size_t count = 0;
    char *folder = gp_text_format("%s/gpupath", libraries);
    for (int i = 0, found = scandir(folder, &entries, NULL, alphasort); i < found; i++) {
        char serves[256];
        char *path = gp_text_format("%s/%s/serves", folder, entries[i]->d_name);
        FILE *file = fopen(path, "re");
        if (file && fscanf(file, "%255[^\n]", serves) == 1) {
            visit(entries[i]->d_name, serves, argument);
            count++;
        }
        if (file)
            fclose(file);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return count;
}

enum { LIST_BYTES = 256 };

static void add_to_list(const char *abi, const char *serves, void *list)
{
    (void)abi;
    gp_text_append(list, LIST_BYTES, "%s%s", *(char *)list ? "; " : "", serves);
}

static char *path_of(const char *libraries, const gp_mpi_library_t *mpi)
{
    return gp_text_format("%s/gpupath/%s/" GP_ENGINE_FILE, libraries, mpi->abi);
}

gpupath_status_t gp_engine_find(const char *libraries, const gp_mpi_library_t *mpi)
{
    char served[LIST_BYTES] = "";
    char *path = path_of(libraries, mpi);
    bool found = access(path, F_OK) == 0;
    free(path);
    if (found)
        return GPUPATH_OK;
    gp_engines_list(libraries, add_to_list, served);
    return gp_fail(GPUPATH_ERR_UNAVAILABLE,
                   "this gpupath has no engine for %s (%s). To add one, configure gpupath with "
                   "MPICC set to that MPI's mpicc and the same --prefix, and run `make "
                   "install-engines`. The engines in %s/gpupath serve: %s",
                   gp_mpi_library_version(mpi->handle).text, mpi->object.path, libraries,
                   *served ? served : "nothing");
}

void *gp_engine_open(const gp_mpi_library_t *mpi)
{
    find_own_folder(); /* a tool's constructor can come first */
    if (gp_engine_find(own_folder, mpi) != GPUPATH_OK)
        return NULL;
    /* An engine names no MPI library, so that it can never bring one in. */
    dlopen(mpi->object.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    char *path = path_of(own_folder, mpi);
    void *engine = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(gpupath_engine_bind) *bind =
        engine ? gp_real_dlsym()(engine, "gpupath_engine_bind") : NULL;
    const char *release = bind ? bind(mpi->handle) : NULL;
    bool fits = release && strcmp(release, PACKAGE_VERSION) == 0;
    if (!release)
        gp_set_cause("cannot load the engine for %s: %s. Build gpupath with that MPI's mpicc",
                     mpi->object.path, dlerror());
    else if (!fits)
        gp_set_cause("%s is of release %s, and this is " PACKAGE_VERSION
                     ". Build gpupath again with the mpicc of %s",
                     path, release, mpi->object.path);
    free(path);
    return fits ? engine : NULL;
}
