/* gpupath-accept LARGEST REQUIRED-PATHS; or for `gpupath doctor`, gpupath-accept trust. */
#include "accept/accept.h"

#include "base/status.h"
#include "loader/engines.h"
#include "mpi_harness/harness.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Every rank sends to every other, and rank 0 holds the results. */
enum { MOST_RANKS = 256 };

static void take_receipt(const gp_file_t *file, const gp_receipt_t *receipt, void *argument)
{
    if (receipt->op == GP_OP_COLLECTIVE || receipt->peer < 0 ||
        receipt->peer >= file->header.ranks || receipt->tag < 0 || receipt->tag >= GP_TRIALS)
        return;
    gp_arrived_t *arrived = (gp_arrived_t *)argument + receipt->peer * GP_TRIALS + receipt->tag;
    if (receipt->op == GP_OP_SEND) {
        arrived->sent = *receipt;
        return;
    }
    arrived->receipt = *receipt;
    gp_facts_t facts = {0};
    if (receipt->link.class_ == GP_LINK_NIC)
        gp_file_facts(file, &facts);
    snprintf(arrived->nic, sizeof arrived->nic, "%s", gp_facts_nic(&facts, receipt->link));
    gp_facts_clear(&facts);
}

/* Each side of a message that MPI moved sees only part of its way. */
static void join_views(gp_arrived_t *all, int ranks)
{
    for (int i = 0; i < ranks * ranks * GP_TRIALS; i++) {
        int to = i / GP_TRIALS / ranks, from = i / GP_TRIALS % ranks, trial = i % GP_TRIALS;
        const gp_receipt_t *sent = &all[(from * ranks + to) * GP_TRIALS + trial].sent;
        if (gp_trials[trial].by_mpi && gp_receipt_delivered(sent) &&
            gp_view_weight(sent->path) > gp_view_weight(all[i].receipt.path)) {
            all[i].receipt.path = sent->path;
            all[i].receipt.reason = sent->reason;
        }
    }
}

static bool report(gp_file_t *file, const uint64_t *wrong, unsigned required)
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
    join_views(all, (int)copies);
    job.trusts_mpi = gp_harness_trusts_mpi(&job.why);
    job.arrived = all;
    job.hosts = (const char(*)[64])hosts;
    bool passed = !copies || gp_accept_verdict(&job);
    fflush(stdout);
    free(hosts);
    free(all);
    free(mine);
    return passed;
}

/* The line is found among whatever MPI prints. */
static int tell_trust(void)
{
    const char *why;
    alarm(50); /* the doctor will have stopped waiting */
    gp_harness_start("doctor", "0");
    gp_mpi_library_t mpi;
    bool trusted = gp_harness_trusts_mpi(&why);
    if (gp_mpi_library_find(&mpi))
        printf("\n" GP_TRUST_LINE "%s would be %s: %s\n", gp_mpi_library_version(mpi.handle).text,
               trusted ? "trusted with device messages" : "given no device message", why);
    gp_harness_finish();
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "trust") == 0)
        return tell_trust();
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
