/* gpupath watch, run, accept and bench: each becomes a program, with the interposer preloaded. */
#include "base/settings.h"
#include "bind/bind.h"
#include "cli/cli.h"
#include "loader/engines.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As a shell reports them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };
enum { MOST_NUMBERS = 5 };

/* Some tools' launchers add a second entry of one name. The dynamic linker heeds the last, and
 * getenv the first. */
static const char *last_value_of(const char *variable)
{
    const char *value = "";
    size_t length = strlen(variable);
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, variable, length) == 0 && (*entry)[length] == '=')
            value = *entry + length + 1;
    return value;
}

/* At the end, so that a sanitizer that was preloaded stays first. */
static void append_to(const char *variable, const char *first, const char *second)
{
    const char *before = last_value_of(variable);
    char *value = gp_text_format("%s%s%s%s", before, *before ? ":" : "", first, second);
    if (unsetenv(variable) != 0 || setenv(variable, value, 1) != 0)
        gp_die("out of memory while setting %s", variable);
    free(value);
}

/* AddressSanitizer refuses to start behind any preloaded library. gpupath's has no allocator. The
 * user's own options follow, and so win. */
static void allow_sanitizer(void)
{
    char *options = gp_text_format("verify_asan_link_order=0:%s", last_value_of("ASAN_OPTIONS"));
    setenv("ASAN_OPTIONS", options, 1);
    free(options);
}

static gpupath_status_t preload(void)
{
    char folder[PATH_MAX];
    if (strstr(last_value_of("LD_PRELOAD"), GP_INTERPOSER)) /* a second would be taken for a tool */
        return GPUPATH_OK;
    gpupath_status_t status = gp_cli_find_libraries(folder);
    if (status != GPUPATH_OK)
        return status;
    if (strpbrk(folder, ":;"))
        return gp_fail(GPUPATH_ERR_INVALID,
                       "cannot preload from %s: the loader splits paths at ':' and ';'", folder);
    allow_sanitizer();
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

/* `mpi_library`, if given, takes the place of the one that the program was linked with. */
static int become(char **argv, const char *mpi_library)
{
    gp_settings_t settings;
    if (gp_settings_load(&settings) != GPUPATH_OK)
        return gp_cli_misuse("%s", gp_cause());
    if (settings.mover == GP_MOVE_BY_MPI && settings.path)
        return gp_cli_misuse("while gpupath only watches, MPI chooses the path: leave out --path, "
                             "and unset GPUPATH_PATH");
    if (settings.bind && is_launcher(argv[0]))
        return gp_cli_misuse("--bind works on one rank: put `gpupath run` after %s", argv[0]);
    if (gp_bind((gp_bind_mode_t)settings.bind, false) != GPUPATH_OK || preload() != GPUPATH_OK) {
        gp_log("%s", gp_cause());
        return GP_EXIT_USAGE;
    }
    if (mpi_library)
        append_to("LD_PRELOAD", mpi_library, "");
    execvp(argv[0], argv);
    int error = errno;
    gp_log("cannot run %s: %s", argv[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int start_program(int argc, char **argv, const struct option *options)
{
    for (int option; (option = gp_cli_option(argc, argv, options, true)) != -1;)
        setenv(option == 'o'   ? "GPUPATH_OUT"
               : option == 'p' ? "GPUPATH_PATH"
               : option == 'm' ? "GPUPATH_MOVER"
                               : "GPUPATH_BIND",
               optarg ? optarg : "on", 1);
    if (optind == argc)
        return gp_cli_misuse("%s needs a program", argv[0]);
    return become(argv + optind, NULL);
}

int gp_cli_run(int argc, char **argv)
{
    static const struct option options[] = {
        {"out", required_argument, NULL, 'o'},  {"mover", required_argument, NULL, 'm'},
        {"path", required_argument, NULL, 'p'}, {"bind", optional_argument, NULL, 'b'},
        {"help", no_argument, NULL, 'h'},       {0}};
    return start_program(argc, argv, options);
}

int gp_cli_watch(int argc, char **argv)
{
    static const struct option options[] = {
        {"out", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'}, {0}};
    setenv("GPUPATH_MOVER", "mpi", 1);
    return start_program(argc, argv, options);
}

/* One of gpupath's own MPI programs, which take only numbers. */
static int become_own(const char *name, const char *engine, const uint64_t *numbers, size_t count)
{
    char program[2 * PATH_MAX];
    char *mpi_library;
    gp_word_t words[MOST_NUMBERS];
    char *argv[1 + MOST_NUMBERS + 1] = {program};
    if (gp_cli_choose_engine(engine, program, &mpi_library) != GPUPATH_OK) {
        gp_log("%s", gp_cause());
        return GP_EXIT_USAGE;
    }
    gp_text_append(program, sizeof program, "/%s", name);
    for (size_t i = 0; i < count; i++) {
        snprintf(words[i].text, sizeof words[i].text, "%" PRIu64, numbers[i]);
        argv[1 + i] = words[i].text;
    }
    setenv("GPUPATH_MOVER", "auto", 1); /* they try each mover in turn */
    const char *binding = getenv("GPUPATH_BIND");
    if (!binding || strcmp(binding, "off") != 0)
        setenv("GPUPATH_BIND", "by-rank", 1);
    int status = become(argv, mpi_library);
    free(mpi_library);
    return status;
}

/* Sets a bit for each. Beside peer, gdr and staged it takes names for the bits of GP_PATH_HOST and,
 * unless that is NULL, of GP_PATH_NONE. */
static bool parse_paths(const char *option, char *list, const char *for_host, const char *for_none,
                        uint64_t *bits)
{
    for (const char *name; (name = strsep(&list, ","));) {
        gp_path_t path = GP_PATH_NONE;
        const char *own[] = {
            [GP_PATH_NONE] = for_none ? for_none : for_host, [GP_PATH_HOST] = for_host};
        for (path += !for_none; path < GP_PATH_COUNT; path++)
            if (strcmp(name, path < GP_COUNT(own) ? own[path] : gp_path_name(path)) == 0)
                break;
        if (path == GP_PATH_COUNT) {
            gp_cli_misuse("%s takes peer, gdr, staged%s%s or %s, and not \"%s\"", option,
                          for_none ? ", " : "", for_none ? for_host : "", own[GP_PATH_NONE], name);
            return false;
        }
        *bits |= 1U << path;
    }
    return true;
}

int gp_cli_accept(int argc, char **argv)
{
    static const struct option options[] = {{"size", required_argument, NULL, 's'},
                                            {"require", required_argument, NULL, 'r'},
                                            {"mpi", required_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    uint64_t bytes = 64 << 20;
    uint64_t required = 0;
    const char *engine = NULL;
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;) {
        if (option == 's' &&
            (!gp_number_parse(optarg, true, &bytes) || bytes < 1 << 20 || bytes > 1 << 30))
            return gp_cli_misuse("--size is \"%s\"; it takes 1M to 1G", optarg);
        if (option == 'r' && !parse_paths("--require", optarg, "host", NULL, &required))
            return GP_EXIT_USAGE;
        engine = option == 'm' ? optarg : engine;
    }
    if (optind < argc)
        return gp_cli_misuse("accept takes no \"%s\"", argv[optind]);
    setenv("GPUPATH_LEARN", "off", 1); /* it asks what is possible, and not what is quickest */
    return become_own("accept", engine, (uint64_t[]){bytes, required}, 2);
}

static bool parse_sizes(const char *text, uint64_t *smallest, uint64_t *largest)
{
    gp_word_t first;
    const char *comma = strchr(text, ',');
    snprintf(first.text, sizeof first.text, "%.*s", (int)strcspn(text, ","), text);
    return gp_number_parse(first.text, true, smallest) &&
           gp_number_parse(comma ? comma + 1 : text, true, largest) && *smallest >= 1 &&
           *smallest <= *largest && *largest <= 1 << 30;
}

int gp_cli_bench(int argc, char **argv)
{
    static const struct option options[] = {{"sizes", required_argument, NULL, 's'},
                                            {"factor", required_argument, NULL, 'f'},
                                            {"paths", required_argument, NULL, 'p'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"mpi", required_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    uint64_t smallest = 8, largest = 64 << 20, factor = 4, paths = 0, json = 0;
    const char *engine = NULL;
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;) {
        if (option == 's' && !parse_sizes(optarg, &smallest, &largest))
            return gp_cli_misuse(
                "--sizes is \"%s\"; it takes one size or two, from 1 to 1G, as in 8,64M", optarg);
        if (option == 'f' &&
            (!gp_number_parse(optarg, false, &factor) || factor < 2 || factor > 1024))
            return gp_cli_misuse("--factor is \"%s\"; it takes 2 to 1024", optarg);
        if (option == 'p' && !parse_paths("--paths", optarg, "mpi", "auto", &paths))
            return GP_EXIT_USAGE;
        json |= option == 'j';
        engine = option == 'm' ? optarg : engine;
    }
    if (optind < argc)
        return gp_cli_misuse("bench takes no \"%s\"", argv[optind]);
    return become_own("bench", engine,
                      (uint64_t[]){smallest, largest, factor, paths ? paths : UINT8_MAX, json},
                      MOST_NUMBERS);
}
