/* The single waits that the page holds: those of the filter's ranks and times, and the findings',
 * with the links of their chains. */
#include "report/html/best.h"
#include "report/html/labels.h"
#include "report/html/parts.h"

#include <stdlib.h>

enum { MOST_WAITS = 20000, MOST_LONGEST = 2000, MOST_OF_RANKS = 2000, MOST_OF_CULPRIT = 100 };
enum { ALL_IF_FEW, LONGEST, LONGEST_OF_EACH_RANK, OF_FIRST_CULPRIT };
enum { LONGEST_CHAIN = 32 };

/* A wait that is held. Its two ranks each name their own sites. */
typedef struct held {
    const gp_wait_t *wait;
    int file, site, call_site, late_site;
} held_t;

typedef struct choice {
    gp_page_t *page;
    const gp_waits_t *waits;
    held_t *held;
    size_t count, wanted;
    gp_map_t places; /* by wait: one more than its place among those held */
    size_t *by_rank; /* the first of each file's list in `next`, plus one */
    size_t *next;    /* two for each that is held: as the one that waited, and as the late one */
} choice_t;

static int64_t place_of(const choice_t *c, const gp_wait_t *wait)
{
    return (int64_t)(uintptr_t)gp_map_get(&c->places, gp_key((uintptr_t)wait, 0)) - 1;
}

static int file_of(const gp_waits_t *waits, const gp_wait_t *wait)
{
    size_t after = 0;
    for (size_t end = waits->rank_count; after < end;) {
        const size_t middle = after + (end - after) / 2;
        if (waits->all + waits->ranks[middle].first_wait <= wait)
            after = middle + 1;
        else
            end = middle;
    }
    return (int)after - 1;
}

static void hold(choice_t *c, const gp_wait_t *wait)
{
    if (place_of(c, wait) >= 0)
        return;
    c->held = gp_grow(c->held, c->count, sizeof *c->held);
    c->held[c->count++] = (held_t){.wait = wait, .file = file_of(c->waits, wait)};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    gp_map_put(&c->places, gp_key((uintptr_t)wait, 0), (void *)c->count);
}

/* Its origin always comes with it, and the links between while there is room. */
static void hold_chain(choice_t *c, const gp_wait_t *wait)
{
    const gp_wait_t *origin = wait->passed_ns > 0 ? &c->waits->all[wait->origin] : wait;
    hold(c, wait);
    hold(c, origin);
    for (int links = 0; wait && wait != origin && links < LONGEST_CHAIN && c->count < MOST_WAITS;
         links++)
        if ((wait = gp_wait_before(c->waits, wait)))
            hold(c, wait);
}

static void offer_rank(choice_t *c, gp_best_t *lists, size_t file)
{
    const gp_symptoms_t *symptoms = &c->page->survey.symptoms;
    const gp_file_t *files = c->page->report->run.files;
    const gp_filter_t *filter = &c->page->report->filter;
    const gp_rank_time_t *rank = &c->waits->ranks[file];
    gp_score_t longest = {0};
    for (size_t i = rank->first_wait; i < rank->first_wait + rank->wait_count; i++) {
        const gp_wait_t *wait = &c->waits->all[i];
        const gp_score_t score = {(uint64_t)wait->ns, i};
        const int cause = files[gp_wait_root(c->waits, wait)->late].header.rank;
        for (size_t culprit = 0; culprit < symptoms->culprit_count; culprit++)
            if (symptoms->culprits[culprit].rank == cause)
                gp_best_offer(&lists[OF_FIRST_CULPRIT + culprit], &score);
        if (!gp_filter_has_rank(filter, files[file].header.rank) ||
            !gp_filter_has_time(filter, wait->end_ns - gp_min(wait->end_ns, score.score),
                                wait->end_ns))
            continue;
        longest = score.score > longest.score ? score : longest;
        gp_best_offer(&lists[LONGEST], &score);
        if (++c->wanted <= MOST_WAITS)
            gp_best_offer(&lists[ALL_IF_FEW], &score);
    }
    if (longest.score)
        gp_best_offer(&lists[LONGEST_OF_EACH_RANK], &longest);
}

static void choose(choice_t *c)
{
    static const size_t limits[] = {MOST_WAITS, MOST_LONGEST, MOST_OF_RANKS, MOST_OF_CULPRIT};
    const size_t list_count = OF_FIRST_CULPRIT + c->page->survey.symptoms.culprit_count;
    gp_best_t *lists = gp_alloc(list_count * sizeof *lists);
    for (size_t i = 0; i < list_count; i++)
        lists[i] = (gp_best_t){.most = limits[gp_min(i, OF_FIRST_CULPRIT)],
                               .item_bytes = sizeof(gp_score_t)};
    for (size_t file = 0; file < c->waits->rank_count; file++)
        offer_rank(c, lists, file);
    for (size_t list = list_count; list-- > 0;) {
        size_t count;
        gp_score_t *chosen = gp_best_unite(&lists[list], 1, &count);
        for (size_t i = 0; i < count && (list != ALL_IF_FEW || c->wanted <= MOST_WAITS); i++)
            hold_chain(c, &c->waits->all[chosen[i].serial]);
        free(chosen);
    }
    free(lists);
}

static void name_sites(gp_source_t *source, void *argument)
{
    const choice_t *c = argument;
    for (size_t at = c->by_rank[gp_source_index(source)]; at; at = c->next[at - 1]) {
        held_t *held = &c->held[(at - 1) / 2];
        const gp_wait_t *wait = held->wait;
        if ((at - 1) % 2) {
            held->late_site =
                gp_page_site(c->page, gp_label_of_site(source, wait->late_site, GP_OP_CALL));
            continue;
        }
        held->site = gp_page_site(c->page, gp_label_of_site(source, wait->site, wait->op));
        held->call_site =
            gp_page_site(c->page, gp_label_of_site(source, wait->call_site, GP_OP_CALL));
    }
}

void gp_page_add_waits(gp_page_t *page)
{
    const gp_file_t *files = page->report->run.files;
    choice_t c = {.page = page, .waits = &page->survey.waits};
    choose(&c);
    c.by_rank = gp_alloc(c.waits->rank_count * sizeof *c.by_rank);
    c.next = gp_alloc(2 * c.count * sizeof *c.next);
    for (size_t i = 0; i < 2 * c.count; i++) {
        size_t *first = &c.by_rank[i % 2 ? c.held[i / 2].wait->late : c.held[i / 2].file];
        c.next[i] = *first;
        *first = i + 1;
    }
    gp_report_each_rank(page->report, NULL, name_sites, &c);
    json_t *values = gp_page_add_table(page, "waits",
                                       "rank late site call_site late_site way size_class end_ns "
                                       "ns passed_ns before origin selected");
    for (const held_t *held = c.held; held < c.held + c.count; held++) {
        const gp_wait_t *wait = held->wait, *before = gp_wait_before(c.waits, wait);
        const int64_t before_place = before ? place_of(&c, before) : -1;
        const int64_t origin_place = before ? place_of(&c, &c.waits->all[wait->origin]) : -1;
        GP_PAGE_ROW(values, files[held->file].header.rank, files[wait->late].header.rank,
                    held->site, held->call_site, held->late_site,
                    gp_page_way_of_waiting(page, wait->path), wait->size_class,
                    (int64_t)wait->end_ns, (int64_t)wait->ns, (int64_t)wait->passed_ns,
                    before_place, origin_place, wait->selected);
    }
    json_object_set_new(page->data, "has_all_waits", json_boolean(c.wanted <= MOST_WAITS));
    gp_map_clear(&c.places, NULL);
    free(c.held);
    free(c.by_rank);
    free(c.next);
}
