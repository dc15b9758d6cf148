/* The few lines at MPI_Finalize. */
#include "engine/summary.h"
#include "base/status.h"
#include "base/traps.h"
#include "cuda/driver.h"
#include "engine/core/job.h"
#include "engine/route/route.h"
#include "findings/finding.h"
#include "findings/mpi_time.h"
#include "plan/reason.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct sum {
    uint64_t messages, bytes, move_ns;
    uint64_t inexact; /* totals whose moving time is not the whole way, and nothing else */
} sum_t;

typedef struct job {
    sum_t by[GP_PATH_COUNT][GP_REASON_COUNT];
    sum_t sent[GP_PATH_COUNT][GP_REASON_COUNT]; /* of those that MPI moved */
    sum_t collectives[GP_PATH_COUNT][GP_REASON_COUNT];
    uint64_t piecemeal, failed, simulated, files, lost_files;
} job_t;

static bool was_watched(void)
{
    return gp_engine.settings.mover == GP_MOVE_BY_MPI;
}

static bool was_handed_over(const gp_receipt_t *send)
{
    return send->mover == GP_MOVER_MPI && gp_memory_on_gpu(send->memory) && send->bytes;
}

/* The receiving side knows the whole path, and counting one side counts each message once. */
static void add_this_rank(job_t *job)
{
    size_t cursor = 0;
    for (const gp_receipt_t *total; (total = gp_writer_next_total(gp_engine.writer, &cursor));) {
        if (total->state == GP_STATE_FAILED)
            job->failed += total->count;
        if (!gp_receipt_delivered(total) ||
            (total->op == GP_OP_SEND && !was_watched() && !was_handed_over(total)))
            continue;
        if (total->flags & GP_FLAG_PIECEMEAL)
            job->piecemeal += total->count;
        sum_t *sum = &(total->op == GP_OP_RECV   ? job->by
                       : total->op == GP_OP_SEND ? job->sent
                                                 : job->collectives)[total->path][total->reason];
        sum->messages += total->count;
        sum->bytes += total->bytes;
        sum->move_ns += total->move_ns;
        sum->inexact += !gp_receipt_timed(total);
    }
    job->simulated = gp_cu.simulated;
    job->lost_files = gp_writer_lost_file(gp_engine.writer);
    job->files = gp_writer_has_file(gp_engine.writer);
}

static void print_row(gp_path_t path, gp_reason_t reason, const sum_t *sum, const char *unit)
{
    const gp_reason_info_t *info = gp_reason_info(reason);
    char rate[32] = "";
    if (sum->move_ns && !sum->inexact)
        snprintf(rate, sizeof rate, "%.2f GB/s", (double)sum->bytes / (double)sum->move_ns);
    gp_log("  %-6s %8" PRIu64 " %-8s %10s %13s  %s%s", path ? gp_path_name(path) : "?",
           sum->messages, unit, gp_size_name(sum->bytes).text, rate,
           info->fallback ? "FALLBACK: " : "", info->text);
}

static void print_rows(sum_t by[][GP_REASON_COUNT], const char *one, const char *several)
{
    for (gp_path_t path = GP_PATH_COUNT; path-- > GP_PATH_NONE;)
        for (gp_reason_t reason = 0; reason < GP_REASON_COUNT; reason++)
            if (by[path][reason].messages)
                print_row(path, reason, &by[path][reason],
                          by[path][reason].messages == 1 ? one : several);
}

static gp_symptoms_t examine_this_rank(void)
{
    gp_rank_t rank = {.header = gp_writer_header(gp_engine.writer),
                      .facts = gp_writer_facts(gp_engine.writer),
                      .topo = gp_route_machine()};
    gp_examination_t examination = {.rank = &rank};
    gp_symptoms_t symptoms = {0};
    size_t cursor = 0;
    for (const gp_receipt_t *total; (total = gp_writer_next_total(gp_engine.writer, &cursor));)
        gp_examination_add(&examination, total);
    gp_examination_finish(&examination, &symptoms);
    gp_rank_clear(&rank);
    for (gp_symptom_t *s = symptoms.all; s && s < symptoms.all + symptoms.count; s++) {
        s->rank = gp_engine.rank; /* the header may have been lost */
        s->place = gp_site_address(gp_facts_find(rank.facts, GP_FACT_SITE, s->site));
    }
    return symptoms;
}

static int by_loss(const void *left, const void *right)
{
    uint64_t a = ((const gp_symptom_t *)left)->lost_ns, b = ((const gp_symptom_t *)right)->lost_ns;
    return (a < b) - (a > b);
}

/* Every rank's, at rank 0. */
static gp_symptoms_t gather_symptoms(void)
{
    enum { MOST_FROM_A_RANK = 32 };
    gp_symptoms_t mine = examine_this_rank();
    gp_symptoms_t job = {0};
    size_t ranks = gp_engine.rank == 0 ? (size_t)gp_engine.ranks : 0;
    int *counts = gp_alloc((2 * ranks + 1) * sizeof *counts);
    int *places = counts + ranks;
    int count = (int)gp_min(mine.count, MOST_FROM_A_RANK);
    if (mine.count > MOST_FROM_A_RANK)
        qsort(mine.all, mine.count, sizeof *mine.all, by_loss);
    PMPI_Gather(&count, 1, MPI_INT, counts, 1, MPI_INT, 0, gp_engine.comm);
    for (size_t rank = 0; rank < ranks; job.count += (size_t)counts[rank++])
        places[rank] = (int)job.count;
    job.all = gp_alloc((job.count + 1) * sizeof *job.all);
    MPI_Datatype type;
    PMPI_Type_contiguous(sizeof *job.all, MPI_BYTE, &type);
    PMPI_Type_commit(&type);
    PMPI_Gatherv(mine.all, count, type, job.all, counts, places, type, 0, gp_engine.comm);
    PMPI_Type_free(&type);
    free(counts);
    free(mine.all);
    return job;
}

/* At rank 0. */
static gp_imbalance_text_t find_imbalance(void)
{
    enum { LEAST, MOST, RUN, VALUES };
    struct {
        double ns;
        int rank;
    } own[VALUES], job[VALUES] = {0};
    gp_mpi_time_t time = {0};
    size_t cursor = 0;
    for (const gp_stay_t *total; (total = gp_writer_next_stay_total(gp_engine.writer, &cursor));)
        gp_mpi_time_add(&time, total);
    cursor = 0;
    for (const gp_receipt_t *total; (total = gp_writer_next_total(gp_engine.writer, &cursor));) {
        const gp_stay_t stays = gp_stays_of_total(total);
        if (stays.ns)
            gp_mpi_time_add(&time, &stays);
    }
    own[MOST].ns = (double)gp_mpi_time_take(&time).ns;
    own[LEAST].ns = -own[MOST].ns;
    own[RUN].ns = (double)gp_writer_header(gp_engine.writer)->active_ns;
    own[LEAST].rank = own[MOST].rank = own[RUN].rank = gp_engine.rank;
    PMPI_Reduce(own, job, VALUES, MPI_DOUBLE_INT, MPI_MAXLOC, 0, gp_engine.comm);
    return gp_imbalance_text((gp_rank_in_mpi_t){job[LEAST].rank, (uint64_t)-job[LEAST].ns},
                             (gp_rank_in_mpi_t){job[MOST].rank, (uint64_t)job[MOST].ns},
                             (uint64_t)job[RUN].ns);
}

static void print_findings(gp_symptoms_t *symptoms, bool balanced)
{
    enum { MOST_SHOWN = 3 };
    size_t count;
    gp_symptoms_judge(symptoms);
    gp_finding_t *findings = gp_findings_from(symptoms, &count);
    for (size_t i = 0; i < gp_min(count, MOST_SHOWN); i++) {
        gp_finding_text_t text = gp_finding_text(&findings[i], i + 1);
        for (int line = 0; line < GP_FINDING_LINES; line++)
            gp_log("%s", text.lines[line]);
    }
    if (count > MOST_SHOWN)
        gp_log("and %zu smaller finding%s", count - MOST_SHOWN, count == MOST_SHOWN + 1 ? "" : "s");
    if (!count && balanced)
        gp_log("No findings in the totals; the report also traces waiting.");
    free(findings);
}

void gp_summary_print(const char *run)
{
    GP_HOLD_TRAPS;
    job_t mine = {0};
    job_t job;
    add_this_rank(&mine);
    PMPI_Reduce(&mine, &job, sizeof job / sizeof(uint64_t), MPI_UINT64_T, MPI_SUM, 0,
                gp_engine.comm);
    gp_symptoms_t symptoms = was_watched() ? (gp_symptoms_t){0} : gather_symptoms();
    const gp_imbalance_text_t imbalance = find_imbalance();
    if (gp_engine.rank != 0 || !gp_engine.settings.summary) {
        free(symptoms.all);
        return;
    }

    gp_log_set_rank(GP_NO_RANK);
    gp_log("run %s, %d rank%s%s", run, gp_engine.ranks, gp_engine.ranks == 1 ? "" : "s",
           job.simulated ? " (simulated GPUs: the speeds mean nothing)" : "");
    if (was_watched()) {
        gp_log("MPI moved every message. What their senders saw:");
        print_rows(job.sent, "message", "messages");
        gp_log("and their receivers:");
    }
    print_rows(job.by, "message", "messages");
    if (!was_watched() && memcmp(job.sent, (job_t){0}.sent, sizeof job.sent) != 0) {
        gp_log("MPI moved these of them, as their senders saw it; the report joins the two views:");
        print_rows(job.sent, "message", "messages");
    }
    if (memcmp(job.collectives, (job_t){0}.collectives, sizeof job.collectives) != 0)
        gp_log("collectives%s, counted on each rank:", was_watched() ? "" : " on device memory");
    print_rows(job.collectives, "call", "calls");
    if (job.piecemeal)
        gp_log("  FALLBACK: %" PRIu64 " of these copied a datatype block by block", job.piecemeal);
    if (job.failed)
        gp_log("  %" PRIu64 " sends, receives and collectives FAILED", job.failed);
    if (job.lost_files)
        gp_log("  these figures are short: receipt files were cut, or could not be written");
    if (was_watched())
        gp_log("each side sees only part of the way; the report joins them, and has the findings");
    else
        print_findings(&symptoms, !*imbalance.text);
    if (*imbalance.text)
        gp_log("%s; the report traces that", imbalance.text);
    free(symptoms.all);
    if (job.files)
        gp_log("receipts are in %s; give that folder to `gpupath report`", gp_engine.settings.out);
}
