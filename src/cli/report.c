/* gpupath report: its options, and the wording that its forms share. */
#include "cli/report.h"

#include "plan/reason.h"

#include <inttypes.h>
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

gp_sentence_t gp_report_reason(const gp_receipt_t *receipt)
{
    char error[96] = "";
    const char *name = cuda_error_name(receipt->detail);
    if (receipt->flags & GP_FLAG_COSTS)
        snprintf(error, sizeof error,
                 " (a message costs about %.1f us by peer copy, and %.1f us staged)",
                 gp_cost_ns(receipt->detail & UINT8_MAX) / 1e3,
                 gp_cost_ns(receipt->detail >> 8) / 1e3);
    else if (receipt->detail)
        snprintf(error, sizeof error, " (CUDA error %u%s%s)", receipt->detail,
                 name ? ", CUDA_ERROR_" : "", name ? name : "");
    gp_sentence_t sentence;
    snprintf(sentence.text, sizeof sentence.text, "%s%s%s%s%s%s%s",
             gp_reason_info(receipt->reason)->text,
             receipt->flags & GP_FLAG_AT_SENDER ? ", at the sender" : "", error,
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

bool gp_report_simulated(const gp_run_t *run)
{
    for (size_t i = 0; i < run->count; i++)
        if (run->files[i].header.flags & GP_FILE_SIMULATED)
            return true;
    return false;
}

/* Ranks as ranges, "0-3, 7", cut short if there are very many. */
typedef struct rank_list {
    char text[128];
    int first, last; /* of the range not yet written */
    bool any;
} rank_list_t;

static void write_range(rank_list_t *list)
{
    size_t used = strlen(list->text);
    size_t room = sizeof list->text - used;
    if (room < 32) {
        if (list->text[used - 1] != '.')
            snprintf(list->text + used, room, ", ...");
    } else if (list->first == list->last) {
        snprintf(list->text + used, room, "%s%d", used ? ", " : "", list->first);
    } else {
        snprintf(list->text + used, room, "%s%d-%d", used ? ", " : "", list->first, list->last);
    }
}

static void add_ranks(rank_list_t *list, int first, int last)
{
    if (first > last)
        return;
    if (list->any && first != list->last + 1)
        write_range(list);
    if (!list->any || first != list->last + 1)
        list->first = first;
    list->last = last;
    list->any = true;
}

static void warn_of_ranks(json_t *warnings, rank_list_t *list, const char *what)
{
    if (!list->any)
        return;
    write_range(list);
    json_array_append_new(
        warnings,
        json_sprintf("rank%s %s: %s", strpbrk(list->text, ",-") ? "s" : "", list->text, what));
}

json_t *gp_report_warnings(const gp_run_t *run)
{
    rank_list_t missing = {0}, unfinished = {0}, cut = {0}, short_totals = {0};
    uint64_t dropped = 0;
    int next = 0;
    for (const gp_file_t *file = run->files; file < run->files + run->count; file++) {
        int rank = file->header.rank;
        add_ranks(&missing, next, rank - 1);
        next = rank + 1;
        if (!(file->header.flags & GP_FILE_FINISHED))
            add_ranks(&unfinished, rank, rank);
        if (file->cut)
            add_ranks(&cut, rank, rank);
        if (file->header.flags & GP_FILE_TOTALS_SHORT)
            add_ranks(&short_totals, rank, rank);
        dropped += file->header.dropped;
    }
    add_ranks(&missing, next, run->files[0].header.ranks - 1);

    json_t *warnings = json_array();
    warn_of_ranks(warnings, &missing, "no receipt file");
    warn_of_ranks(warnings, &unfinished, "still running, or ended before MPI_Finalize");
    warn_of_ranks(warnings, &cut, "the file is cut short, and receipts are missing");
    warn_of_ranks(warnings, &short_totals, "the disk was full, and some totals are missing");
    if (dropped)
        json_array_append_new(
            warnings, json_sprintf("%" PRIu64 " single receipts were dropped at "
                                   "GPUPATH_RECEIPT_LIMIT or a full disk; the totals count them",
                                   dropped));
    if (run->other_runs)
        json_array_append_new(warnings,
                              json_sprintf("the folder holds %zu other run%s; --run NAME "
                                           "chooses one by the start of its file names",
                                           run->other_runs, run->other_runs == 1 ? "" : "s"));
    return warnings;
}

static void print_warnings(const gp_run_t *run, FILE *to, const char *prefix)
{
    json_t *warnings = gp_report_warnings(run);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        fprintf(to, "%s%s\n", prefix, json_string_value(json_array_get(warnings, i)));
    json_decref(warnings);
}

void gp_report_print_heading(const gp_run_t *run)
{
    const gp_file_header_t *header = &run->files[0].header;
    printf("Run %s, %d rank%s%s\n", header->run, header->ranks, header->ranks == 1 ? "" : "s",
           gp_report_simulated(run) ? " (simulated GPUs: the speeds mean nothing)" : "");
    print_warnings(run, stdout, "Note: ");
    putchar('\n');
}

enum { MOST_RULES = 256 };

int gp_cli_report(int argc, char **argv)
{
    static const struct option options[] = {
        {"transfers", no_argument, NULL, 't'}, {"by-size", no_argument, NULL, 's'},
        {"json", no_argument, NULL, 'j'},      {"run", required_argument, NULL, 'r'},
        {"csv", no_argument, NULL, 'c'},       {"expect", required_argument, NULL, 'e'},
        {"help", no_argument, NULL, 'h'},      {0}};
    bool transfers = false, by_size = false, json = false, csv = false;
    char *rules[MOST_RULES];
    size_t rule_count = 0;
    const char *name = NULL;
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;) {
        transfers |= option == 't';
        by_size |= option == 's';
        json |= option == 'j';
        csv |= option == 'c';
        if (option == 'e' && rule_count == MOST_RULES)
            return gp_cli_misuse("report takes at most %d rules", MOST_RULES);
        if (option == 'e')
            rules[rule_count++] = optarg;
        name = option == 'r' ? optarg : name;
    }
    if (argc - optind != 1)
        return gp_cli_misuse("report needs one folder of receipts");
    if (transfers && by_size)
        return gp_cli_misuse("--by-size and --transfers are different reports");
    if (json + csv + (rule_count > 0) > 1)
        return gp_cli_misuse("--json, --csv and --expect are different reports");

    gp_run_t run;
    int verdict = GP_EXIT_OK;
    gpupath_status_t status = gp_run_open(argv[optind], name, &run);
    if (status == GPUPATH_OK) {
        if (csv || (transfers && json)) /* every line of that output is a row */
            print_warnings(&run, stderr, "gpupath: ");
        if (rule_count)
            verdict = gp_report_expect(&run, rules, rule_count);
        else
            status = csv         ? gp_report_csv(&run, transfers, by_size)
                     : transfers ? gp_report_transfers(&run, json)
                                 : gp_report_pairs(&run, by_size, json);
        gp_run_close(&run);
    }
    if (status != GPUPATH_OK)
        gp_log("%s", gp_cause());
    return status == GPUPATH_OK ? verdict : GP_EXIT_USAGE;
}
