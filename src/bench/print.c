/* The benchmark's table and JSON. */
#include "bench/bench.h"
#include "output/json.h"
#include "output/table.h"
#include "plan/reason.h"

#include <inttypes.h>
#include <string.h>

enum { SLOW_PERCENT = 70 };

static double gb_per_s(const gp_bench_row_t *row)
{
    return (double)row->bytes / row->window.microseconds / 1e3;
}

static const char *asked_name(const gp_bench_row_t *row)
{
    return row->asked == GP_PATH_NONE ? "auto"
           : row->asked == GP_ASK_MPI ? "mpi"
                                      : gp_path_name(row->asked);
}

static bool is_alike(const gp_bench_row_t *a, const gp_bench_row_t *b)
{
    return a->asked == b->asked && a->window.mover == b->window.mover && a->bytes == b->bytes &&
           a->window.link.class_ == b->window.link.class_ &&
           (a->window.link.class_ != GP_LINK_NVLINK ||
            a->window.link.number == b->window.link.number);
}

/* A pair is judged by its first path at the largest size. Returns whether it is slow, and why. */
static bool is_slow(const gp_bench_row_t *rows, size_t count, size_t at, char *why, size_t room)
{
    const gp_bench_row_t *row = &rows[at];
    const gp_bench_row_t *best = row;
    for (size_t i = at; i-- > 0 && rows[i].from == row->from && rows[i].to == row->to;)
        if (rows[i].asked != row->asked)
            return false;
    if (row->bytes != rows[count - 1].bytes)
        return false;
    for (size_t i = 0; i < count; i++)
        if (is_alike(&rows[i], row) && gb_per_s(&rows[i]) > gb_per_s(best))
            best = &rows[i];
    const gp_reason_info_t *reason = gp_reason_info(row->window.reason);
    if (reason->fallback)
        snprintf(why, room, "%s. To fix: %s", reason->text, reason->fix);
    else
        snprintf(why, room, "%.3g GB/s, where ranks %d and %d reach %.3g on the same kind of link",
                 gb_per_s(row), best->from, best->to, gb_per_s(best));
    return reason->fallback || gb_per_s(row) * 100 < gb_per_s(best) * SLOW_PERCENT;
}

static json_t *figure_json(const gp_figure_t *figure)
{
    return json_pack("{s:f, s:s, s:s?, s:o, s:s, s:f}", "us", figure->microseconds, "mover",
                     gp_mover_name(figure->mover), "path", gp_path_name(figure->path), "link",
                     gp_json_text(gp_link_name(figure->link).text), "reason_code",
                     gp_reason_info(figure->reason)->code, "share", figure->share);
}

static void print_json(const gp_bench_row_t *rows, size_t count, bool simulated)
{
    json_t *results = json_array();
    json_t *slow = json_array();
    for (size_t i = 0; i < count; i++) {
        const gp_bench_row_t *row = &rows[i];
        char why[320];
        json_array_append_new(
            results,
            json_pack("{s:i, s:i, s:s, s:I, s:o, s:o, s:f, s:I}", "from", row->from, "to", row->to,
                      "asked", asked_name(row), "bytes", (json_int_t)row->bytes, "latency",
                      figure_json(&row->latency), "window", figure_json(&row->window), "gb_per_s",
                      gb_per_s(row), "wrong_bytes", (json_int_t)row->wrong_bytes));
        if (is_slow(rows, count, i, why, sizeof why))
            json_array_append_new(
                slow, json_pack("{s:i, s:i, s:s}", "from", row->from, "to", row->to, "why", why));
    }
    gp_json_print(json_pack("{s:i, s:b, s:o, s:o}", "schema", GP_SCHEMA, "simulated", simulated,
                            "results", results, "slow", slow),
                  false);
}

static void add_what_ran(gp_table_t *table, const gp_figure_t *figure)
{
    char share[16] = "";
    if (figure->share < 0.95)
        snprintf(share, sizeof share, ", %.0f%%", 100 * figure->share);
    const char *path = figure->path ? gp_path_name(figure->path) : "?";
    if (figure->mover == GP_MOVER_MPI)
        gp_table_add(table, "MPI's %s%s", path, share);
    else
        gp_table_add(table, "%s %s%s", path, gp_link_name(figure->link).text, share);
}

static void print_table(const gp_bench_row_t *rows, size_t count)
{
    static const char *const heads[] = {"Ranks", "Asked", "Size", "Latency us",
                                        "By",    "GB/s",  "By",   "Note"};
    gp_table_t table = {.columns = GP_COUNT(heads)};
    char why[320];
    uint64_t wrong = 0;
    for (size_t i = 0; i < GP_COUNT(heads); i++)
        gp_table_add(&table, "%s", heads[i]);
    for (size_t i = 0; i < count; i++) {
        const gp_bench_row_t *row = &rows[i];
        gp_table_add(&table, "%d-%d", row->from, row->to);
        gp_table_add(&table, "%s", asked_name(row));
        gp_table_add(&table, "%s", gp_size_name(row->bytes).text);
        gp_table_add(&table, "%.1f", row->latency.microseconds);
        add_what_ran(&table, &row->latency);
        gp_table_add(&table, "%.4g", gb_per_s(row));
        add_what_ran(&table, &row->window);
        gp_table_add(&table, "%s",
                     row->wrong_bytes                           ? "WRONG DATA"
                     : is_slow(rows, count, i, why, sizeof why) ? "SLOW"
                                                                : "");
        wrong += row->wrong_bytes;
    }
    gp_table_print(&table, true);
    putchar('\n');
    for (size_t i = 0; i < count; i++)
        if (is_slow(rows, count, i, why, sizeof why))
            printf("SLOW: ranks %d and %d: %s\n", rows[i].from, rows[i].to, why);
    if (wrong)
        printf("FAILED: %" PRIu64 " bytes arrived wrong; see `gpupath doctor`\n", wrong);
    else
        puts("Every byte that was checked arrived.");
}

void gp_bench_print(const gp_bench_row_t *rows, size_t count, bool json, bool simulated)
{
    if (json) {
        print_json(rows, count, simulated);
    } else if (count) {
        if (simulated)
            puts("The GPUs are simulated: the speeds mean nothing.\n");
        print_table(rows, count);
    }
    fflush(stdout);
}
