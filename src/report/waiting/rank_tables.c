#include "report/waiting/rank_tables.h"

#include "base/ranks.h"

#include <stdlib.h>

/* clang-format off */
#define TIMES                                          \
    {"mpi_s", "In MPI", GP_SHOW_SECONDS},              \
    {"wait_s", "For others", GP_SHOW_SECONDS},         \
    {"caused_s", "Cost others", GP_SHOW_SECONDS}
/* clang-format on */

const gp_column_t gp_rank_columns[] = {
    {"rank", "Rank", GP_SHOW_COUNT},       {"host", "Host", GP_SHOW_TEXT},
    {"gpu", "GPU", GP_SHOW_TEXT},          TIMES,
    {"threads", "Threads", GP_SHOW_COUNT}, {0}};
const gp_column_t gp_node_columns[] = {
    {"host", "Host", GP_SHOW_TEXT}, {"where", "Ranks", GP_SHOW_TEXT}, TIMES, {0}};

typedef struct line {
    const gp_file_header_t *header; /* of its first rank */
    gp_rank_time_t time;
    gp_ranks_t ranks;
} line_t;

static int by_cost(const void *left, const void *right)
{
    const line_t *a = left, *b = right;
    return a->time.caused_ns != b->time.caused_ns
               ? (a->time.caused_ns < b->time.caused_ns) - (a->time.caused_ns > b->time.caused_ns)
               : a->header->rank - b->header->rank;
}

static json_t *describe(const line_t *line, bool by_node)
{
    const gp_rank_time_t *time = &line->time;
    json_t *row =
        by_node
            ? json_pack("{so ss}", "host", gp_json_text(line->header->host), "where",
                        gp_ranks_name(&line->ranks).text)
            : json_pack("{si so so so}", "rank", line->header->rank, "host",
                        gp_json_text(line->header->host), "gpu",
                        time->gpu == GP_NO_GPU ? json_null() : json_sprintf("GPU%u", time->gpu),
                        "threads", time->threads > 1 ? json_integer(time->threads) : json_null());
    json_object_set_new(row, "mpi_s",
                        line->header->flags & GP_FILE_HAS_STAYS
                            ? json_real((double)time->mpi_ns / 1e9)
                            : json_null());
    json_object_set_new(row, "wait_s", json_real((double)time->wait_ns / 1e9));
    json_object_set_new(row, "caused_s", json_real((double)time->caused_ns / 1e9));
    return row;
}

static json_t *describe_all(const gp_report_t *report, const gp_waits_t *waits, bool by_node)
{
    line_t *lines = gp_alloc(waits->rank_count * sizeof *lines);
    size_t count = 0;
    gp_map_t by_machine = {0};
    for (size_t i = 0; i < waits->rank_count; i++) {
        const gp_file_header_t *header = &report->run.files[i].header;
        const gp_rank_time_t *time = &waits->ranks[i];
        if (!gp_filter_has_rank(&report->filter, header->rank))
            continue;
        line_t *line = by_node ? gp_map_get(&by_machine, gp_key(header->machine, 0)) : NULL;
        if (line) {
            line->time.mpi_ns += time->mpi_ns;
            line->time.wait_ns += time->wait_ns;
            line->time.caused_ns += time->caused_ns;
        } else {
            *(line = &lines[count++]) = (line_t){.header = header, .time = *time};
            gp_map_put(&by_machine, gp_key(header->machine, 0), line);
        }
        gp_ranks_add(&line->ranks, header->rank, header->rank);
    }
    qsort(lines, count, sizeof *lines, by_cost);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, describe(&lines[i], by_node));
    gp_map_clear(&by_machine, NULL);
    free(lines);
    return rows;
}

json_t *gp_ranks_describe(const gp_report_t *report, const gp_waits_t *waits)
{
    return describe_all(report, waits, false);
}

json_t *gp_ranks_describe_by_node(const gp_report_t *report, const gp_waits_t *waits)
{
    return describe_all(report, waits, true);
}
