/* gpupath run: becomes the program, with the interposer preloaded. */
#include "base/settings.h"
#include "bind/bind.h"
#include "cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As a shell reports them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Beside this program first, so that a build tree or a moved installation uses its own library. */
bool gp_cli_find_interposer(char *folder)
{
    static const char *const places[] = {".libs", "../lib", "../lib64", GP_LIBDIR};
    char here[PATH_MAX] = "";
    char *slash = realpath("/proc/self/exe", here) ? strrchr(here, '/') : NULL;
    if (slash)
        slash[1] = '\0';
    for (size_t i = 0; i < GP_COUNT(places); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s%s", places[i][0] == '/' ? "" : here, places[i]);
        if (!realpath(path, folder))
            continue;
        snprintf(path, sizeof path, "%s/" GP_INTERPOSER, folder);
        if (access(path, R_OK) == 0)
            return true;
    }
    return false;
}

/* At the end, so that a sanitizer or profiler that was preloaded stays first. */
static void append_to(const char *variable, const char *first, const char *second)
{
    const char *before = getenv(variable);
    char *value;
    if (asprintf(&value, "%s%s%s%s", before ? before : "", before && *before ? ":" : "", first,
                 second) < 0 ||
        setenv(variable, value, 1) != 0)
        gp_die("out of memory while setting %s", variable);
    free(value);
}

static gpupath_status_t preload(void)
{
    char folder[PATH_MAX];
    if (!gp_cli_find_interposer(folder))
        return gp_fail(GPUPATH_ERR_UNAVAILABLE,
                       "cannot find " GP_INTERPOSER " beside this program, or in %s", GP_LIBDIR);
    if (strpbrk(folder, ":;"))
        return gp_fail(GPUPATH_ERR_INVALID,
                       "cannot preload from %s: the loader splits paths at ':' and ';'", folder);
    if (strchr(folder, ' ')) { /* LD_PRELOAD splits at spaces too; the library path does not */
        append_to("LD_LIBRARY_PATH", folder, "");
        append_to("LD_PRELOAD", GP_INTERPOSER, "");
    } else {
        append_to("LD_PRELOAD", folder, "/" GP_INTERPOSER);
    }
    return GPUPATH_OK;
}

static bool is_launcher(const char *program)
{
    static const char *const names[] = {"mpirun", "mpiexec", "srun", "prterun", "orterun"};
    const char *name = basename(program);
    for (size_t i = 0; i < GP_COUNT(names); i++)
        if (strcspn(name, ".") == strlen(names[i]) &&
            strncmp(name, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

int gp_cli_run(int argc, char **argv)
{
    static const struct option options[] = {{"out", required_argument, NULL, 'o'},
                                            {"path", required_argument, NULL, 'p'},
                                            {"bind", optional_argument, NULL, 'b'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = gp_cli_option(argc, argv, options, true)) != -1;)
        setenv(option == 'o'   ? "GPUPATH_OUT"
               : option == 'p' ? "GPUPATH_PATH"
                               : "GPUPATH_BIND",
               optarg ? optarg : "on", 1);
    if (optind == argc)
        return gp_cli_misuse("run needs a program");

    gp_settings_t settings;
    if (gp_settings_load(&settings) != GPUPATH_OK)
        return gp_cli_misuse("%s", gp_cause());
    if (settings.bind && is_launcher(argv[optind]))
        return gp_cli_misuse("--bind works on one rank: put `gpupath run` after %s", argv[optind]);
    if (gp_bind((gp_bind_mode_t)settings.bind, false) != GPUPATH_OK || preload() != GPUPATH_OK) {
        gp_log("%s", gp_cause());
        return GP_EXIT_USAGE;
    }
    execvp(argv[optind], argv + optind);
    int error = errno;
    gp_log("cannot run %s: %s", argv[optind], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
