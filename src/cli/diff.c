/* gpupath diff: the paths and bandwidths that differ between two runs. */
#include "cli/cli.h"
#include "output/table.h"
#include "plan/reason.h"
#include "report/html/html.h"
#include "report/pairs.h"
#include "report/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Runs of one program differ by less than this. */
#define NOTABLE_RATIO 1.25

/* A pair or collective at one size: in each run, the row that carried the most, or NULL. */
typedef struct flow {
    const gp_pair_t *sides[2];
} flow_t;

typedef struct changes {
    flow_t *all;
    size_t count;
    /* --fail-on. */
    bool minds_path;
    double most_slower; /* as a share; negative if it is not minded */
    uint64_t least_lost_ns, failures;
} changes_t;

static double rate_of(const gp_pair_t *row)
{
    return row->move_ns ? (double)row->bytes / (double)row->move_ns : 0;
}

static bool is_rated(const flow_t *flow)
{
    return flow->sides[0] && flow->sides[1] && flow->sides[0]->timing == GP_TIMING_WHOLE &&
           flow->sides[1]->timing == GP_TIMING_WHOLE;
}

static bool has_moved(const flow_t *flow)
{
    const gp_pair_t *a = flow->sides[0], *b = flow->sides[1];
    return a && b &&
           (a->kind.path != b->kind.path ||
            memcmp(&a->kind.link, &b->kind.link, sizeof a->kind.link) != 0);
}

/* NULL if nothing has. A time that includes waiting says nothing of the path. */
static const char *what_changed(const flow_t *flow)
{
    const gp_pair_t *a = flow->sides[0], *b = flow->sides[1];
    if (!a || !b)
        return a ? "gone" : b ? "new" : NULL;
    if (has_moved(flow))
        return "path";
    if (!is_rated(flow))
        return NULL;
    return rate_of(a) > NOTABLE_RATIO * rate_of(b)   ? "slower"
           : rate_of(b) > NOTABLE_RATIO * rate_of(a) ? "faster"
                                                     : NULL;
}

static const gp_pair_t *either(const flow_t *flow)
{
    return flow->sides[0] ? flow->sides[0] : flow->sides[1];
}

static gp_place_text_t name_of(const flow_t *flow)
{
    const gp_pair_t *row = either(flow);
    const char *call = gp_call_name((unsigned)row->to);
    gp_place_text_t name;
    if (row->from == GP_ALL_RANKS)
        snprintf(name.text, sizeof name.text, "%s", call ? call : "?");
    else
        snprintf(name.text, sizeof name.text, "%d to %d%s", row->from, row->to,
                 row->kind.flags & GP_FLAG_IN_COLLECTIVE ? ", in collectives" : "");
    return name;
}

/* On standard error, since the output may be JSON. */
static void judge(changes_t *changes, const flow_t *flow)
{
    enum { MOST_SHOWN = 10 };
    const gp_pair_t *a = flow->sides[0], *b = flow->sides[1];
    const bool moved = changes->minds_path && has_moved(flow);
    const double slower = is_rated(flow) && rate_of(b) > 0 ? rate_of(a) / rate_of(b) - 1 : 0;
    const bool slowed =
        changes->most_slower >= 0 && slower > changes->most_slower &&
        (double)b->move_ns * slower / (1 + slower) >= (double)changes->least_lost_ns;
    if ((!moved && !slowed) || changes->failures++ >= MOST_SHOWN)
        return;
    const gp_word_t size = gp_size_name(gp_size_from(a->kind.size_class));
    if (moved)
        gp_log("FAIL: %s, from %s: the path has changed", name_of(flow).text, size.text);
    else
        gp_log("FAIL: %s, from %s: moving takes %.0f%% longer", name_of(flow).text, size.text,
               100 * slower);
}

static void judge_runs(changes_t *changes, const gp_report_t runs[2])
{
    const double before = (double)gp_report_length_ns(&runs[0]),
                 after = (double)gp_report_length_ns(&runs[1]);
    if (changes->most_slower >= 0 && before > 0 && after > before * (1 + changes->most_slower)) {
        gp_log("FAIL: the run takes %.0f%% longer", 100 * (after / before - 1));
        changes->failures++;
    }
    for (int i = 0; i < 2 && (changes->minds_path || changes->most_slower >= 0); i++) {
        if (gp_report_is_finished(&runs[i]) && gp_report_has_totals(&runs[i]))
            continue;
        gp_log("FAIL: run %c did not finish, or has lost totals", 'A' + i);
        changes->failures++;
    }
}

/* "path", "slower=10%", or both with a comma between. */
static bool add_conditions(changes_t *changes, const char *text)
{
    for (char *end;; text = end + 1) {
        if (strncmp(text, "path", strlen("path")) == 0) {
            changes->minds_path = true;
            end = (char *)text + strlen("path");
        } else if (strncmp(text, "slower=", strlen("slower=")) == 0 &&
                   isdigit((unsigned char)text[strlen("slower=")])) {
            changes->most_slower = strtod(text + strlen("slower="), &end) / 100;
            if (*end++ != '%')
                return false;
        } else {
            return false;
        }
        if (*end != ',')
            return !*end;
    }
}

static bool comes_before(const gp_pair_t *a, const gp_pair_t *b)
{
    return a->from != b->from ? a->from < b->from : a->to < b->to;
}

/* Takes the rows of the next pair of ranks from both runs. */
static void compare_next(const gp_pairs_t pairs[2], size_t at[2], changes_t *changes)
{
    enum { SIZE_CLASSES = 65 };
    flow_t flows[2 * SIZE_CLASSES] = {0};
    int leader =
        at[0] == pairs[0].count ||
        (at[1] < pairs[1].count && comes_before(&pairs[1].rows[at[1]], &pairs[0].rows[at[0]]));
    const gp_pair_t *first = &pairs[leader].rows[at[leader]];
    for (int side = 0; side < 2; side++) {
        for (; at[side] < pairs[side].count && !comes_before(first, &pairs[side].rows[at[side]]);
             at[side]++) {
            const gp_pair_t *row = &pairs[side].rows[at[side]];
            bool inner = row->kind.flags & GP_FLAG_IN_COLLECTIVE;
            const gp_pair_t **best =
                &flows[inner * SIZE_CLASSES + row->kind.size_class % SIZE_CLASSES].sides[side];
            *best = *best && (*best)->bytes >= row->bytes ? *best : row;
        }
    }
    for (size_t i = 0; i < GP_COUNT(flows); i++) {
        judge(changes, &flows[i]);
        if (what_changed(&flows[i])) {
            changes->all = gp_grow(changes->all, changes->count, sizeof *changes->all);
            changes->all[changes->count++] = flows[i];
        }
    }
}

static void add_side(gp_table_t *table, const gp_pair_t *row)
{
    if (row)
        gp_table_add(table, "%s %s, %.2f GB/s%s, %s",
                     gp_path_name(row->kind.path) ? gp_path_name(row->kind.path) : "?",
                     gp_link_name(row->kind.link).text, rate_of(row),
                     row->timing == GP_TIMING_WHOLE ? "" : "*",
                     gp_reason_info(row->kind.reason)->code);
    else
        gp_table_add(table, "-");
}

static uint64_t time_changed(const flow_t *flow)
{
    uint64_t a = flow->sides[0] ? flow->sides[0]->move_ns : 0,
             b = flow->sides[1] ? flow->sides[1]->move_ns : 0;
    return gp_max(a, b) - gp_min(a, b);
}

static int by_time_changed(const void *a, const void *b)
{
    return (time_changed(a) < time_changed(b)) - (time_changed(a) > time_changed(b));
}

static void print_text(gp_report_t runs[2], changes_t *changes)
{
    enum { MOST_SHOWN = 100 };
    static const char *const heads[] = {"What", "Size from", "Change", "A", "B"};
    gp_table_t table = {.columns = GP_COUNT(heads)};
    for (int i = 0; i < 2; i++) {
        printf("%c: ", 'A' + i);
        gp_report_print_heading(&runs[i]);
    }
    const uint64_t before = gp_report_length_ns(&runs[0]), after = gp_report_length_ns(&runs[1]);
    if (before && after && before != after)
        printf("B took %s %s than A.\n",
               gp_time_name(gp_max(before, after) - gp_min(before, after)).text,
               after < before ? "less" : "more");
    if (!changes->count) {
        puts("No path has changed, and no bandwidth by a quarter or more.");
        return;
    }
    if (changes->count > MOST_SHOWN)
        qsort(changes->all, changes->count, sizeof *changes->all, by_time_changed);
    for (size_t i = 0; i < GP_COUNT(heads); i++)
        gp_table_add(&table, "%s", heads[i]);
    for (const flow_t *flow = changes->all;
         flow < changes->all + gp_min(changes->count, MOST_SHOWN); flow++) {
        gp_table_add(&table, "%s", name_of(flow).text);
        gp_table_add(&table, "%s", gp_size_name(gp_size_from(either(flow)->kind.size_class)).text);
        gp_table_add(&table, "%s", what_changed(flow));
        add_side(&table, flow->sides[0]);
        add_side(&table, flow->sides[1]);
    }
    gp_table_print(&table, false);
    if (changes->count > MOST_SHOWN)
        printf("... and %zu more, whose moving time changed less: --json lists them\n",
               changes->count - MOST_SHOWN);
    puts(
        "\nEach side gives the path that carried the most. * Not the time of the whole way alone.");
}

static json_t *describe_side(const gp_pair_t *row)
{
    return row ? gp_pair_describe(row, true) : json_null();
}

static json_t *describe_change(const flow_t *flow)
{
    return json_pack("{ss sI ss so so}", "what", name_of(flow).text, "size_from",
                     (json_int_t)gp_size_from(either(flow)->kind.size_class), "change",
                     what_changed(flow), "a", describe_side(flow->sides[0]), "b",
                     describe_side(flow->sides[1]));
}

static void print_page(gp_report_t runs[2], changes_t *changes)
{
    enum { MOST_SHOWN = 2000 };
    json_t *shown = json_array();
    if (changes->count)
        qsort(changes->all, changes->count, sizeof *changes->all, by_time_changed);
    for (size_t i = 0; i < gp_min(changes->count, MOST_SHOWN); i++)
        json_array_append_new(shown, describe_change(&changes->all[i]));
    gp_diff_html(runs, shown, changes->count);
}

static void print_json(const gp_report_t runs[2], const changes_t *changes)
{
    json_t *about = json_pack("{si sb s{so so} s{so so}}", "schema", GP_SCHEMA, "simulated",
                              runs[0].simulated || runs[1].simulated, "seconds", "a",
                              gp_json_rate((double)gp_report_length_ns(&runs[0]) / 1e9), "b",
                              gp_json_rate((double)gp_report_length_ns(&runs[1]) / 1e9), "warnings",
                              "a", gp_report_warnings(&runs[0]), "b", gp_report_warnings(&runs[1]));
    gp_json_begin_object(about);
    json_decref(about);
    gp_json_begin_list("changes");
    for (size_t i = 0; i < changes->count; i++)
        gp_json_print_item(describe_change(&changes->all[i]), i == 0);
    gp_json_end_list(!changes->count);
    gp_json_end_object();
}

int gp_cli_diff(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"run-a", required_argument, NULL, 'a'},
                                            {"run-b", required_argument, NULL, 'b'},
                                            {"fail-on", required_argument, NULL, 'f'},
                                            {"html", no_argument, NULL, 'm'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool json = false, html = false;
    changes_t changes = {.most_slower = -1};
    const char *names[2] = {NULL, NULL};
    for (int option; (option = gp_cli_option(argc, argv, options, false)) != -1;) {
        json |= option == 'j';
        html |= option == 'm';
        if (option == 'f' && !add_conditions(&changes, optarg))
            return gp_cli_misuse("--fail-on takes path, slower=10%% or both, and not \"%s\"",
                                 optarg);
        if (option == 'a' || option == 'b')
            names[option == 'b'] = optarg;
    }
    if (argc - optind != 2)
        return gp_cli_misuse("diff needs two folders of receipts");
    if (json && html)
        return gp_cli_misuse("--json and --html are different reports");
    gp_report_t runs[2] = {0};
    gp_pairs_t pairs[2] = {0};
    gpupath_status_t status = GPUPATH_OK;
    for (int i = 0; i < 2 && status == GPUPATH_OK; i++) {
        gp_report_open(&runs[i], argv[optind + i], names[i]);
        pairs[i] = gp_pairs_read(&runs[i], true);
        status = runs[i].status;
    }
    /* A few short messages can be twice as slow by chance. */
    enum { PART_OF_MOVING = 100 };
    for (size_t i = 0; i < pairs[1].count; i++)
        changes.least_lost_ns += pairs[1].rows[i].timing == GP_TIMING_WHOLE
                                     ? pairs[1].rows[i].move_ns / PART_OF_MOVING
                                     : 0;
    if (status == GPUPATH_OK)
        judge_runs(&changes, runs);
    for (size_t at[2] = {0}; at[0] < pairs[0].count || at[1] < pairs[1].count;)
        compare_next(pairs, at, &changes);
    if (status == GPUPATH_OK && html)
        print_page(runs, &changes);
    else if (status == GPUPATH_OK && json)
        print_json(runs, &changes);
    else if (status == GPUPATH_OK)
        print_text(runs, &changes);
    if ((status = runs[0].status ? runs[0].status : runs[1].status) != GPUPATH_OK)
        gp_log("%s", gp_cause());
    free(changes.all);
    for (int i = 0; i < 2; i++) {
        free(pairs[i].rows);
        gp_report_close(&runs[i]);
    }
    return status != GPUPATH_OK ? GP_EXIT_USAGE : changes.failures ? GP_EXIT_FAILED : GP_EXIT_OK;
}
