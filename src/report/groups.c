#include "report/groups.h"

#include "base/hash.h"
#include "base/ranks.h"
#include "plan/reason.h"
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

/* The ends of a link: a GPU's number, or one of these. */
enum { IN_HOST = 256, ON_OTHER_NODE };

/* What a group's members share. The rest is zero. */
typedef struct label {
    uint8_t path, reason, size_class, op;
    gp_link_t link;
    uint16_t call; /* plus one */
    uint16_t from, to;
    const char *site, *region, *nic;
} label_t;

typedef struct group {
    label_t label;
    uint64_t count, bytes, move_ns, wait_ns, late_ns, mpi_ns;
    uint64_t timed_bytes, by_path[GP_PATH_COUNT];
    double rated_bytes, longest_ns, shortest_ns;
    uint8_t timing;
    gp_ranks_t ranks;
} group_t;

static group_t *group_of(gp_map_t *map, const label_t *label)
{
    gp_key_t key;
    memcpy(&key.a, label, sizeof key.a);
    key.b = gp_hash_pair((uintptr_t)label->site ^ (uintptr_t)label->nic,
                         (uintptr_t)label->region ^ (uint32_t)(label->from << 16 | label->to));
    group_t *group = gp_map_get(map, key);
    if (!group) {
        gp_map_put(map, key, group = gp_alloc(sizeof *group));
        group->label = *label;
    }
    return group;
}

/* A message that is timed alone also pays to start. */
static void add_expectation(group_t *group, const gp_receipt_t *t, gp_rate_t expected)
{
    double fixed = t->timing == GP_TIMING_WHOLE ? (double)t->count * gp_path_start_ns(t->path) : 0;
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

static uint16_t end_at(unsigned memory, uint8_t gpu)
{
    return gp_memory_on_gpu(memory) ? gpu : IN_HOST;
}

void gp_groups_add_message(gp_groups_t *groups, gp_source_t *source, const gp_receipt_t *t,
                           gp_rate_t expected)
{
    label_t label = {.path = t->path, .link = t->link};
    label_t of_link = label;
    uint16_t here = end_at(t->memory, t->gpu);
    uint16_t there =
        gp_source_is_near(source, t) ? end_at(t->peer_memory, t->peer_gpu) : ON_OTHER_NODE;
    of_link.from = t->op == GP_OP_SEND ? here : there;
    of_link.to = t->op == GP_OP_SEND ? there : here;
    of_link.nic = t->link.class_ == GP_LINK_NIC ? gp_source_nic(source, t->link) : NULL;
    add(group_of(&groups->by[GP_BY_LINK], &of_link), t, expected);

    if (label.link.class_ == GP_LINK_NIC)
        label.link.number = 0;
    label_t of_size = label;
    of_size.size_class = t->size_class;
    add(group_of(&groups->by[GP_BY_SIZE], &of_size), t, expected);
    label.reason = t->reason;
    add(group_of(&groups->by[GP_BY_PATH], &label), t, expected);
}

static label_t label_of_site(gp_source_t *source, unsigned site, gp_op_t op)
{
    const gp_fact_t *fact = gp_facts_find(&source->facts, GP_FACT_SITE, site);
    return (label_t){.op = op,
                     .call = fact ? (uint8_t)fact->b + 1 : 0,
                     .site = gp_source_place(source, site),
                     .region = gp_source_region(source, site)};
}

/* NULL if it is in none. */
static group_t *region_of(gp_groups_t *groups, const label_t *site)
{
    return *site->region ? group_of(&groups->by[GP_BY_REGION],
                                    &(label_t){.op = site->op, .region = site->region})
                         : NULL;
}

void gp_groups_add_call(gp_groups_t *groups, gp_source_t *source, const gp_receipt_t *t,
                        gp_rate_t expected)
{
    const bool inner = t->flags & GP_FLAG_IN_COLLECTIVE;
    label_t label = label_of_site(source, t->site, inner ? GP_OP_COLLECTIVE : t->op);
    if (!label.call && t->op == GP_OP_COLLECTIVE)
        label.call = t->call + 1;
    group_t *both[] = {group_of(&groups->by[GP_BY_SITE], &label), region_of(groups, &label)};
    for (size_t i = 0; i < GP_COUNT(both) && both[i]; i++) {
        if (!inner)
            add(both[i], t, expected);
        /* An older file has its own measure of waiting, which also covers dropped receipts. */
        if (!(source->file->header.flags & GP_FILE_HAS_STAYS) && t->delay == GP_DELAY_LATE_SENDER)
            both[i]->late_ns += t->delay_ns;
        gp_ranks_add(&both[i]->ranks, source->rank, source->rank);
    }
}

void gp_groups_add_transfers_wait(gp_groups_t *groups, gp_source_t *source, unsigned site,
                                  gp_op_t op, uint64_t ns)
{
    const label_t label = label_of_site(source, site, op);
    group_t *region = region_of(groups, &label);
    group_of(&groups->by[GP_BY_SITE], &label)->late_ns += ns;
    if (region)
        region->late_ns += ns;
}

/* NULL unless the filter has the rank. */
static group_t *calls_at(gp_groups_t *groups, gp_source_t *source, unsigned site)
{
    const label_t label = label_of_site(source, site, GP_OP_CALL);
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

static json_t *end_name(unsigned end)
{
    return end == ON_OTHER_NODE ? json_string("other node")
           : end == IN_HOST     ? json_string("host")
           : end == GP_NO_GPU   ? json_string("GPU")
                                : json_sprintf("GPU%u", end);
}

static json_t *ratio(double bytes, double ns)
{
    return gp_json_rate(ns > 0 ? bytes / ns : 0);
}

/* Everything that any of the tables has. */
static json_t *describe(const group_t *g, gp_grouping_t by, bool watched)
{
    const label_t *label = &g->label;
    const gp_reason_info_t *reason = gp_reason_info(label->reason);
    unsigned path = 0;
    for (unsigned other = 0; other < GP_PATH_COUNT; other++)
        path = g->by_path[other] > g->by_path[path] ? other : path;
    bool timed = g->timed_bytes >= g->bytes / 2;
    bool any_nic = label->link.class_ == GP_LINK_NIC && by != GP_BY_LINK;
    return json_pack(
        "{so so so so so so so so so sI ss ss sb ss sI sI sI sI sf sf so sf so ss so so}", "from",
        end_name(label->from), "to", end_name(label->to), "site", gp_json_text(label->site), "call",
        gp_json_text(gp_call_name(label->call - 1U)), "op", gp_json_text(gp_op_name(label->op)),
        "region", gp_json_text(label->region), "path", gp_json_text(gp_path_name(path)), "link",
        gp_json_text(any_nic ? "NIC" : gp_link_name(label->link).text), "nic",
        gp_json_text(label->nic), "size_from", (json_int_t)gp_size_from(label->size_class),
        "reason_code", reason->code, "reason", reason->text, "fallback", reason->fallback, "where",
        gp_ranks_name(&g->ranks).text, "messages", (json_int_t)g->count, "transfers",
        (json_int_t)g->count, "calls", (json_int_t)g->count, "bytes", (json_int_t)g->bytes,
        "mpi_us", (double)g->mpi_ns / 1e3, "move_us", (double)g->move_ns / 1e3, "wait_us",
        path == GP_PATH_HOST || watched ? json_null() : json_real((double)g->wait_ns / 1e3),
        "late_us", (double)g->late_ns / 1e3, "gb_per_s",
        ratio((double)g->bytes, (double)g->move_ns), "timing", gp_timing_name(g->timing),
        "expected_low", ratio(g->rated_bytes, timed ? g->longest_ns : 0), "expected_high",
        ratio(g->rated_bytes, timed ? g->shortest_ns : 0));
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
