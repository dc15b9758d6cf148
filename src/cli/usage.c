/* Options, help and mistakes of usage. */
#include "cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const gp_command_t *gp_cli_command;

int gp_cli_misuse(const char *format, ...)
{
    char mistake[512];
    va_list args;
    va_start(args, format);
    vsnprintf(mistake, sizeof mistake, format, args);
    va_end(args);
    gp_log("%s; see `gpupath %s%s--help`", mistake, gp_cli_command ? gp_cli_command->name : "",
           gp_cli_command ? " " : "");
    return GP_EXIT_USAGE;
}

int gp_cli_option(int argc, char **argv, const struct option *options, bool stop_at_operand)
{
    opterr = 0;
    int option = getopt_long(argc, argv, stop_at_operand ? "+:h" : ":h", options, NULL);
    if (option == 'h') {
        printf("usage: gpupath %s%s\n\n%s\n\n%s", gp_cli_command->name, gp_cli_command->arguments,
               gp_cli_command->purpose, gp_cli_command->options);
        exit(GP_EXIT_OK);
    }
    if (option == ':')
        exit(gp_cli_misuse("%s needs a value", argv[optind - 1]));
    if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        exit(gp_cli_misuse("there is no option -%c", optopt));
    if (option == '?')
        exit(gp_cli_misuse("there is no option %s", argv[optind - 1]));
    return option;
}
