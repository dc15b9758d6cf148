/* The gpupath command. Each subcommand takes the arguments from its own name on. */
#ifndef GP_CLI_CLI_H
#define GP_CLI_CLI_H

#include "base/status.h"
#include "output/json.h"

#include <getopt.h>
#include <stdbool.h>

int gp_cli_topo(int argc, char **argv);
int gp_cli_explain(int argc, char **argv);
int gp_cli_doctor(int argc, char **argv);
int gp_cli_watch(int argc, char **argv);
int gp_cli_run(int argc, char **argv);
int gp_cli_accept(int argc, char **argv);
int gp_cli_bench(int argc, char **argv);
int gp_cli_diff(int argc, char **argv);
int gp_cli_report(int argc, char **argv);
int gp_cli_version(void);
int gp_cli_serves(int argc, char **argv);

/* The folder of the interposer that `run` preloads. Each `folder` has room for PATH_MAX. */
gpupath_status_t gp_cli_find_libraries(char *folder);
/* The folder of the engine that is `asked` for, or else of the launcher's MPI. `mpi_library` is set
 * to the launcher's own, to be freed, or to NULL if that is not known. */
gpupath_status_t gp_cli_choose_engine(const char *asked, char *folder, char **mpi_library);

typedef struct gp_command {
    const char *name, *arguments, *purpose, *options;
    int (*run)(int argc, char **argv);
} gp_command_t;

/* The one that is running, for its help; NULL until it is known. */
extern const gp_command_t *gp_cli_command;

/* The next option's `val`, or -1 at the end. It answers --help and mistakes itself, and exits.
 * With `stop_at_operand`, what follows the first operand is left alone. */
int gp_cli_option(int argc, char **argv, const struct option *options, bool stop_at_operand);
/* Logs the mistake and where to find help; returns GP_EXIT_USAGE. */
int gp_cli_misuse(const char *format, ...) GP_PRINTF(1);

#endif
