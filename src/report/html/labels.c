#include "report/html/labels.h"

#include "base/hash.h"
#include "plan/reason.h"

#include <string.h>

static json_t *some_of(const gp_label_t *label, const char *const *keys)
{
    json_t *all = gp_label_describe(label), *some = json_object();
    for (; *keys; keys++)
        json_object_set(some, *keys, json_object_get(all, *keys));
    json_decref(all);
    return some;
}

int gp_page_site(gp_page_t *page, gp_label_t site)
{
    static const char *const keys[] = {"site", "call", "op", "region", NULL};
    const int number = gp_glossary_find(&page->sites, gp_label_key(&site));
    return number >= 0 ? number
                       : gp_glossary_add(&page->sites, gp_label_key(&site), some_of(&site, keys));
}

/* All that a way says besides its label. It is hashed whole, so it has no padding. */
typedef struct traits {
    gp_rate_t expected;
    uint16_t error, flags;
    uint8_t op, state, timing, mover;
    uint32_t own, counted;
} traits_t;

static json_t *describe_moving(const gp_label_t *label, const traits_t *t)
{
    static const char *const keys[] = {"path", "link",        "nic",    "from",
                                       "to",   "reason_code", "reason", NULL};
    const gp_receipt_t r = {.path = label->path,
                            .reason = label->reason,
                            .error = t->error,
                            .flags = t->flags,
                            .timing = t->timing};
    json_t *way = some_of(label, keys);
    json_t *more = json_pack(
        "{ss so so so sb so ss so sb sb sb sb so so sf}", "part", "moving", "op",
        gp_json_text(gp_op_name(t->op)), "state", gp_json_text(gp_state_name(t->state)), "mover",
        gp_json_text(gp_mover_name(t->mover)), "fallback", gp_report_is_fallback(&r), "why",
        gp_json_text(gp_report_reason(&r).text), "timing", gp_timing_name(gp_timing_with(0, &r)),
        "fix", gp_json_text(gp_reason_info(r.reason)->fix), "inner",
        t->flags & GP_FLAG_IN_COLLECTIVE, "own", t->own, "counted", t->counted, "timed",
        gp_receipt_timed(&r), "low", gp_json_rate(t->expected.low), "high",
        gp_json_rate(t->expected.high), "start_ns", gp_expected_start_ns(&r));
    json_object_update(way, more);
    json_decref(more);
    return way;
}

int gp_page_way_of_moving(gp_page_t *page, gp_source_t *source, gp_rank_t *rank,
                          const gp_receipt_t *r)
{
    const bool ran = gp_receipt_delivered(r);
    gp_label_t label = gp_label_of_link(source, r);
    label.reason = r->reason;
    if (r->state == GP_STATE_PENDING) {
        label.path = GP_PATH_NONE;
        label.link = (gp_link_t){0};
    }
    const traits_t traits = {ran && gp_receipt_timed(r) ? gp_rank_expects(rank, r) : (gp_rate_t){0},
                             r->error,
                             r->flags,
                             r->op,
                             r->state,
                             r->timing,
                             r->mover,
                             .own = gp_source_selects(source, r),
                             .counted = ran && r->op != GP_OP_COLLECTIVE &&
                                        gp_source_speaks_for(source, r)};
    uint64_t words[sizeof traits / sizeof(uint64_t)];
    memcpy(words, &traits, sizeof words);
    gp_key_t key = gp_label_key(&label);
    for (size_t i = 0; i < GP_COUNT(words); i++)
        key.b = gp_hash_pair(key.b, words[i]);
    const int number = gp_glossary_find(&page->ways, key);
    return number >= 0 ? number
                       : gp_glossary_add(&page->ways, key, describe_moving(&label, &traits));
}

static int plain_way(gp_page_t *page, const char *part, unsigned path)
{
    const gp_key_t key = gp_key(path, (uint8_t)*part);
    const int number = gp_glossary_find(&page->ways, key);
    return number >= 0 ? number
                       : gp_glossary_add(&page->ways, key,
                                         json_pack("{ss so}", "part", part, "path",
                                                   gp_json_text(gp_path_name(path))));
}

int gp_page_way_of_waiting(gp_page_t *page, unsigned path)
{
    return plain_way(page, "waiting", path);
}

int gp_page_way_in_mpi(gp_page_t *page)
{
    return plain_way(page, "mpi", GP_PATH_NONE);
}
