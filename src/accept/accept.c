/* gpupath-accept LARGEST REQUIRED-PATHS. What ran is read from the receipts, as a user would. */
#include "accept/accept.h"

#include "base/status.h"
#include "record/reader.h"

#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Every rank sends to every other, and rank 0 holds the results. */
enum { MOST_RANKS = 256 };

static void take_receipt(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    if (receipt->op != GP_OP_RECV || receipt->peer < 0 || receipt->peer >= file->header.ranks ||
        receipt->tag < 0 || receipt->tag >= GP_TRIALS)
        return;
    gp_arrived_t *arrived = (gp_arrived_t *)argument + receipt->peer * GP_TRIALS + receipt->tag;
    arrived->receipt = *receipt;
    arrived->nic = gp_file_nic(file, receipt->link);
}

static bool report(const gp_file_t *file, const uint64_t *wrong, unsigned required)
{
    gp_accept_job_t job = {.ranks = file->header.ranks,
                           .required = required,
                           .simulated = file->header.flags & GP_FILE_SIMULATED};
    size_t each = (size_t)job.ranks * GP_TRIALS;
    size_t copies = file->header.rank == 0 ? (size_t)job.ranks : 0;
    gp_arrived_t *mine = gp_alloc(each * sizeof *mine);
    gp_arrived_t *all = gp_alloc(copies * each * sizeof *all);
    char(*hosts)[sizeof file->header.host] = gp_alloc(copies * sizeof *hosts);
    gp_file_read(file, GP_BLOCK_TRANSFERS, take_receipt, mine);
    for (size_t i = 0; i < each; i++)
        mine[i].wrong = wrong[i];
    MPI_Gather(mine, (int)(each * sizeof *mine), MPI_BYTE, all, (int)(each * sizeof *mine),
               MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Gather(file->header.host, sizeof *hosts, MPI_BYTE, hosts, sizeof *hosts, MPI_BYTE, 0,
               MPI_COMM_WORLD);
    job.arrived = all;
    job.hosts = (const char(*)[64])hosts;
    bool passed = !copies || gp_accept_verdict(&job);
    fflush(stdout);
    free(hosts);
    free(all);
    free(mine);
    return passed;
}

int main(int argc, char **argv)
{
    static char folder[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/gpupath-accept-XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    if (argc != 3 || !mkdtemp(folder)) {
        gp_log("%s: %s", argc != 3 ? "usage" : folder,
               argc != 3 ? "mpirun -n 4 gpupath accept" : strerror(errno));
        return 2;
    }
    setenv("GPUPATH_OUT", folder, 1);
    setenv("GPUPATH_SUMMARY", "off", 1);
    unsetenv("GPUPATH_RECEIPT_LIMIT");
    int ranks;
    gp_run_t run;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (gp_run_open(folder, NULL, &run) != GPUPATH_OK) {
        gp_log("%s", gp_cause());
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    int status = 2;
    if (ranks >= 2 && ranks <= MOST_RANKS) {
        uint64_t *wrong = gp_alloc((size_t)ranks * GP_TRIALS * sizeof *wrong);
        gp_accept_exchange(strtoul(argv[1], NULL, 10), wrong);
        status = !report(run.files, wrong, (unsigned)strtoul(argv[2], NULL, 10));
        free(wrong);
    } else if (run.files->header.rank == 0) {
        gp_log(
            "accept needs 2 to %d ranks: start one for each GPU of two nodes, with mpirun or srun",
            MOST_RANKS);
    }
    unlink(run.files->path);
    rmdir(folder);
    gp_run_close(&run);
    MPI_Finalize();
    return status;
}
