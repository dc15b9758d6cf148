#include "report/words.h"

#include "base/ranks.h"
#include "plan/candidate.h"
#include "plan/reason.h"
#include "report/identity.h"
#include "report/rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The driver is not there to ask on the machine where a report is read. */
static const char *cuda_error_name(unsigned code)
{
    static const struct {
        unsigned code;
        const char *name;
    } known[] = {{1, "INVALID_VALUE"},
                 {2, "OUT_OF_MEMORY"},
                 {101, "INVALID_DEVICE"},
                 {201, "INVALID_CONTEXT"},
                 {205, "MAP_FAILED"},
                 {208, "ALREADY_MAPPED"},
                 {217, "PEER_ACCESS_UNSUPPORTED"},
                 {400, "INVALID_HANDLE"},
                 {700, "ILLEGAL_ADDRESS"},
                 {709, "CONTEXT_IS_DESTROYED"},
                 {711, "TOO_MANY_PEERS"},
                 {800, "NOT_PERMITTED"},
                 {801, "NOT_SUPPORTED"},
                 {999, "UNKNOWN"}};
    for (size_t i = 0; i < GP_COUNT(known); i++)
        if (known[i].code == code)
            return known[i].name;
    return NULL;
}

/* " (a message costs about 11.0 us by peer copy, and 25.3 us staged)" */
static void say_costs(const gp_receipt_t *receipt, char *text, size_t room)
{
    int left = 0;
    for (int candidate = 0; candidate < GP_CANDIDATES; candidate++)
        left += receipt->costs[candidate] != 0;
    for (int candidate = 0; candidate < GP_CANDIDATES; candidate++) {
        if (!receipt->costs[candidate])
            continue;
        left--;
        gp_text_append(text, room, "%s%.1f us %s%s",
                       !*text ? " (a message costs about "
                       : left ? ", "
                              : ", and ",
                       gp_cost_ns(receipt->costs[candidate]) / 1e3, gp_candidates[candidate].words,
                       left ? "" : ")");
    }
}

gp_sentence_t gp_report_reason(const gp_receipt_t *receipt)
{
    char detail[160] = "";
    const char *name = cuda_error_name(receipt->error);
    if (receipt->error)
        snprintf(detail, sizeof detail, " (CUDA error %u%s%s)", receipt->error,
                 name ? ", CUDA_ERROR_" : "", name ? name : "");
    else
        say_costs(receipt, detail, sizeof detail);
    gp_sentence_t sentence;
    snprintf(sentence.text, sizeof sentence.text, "%s%s%s%s%s%s%s",
             gp_reason_info(receipt->reason)->text,
             receipt->flags & GP_FLAG_AT_SENDER ? ", at the sender" : "", detail,
             receipt->flags & GP_FLAG_NO_RING ? "; the shared ring could not be mapped" : "",
             receipt->flags & GP_FLAG_UNPINNED ? "; the staging memory could not be pinned" : "",
             receipt->flags & GP_FLAG_PACKED ? "; a kernel packed the datatype" : "",
             receipt->flags & GP_FLAG_PIECEMEAL
                 ? "; the datatype was copied block by block, since it spans memory of several "
                   "kinds or no kernel could run"
                 : "");
    return sentence;
}

double gp_report_rate(const gp_receipt_t *receipt)
{
    return receipt->move_ns ? (double)receipt->bytes / (double)receipt->move_ns : 0;
}

bool gp_report_is_fallback(const gp_receipt_t *receipt)
{
    return gp_reason_info(receipt->reason)->fallback || receipt->flags & GP_FLAGS_OF_FALLBACK;
}

gp_word_t gp_comm_word(uint64_t comm)
{
    static const gp_word_t names[] = {{""}, {"world"}, {"self"}};
    gp_word_t word;
    if (comm < GP_COUNT(names))
        return names[comm];
    snprintf(word.text, sizeof word.text, "0x%" PRIx64, comm);
    return word;
}

static void warn_of_ranks(json_t *warnings, const gp_ranks_t *ranks, const char *what)
{
    if (ranks->count)
        json_array_append_new(warnings, json_sprintf("%s: %s", gp_ranks_name(ranks).text, what));
}

static uint64_t dropped_from(const gp_run_t *run)
{
    uint64_t dropped = 0;
    for (size_t i = 0; i < run->count; i++)
        dropped += run->files[i].header.dropped;
    return dropped;
}

json_t *gp_report_warnings(const gp_report_t *report)
{
    const gp_run_t *run = &report->run;
    gp_ranks_t missing = {0}, unfinished = {0}, finalizing = {0}, cut = {0}, damaged = {0},
               short_totals = {0};
    int next = 0;
    for (const gp_file_t *file = run->files; file < run->files + run->count; file++) {
        int rank = file->header.rank;
        gp_ranks_add(&missing, next, rank - 1);
        next = rank + 1;
        if (!(file->header.flags & GP_FILE_FINISHED))
            gp_ranks_add(file->header.flags & GP_FILE_FINALIZING ? &finalizing : &unfinished, rank,
                         rank);
        if (file->cut)
            gp_ranks_add(&cut, rank, rank);
        if (file->damaged)
            gp_ranks_add(&damaged, rank, rank);
        if (file->header.flags & GP_FILE_TOTALS_SHORT)
            gp_ranks_add(&short_totals, rank, rank);
    }
    gp_ranks_add(&missing, next, run->files[0].header.ranks - 1);

    json_t *warnings = json_array();
    warn_of_ranks(warnings, &missing, "no receipt file");
    warn_of_ranks(warnings, &unfinished, "still running, or ended before MPI_Finalize");
    warn_of_ranks(warnings, &finalizing, "waiting in MPI_Finalize for the others, or ended there");
    warn_of_ranks(warnings, &cut, "the file is cut short, and receipts are missing");
    warn_of_ranks(warnings, &damaged, "the file is damaged, and receipts are missing");
    warn_of_ranks(warnings, &short_totals, "the disk was full, and some totals are missing");
    bool by_singles = gp_filter_needs_singles(&report->filter);
    if (dropped_from(run))
        json_array_append_new(warnings, json_sprintf("%" PRIu64 " single receipts were dropped at "
                                                     "GPUPATH_RECEIPT_LIMIT or a full disk; %s",
                                                     dropped_from(run),
                                                     by_singles ? "this filter cannot see them"
                                                                : "the totals count them"));
    if (report->joins)
        json_array_append_new(
            warnings,
            json_sprintf("MPI moved %s, and gpupath watched: %stimes include waiting, and "
                         "verdicts leave out what is unobserved",
                         report->watched ? "these messages" : "some device messages",
                         report->watched ? "" : "their "));
    if (by_singles)
        json_array_append_new(warnings, json_string("this filter reads single receipts, so the "
                                                    "messages inside collectives are left out"));
    if (run->other_runs)
        json_array_append_new(
            warnings,
            json_sprintf(
                "the folder holds %zu other run%s; --runs lists them, and --run NAME chooses one",
                run->other_runs, run->other_runs == 1 ? "" : "s"));
    return warnings;
}

static void print_warnings(const json_t *warnings, FILE *to, const char *prefix)
{
    for (size_t i = 0; i < json_array_size(warnings); i++)
        fprintf(to, "%s%s\n", prefix, json_string_value(json_array_get(warnings, i)));
}

void gp_report_print_warnings(const gp_report_t *report, FILE *to, const char *prefix)
{
    json_t *warnings = gp_report_warnings(report);
    print_warnings(warnings, to, prefix);
    json_decref(warnings);
}

void gp_heading_print(const json_t *about)
{
    const double ranks = gp_row_number(about, "ranks"), seconds = gp_row_number(about, "seconds");
    const json_t *identity = json_object_get(about, "identity");
    printf("Run %s", gp_row_text(about, "run"));
    if (*gp_row_text(identity, "program"))
        printf(" of %s", basename(gp_row_text(identity, "program")));
    if (*gp_row_text(identity, "job"))
        printf(", job %s", gp_row_text(identity, "job"));
    printf(", %.0f rank%s", ranks, ranks == 1 ? "" : "s");
    if (seconds > 0)
        printf(", %s%s", json_is_true(json_object_get(about, "finished")) ? "" : "at least ",
               gp_time_name((uint64_t)fmin(seconds * 1e9, 1e19)).text);
    puts(json_is_true(json_object_get(about, "simulated"))
             ? " (simulated GPUs: the speeds mean nothing)"
             : "");
    if (*gp_row_text(about, "filter"))
        printf("Only %s\n", gp_row_text(about, "filter"));
    print_warnings(json_object_get(about, "warnings"), stdout, "Note: ");
    putchar('\n');
}

void gp_report_print_heading(gp_report_t *report)
{
    json_t *about = gp_report_describe(report);
    gp_heading_print(about);
    json_decref(about);
}

json_t *gp_report_describe(gp_report_t *report)
{
    const gp_run_t *run = &report->run;
    return json_pack("{si ss si so sb sb so so sI so}", "schema", GP_SCHEMA, "run",
                     run->files[0].header.run, "ranks", run->files[0].header.ranks, "seconds",
                     gp_json_rate((double)gp_report_length_ns(report) / 1e9), "finished",
                     gp_report_is_finished(report), "simulated", report->simulated, "identity",
                     gp_identity_describe(report), "filter", gp_json_text(report->filter.words),
                     "dropped", (json_int_t)(dropped_from(run) & INT64_MAX), "warnings",
                     gp_report_warnings(report));
}
