/* The installation's libraries, and its engines for each MPI. */
#include "config.h"

#include "cli/cli.h"
#include "loader/engines.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Beside this program first, so that a build tree or a moved installation uses its own files. */
gpupath_status_t gp_cli_find_libraries(char *folder)
{
    static const char *const places[] = {".libs", GP_LIBDIR_FROM_BINDIR, GP_LIBDIR};
    char *here = gp_folder_of(places);
    bool found = false;
    for (size_t i = 0; i < GP_COUNT(places) && !found; i++) {
        char *place = gp_text_format("%s/%s", *places[i] == '/' ? "" : here, places[i]);
        char *file = gp_text_format("%s/" GP_INTERPOSER, place);
        found = access(file, R_OK) == 0 && realpath(place, folder);
        free(file);
        free(place);
    }
    free(here);
    return found ? GPUPATH_OK
                 : gp_fail(GPUPATH_ERR_UNAVAILABLE,
                           "cannot find " GP_INTERPOSER " beside this program, or in " GP_LIBDIR);
}

static void print_engine(const char *abi, const char *serves, void *unused)
{
    (void)unused;
    printf("serves %s (engine %s)\n", serves, abi);
}

int gp_cli_version(void)
{
    char folder[PATH_MAX];
    printf("gpupath %s\n", gpupath_version());
    if (gp_cli_find_libraries(folder) != GPUPATH_OK || !gp_engines_list(folder, print_engine, NULL))
        puts("serves no MPI: its engines are missing");
    return GP_EXIT_OK;
}

int gp_cli_serves(int argc, char **argv)
{
    char folder[PATH_MAX];
    gp_mpi_library_t mpi;
    const char *problem = NULL;
    if (argc < 2)
        return gp_cli_misuse("--serves needs an MPI's library, such as /usr/lib64/libmpi.so");
    for (int i = 1; i < argc; i++)
        problem = dlopen(argv[i], RTLD_LAZY) ? problem : gp_text_copy(dlerror());
    if (!gp_mpi_library_find(&mpi))
        return gp_cli_misuse("%s", problem ? problem : "none of those libraries is an MPI's");
    if (gp_cli_find_libraries(folder) != GPUPATH_OK || gp_engine_find(folder, &mpi) != GPUPATH_OK) {
        gp_log("%s", gp_cause());
        return GP_EXIT_FAILED;
    }
    printf("%s is served by the engine %s\n", gp_mpi_library_version(mpi.handle).text, mpi.abi);
    return GP_EXIT_OK;
}

/* The launchers whose MPI is plain from what they give a rank. Slurm's is not. */
static const struct launcher {
    const char *variable, *abi, *name, *library;
} launchers[] = {{"OMPI_COMM_WORLD_SIZE", "openmpi", "Open MPI", "libmpi.so.40"},
                 {"MPI_LOCALNRANKS", "mpich", "MPICH", "libmpi.so.12"}};

/* An ancestor of this process is the launcher's daemon, and its MPI is installed beside it. Ranks
 * on another release's library, such as the one that built gpupath, could not find each other. */
static char *library_beside_launcher(const struct launcher *launcher)
{
    static const char *const daemons[] = {"prte", "prted", "orterun", "orted", "hydra_pmi_proxy"};
    static const char *const folders[] = {"lib", "lib64", "lib/" GP_MULTIARCH};
    char program[PATH_MAX], link[64], *library = NULL;
    bool is_daemon = false;
    for (long pid = getppid(); pid > 1 && !is_daemon;) {
        snprintf(link, sizeof link, "/proc/%ld/exe", pid);
        for (size_t i = 0; i < GP_COUNT(daemons) && !is_daemon; i++)
            is_daemon = realpath(link, program) && strcmp(basename(program), daemons[i]) == 0;
        char line[512] = "";
        snprintf(link, sizeof link, "/proc/%ld/stat", pid);
        FILE *stat = fopen(link, "re");
        const char *after_name = stat && fgets(line, sizeof line, stat) ? strrchr(line, ')') : NULL;
        pid = after_name ? strtol(after_name + strlen(") S"), NULL, 10) : 0;
        if (stat)
            fclose(stat);
    }
    for (size_t i = 0; is_daemon && i < GP_COUNT(folders) && !library; i++) {
        char *path = gp_text_format("%.*s../%s/%s", (int)(basename(program) - program), program,
                                    folders[i], launcher->library);
        library = realpath(path, NULL);
        free(path);
    }
    return library;
}

typedef struct choice {
    const char *wanted; /* NULL for any */
    bool exactly;
    size_t matches;
    char abi[NAME_MAX + 1], all[256];
} choice_t;

static void consider(const char *abi, const char *serves, void *argument)
{
    choice_t *choice = argument;
    (void)serves;
    gp_text_append(choice->all, sizeof choice->all, "%s%s", *choice->all ? ", " : "", abi);
    bool known = false; /* an engine that is named by its soname may be any launcher's */
    for (size_t i = 0; i < GP_COUNT(launchers); i++)
        known |= strcmp(abi, launchers[i].abi) == 0;
    if (choice->wanted && strcmp(abi, choice->wanted) != 0 && (choice->exactly || known))
        return;
    snprintf(choice->abi, sizeof choice->abi, "%s", abi);
    choice->matches++;
}

gpupath_status_t gp_cli_choose_engine(const char *asked, char *folder, char **mpi_library)
{
    const struct launcher *launcher = NULL;
    for (size_t i = 0; i < GP_COUNT(launchers) && !launcher; i++)
        launcher = getenv(launchers[i].variable) ? &launchers[i] : NULL;
    choice_t choice = {asked ? asked : launcher ? launcher->abi : NULL, .exactly = asked};
    gpupath_status_t status = gp_cli_find_libraries(folder);
    if (status != GPUPATH_OK)
        return status;
    gp_engines_list(folder, consider, &choice);
    if (!choice.matches && launcher && !asked)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE,
                       "the launcher is %s's, and this gpupath has engines only for: %s. To add "
                       "one, configure gpupath with MPICC set to that MPI's mpicc and the same "
                       "--prefix, and run `make install-engines`",
                       launcher->name, choice.all);
    if (choice.matches != 1)
        return gp_fail(GPUPATH_ERR_INVALID, "say which MPI to use: --mpi takes one of %s",
                       choice.all);
    gp_text_append(folder, PATH_MAX, "/gpupath/%s", choice.abi);
    bool is_launchers = launcher && strncmp(choice.abi, launcher->abi, strlen(launcher->abi)) == 0;
    *mpi_library = is_launchers ? library_beside_launcher(launcher) : NULL;
    return GPUPATH_OK;
}
