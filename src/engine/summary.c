/* The few lines at MPI_Finalize. */
#include "base/status.h"
#include "cuda/driver.h"
#include "engine/state.h"
#include "plan/reason.h"

#include <inttypes.h>

typedef struct sum {
    uint64_t messages, bytes;
    uint64_t timed_bytes, move_ns; /* of those whose whole way was timed, and nothing else */
} sum_t;

typedef struct job {
    sum_t by[GP_PATH_COUNT][GP_REASON_COUNT];
    sum_t collectives[GP_PATH_COUNT][GP_REASON_COUNT];
    uint64_t piecemeal, failed, simulated, files;
} job_t;

/* The receiving side knows the whole path, and counting one side counts each message once. */
static void add_this_rank(job_t *job)
{
    size_t cursor = 0;
    for (const gp_receipt_t *total; (total = gp_writer_next_total(gp_engine.writer, &cursor));) {
        if (total->state == GP_STATE_FAILED)
            job->failed += total->count;
        if (total->op == GP_OP_SEND || !gp_receipt_delivered(total))
            continue;
        if (total->flags & GP_FLAG_PIECEMEAL)
            job->piecemeal += total->count;
        sum_t *sum =
            &(total->op == GP_OP_RECV ? job->by : job->collectives)[total->path][total->reason];
        sum->messages += total->count;
        sum->bytes += total->bytes;
        if (total->timing == GP_TIMING_WHOLE || total->timing == GP_TIMING_SHARED) {
            sum->timed_bytes += total->bytes;
            sum->move_ns += total->move_ns;
        }
    }
    job->simulated = gp_cu.simulated;
    job->files = gp_writer_has_file(gp_engine.writer);
}

static void print_row(gp_path_t path, gp_reason_t reason, const sum_t *sum, const char *unit)
{
    const gp_reason_info_t *info = gp_reason_info(reason);
    char rate[32] = "";
    if (sum->move_ns)
        snprintf(rate, sizeof rate, "%.2f GB/s", (double)sum->timed_bytes / (double)sum->move_ns);
    gp_log("  %-6s %8" PRIu64 " %-8s %10s %13s  %s%s", gp_path_name(path), sum->messages, unit,
           gp_size_name(sum->bytes).text, rate, info->fallback ? "FALLBACK: " : "", info->text);
}

static void print_rows(sum_t by[][GP_REASON_COUNT], const char *one, const char *several)
{
    for (gp_path_t path = GP_PATH_COUNT - 1; path > GP_PATH_NONE; path--)
        for (gp_reason_t reason = 0; reason < GP_REASON_COUNT; reason++)
            if (by[path][reason].messages)
                print_row(path, reason, &by[path][reason],
                          by[path][reason].messages == 1 ? one : several);
}

void gp_summary_print(const char *run)
{
    job_t mine = {0};
    job_t job;
    add_this_rank(&mine);
    PMPI_Reduce(&mine, &job, sizeof job / sizeof(uint64_t), MPI_UINT64_T, MPI_SUM, 0,
                gp_engine.comm);
    if (gp_engine.rank != 0 || !gp_engine.settings.summary)
        return;

    gp_log_set_rank(GP_NO_RANK);
    gp_log("run %s, %d rank%s%s", run, gp_engine.ranks, gp_engine.ranks == 1 ? "" : "s",
           job.simulated ? " (simulated GPUs: the speeds mean nothing)" : "");
    print_rows(job.by, "message", "messages");
    if (memcmp(job.collectives, (job_t){0}.collectives, sizeof job.collectives) != 0)
        gp_log("collectives on device memory, counted on each rank:");
    print_rows(job.collectives, "call", "calls");
    if (job.piecemeal)
        gp_log("  FALLBACK: %" PRIu64 " of these copied a datatype block by block", job.piecemeal);
    if (job.failed)
        gp_log("  %" PRIu64 " sends, receives and collectives FAILED", job.failed);
    if (job.files)
        gp_log("receipts are in %s; read them with `gpupath report`", gp_engine.settings.out);
}
