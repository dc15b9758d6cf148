/* The gpupath command. Each subcommand takes the arguments from its own name on. */
#ifndef GP_CLI_CLI_H
#define GP_CLI_CLI_H

#include "base/status.h"
#include "base/terms.h"

#include <getopt.h>
#include <jansson.h>
#include <stdbool.h>

enum { GP_EXIT_OK = 0, GP_EXIT_FAILED = 1, GP_EXIT_USAGE = 2 };

/* Of the JSON output. Keys are only ever added under one number. */
enum { GP_SCHEMA = 1 };

int gp_cli_topo(int argc, char **argv);
int gp_cli_explain(int argc, char **argv);
int gp_cli_doctor(int argc, char **argv);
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

/* The next option's `val`, or -1 at the end. It answers --help and mistakes itself, and exits.
 * With `stop_at_operand`, what follows the first operand is left alone. */
int gp_cli_option(int argc, char **argv, const struct option *options, bool stop_at_operand);
/* Logs the mistake and where to find help; returns GP_EXIT_USAGE. */
int gp_cli_misuse(const char *format, ...) GP_PRINTF(1);

/* Null for what is unknown: a NULL or empty text, a negative number, a rate that is not positive.
 */
json_t *gp_json_text(const char *text);
json_t *gp_json_index(long long number);
json_t *gp_json_rate(double rate);
json_t *gp_json_answer(gp_answer_t answer);
/* Prints and frees it, indented or on one line. */
void gp_json_print(json_t *value, bool one_line);

/* For an object with lists too long to hold: its other members, and then each list, item by item.
 * Items are freed. */
void gp_json_begin_object(const json_t *members);
void gp_json_begin_list(const char *key);
void gp_json_print_item(json_t *item, bool first);
void gp_json_end_list(bool empty);
void gp_json_end_object(void);

#endif
