#include "report/waiting/waits.h"

#include "findings/mpi_time.h"
#include "report/clocks.h"
#include "report/waiting/arrivals.h"
#include "report/waiting/stays.h"

#include <stdlib.h>

typedef struct search {
    gp_waits_t waits;
    gp_groups_t *groups;
    gp_arrivals_t *arrivals;
    uint64_t horizon;
    bool has_stays;
    /* Of the rank at hand. */
    gp_source_t *source;
    uint64_t first_end_ns, piece_began_ns;
    gp_mpi_time_t time;
    gp_map_t met, waited_for; /* by series or rank: the last event, and the last wait's end */
} search_t;

static void add_stays(const gp_stay_t *total, void *argument)
{
    search_t *s = argument;
    s->has_stays = true;
    gp_mpi_time_add(&s->time, total);
    if (total->call >= GP_FIRST_UNTRACED_CALL)
        s->waits.ranks[gp_source_index(s->source)].untraced_ns += total->ns;
    gp_groups_add_stays(s->groups, s->source, total->site, total->count, total->ns);
}

static void add_total(gp_source_t *source, const gp_receipt_t *total, void *argument)
{
    search_t *s = argument;
    if (total->gpu != GP_NO_GPU)
        s->waits.ranks[gp_source_index(source)].gpu = total->gpu;
    s->has_stays |= total->delay == GP_DELAY_LATE_SENDER;
}

static void add_up_time(gp_source_t *source, void *argument)
{
    search_t *s = argument;
    gp_rank_time_t *rank = &s->waits.ranks[gp_source_index(source)];
    s->source = source;
    rank->gpu = GP_NO_GPU;
    for (size_t i = 0; i < source->facts.count; i++)
        if (source->facts.all[i]->kind == GP_FACT_GPU)
            rank->gpu = (uint8_t)source->facts.all[i]->key;
    gp_source_stay_totals(source, add_stays, s);
    gp_source_read_raw(source, GP_BLOCK_TOTALS, add_total, s);
    rank->threads = (unsigned)s->time.threads.count;
    const gp_thread_time_t busiest = gp_mpi_time_take(&s->time);
    rank->mpi_ns = busiest.ns;
    rank->thread = busiest.number;
}

static gp_history_t history_of(const search_t *s, gp_source_t *source)
{
    const gp_rank_time_t *rank = &s->waits.ranks[gp_source_index(source)];
    return gp_history_read(source, rank->thread, rank->clock);
}

static void add_arrivals(gp_source_t *source, void *argument)
{
    const search_t *s = argument;
    gp_history_t history = history_of(s, source);
    gp_arrivals_add(s->arrivals, gp_source_index(source), &history);
    gp_history_free(&history);
}

/* The rank that a stay waited for, if it waited for that event. A rank that came after the stay had
 * ended cannot have been waited for, but nodes' clocks differ a little. */
static gp_arrival_t awaited_in(const search_t *s, const gp_stay_t *stay, const gp_event_t *event)
{
    const uint64_t by = event->op == GP_OP_RECV || event->awaits_all
                            ? UINT64_MAX
                            : event->end_ns + (s->source->report->has_nodes ? stay->ns / 8 : 0);
    if (event->op == GP_OP_COLLECTIVE)
        return gp_arrivals_last(s->arrivals, event, by);
    const gp_arrival_t post = gp_arrivals_post(s->arrivals, event);
    return post.ns <= by ? post : (gp_arrival_t){.file = -1};
}

/* A message may not move until both ranks are in MPI. That is taken to be the case if it ended soon
 * after the other came back. */
static gp_arrival_t awaited_back(const search_t *s, const gp_event_t *event, uint64_t since)
{
    const gp_arrival_t back = event->op <= GP_OP_RECV ? gp_arrivals_return(s->arrivals, event)
                                                      : (gp_arrival_t){.file = -1};
    return back.ns > since && back.ns <= event->end_ns &&
                   back.ns - since > 2 * (event->end_ns - back.ns)
               ? back
               : (gp_arrival_t){.file = -1};
}

static bool is_awaited(const gp_stay_t *stay, const gp_event_t *event)
{
    if (gp_call_completes(stay->call) || gp_call_polls(stay->call))
        return event->has_request || event->thread == stay->thread;
    return event->thread == stay->thread && event->start_ns >= stay->start_ns;
}

static gp_key_t key_of_rank(int rank)
{
    return gp_key((uint64_t)rank, 1);
}

static void note_meeting(search_t *s, gp_event_t *event)
{
    if (event->op == GP_OP_RECV)
        gp_map_put(&s->met, key_of_rank(event->peer), event);
    if (event->awaits_all)
        gp_map_put(&s->met, gp_key(event->in_world ? GP_COMM_WORLD : event->id, 0), event);
}

/* When the late rank was last known not to be behind this one. */
static uint64_t last_meeting(const search_t *s, const gp_event_t *event, int late)
{
    const gp_event_t *met[] = {
        gp_map_get(&s->met, key_of_rank(s->source->report->run.files[late].header.rank)),
        gp_map_get(&s->met, gp_key(GP_COMM_WORLD, 0)),
        event->op == GP_OP_COLLECTIVE ? gp_map_get(&s->met, gp_key(event->id, 0)) : NULL};
    const uintptr_t waited = (uintptr_t)gp_map_get(&s->waited_for, key_of_rank(late));
    uint64_t ns = waited ? s->waits.all[waited - 1].end_ns : 0;
    for (size_t i = 0; i < GP_COUNT(met); i++)
        if (met[i] && met[i]->end_ns > ns)
            ns = gp_max(ns, (met[i]->op == GP_OP_RECV
                                 ? gp_arrivals_post(s->arrivals, met[i])
                                 : gp_arrivals_last(s->arrivals, met[i], UINT64_MAX))
                                .ns);
    return ns;
}

static void add_wait(search_t *s, const gp_stay_t *stay, const gp_event_t *event, gp_arrival_t late)
{
    gp_waits_t *waits = &s->waits;
    const uint64_t end = gp_min(gp_min(late.ns, event->end_ns), stay->start_ns + stay->ns);
    const uint64_t began = event->op == GP_OP_CALL
                               ? stay->start_ns
                               : gp_max(stay->start_ns, gp_min(event->start_ns, s->piece_began_ns));
    if (end <= began)
        return;
    const gp_op_t op = event->op == GP_OP_CALL ? GP_OP_RECV : event->op;
    const gp_wait_t wait = {.end_ns = end,
                            .starts_rank = s->first_end_ns >= stay->start_ns,
                            .op = op,
                            .ns = (float)(end - began),
                            .bytes = event->bytes,
                            .window_ns =
                                (float)(end - gp_min(end, last_meeting(s, event, late.file))),
                            .late = late.file,
                            .site = event->site,
                            .late_site = late.site,
                            .call_site = stay->site,
                            .path = event->path,
                            .size_class = event->size_class,
                            .selected = event->selected};
    waits->all = gp_grow(waits->all, waits->count, sizeof wait);
    waits->all[waits->count++] = wait;
    waits->ranks[gp_source_index(s->source)].wait_ns += (uint64_t)wait.ns;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    gp_map_put(&s->waited_for, key_of_rank(late.file), (void *)waits->count);
    gp_groups_add_wait(s->groups, s->source, stay->site, (uint64_t)wait.ns);
    if (gp_wait_counts_at_transfer(&wait, s->source))
        gp_groups_add_transfers_wait(s->groups, s->source, event->site, op, (uint64_t)wait.ns);
}

/* Those are the events that ended in the stay. */
static void look_at_stay(search_t *s, const gp_stay_t *stay, const gp_event_t *first,
                         const gp_event_t *end)
{
    gp_arrival_t latest = {.ns = stay->start_ns};
    const gp_event_t *cause = NULL;
    for (int returns = 0; returns < 2; returns++) {
        const uint64_t since = latest.ns;
        for (const gp_event_t *event = first; event < end; event++) {
            if (!is_awaited(stay, event) || event->end_ns <= latest.ns)
                continue;
            const gp_arrival_t found =
                returns ? awaited_back(s, event, since) : awaited_in(s, stay, event);
            if (found.file >= 0 && found.file != gp_source_index(s->source) &&
                found.ns > latest.ns) {
                latest = found;
                cause = event;
            }
        }
    }
    if (cause)
        add_wait(s, stay, cause, latest);
}

static int by_end(const void *left, const void *right)
{
    const uint64_t a = ((const gp_event_t *)left)->end_ns, b = ((const gp_event_t *)right)->end_ns;
    return (a > b) - (a < b);
}

static void find_waits(gp_source_t *source, void *argument)
{
    search_t *s = argument;
    gp_rank_time_t *rank = &s->waits.ranks[gp_source_index(source)];
    gp_history_t h = history_of(s, source);
    s->source = source;
    rank->first_wait = s->waits.count;
    if (h.event_count) {
        qsort(h.events, h.event_count, sizeof *h.events, by_end);
        s->first_end_ns = h.events[0].end_ns;
    }
    uint64_t earlier_pieces_ns = 0;
    for (size_t i = 0, first = 0, end = 0; i < h.stay_count && h.event_count; i++) {
        gp_stay_t stay = h.stays[i];
        const bool polls = gp_call_polls(stay.call);
        uint64_t until = stay.start_ns + stay.ns;
        if (until > s->horizon)
            break;
        for (; first < h.event_count && (first < end || h.events[first].end_ns < stay.start_ns);
             first++)
            note_meeting(s, &h.events[first]);
        /* Any interruption cuts a loop of tests into pieces, of which the last may be too short to
         * have been kept. The earlier ones are moved up to this one. */
        s->piece_began_ns = stay.start_ns;
        if (polls) {
            stay.start_ns -= gp_min(earlier_pieces_ns, stay.start_ns);
            stay.ns = until - stay.start_ns;
            until = gp_min(until + stay.ns,
                           i + 1 < h.stay_count ? h.stays[i + 1].start_ns - 1 : UINT64_MAX);
        }
        for (end = first; end < h.event_count && h.events[end].end_ns <= until;)
            end++;
        earlier_pieces_ns = polls && end == first ? stay.ns : 0;
        look_at_stay(s, &stay, h.events + first, h.events + end);
    }
    rank->wait_count = s->waits.count - rank->first_wait;
    gp_map_clear(&s->met, NULL);
    gp_map_clear(&s->waited_for, NULL);
    gp_history_free(&h);
}

uint64_t gp_waits_horizon(const gp_report_t *report)
{
    uint64_t ns = UINT64_MAX;
    for (size_t i = 0; i < report->run.count; i++)
        ns = gp_min(ns, report->run.files[i].header.kept_until_ns - 1);
    return ns;
}

gp_waits_t gp_waits_read(gp_report_t *report, gp_groups_t *groups)
{
    const gp_run_t *run = &report->run;
    search_t s = {.waits = {gp_alloc(run->count * sizeof *s.waits.ranks), .rank_count = run->count},
                  .groups = groups,
                  .horizon = gp_waits_horizon(report)};
    uint64_t *shifts = gp_clocks_by_start(report);
    double *rates = gp_clocks_rates(report, shifts);
    for (size_t i = 0; i < run->count; i++)
        s.waits.ranks[i].clock = (gp_job_clock_t){shifts[i], rates[i]};
    free(shifts);
    free(rates);
    gp_report_each_rank(report, "adding up time in MPI", add_up_time, &s);
    if (s.has_stays) {
        s.arrivals = gp_arrivals_create(report);
        gp_report_each_rank(report, "matching the ranks' calls", add_arrivals, &s);
        gp_report_each_rank(report, "looking for waits", find_waits, &s);
        gp_arrivals_destroy(s.arrivals);
        gp_waits_trace(&s.waits);
    }
    return s.waits;
}

void gp_waits_free(gp_waits_t *waits)
{
    free(waits->ranks);
    free(waits->all);
}
