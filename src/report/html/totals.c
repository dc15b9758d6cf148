/* The totals that the page adds up for a selection. They are those that the tables count. */
#include "report/html/labels.h"
#include "report/html/parts.h"
#include "report/waiting/stays.h"

#include <stdlib.h>

enum { MOST_DETAILS = 120000, ANY_SIZE = -1 };

typedef struct row {
    int32_t rank, peer, site, way, size_class;
    uint64_t count, bytes, ns;
    uint64_t worth; /* of all the rows of its rank and peer, which stay or go together */
} row_t;

typedef struct gathering {
    gp_page_t *page;
    gp_map_t totals;
    row_t *details;
    size_t count;
    bool without_sizes, *cut;
    uint64_t least_worth; /* that is kept, once any pair has been cut */
    /* Of the rank at hand. */
    gp_source_t *source;
    gp_rank_t rank;
    gp_map_t own;
} gathering_t;

static void add_to(gp_map_t *rows, row_t more)
{
    const gp_key_t key = gp_key((uint64_t)more.site << 32 | (uint32_t)more.way,
                                (uint64_t)(uint32_t)more.peer << 32 | (uint32_t)more.size_class);
    row_t *row = gp_map_get(rows, key);
    if (!row) {
        *(row = gp_alloc(sizeof *row)) = more;
        gp_map_put(rows, key, row);
        return;
    }
    row->count += more.count;
    row->bytes += more.bytes;
    row->ns += more.ns;
}

static bool is_named(const gathering_t *g, const row_t *row)
{
    return gp_page_names(g->page, row->rank) || gp_page_names(g->page, row->peer);
}

static int32_t size_kept(const gathering_t *g, const row_t *row)
{
    return g->without_sizes && !is_named(g, row) ? ANY_SIZE : row->size_class;
}

static void add(gathering_t *g, gp_label_t site, row_t row)
{
    row.site = gp_page_site(g->page, site);
    row_t detail = row;
    row.rank = row.peer = GP_NO_RANK;
    add_to(&g->totals, row);
    detail.rank = g->source->rank;
    detail.size_class = size_kept(g, &detail);
    add_to(&g->own, detail);
}

static void add_total(gp_source_t *source, const gp_receipt_t *t, void *argument)
{
    gathering_t *g = argument;
    const bool own = gp_source_selects(source, t);
    if (!gp_receipt_delivered(t) || !(own || gp_source_speaks_for(source, t)))
        return;
    const gp_label_t site = gp_label_of_call(source, t);
    row_t row = {.peer = t->peer, .size_class = t->size_class};
    if (own && gp_own_late_ns(source, t)) {
        row.way = gp_page_way_of_waiting(g->page, t->path);
        row.ns = gp_own_late_ns(source, t);
        add(g, site, row);
    }
    row.way = gp_page_way_of_moving(g->page, source, &g->rank, t);
    row.count = t->count;
    row.bytes = t->bytes;
    row.ns = t->move_ns;
    add(g, site, row);
}

static void add_stays(const gp_stay_t *total, void *argument)
{
    gathering_t *g = argument;
    add(g, gp_label_of_site(g->source, total->site, GP_OP_CALL),
        (row_t){.peer = GP_NO_RANK,
                .way = gp_page_way_in_mpi(g->page),
                .count = total->count,
                .ns = total->ns});
}

/* A wait counts at the call that waited, and again at the call that posted its transfer. */
static void add_wait(gathering_t *g, const gp_wait_t *wait)
{
    row_t row = {.peer = GP_NO_RANK,
                 .way = gp_page_way_of_waiting(g->page, GP_PATH_NONE),
                 .ns = (uint64_t)wait->ns};
    add(g, gp_label_of_site(g->source, wait->call_site, GP_OP_CALL), row);
    if (!gp_wait_counts_at_transfer(wait, g->source))
        return;
    if (wait->op != GP_OP_COLLECTIVE)
        row.peer = g->page->report->run.files[wait->late].header.rank;
    row.way = gp_page_way_of_waiting(g->page, wait->path);
    row.size_class = wait->size_class;
    add(g, gp_label_of_site(g->source, wait->site, wait->op), row);
}

static int by_worth(const void *left, const void *right)
{
    const row_t *a = left, *b = right;
    const int32_t keys[][2] = {{a->rank, b->rank},
                               {a->peer, b->peer},
                               {a->site, b->site},
                               {a->way, b->way},
                               {a->size_class, b->size_class}};
    if (a->worth != b->worth)
        return a->worth < b->worth ? 1 : -1;
    for (size_t i = 0; i < GP_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static void merge_sizes(gathering_t *g)
{
    size_t kept = 0;
    for (size_t i = 0; i < g->count; i++) {
        row_t row = g->details[i], *last = &g->details[kept - !!kept];
        row.size_class = size_kept(g, &row);
        if (kept && by_worth(last, &row) == 0) {
            last->count += row.count;
            last->bytes += row.bytes;
            last->ns += row.ns;
        } else {
            g->details[kept++] = row;
        }
    }
    g->count = kept;
}

static void note_cut(gathering_t *g, const row_t *row)
{
    g->cut[row->rank] = true;
    if (row->peer >= 0 && row->peer < g->page->report->run.files[0].header.ranks)
        g->cut[row->peer] = true;
}

static void thin(gathering_t *g)
{
    if (g->count)
        qsort(g->details, g->count, sizeof *g->details, by_worth);
    g->without_sizes |= g->count > MOST_DETAILS;
    if (g->without_sizes)
        merge_sizes(g);
    for (const row_t *gone = NULL; g->count; g->count--) {
        const row_t *row = &g->details[g->count - 1];
        if (g->count <= MOST_DETAILS &&
            !(gone && gone->rank == row->rank && gone->peer == row->peer))
            break;
        gone = row;
        g->least_worth = row->worth + 1;
        note_cut(g, row);
    }
}

static void keep_details(gathering_t *g)
{
    const uint64_t first_of_all = UINT64_C(1) << 62;
    gp_map_t by_peer = {0};
    row_t *row;
    for (size_t cursor = 0; (row = gp_map_next(&g->own, &cursor));)
        add_to(&by_peer, (row_t){.peer = row->peer, .ns = row->ns});
    for (size_t cursor = 0; (row = gp_map_next(&g->own, &cursor));) {
        const row_t *pair = gp_map_get(&by_peer, gp_key(0, (uint64_t)(uint32_t)row->peer << 32));
        row->worth = gp_min(pair->ns, first_of_all - 1) + is_named(g, row) * first_of_all;
        if (row->worth < g->least_worth) {
            note_cut(g, row);
            continue;
        }
        g->details = gp_grow(g->details, g->count, sizeof *row);
        g->details[g->count++] = *row;
    }
    gp_map_clear(&by_peer, free);
    gp_map_clear(&g->own, free);
    if (g->count > (size_t)2 * MOST_DETAILS)
        thin(g);
}

static void add_rank(gp_source_t *source, void *argument)
{
    gathering_t *g = argument;
    const gp_waits_t *waits = &g->page->survey.waits;
    const gp_rank_time_t *time = &waits->ranks[gp_source_index(source)];
    g->source = source;
    g->rank = gp_source_rank(source);
    gp_source_totals(source, add_total, g);
    if (gp_filter_has_rank(&source->report->filter, source->rank)) {
        gp_source_stay_totals(source, add_stays, g);
        for (size_t i = 0; i < time->wait_count; i++)
            add_wait(g, &waits->all[time->first_wait + i]);
    }
    keep_details(g);
    gp_rank_clear(&g->rank);
}

static void add_row(json_t *values, const row_t *row)
{
    GP_PAGE_ROW(values, row->rank, row->peer, row->site, row->way, row->size_class,
                (int64_t)row->count, (int64_t)row->bytes, (int64_t)row->ns);
}

void gp_page_add_totals(gp_page_t *page)
{
    static const char keys[] = "rank peer site way size_class count bytes ns";
    const int ranks = page->report->run.files[0].header.ranks;
    gathering_t g = {.page = page, .cut = gp_alloc((size_t)ranks)};
    gp_report_each_rank(page->report, "adding up the page's totals", add_rank, &g);
    thin(&g);
    json_t *totals = gp_page_add_table(page, "totals", keys);
    json_t *details = gp_page_add_table(page, "details", keys);
    json_t *cut = json_array();
    const row_t *row;
    for (size_t cursor = 0; (row = gp_map_next(&g.totals, &cursor));)
        add_row(totals, row);
    for (size_t i = 0; i < g.count; i++)
        add_row(details, &g.details[i]);
    for (int rank = 0; rank < ranks; rank++)
        if (g.cut[rank])
            json_array_append_new(cut, json_integer(rank));
    json_object_set_new(page->data, "cut", cut);
    gp_map_clear(&g.totals, free);
    free(g.details);
    free(g.cut);
}
