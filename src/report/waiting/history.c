#include "report/waiting/history.h"

#include "base/hash.h"
#include "report/clocks.h"
#include "report/join.h"

#include <stdlib.h>

typedef struct reading {
    gp_history_t history;
    gp_job_clock_t clock;
    uint16_t thread;
    bool unsorted;
    gp_map_t sequences, starts;
    size_t recorded_stays, next_stay; /* the second is for matching probes to receives */
} reading_t;

static void add_event(gp_history_t *h, const gp_event_t *event)
{
    h->events = gp_grow(h->events, h->event_count, sizeof *event);
    h->events[h->event_count++] = *event;
}

static void add_stay(reading_t *r, gp_stay_t stay)
{
    gp_history_t *h = &r->history;
    const uint64_t end = gp_job_time(r->clock, stay.start_ns + stay.ns);
    stay.start_ns = gp_min(gp_job_time(r->clock, stay.start_ns), end);
    stay.ns = end - stay.start_ns;
    r->unsorted |= h->stay_count && stay.start_ns < h->stays[h->stay_count - 1].start_ns;
    h->stays = gp_grow(h->stays, h->stay_count, sizeof stay);
    h->stays[h->stay_count++] = stay;
}

/* A communicator's collectives are one series, and each persistent one's starts are another. */
static void add_collective(reading_t *r, gp_event_t *event, uint32_t comm, int number, uint8_t call)
{
    if (comm == GP_COMM_FOREIGN || comm == GP_COMM_SELF)
        return;
    event->id = comm;
    event->number = number;
    event->awaits_all = gp_call_awaits_all(call);
    event->in_world = comm == GP_COMM_WORLD;
    if (gp_call_is_persistent(call) || number < 0) { /* older files number none */
        event->id |= (uint64_t)(number + 1U) << 32;
        int32_t *starts = gp_map_get(&r->starts, gp_key(event->id, 0));
        if (!starts)
            gp_map_put(&r->starts, gp_key(event->id, 0), starts = gp_alloc(sizeof *starts));
        event->number = (*starts)++;
    }
    add_event(&r->history, event);
}

static void take_stay(const gp_stay_t *stay, void *argument)
{
    reading_t *r = argument;
    if (stay->thread == r->thread)
        add_stay(r, *stay);
    if (stay->flags & GP_STAY_IS_COLLECTIVE)
        add_collective(r,
                       &(gp_event_t){.start_ns = gp_job_time(r->clock, stay->start_ns),
                                     .end_ns = gp_job_time(r->clock, stay->start_ns + stay->ns),
                                     .site = stay->site,
                                     .thread = stay->thread,
                                     .op = GP_OP_COLLECTIVE},
                       stay->comm, stay->number, stay->call);
}

/* A probe's message is taken to be the thread's next receive. */
static void add_probe_before(reading_t *r, gp_event_t receive)
{
    const gp_stay_t *probe = NULL, *stays = r->history.stays;
    for (; r->next_stay < r->recorded_stays && stays[r->next_stay].start_ns <= receive.start_ns;
         r->next_stay++)
        probe = gp_call_probes(stays[r->next_stay].call) ? &stays[r->next_stay] : probe;
    if (!probe)
        return;
    receive.op = GP_OP_CALL;
    receive.start_ns = probe->start_ns;
    receive.end_ns = probe->start_ns + probe->ns;
    add_event(&r->history, &receive);
}

/* Older files know of no stay but a receive's wait for a late sender. */
static void add_own_stay(reading_t *r, const gp_source_t *source, const gp_receipt_t *receipt)
{
    gp_stay_t stay = {.start_ns = receipt->start_ns,
                      .ns = receipt->blocked_ns,
                      .site = receipt->site,
                      .call = receipt->call};
    if (!(source->file->header.flags & GP_FILE_HAS_STAYS) &&
        receipt->delay == GP_DELAY_LATE_SENDER) {
        stay.ns = gp_min(receipt->delay_ns + receipt->move_ns, receipt->wait_ns + receipt->move_ns);
        stay.start_ns = gp_receipt_end(receipt) - stay.ns;
        stay.call = GP_CALL_Wait;
    }
    if (stay.ns >= GP_SHORTEST_STAY_NS)
        add_stay(r, stay);
}

static void take_receipt(gp_source_t *source, const gp_receipt_t *receipt, void *argument)
{
    reading_t *r = argument;
    gp_event_t event = {.start_ns = gp_job_time(r->clock, receipt->start_ns),
                        .end_ns = receipt->state == GP_STATE_PENDING
                                      ? UINT64_MAX
                                      : gp_job_time(r->clock, gp_receipt_end(receipt)),
                        .peer = receipt->peer,
                        .bytes = (float)receipt->bytes,
                        .site = receipt->site,
                        .thread = receipt->thread,
                        .path = receipt->path,
                        .size_class = gp_size_class(receipt->bytes),
                        .op = receipt->op,
                        .selected = !(receipt->flags & GP_FLAG_UNLISTED) &&
                                    gp_source_selects(source, receipt) &&
                                    gp_filter_has_transfer(&source->report->filter, receipt)};
    event.has_request = gp_call_never_waits(receipt->call);
    add_own_stay(r, source, receipt);
    if (receipt->op == GP_OP_COLLECTIVE) {
        add_collective(r, &event, gp_comm_brief(receipt->comm), receipt->tag, receipt->call);
        return;
    }
    event.id =
        gp_message_id(&(gp_entry_t){source, receipt, gp_sequence_of(&r->sequences, receipt), NULL});
    if (!event.id || receipt->op > GP_OP_RECV || receipt->peer == source->rank)
        return;
    add_event(&r->history, &event);
    if (receipt->op == GP_OP_RECV && receipt->thread == r->thread)
        add_probe_before(r, event);
}

static int by_start(const void *left, const void *right)
{
    const uint64_t a = ((const gp_stay_t *)left)->start_ns,
                   b = ((const gp_stay_t *)right)->start_ns;
    return (a > b) - (a < b);
}

gp_history_t gp_history_read(gp_source_t *source, uint16_t thread, gp_job_clock_t clock)
{
    reading_t r = {.clock = clock, .thread = thread};
    gp_source_stays(source, GP_BLOCK_STAYS, take_stay, &r);
    r.recorded_stays = r.history.stay_count;
    gp_source_read_raw(source, GP_BLOCK_TRANSFERS, take_receipt, &r);
    if (r.unsorted)
        qsort(r.history.stays, r.history.stay_count, sizeof *r.history.stays, by_start);
    gp_map_clear(&r.sequences, NULL);
    gp_map_clear(&r.starts, free);
    return r.history;
}

const gp_stay_t *gp_history_stay_at(gp_history_t *history, uint64_t ns)
{
    enum { NEAR = 2 };
    size_t after = history->looked_at - gp_min(history->looked_at, NEAR),
           end = history->looked_at + NEAR;
    if (after && history->stays[after - 1].start_ns > ns)
        after = 0;
    if (end >= history->stay_count || history->stays[end].start_ns <= ns)
        end = history->stay_count;
    while (after < end) {
        const size_t middle = after + (end - after) / 2;
        if (history->stays[middle].start_ns <= ns)
            after = middle + 1;
        else
            end = middle;
    }
    history->looked_at = after;
    const gp_stay_t *stay = after ? &history->stays[after - 1] : NULL;
    return stay && ns - stay->start_ns <= stay->ns ? stay : NULL;
}

void gp_history_free(gp_history_t *history)
{
    free(history->stays);
    free(history->events);
}
