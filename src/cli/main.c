#include "base/settings.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int list_settings(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    if (gp_cli_option(argc, argv, options, false) != -1 || optind < argc)
        return gp_cli_misuse("settings takes no arguments");
    gp_settings_describe(stdout);
    return GP_EXIT_OK;
}

#define FROM_OPTION                                                                       \
    "  --from FILE  read the machine from FILE, or - for standard input: the output of\n" \
    "               `nvidia-smi topo -m`, hwloc XML, NCCL topology XML or `gpupath topo --json`\n"

#define MPI_OPTION_HELP "the engine to use, where the launcher does not show its MPI\n"

static const gp_command_t commands[] = {
    {"topo", " [--from FILE] [--json | --svg | --hwloc-xml]",
     "Show a machine's GPUs and NICs, the links between them, and the paths that gpupath would "
     "take.",
     FROM_OPTION "  --json       print JSON\n"
                 "  --svg        draw the machine\n"
                 "  --hwloc-xml  print XML that hwloc and the simulator read\n",
     gp_cli_topo},
    {"explain", " [--from FILE] SRC DST [--size BYTES] [--json]",
     "Say which path a message would take, and why. SRC and DST are like gpu0, host or "
     "remote:gpu3.",
     FROM_OPTION "  --size BYTES such as 4096 or 64K (default: 1M)\n"
                 "  --json       print JSON\n",
     gp_cli_explain},
    {"doctor", " [--from FILE] [--json]",
     "Check whether each path can work, and say what to change if not.",
     FROM_OPTION "  --json       print JSON\n", gp_cli_doctor},
    {"watch", " [--out DIR] -- PROGRAM [ARGUMENT...]",
     "Record how an MPI moves a program's messages, and move none; put it after mpirun.",
     "  --out DIR    keep receipts in DIR (default: gpupath-receipts); %j is the job's id\n",
     gp_cli_watch},
    {"run", " [--out DIR] [--mover WHO] [--path NAME] [--bind[=by-rank]] -- PROGRAM [ARGUMENT...]",
     "Run an MPI program under gpupath; put it after mpirun.",
     "  --out DIR    keep receipts in DIR (default: gpupath-receipts); %j is the job's id\n"
     "  --mover WHO  auto, gpupath, or mpi, which is the same as `gpupath watch`\n"
     "  --path NAME  prefer peer, gdr or staged wherever it is possible\n"
     "  --bind       give each rank a GPU, as its device 0, and the cores, memory and NIC nearest "
     "to it\n"
     "  --bind=by-rank  the same for a program that picks its own GPU by local rank\n",
     gp_cli_run},
    {"accept", " [--require PATH,...] [--size BYTES] [--mpi NAME]",
     "Check every byte on every path between all ranks, and say which paths ran; put it after "
     "mpirun.",
     "  --require PATH,...  fail unless these ran wherever they could apply, such as peer,gdr\n"
     "  --size BYTES        of the largest message (default: 64M)\n"
     "  --mpi NAME          " MPI_OPTION_HELP,
     gp_cli_accept},
    {"bench", " [--sizes MIN,MAX] [--factor N] [--paths NAME,...] [--mpi NAME] [--json]",
     "Measure latency and bandwidth by path and size for each pair of ranks; put it after mpirun.",
     "  --sizes MIN,MAX   or one size (default: 8,64M)\n"
     "  --factor N        from one size to the next (default: 4)\n"
     "  --paths NAME,...  of auto, peer, gdr, staged and mpi (default: all that can run)\n"
     "  --mpi NAME        " MPI_OPTION_HELP "  --json            print JSON\n",
     gp_cli_bench},
    {"report",
     " DIR [--table NAME,... | --transfers] [--json | --csv | --html | --perfetto] [--expect RULE]",
     "Say what to fix, where the time went, and which path each message took.",
     "  --table NAME,...  findings, pending, ranks, nodes, calls, paths, links, idle, counters,\n"
     "                    sizes, sites, regions, matrix, pairs, or all\n"
     "  --by-size         the pairs, with a row for each size of message\n"
     "  --transfers       list every send, receive and collective\n"
     "  --json            print JSON; with --transfers, one object a line\n"
     "  --csv             print one table, or the transfers, as CSV\n"
     "  --html            print one page that needs no network\n"
     "  --perfetto        print a trace for Perfetto\n"
     "  --expect RULE     fail unless it holds, as in 'path=peer if bytes>=2M'; may be repeated\n"
     "  --run NAME        read only this run, or newest; else --expect reads all, and the rest the "
     "newest\n"
     "  --runs            list the runs in DIR\n"
     "Filters, for any of those:\n"
     "  --rank 0-3,7   --peer 4-   --path peer,gdr   --size 4K-1M   --time 1.5-3\n",
     gp_cli_report},
    {"diff", " DIR DIR [--run-a NAME] [--run-b NAME] [--fail-on WHAT] [--json | --html]",
     "Show the paths and bandwidths that differ between two runs.",
     "  --run-a NAME, --run-b NAME  read this run, and not the newest in the first or second DIR\n"
     "  --fail-on path,slower=10%   exit with 1 if a path has changed, or B is that much slower\n"
     "  --json                      print JSON\n"
     "  --html                      print one page, with the time gained or lost by call site\n",
     gp_cli_diff},
    {"settings", "", "List the GPUPATH_* variables.", "", list_settings},
};

static void print_usage(FILE *to)
{
    fputs("gpupath moves an MPI program's GPU buffers, and keeps a receipt for each.\n\n", to);
    for (const gp_command_t *c = commands; c < commands + GP_COUNT(commands); c++)
        fprintf(to, "gpupath %s%s\n    %s\n", c->name, c->arguments, c->purpose);
    fputs("gpupath --version\n    Give the release, and list the MPIs that it serves.\n"
          "gpupath --serves LIBRARY...\n    Say whether it serves the MPI that has these "
          "libraries.\n",
          to);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return GP_EXIT_USAGE;
    }
    for (const gp_command_t *c = commands; c < commands + GP_COUNT(commands); c++) {
        if (strcmp(argv[1], c->name) == 0) {
            gp_cli_command = c;
            return c->run(argc - 1, argv + 1);
        }
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
        print_usage(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        return gp_cli_version();
    else if (strcmp(argv[1], "--serves") == 0)
        return gp_cli_serves(argc - 1, argv + 1);
    else
        return gp_cli_misuse("there is no command \"%s\"", argv[1]);
    return GP_EXIT_OK;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        gp_log("cannot write the output: %s", strerror(errno));
        return GP_EXIT_USAGE;
    }
    return status;
}
