/* All of a large run's waiting and moving, by rank and time, for a page that cannot hold each. */
#include "report/html/parts.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_CELLS = 1 << 18, MOST_LANES = 1 << 13, MOST_BINS = 1 << 13 };

/* A share is one character, from "0" for none, in steps of a fortieth. */
enum { STEPS = 40, WAITING = GP_PATH_COUNT };

typedef struct bins {
    const gp_page_t *page;
    int block;
    size_t lanes, count;
    double from_ns, to_ns, bin_ns;
    float (*cells)[GP_PATH_COUNT + 1]; /* nanoseconds of moving by path, and of waiting */
} bins_t;

static void spread(bins_t *b, int rank, size_t part, double end_ns, double ns)
{
    float(*lane)[GP_PATH_COUNT + 1] = b->cells + (size_t)(rank / b->block) * b->count;
    const double to = end_ns - b->from_ns;
    double from = to > ns ? to - ns : 0;
    for (size_t bin = (size_t)(from / b->bin_ns); from < to && bin < b->count; bin++) {
        const double edge = (double)(bin + 1) * b->bin_ns;
        lane[bin][part] += (float)((to < edge ? to : edge) - from);
        from = edge;
    }
}

static double end_of(const bins_t *b, const gp_entry_t *entry)
{
    return (double)gp_job_time(b->page->survey.waits.ranks[gp_source_index(entry->source)].clock,
                               gp_receipt_end(entry->receipt));
}

static void add_transfer(const gp_entry_t *entry, void *bins)
{
    const gp_receipt_t *r = entry->receipt;
    if (gp_receipt_delivered(r) && r->path < GP_PATH_COUNT)
        spread(bins, entry->source->rank, r->path, end_of(bins, entry), (double)r->move_ns);
}

static void reach_end(const gp_entry_t *entry, void *argument)
{
    bins_t *b = argument;
    b->to_ns = fmax(b->to_ns, end_of(b, entry));
}

/* The oldest files do not say how long they ran. */
static void find_span(bins_t *b)
{
    gp_report_t *report = b->page->report;
    const gp_spans_t *times = &report->filter.times;
    if (!(b->to_ns = (double)gp_report_length_ns(report)))
        gp_report_entries(report, NULL, false, reach_end, b);
    gp_span_t wanted = times->count ? times->all[0] : (gp_span_t){0, UINT64_MAX};
    for (size_t i = 1; i < times->count; i++)
        wanted = (gp_span_t){gp_min(wanted.least, times->all[i].least),
                             gp_max(wanted.most, times->all[i].most)};
    b->from_ns = fmin((double)wanted.least, b->to_ns);
    b->to_ns = fmin((double)wanted.most, b->to_ns);
    b->bin_ns = fmax((b->to_ns - b->from_ns) / (double)b->count, 1);
}

static char share(const bins_t *b, double ns)
{
    return (char)('0' + fmin(ceil(STEPS * fmax(ns, 0) / (b->bin_ns * b->block)), STEPS));
}

/* Three characters for each cell: waiting, moving, and the path that moved for the longest. */
static json_t *describe_cells(const bins_t *b)
{
    const size_t count = b->lanes * b->count;
    char *text = gp_alloc(3 * count + 1);
    for (size_t i = 0; i < count; i++) {
        const float *cell = b->cells[i];
        double moving = 0;
        int most = 0;
        for (int path = 0; path < GP_PATH_COUNT; path++) {
            moving += cell[path];
            most = cell[path] > cell[most] ? path : most;
        }
        text[3 * i] = share(b, cell[WAITING]);
        text[3 * i + 1] = share(b, moving);
        text[3 * i + 2] = (char)('0' + most);
    }
    json_t *cells = json_string(text);
    free(text);
    return cells;
}

static json_t *describe_bins(const gp_page_t *page)
{
    const gp_report_t *report = page->report;
    const gp_waits_t *waits = &page->survey.waits;
    const int ranks = report->run.files[0].header.ranks;
    bins_t b = {.page = page, .block = gp_block_of_ranks(ranks, MOST_LANES)};
    b.lanes = (size_t)(ranks - 1) / (size_t)b.block + 1;
    b.count = gp_min(MOST_CELLS / b.lanes, MOST_BINS);
    b.cells = gp_alloc(b.lanes * b.count * sizeof *b.cells);
    find_span(&b);
    gp_report_entries(page->report, "drawing the timeline", false, add_transfer, &b);
    for (size_t file = 0; file < waits->rank_count; file++) {
        const gp_wait_t *own = waits->all + waits->ranks[file].first_wait;
        for (size_t i = 0; i < waits->ranks[file].wait_count; i++)
            spread(&b, report->run.files[file].header.rank, WAITING, (double)own[i].end_ns,
                   own[i].ns);
    }
    json_t *paths = json_array();
    for (unsigned path = 0; path < GP_PATH_COUNT; path++)
        json_array_append_new(paths, gp_json_text(gp_path_name(path)));
    json_t *bins = json_pack("{si sI sf sf si so so}", "block", b.block, "count",
                             (json_int_t)b.count, "from_ns", b.from_ns, "bin_ns", b.bin_ns, "steps",
                             STEPS, "paths", paths, "cells", describe_cells(&b));
    free(b.cells);
    return bins;
}

void gp_page_add_timeline(gp_page_t *page, bool in_bins)
{
    const gp_waits_t *waits = &page->survey.waits;
    json_t *clocks = json_array();
    for (size_t file = 0; file < waits->rank_count; file++)
        json_array_append_new(clocks, json_pack("[iIf]", page->report->run.files[file].header.rank,
                                                (json_int_t)waits->ranks[file].clock.shift_ns,
                                                waits->ranks[file].clock.rate));
    json_object_set_new(page->data, "clocks", clocks);
    json_object_set_new(page->data, "bins", in_bins ? describe_bins(page) : json_null());
}
