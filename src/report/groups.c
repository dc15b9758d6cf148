#include "report/groups.h"

#include "base/ranks.h"
#include "report/label.h"
#include "report/words.h"

#include <stdlib.h>
#include <string.h>

#define AMOUNTS(count, heading)                                        \
    {count, heading, GP_SHOW_COUNT}, {"bytes", "Bytes", GP_SHOW_SIZE}, \
        {"move_us", "Moving", GP_SHOW_TIME},                           \
    {                                                                  \
        .key = "wait_us"                                               \
    }
#define RATES                                              \
    {"gb_per_s", "GB/s", GP_SHOW_RATE}, {.key = "timing"}, \
        {"expected_low", "Expected", GP_SHOW_EXPECTED},    \
    {                                                      \
        .key = "expected_high"                             \
    }
#define WORD(key, heading)         \
    {                              \
        key, heading, GP_SHOW_TEXT \
    }

const gp_column_t gp_path_columns[] = {WORD("path", "Path"),
                                       WORD("link", "Link"),
                                       AMOUNTS("messages", "Messages"),
                                       RATES,
                                       WORD("reason_code", "Why"),
                                       {.key = "reason"},
                                       {.key = "fallback"},
                                       {0}};
const gp_column_t gp_link_columns[] = {WORD("from", "From"),
                                       WORD("to", "To"),
                                       WORD("path", "Path"),
                                       WORD("link", "Link"),
                                       WORD("nic", "NIC"),
                                       AMOUNTS("messages", "Messages"),
                                       RATES,
                                       {0}};
const gp_column_t gp_size_columns[] = {WORD("path", "Path"),
                                       WORD("link", "Link"),
                                       {"size_from", "Size from", GP_SHOW_SIZE},
                                       AMOUNTS("messages", "Messages"),
                                       RATES,
                                       {0}};
const gp_column_t gp_site_columns[] = {WORD("site", "Call site"),
                                       WORD("call", "Call"),
                                       WORD("op", "Op"),
                                       WORD("region", "Region"),
                                       WORD("path", "Mostly"),
                                       AMOUNTS("transfers", "Count"),
                                       {"late_us", "For others", GP_SHOW_TIME},
                                       RATES,
                                       {.key = "where"},
                                       {0}};
const gp_column_t gp_region_columns[] = {WORD("region", "Region"),
                                         WORD("op", "Op"),
                                         WORD("path", "Mostly"),
                                         AMOUNTS("transfers", "Count"),
                                         {"late_us", "For others", GP_SHOW_TIME},
                                         RATES,
                                         {.key = "where"},
                                         {0}};
const gp_column_t gp_call_columns[] = {WORD("site", "Call site"),
                                       WORD("call", "Call"),
                                       WORD("region", "Region"),
                                       {"calls", "Count", GP_SHOW_COUNT},
                                       {"mpi_us", "In MPI", GP_SHOW_TIME},
                                       {"late_us", "For others", GP_SHOW_TIME},
                                       WORD("where", "Ranks"),
                                       {0}};

typedef struct group {
    gp_label_t label;
    uint64_t count, bytes, move_ns, wait_ns, late_ns, mpi_ns;
    uint64_t timed_bytes, by_path[GP_PATH_COUNT];
    double rated_bytes, longest_ns, shortest_ns;
    uint8_t timing;
    gp_ranks_t ranks;
} group_t;

static group_t *group_of(gp_map_t *map, const gp_label_t *label)
{
    const gp_key_t key = gp_label_key(label);
    group_t *group = gp_map_get(map, key);
    if (!group) {
        gp_map_put(map, key, group = gp_alloc(sizeof *group));
        group->label = *label;
    }
    return group;
}

double gp_expected_start_ns(const gp_receipt_t *receipt)
{
    return receipt->timing == GP_TIMING_WHOLE ? gp_path_start_ns(receipt->path) : 0;
}

static void add_expectation(group_t *group, const gp_receipt_t *t, gp_rate_t expected)
{
    const double fixed = (double)t->count * gp_expected_start_ns(t);
    group->rated_bytes += (double)t->bytes;
    group->longest_ns += fixed + (double)t->bytes / expected.low;
    group->shortest_ns += fixed + (double)t->bytes / expected.high;
}

static void add(group_t *group, const gp_receipt_t *t, gp_rate_t expected)
{
    group->count += t->count;
    group->bytes += t->bytes;
    group->move_ns += t->move_ns;
    group->wait_ns += t->wait_ns;
    group->by_path[t->path < GP_PATH_COUNT ? t->path : GP_PATH_NONE] += t->bytes + 1;
    group->timing = gp_timing_with(group->timing, t);
    if (!gp_receipt_timed(t))
        return;
    group->timed_bytes += t->bytes;
    if (expected.low > 0)
        add_expectation(group, t, expected);
}

void gp_groups_add_message(gp_groups_t *groups, gp_source_t *source, const gp_receipt_t *t,
                           gp_rate_t expected)
{
    gp_label_t label = {.path = t->path, .link = t->link};
    const gp_label_t of_link = gp_label_of_link(source, t);
    add(group_of(&groups->by[GP_BY_LINK], &of_link), t, expected);

    if (label.link.class_ == GP_LINK_NIC)
        label.link.number = 0;
    gp_label_t of_size = label;
    of_size.size_class = t->size_class;
    add(group_of(&groups->by[GP_BY_SIZE], &of_size), t, expected);
    label.reason = t->reason;
    add(group_of(&groups->by[GP_BY_PATH], &label), t, expected);
}

/* NULL if it is in none. */
static group_t *region_of(gp_groups_t *groups, const gp_label_t *site)
{
    return *site->region ? group_of(&groups->by[GP_BY_REGION],
                                    &(gp_label_t){.op = site->op, .region = site->region})
                         : NULL;
}

uint64_t gp_own_late_ns(const gp_source_t *source, const gp_receipt_t *t)
{
    return !(source->file->header.flags & GP_FILE_HAS_STAYS) && t->delay == GP_DELAY_LATE_SENDER
               ? t->delay_ns
               : 0;
}

void gp_groups_add_call(gp_groups_t *groups, gp_source_t *source, const gp_receipt_t *t,
                        gp_rate_t expected)
{
    const bool inner = t->flags & GP_FLAG_IN_COLLECTIVE;
    const gp_label_t label = gp_label_of_call(source, t);
    group_t *both[] = {group_of(&groups->by[GP_BY_SITE], &label), region_of(groups, &label)};
    for (size_t i = 0; i < GP_COUNT(both) && both[i]; i++) {
        if (!inner)
            add(both[i], t, expected);
        both[i]->late_ns += gp_own_late_ns(source, t);
        gp_ranks_add(&both[i]->ranks, source->rank, source->rank);
    }
}

void gp_groups_add_transfers_wait(gp_groups_t *groups, gp_source_t *source, unsigned site,
                                  gp_op_t op, uint64_t ns)
{
    const gp_label_t label = gp_label_of_site(source, site, op);
    group_t *region = region_of(groups, &label);
    group_of(&groups->by[GP_BY_SITE], &label)->late_ns += ns;
    if (region)
        region->late_ns += ns;
}

/* NULL unless the filter has the rank. */
static group_t *calls_at(gp_groups_t *groups, gp_source_t *source, unsigned site)
{
    const gp_label_t label = gp_label_of_site(source, site, GP_OP_CALL);
    return gp_filter_has_rank(&source->report->filter, source->rank)
               ? group_of(&groups->by[GP_BY_CALL], &label)
               : NULL;
}

void gp_groups_add_stays(gp_groups_t *groups, gp_source_t *source, unsigned site, uint64_t count,
                         uint64_t ns)
{
    group_t *group = calls_at(groups, source, site);
    if (!group)
        return;
    group->count += count;
    group->mpi_ns += ns;
    gp_ranks_add(&group->ranks, source->rank, source->rank);
}

void gp_groups_add_wait(gp_groups_t *groups, gp_source_t *source, unsigned site, uint64_t ns)
{
    group_t *group = calls_at(groups, source, site);
    if (group)
        group->late_ns += ns;
}

static uint64_t time_of(const group_t *group)
{
    return group->mpi_ns ? group->mpi_ns
           : group->timing == GP_TIMING_INCLUDES_WAIT && !group->timed_bytes
               ? group->move_ns
               : group->move_ns + group->late_ns;
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare(const void *left, const void *right, void *argument)
{
    const group_t *a = *(group_t *const *)left, *b = *(group_t *const *)right;
    gp_grouping_t by = *(const gp_grouping_t *)argument;
    bool by_time = by >= GP_BY_SITE;
    const uint64_t keys[][2] = {{by_time * time_of(b), by_time * time_of(a)},
                                {(by == GP_BY_PATH) * b->bytes, (by == GP_BY_PATH) * a->bytes},
                                {b->label.path, a->label.path},
                                {a->label.from, b->label.from},
                                {a->label.to, b->label.to},
                                {a->label.link.class_, b->label.link.class_},
                                {a->label.link.number, b->label.link.number},
                                {a->label.size_class, b->label.size_class},
                                {a->label.reason, b->label.reason},
                                {a->label.call, b->label.call},
                                {a->label.op, b->label.op}};
    for (size_t i = 0; i < GP_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    int order = compare_texts(a->label.site, b->label.site);
    order = order ? order : compare_texts(a->label.region, b->label.region);
    return order ? order : compare_texts(a->label.nic, b->label.nic);
}

static json_t *ratio(double bytes, double ns)
{
    return gp_json_rate(ns > 0 ? bytes / ns : 0);
}

/* Everything that any of the tables has. */
static json_t *describe(const group_t *g, gp_grouping_t by, bool watched)
{
    gp_label_t label = g->label;
    label.path = 0;
    for (int other = 0; other < GP_PATH_COUNT; other++)
        label.path = g->by_path[other] > g->by_path[label.path] ? (uint8_t)other : label.path;
    const bool timed = g->timed_bytes >= g->bytes / 2;
    json_t *row = gp_label_describe(&label);
    json_t *amounts = json_pack(
        "{ss sI sI sI sI sf sf so sf so ss so so}", "where", gp_ranks_name(&g->ranks).text,
        "messages", (json_int_t)g->count, "transfers", (json_int_t)g->count, "calls",
        (json_int_t)g->count, "bytes", (json_int_t)g->bytes, "mpi_us", (double)g->mpi_ns / 1e3,
        "move_us", (double)g->move_ns / 1e3, "wait_us",
        label.path == GP_PATH_HOST || watched ? json_null() : json_real((double)g->wait_ns / 1e3),
        "late_us", (double)g->late_ns / 1e3, "gb_per_s",
        ratio((double)g->bytes, (double)g->move_ns), "timing", gp_timing_name(g->timing),
        "expected_low", ratio(g->rated_bytes, timed ? g->longest_ns : 0), "expected_high",
        ratio(g->rated_bytes, timed ? g->shortest_ns : 0));
    json_object_update(row, amounts);
    json_decref(amounts);
    if (label.link.class_ == GP_LINK_NIC && by != GP_BY_LINK)
        json_object_set_new(row, "link", json_string("NIC"));
    return row;
}

json_t *gp_groups_describe(const gp_groups_t *groups, gp_grouping_t grouping, bool watched)
{
    static const gp_column_t *const columns[GP_GROUPINGS] = {gp_path_columns,   gp_link_columns,
                                                             gp_size_columns,   gp_site_columns,
                                                             gp_region_columns, gp_call_columns};
    const gp_map_t *map = &groups->by[grouping];
    group_t **sorted = gp_alloc(map->count * sizeof(group_t *));
    for (size_t i = 0, cursor = 0; i < map->count; i++)
        sorted[i] = gp_map_next(map, &cursor);
    qsort_r(sorted, map->count, sizeof(group_t *), compare, &grouping);
    json_t *rows = json_array();
    for (size_t i = 0; i < map->count; i++) {
        if (!sorted[i]->count)
            continue;
        json_t *all = describe(sorted[i], grouping, watched);
        json_t *row = json_object();
        for (const gp_column_t *column = columns[grouping]; column->key; column++)
            json_object_set(row, column->key, json_object_get(all, column->key));
        json_array_append_new(rows, row);
        json_decref(all);
    }
    free(sorted);
    return rows;
}

void gp_groups_clear(gp_groups_t *groups)
{
    for (int i = 0; i < GP_GROUPINGS; i++)
        gp_map_clear(&groups->by[i], free);
}
