/* gpupath-accept LARGEST REQUIRED-PATHS. */
#include "accept/accept.h"

#include "base/status.h"
#include "mpi_harness/harness.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* Every rank sends to every other, and rank 0 holds the results. */
enum { MOST_RANKS = 256 };

static void take_receipt(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    if (receipt->op != GP_OP_RECV || receipt->peer < 0 || receipt->peer >= file->header.ranks ||
        receipt->tag < 0 || receipt->tag >= GP_TRIALS)
        return;
    gp_arrived_t *arrived = (gp_arrived_t *)argument + receipt->peer * GP_TRIALS + receipt->tag;
    arrived->receipt = *receipt;
    gp_facts_t facts = {0};
    if (receipt->link.class_ == GP_LINK_NIC)
        gp_file_facts(file, &facts);
    snprintf(arrived->nic, sizeof arrived->nic, "%s", gp_facts_nic(&facts, receipt->link));
    gp_facts_clear(&facts);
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
    if (argc != 3) {
        gp_log("usage: mpirun -n 4 gpupath accept");
        return 2;
    }
    int ranks;
    gp_run_t run;
    gp_harness_start("accept", "384M");
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    gp_harness_open_receipts(&run);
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
    gp_run_close(&run);
    gp_harness_finish();
    return status;
}
