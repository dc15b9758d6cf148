#include "report/forms/sample.h"

#include "base/hash.h"
#include "report/clocks.h"
#include "report/matrix.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LANES = 64, BINS = 512, MOST_AT_RANDOM = 8000, MOST_LONGEST = 2000 };

typedef struct pick {
    uint64_t score, serial, shift;
    gp_receipt_t receipt;
    int rank;
    const char *site, *region, *comm_name;
} pick_t;

/* Keeps the `most` with the highest scores, thinning out whenever it has twice that. */
typedef struct best {
    pick_t *all;
    size_t count, most;
    uint64_t least;
} best_t;

typedef struct sample {
    uint64_t *shifts;
    uint64_t count;
    best_t random, longest;
    int block;
    uint64_t origin_ns;
    unsigned bin_bits; /* a bin is 2 to this power of nanoseconds, and widens to fit */
    uint64_t bins[MOST_LANES][BINS][GP_PATH_COUNT];
} sample_t;

static int by_score(const void *left, const void *right)
{
    const pick_t *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->serial > b->serial) - (a->serial < b->serial);
}

static int by_serial(const void *left, const void *right)
{
    const pick_t *a = left, *b = right;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

static void thin(best_t *best)
{
    if (best->count <= best->most)
        return;
    qsort(best->all, best->count, sizeof *best->all, by_score);
    best->count = best->most;
    best->least = best->all[best->most - 1].score;
}

static void offer(best_t *best, uint64_t score, const sample_t *s, const gp_entry_t *entry,
                  uint64_t shift)
{
    const gp_receipt_t *r = entry->receipt;
    if (best->least && score <= best->least)
        return;
    best->all[best->count++] = (pick_t){score,
                                        s->count,
                                        shift,
                                        *r,
                                        entry->source->rank,
                                        gp_source_place(entry->source, r->site),
                                        gp_source_region(entry->source, r->site),
                                        gp_source_comm_name(entry->source, r->comm)};
    if (best->count == 2 * best->most)
        thin(best);
}

static void widen_bins(sample_t *s)
{
    s->bin_bits++;
    for (int lane = 0; lane < MOST_LANES; lane++)
        for (size_t bin = 0; bin < BINS; bin++)
            for (int path = 0; path < GP_PATH_COUNT; path++)
                s->bins[lane][bin][path] =
                    bin < BINS / 2 ? s->bins[lane][2 * bin][path] + s->bins[lane][2 * bin + 1][path]
                                   : 0;
}

static void add(const gp_entry_t *entry, void *argument)
{
    sample_t *s = argument;
    const gp_receipt_t *r = entry->receipt;
    uint64_t shift = s->shifts[entry->source->file - entry->source->report->run.files];
    s->count++;
    offer(&s->random, gp_hash_mix(s->count), s, entry, shift);
    offer(&s->longest, r->state == GP_STATE_DONE ? r->wait_ns + r->move_ns : UINT64_MAX, s, entry,
          shift);
    if (!gp_receipt_delivered(r) || r->path >= GP_PATH_COUNT)
        return;
    uint64_t at = gp_receipt_end(r) + shift - gp_min(s->origin_ns, gp_receipt_end(r) + shift);
    while (at >> s->bin_bits >= BINS)
        widen_bins(s);
    s->bins[entry->source->rank / s->block][at >> s->bin_bits][r->path] += r->bytes;
}

static json_t *describe_timeline(const sample_t *s)
{
    json_t *cells = json_array();
    for (int i = 0; i < MOST_LANES * BINS; i++) {
        const uint64_t *by_path = s->bins[i / BINS][i % BINS];
        uint64_t bytes = 0;
        unsigned most = GP_PATH_HOST;
        for (unsigned path = GP_PATH_NONE; path < GP_PATH_COUNT; path++) {
            bytes += by_path[path];
            most = by_path[path] > by_path[most] ? path : most;
        }
        if (bytes)
            json_array_append_new(cells, json_pack("[iiIs?]", i / BINS, i % BINS, (json_int_t)bytes,
                                                   gp_path_name(most)));
    }
    return json_pack("{si sf sf so}", "block", s->block, "origin_us", (double)s->origin_ns / 1e3,
                     "bin_us", (double)(UINT64_C(1) << s->bin_bits) / 1e3, "cells", cells);
}

static const gp_field_t fields[] = {
    GP_FIELD_rank,        GP_FIELD_op,       GP_FIELD_peer,    GP_FIELD_call,    GP_FIELD_comm,
    GP_FIELD_tag,         GP_FIELD_state,    GP_FIELD_bytes,   GP_FIELD_path,    GP_FIELD_link,
    GP_FIELD_reason_code, GP_FIELD_start_us, GP_FIELD_wait_us, GP_FIELD_move_us, GP_FIELD_gb_per_s,
    GP_FIELD_timing,      GP_FIELD_site,     GP_FIELD_region};

/* Its rank's facts are closed by now, so names come from the pick. */
static json_t *describe_pick(const pick_t *pick)
{
    gp_receipt_t receipt = pick->receipt;
    gp_source_t source = {.rank = pick->rank};
    gp_sentence_t room;
    const gp_entry_t entry = {&source, &receipt, -1, &room};
    json_t *row = json_array();
    receipt.start_ns += pick->shift;
    for (size_t i = 0; i < GP_COUNT(fields); i++) {
        const char *name = fields[i] == GP_FIELD_site     ? pick->site
                           : fields[i] == GP_FIELD_region ? pick->region
                           : fields[i] == GP_FIELD_comm   ? pick->comm_name
                                                          : "";
        json_array_append_new(row, *name ? gp_json_text(name)
                                         : gp_value_to_json(gp_entry_value(&entry, fields[i])));
    }
    return row;
}

static json_t *describe_transfers(sample_t *s)
{
    json_t *keys = json_array();
    json_t *rows = json_array();
    for (size_t i = 0; i < GP_COUNT(fields); i++)
        json_array_append_new(keys, json_string(gp_field_key(fields[i])));
    thin(&s->random);
    thin(&s->longest);
    pick_t *picks = s->random.all;
    size_t count = s->random.count + s->longest.count;
    memcpy(picks + s->random.count, s->longest.all, s->longest.count * sizeof *picks);
    qsort(picks, count, sizeof *picks, by_serial);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || picks[i].serial != picks[i - 1].serial)
            json_array_append_new(rows, describe_pick(&picks[i]));
    return json_pack("{sI so so}", "count", (json_int_t)s->count, "keys", keys, "rows", rows);
}

void gp_sample_add_to(gp_report_t *report, json_t *page)
{
    const gp_spans_t *times = &report->filter.times;
    sample_t *s = gp_alloc(sizeof *s);
    s->shifts = gp_clocks_by_start(report);
    s->random =
        (best_t){.all = gp_alloc(sizeof(pick_t) * 2 * MOST_AT_RANDOM), .most = MOST_AT_RANDOM};
    s->longest = (best_t){.all = gp_alloc(sizeof(pick_t) * 2 * MOST_LONGEST), .most = MOST_LONGEST};
    s->block = gp_block_of_ranks(report->run.files[0].header.ranks, MOST_LANES);
    s->bin_bits = 8;
    for (size_t i = 0; i < times->count; i++)
        s->origin_ns = i ? gp_min(s->origin_ns, times->all[i].least) : times->all[i].least;
    gp_report_entries(report, "reading transfers", false, add, s);
    json_object_set_new(page, "timeline", describe_timeline(s));
    json_object_set_new(page, "transfers", describe_transfers(s));
    free(s->random.all);
    free(s->longest.all);
    free(s->shifts);
    free(s);
}
