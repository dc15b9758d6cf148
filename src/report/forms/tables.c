/* The report's tables, in text, JSON and CSV. */
#include "report/forms/forms.h"
#include "report/forms/survey.h"
#include "report/pairs.h"
#include "report/waiting/rank_tables.h"

#include <stdlib.h>
#include <string.h>

enum {
    FINDINGS,
    PENDING,
    PATHS,
    LINKS,
    IDLE,
    COUNTERS,
    SIZES,
    SITES,
    REGIONS,
    MATRIX,
    PAIRS,
    CALLS,
    RANKS,
    NODES,
    TABLES
};

#define BIT(table) (1U << (table))
#define ALL_TABLES (BIT(TABLES) - 1)

static const struct {
    const char *name, *title, *if_empty;
    const gp_column_t *columns;
    size_t in_overview; /* rows */
} tables[TABLES] = {
    {"findings", NULL, NULL, gp_finding_columns, 4},
    {"pending", "Transfers that had not ended", "No transfer was pending.", gp_pending_columns, 10},
    {"paths", "Messages by path", "No messages were delivered.", gp_path_columns, 10},
    {"links", "Messages by link, summed over nodes", "No messages were delivered.", gp_link_columns,
     0},
    {"idle", "Links that carried nothing in the whole run",
     "No NVLink or NIC is known to have been idle.", gp_idle_columns, 0},
    {"counters", "Bytes on NVLink, by the receipts and by NVML",
     "No NVLink counters: they need NVLink, NVML and a finished run.", gp_counter_columns, 0},
    {"sizes", "Messages by size", "No messages were delivered.", gp_size_columns, 0},
    {"sites", "Transfers by call site, summed over ranks", "No calls have ended.", gp_site_columns,
     5},
    {"regions", "Transfers by region, summed over ranks", "No region was named.", gp_region_columns,
     5},
    {"matrix", "Bytes from rank to rank", NULL, gp_matrix_columns, 0},
    {"pairs", NULL, NULL, gp_pair_columns, 0},
    {"calls", "Time in MPI in the whole run, by call site, summed over ranks",
     "No time in MPI was recorded.", gp_call_columns, 5},
    {"ranks", "Time in MPI in the whole run, by rank", "No rank that is selected left a file.",
     gp_rank_columns, 4},
    {"nodes", "Time in MPI in the whole run, summed by node",
     "No rank that is selected left a file.", gp_node_columns, 0}};

/* In JSON, `ranks` is the size of the job. */
static const char *key_of(int table)
{
    return table == RANKS ? "by_rank" : tables[table].name;
}

gpupath_status_t gp_tables_parse(const char *names, unsigned *wanted)
{
    for (const char *name = names;; name++) {
        size_t length = strcspn(name, ",");
        unsigned found = length == strlen("all") && !strncmp(name, "all", length) ? ALL_TABLES : 0;
        for (int i = 0; i < TABLES; i++)
            if (length == strlen(tables[i].name) && !strncmp(name, tables[i].name, length))
                found = BIT(i);
        if (!found)
            return gp_fail(GPUPATH_ERR_INVALID, "there is no table \"%.*s\"", (int)length, name);
        *wanted |= found;
        if (!*(name += length))
            return GPUPATH_OK;
    }
}

typedef struct page {
    gp_survey_t survey;
    gp_pairs_t pairs;
    bool overview;
    unsigned timings; /* a bit for each that has been marked */
} page_t;

static json_t *part(const page_t *page, const char *key)
{
    return json_object_get(page->survey.json, key);
}

static void print_rest(size_t count, size_t shown, int table)
{
    if (count > shown)
        printf("... and %zu more: --table %s\n", count - shown, tables[table].name);
}

static void print_findings(const page_t *page)
{
    size_t count = page->survey.finding_count;
    size_t shown = page->overview ? gp_min(count, tables[FINDINGS].in_overview) : count;
    puts(count ? "Findings, by the time that the worst rank is estimated to have lost"
               : gp_row_text(page->survey.json, "if_no_findings"));
    for (size_t i = 0; i < shown; i++) {
        gp_finding_text_t text = gp_finding_text(&page->survey.findings[i], i + 1);
        for (int line = 0; line < GP_FINDING_LINES; line++)
            puts(text.lines[line]);
    }
    print_rest(count, shown, FINDINGS);
}

static void print_circle(const json_t *circle)
{
    enum { MOST_NAMED = 16 };
    size_t count = json_array_size(circle);
    for (size_t i = 0; count && i <= count; i++) {
        if (i < MOST_NAMED || i == count)
            printf("%s%" JSON_INTEGER_FORMAT,
                   i == 0   ? "Rank "
                   : i == 1 ? " waits for "
                            : ", which waits for ",
                   json_integer_value(json_array_get(circle, i % count)));
        else if (i == MOST_NAMED)
            printf(", and so on round %zu ranks to the last", count);
    }
    if (count)
        puts(". If a second report shows the same, it is a deadlock.");
}

static void print_rows(page_t *page, int table)
{
    const json_t *rows = part(page, key_of(table));
    size_t count = json_array_size(rows);
    size_t shown = page->overview ? gp_min(count, tables[table].in_overview) : count;
    puts(count ? tables[table].title : tables[table].if_empty);
    gp_rows_print_text(tables[table].columns, rows, shown);
    for (size_t i = 0; i < shown; i++)
        for (unsigned timing = 0; timing <= GP_TIMING_INCLUDES_WAIT; timing++)
            page->timings |=
                !strcmp(gp_row_text(json_array_get(rows, i), "timing"), gp_timing_name(timing))
                << timing;
    if (table == PENDING)
        count = (size_t)json_integer_value(part(page, "pending_count"));
    if (page->overview)
        print_rest(count, shown, table);
    else if (count > shown)
        printf("... and %zu more: narrow them down with --rank\n", count - shown);
    if (table == PENDING)
        print_circle(part(page, "circle"));
}

static void print_table(page_t *page, int table)
{
    if (table == FINDINGS) {
        print_findings(page);
    } else if (table == MATRIX) {
        puts(tables[MATRIX].title);
        gp_matrix_print(&page->survey.matrix);
    } else if (table == PAIRS) {
        page->timings |= gp_pairs_print(&page->pairs);
    } else {
        print_rows(page, table);
    }
}

static void print_text(page_t *page, unsigned wanted)
{
    static const int order[TABLES] = {PENDING, FINDINGS, PATHS, CALLS,    RANKS, NODES,  SITES,
                                      REGIONS, LINKS,    IDLE,  COUNTERS, SIZES, MATRIX, PAIRS};
    const char *gap = "";
    for (int i = 0; i < TABLES; i++) {
        int table = order[i];
        bool optional = table == PENDING || table == REGIONS || table == SITES || table == CALLS;
        if (!(wanted & BIT(table)) ||
            (page->overview && table == RANKS && !page->survey.symptoms.culprit_count) ||
            (page->overview && optional && !json_array_size(part(page, key_of(table)))))
            continue;
        printf("%s", gap);
        gap = "\n";
        print_table(page, table);
        if (table == FINDINGS)
            printf("%s%s\n", page->survey.finding_count ? "\n" : "",
                   gp_row_text(page->survey.json, "nvlink"));
        if (table == FINDINGS && page->survey.nodes.network_bytes)
            puts(gp_row_text(page->survey.json, "gdr"));
    }
    if (page->timings & BIT(GP_TIMING_INCLUDES_WAIT))
        puts("* The time includes waiting for the other rank, so the path is faster than this.");
    if (page->timings & BIT(GP_TIMING_GPU_COPIES))
        puts("+ Only the copies between host and GPU were timed; MPI's part counts as waiting.");
    if (json_integer_value(part(page, "truncated")))
        printf("Truncated messages: %" JSON_INTEGER_FORMAT ".\n",
               json_integer_value(part(page, "truncated")));
    if (json_integer_value(part(page, "failed")))
        printf("FAILED sends, receives and collectives: %" JSON_INTEGER_FORMAT
               "; --transfers lists them.\n",
               json_integer_value(part(page, "failed")));
}

static void print_pairs_as_json(const char *key, const gp_pairs_t *pairs, size_t from, size_t to)
{
    gp_json_begin_list(key);
    for (size_t i = from; i < to; i++)
        gp_json_print_item(gp_pair_describe(&pairs->rows[i], pairs->by_size), i == from);
    gp_json_end_list(to == from);
}

static void print_json(page_t *page, unsigned wanted)
{
    for (int i = 0; i < TABLES; i++)
        if (!(wanted & BIT(i)))
            json_object_del(page->survey.json, key_of(i));
    if (wanted & BIT(RANKS) && wanted != ALL_TABLES) /* a table that is named is under its name */
        json_object_set(page->survey.json, "ranks", part(page, key_of(RANKS)));
    gp_json_begin_object(page->survey.json);
    if (wanted & BIT(PAIRS)) {
        print_pairs_as_json("pairs", &page->pairs, 0, page->pairs.of_ranks);
        print_pairs_as_json("collectives", &page->pairs, page->pairs.of_ranks, page->pairs.count);
    }
    gp_json_end_object();
}

static void print_csv(const page_t *page, int table, bool simulated)
{
    const json_t *rows = part(page, key_of(table));
    gp_row_print_csv(tables[table].columns, NULL, simulated);
    for (size_t i = 0; i < json_array_size(rows); i++)
        gp_row_print_csv(tables[table].columns, json_array_get(rows, i), simulated);
    for (size_t i = 0; i < page->pairs.count; i++) {
        json_t *row = gp_pair_describe(&page->pairs.rows[i], page->pairs.by_size);
        gp_row_print_csv(tables[table].columns, row, simulated);
        json_decref(row);
    }
}

static unsigned usual_tables(const gp_report_t *report, bool by_size, gp_format_t format)
{
    enum { MOST_RANKS_BY_PAIR = 4 };
    if (format == GP_AS_JSON)
        return ALL_TABLES;
    if (format == GP_AS_CSV || by_size)
        return BIT(PAIRS);
    bool few = report->run.files[0].header.ranks <= MOST_RANKS_BY_PAIR;
    return BIT(PENDING) | BIT(FINDINGS) | BIT(PATHS) | BIT(CALLS) | BIT(RANKS) | BIT(SITES) |
           BIT(REGIONS) | BIT(few ? PAIRS : MATRIX);
}

void gp_report_tables(gp_report_t *report, unsigned wanted, bool by_size, gp_format_t format)
{
    page_t page = {.overview = !wanted, .survey = gp_survey_read(report)};
    wanted = wanted ? wanted : usual_tables(report, by_size, format);
    if (wanted & BIT(PAIRS))
        page.pairs = gp_pairs_read(report, by_size);
    if (!report->status && format == GP_AS_TEXT) {
        gp_heading_print(page.survey.json);
        print_text(&page, wanted);
    } else if (!report->status && format == GP_AS_JSON) {
        print_json(&page, wanted);
    } else if (!report->status) {
        gp_report_print_warnings(report, stderr, "gpupath: ");
        print_csv(&page, __builtin_ctz(wanted), report->simulated);
    }
    free(page.pairs.rows);
    gp_survey_close(&page.survey);
}
