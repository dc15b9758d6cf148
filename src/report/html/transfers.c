/* The single transfers that the page lists: some at random, the longest, and the findings' own. */
#include "base/hash.h"
#include "report/html/best.h"
#include "report/html/labels.h"
#include "report/html/parts.h"

#include <stdlib.h>

enum { MOST_AT_RANDOM = 20000, MOST_LONGEST = 2000, MOST_OF_FINDINGS = 4000 };
enum { AT_RANDOM, LONGEST, OF_FIRST_FINDING };

typedef struct pick {
    gp_score_t score;
    int rank;
    gp_receipt_t receipt;
} pick_t;

typedef struct sample {
    gp_page_t *page;
    gp_best_t *lists;
    uint64_t serial, count;
    /* While the picks are written. */
    const pick_t *next, *end;
    json_t *values;
    gp_glossary_t envelopes;
} sample_t;

static bool bears_out(const gp_finding_t *finding, int rank, const gp_receipt_t *r)
{
    const gp_symptom_t *worst = finding->worst;
    const gp_culprit_t *culprit = finding->culprit;
    if (culprit)
        return (rank == culprit->rank || r->peer == culprit->rank) &&
               r->start_ns <= culprit->to_ns && gp_receipt_end(r) >= culprit->from_ns;
    return rank == worst->rank && r->site == worst->site &&
           (!worst->reason || r->reason == worst->reason);
}

static void offer(sample_t *s, size_t list, uint64_t score, int rank, const gp_receipt_t *r)
{
    if (gp_best_wants(&s->lists[list], score))
        gp_best_offer(&s->lists[list], &(pick_t){{score, s->serial}, rank, *r});
}

/* Under a filter, a message that a selected rank sent is counted from its receiver's receipt. */
static void look_at(gp_source_t *source, const gp_receipt_t *r, void *argument)
{
    sample_t *s = argument;
    const gp_survey_t *survey = &s->page->survey;
    const bool own = gp_source_selects(source, r);
    if (!(own || gp_source_speaks_for(source, r)) ||
        !gp_filter_has_transfer(&source->report->filter, r))
        return;
    s->count += own;
    offer(s, AT_RANDOM, gp_hash_mix(++s->serial), source->rank, r);
    offer(s, LONGEST, r->state == GP_STATE_DONE ? r->wait_ns + r->move_ns : UINT64_MAX,
          source->rank, r);
    if (!gp_page_names(s->page, source->rank) && !gp_page_names(s->page, r->peer))
        return;
    for (size_t i = 0; i < survey->finding_count; i++)
        if (bears_out(&survey->findings[i], source->rank, r))
            offer(s, OF_FIRST_FINDING + i,
                  r->move_ns + (survey->findings[i].culprit ? r->wait_ns : 0), source->rank, r);
}

static void look_at_rank(gp_source_t *source, void *sample)
{
    gp_source_read(source, GP_BLOCK_TRANSFERS, look_at, sample);
}

static int envelope_of(sample_t *s, gp_source_t *source, const gp_receipt_t *r)
{
    const char *name = gp_source_comm_name(source, r->comm);
    const gp_key_t key = gp_key(*name ? (uintptr_t)name : r->comm, (uint64_t)r->call << 1 | !*name);
    const int number = gp_glossary_find(&s->envelopes, key);
    return number >= 0
               ? number
               : gp_glossary_add(
                     &s->envelopes, key,
                     json_pack("{so so}", "call", gp_json_text(gp_call_name(r->call)), "comm",
                               gp_json_text(*name ? name : gp_comm_word(r->comm).text)));
}

static void write_picks(gp_source_t *source, void *argument)
{
    sample_t *s = argument;
    gp_rank_t rank = gp_source_rank(source);
    for (; s->next < s->end && s->next->rank == source->rank; s->next++) {
        const gp_receipt_t *r = &s->next->receipt;
        GP_PAGE_ROW(
            s->values, source->rank, r->peer, gp_page_site(s->page, gp_label_of_call(source, r)),
            gp_page_way_of_moving(s->page, source, &rank, r), envelope_of(s, source, r), r->tag,
            (int64_t)r->bytes, (int64_t)r->start_ns, (int64_t)r->wait_ns, (int64_t)r->move_ns);
    }
    gp_rank_clear(&rank);
}

void gp_page_add_transfers(gp_page_t *page)
{
    const size_t findings = page->survey.finding_count, list_count = OF_FIRST_FINDING + findings;
    sample_t s = {.page = page, .lists = gp_alloc(list_count * sizeof *s.lists)};
    for (size_t i = 0; i < list_count; i++)
        s.lists[i] = (gp_best_t){.most = i == AT_RANDOM ? MOST_AT_RANDOM
                                         : i == LONGEST ? MOST_LONGEST
                                                        : MOST_OF_FINDINGS / findings + 1,
                                 .item_bytes = sizeof(pick_t)};
    gp_report_each_rank(page->report, "choosing transfers", look_at_rank, &s);
    size_t count;
    pick_t *picks = gp_best_unite(s.lists, list_count, &count);
    s.next = picks;
    s.end = picks + count;
    s.values = gp_page_add_table(page, "transfers",
                                 "rank peer site way envelope tag bytes start_ns wait_ns ns");
    gp_report_each_rank(page->report, NULL, write_picks, &s);
    json_object_set_new(page->data, "envelopes", gp_glossary_close(&s.envelopes));
    json_object_set_new(page->data, "transfer_count", json_integer((json_int_t)s.count));
    json_object_set_new(page->data, "has_all_transfers", json_boolean(count == s.serial));
    free(picks);
    free(s.lists);
}
