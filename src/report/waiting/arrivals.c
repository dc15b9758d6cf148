#include "report/waiting/arrivals.h"

#include "base/hash.h"

#include <stdlib.h>

enum { TICK_NS = 64, SITE_BITS = 16, ROWS_IN_CHUNK = 8 };

/* A time and a site, for a message's check or a collective's member. */
typedef struct __attribute__((packed, aligned(4))) entry {
    uint64_t when;
    uint32_t whose; /* never 0 */
} entry_t;

/* One rank's messages, by open addressing. */
typedef struct table {
    entry_t *slots;
    size_t size;
    bool has_returns;
} table_t;

/* One collective's members. */
typedef struct row {
    entry_t *members;
    entry_t last; /* which is mostly all that is asked for */
    uint32_t count : 31, sorted : 1;
} row_t;

struct gp_arrivals {
    const gp_report_t *report;
    table_t *tables;
    gp_map_t chunks; /* of rows, by series and number */
};

static entry_t entry_of(uint64_t ns, uint16_t site, uint32_t whose)
{
    return (entry_t){ns / TICK_NS << SITE_BITS | site, whose};
}

static gp_arrival_t arrival_of(const entry_t *entry, int file)
{
    return entry && entry->whose
               ? (gp_arrival_t){(entry->when >> SITE_BITS) * TICK_NS, file, (uint16_t)entry->when}
               : (gp_arrival_t){.file = -1};
}

gp_arrivals_t *gp_arrivals_create(const gp_report_t *report)
{
    gp_arrivals_t *arrivals = gp_alloc(sizeof *arrivals);
    arrivals->report = report;
    arrivals->tables = gp_alloc(report->run.count * sizeof *arrivals->tables);
    return arrivals;
}

static uint32_t check_of(uint64_t key)
{
    return (uint32_t)(key >> 32) | 1;
}

/* The key's slot, or the empty one where it belongs. */
static entry_t *locate(const table_t *table, uint64_t key)
{
    size_t at = (uint32_t)key * (uint64_t)table->size >> 32;
    while (table->slots[at].whose && table->slots[at].whose != check_of(key))
        at = at + 1 < table->size ? at + 1 : 0;
    return &table->slots[at];
}

static uint64_t key_of_return(uint64_t id)
{
    return gp_hash_mix(id);
}

static row_t *row_of(gp_arrivals_t *arrivals, const gp_event_t *collective)
{
    const gp_key_t key = gp_key(collective->id, (uint32_t)collective->number / ROWS_IN_CHUNK);
    row_t *chunk = gp_map_get(&arrivals->chunks, key);
    if (!chunk)
        gp_map_put(&arrivals->chunks, key, chunk = gp_alloc(ROWS_IN_CHUNK * sizeof *chunk));
    return &chunk[(uint32_t)collective->number % ROWS_IN_CHUNK];
}

static void add(gp_arrivals_t *arrivals, int file, const gp_event_t *event, uint64_t key,
                uint64_t ns, uint16_t site)
{
    if (event->op == GP_OP_COLLECTIVE) {
        row_t *row = row_of(arrivals, event);
        row->members = gp_grow(row->members, row->count, sizeof *row->members);
        const entry_t member = row->members[row->count++] = entry_of(ns, site, (uint32_t)file + 1);
        row->last = member.when >= row->last.when ? member : row->last;
    } else if (event->op != GP_OP_CALL) {
        *locate(&arrivals->tables[file], key) = entry_of(ns, site, check_of(key));
    }
}

static const gp_stay_t *return_to(gp_history_t *history, const gp_event_t *event)
{
    const gp_stay_t *stay = gp_history_stay_at(history, event->end_ns);
    return stay && stay->flags & GP_STAY_RETURNS && stay->start_ns > event->start_ns ? stay : NULL;
}

void gp_arrivals_add(gp_arrivals_t *arrivals, int file, gp_history_t *history)
{
    const gp_event_t *events = history->events;
    size_t count = 0;
    for (size_t i = 0; i < history->event_count; i++)
        if (events[i].op <= GP_OP_RECV)
            count += return_to(history, &events[i]) ? 2 : 1;
    table_t *table = &arrivals->tables[file];
    table->size = count + count / 4 + 1;
    table->slots = gp_alloc(table->size * sizeof *table->slots);
    for (size_t i = 0; i < history->event_count; i++) {
        const gp_stay_t *back = return_to(history, &events[i]);
        add(arrivals, file, &events[i], events[i].id, events[i].start_ns, events[i].site);
        table->has_returns |= back != NULL;
        if (back)
            add(arrivals, file, &events[i], key_of_return(events[i].id), back->start_ns,
                back->site);
    }
}

static gp_arrival_t find(const gp_arrivals_t *arrivals, const gp_event_t *message, bool returning)
{
    const gp_file_t *file = gp_report_file(arrivals->report, message->peer);
    const int index = file ? (int)(file - arrivals->report->run.files) : -1;
    const table_t *table = file ? &arrivals->tables[index] : NULL;
    const bool may_have = table && (returning ? table->has_returns : table->size);
    return arrival_of(may_have ? locate(table, returning ? key_of_return(message->id) : message->id)
                               : NULL,
                      index);
}

gp_arrival_t gp_arrivals_post(const gp_arrivals_t *arrivals, const gp_event_t *message)
{
    return find(arrivals, message, false);
}

gp_arrival_t gp_arrivals_return(const gp_arrivals_t *arrivals, const gp_event_t *message)
{
    return find(arrivals, message, true);
}

static int by_time(const void *left, const void *right)
{
    const uint64_t a = ((const entry_t *)left)->when, b = ((const entry_t *)right)->when;
    return (a > b) - (a < b);
}

gp_arrival_t gp_arrivals_last(gp_arrivals_t *arrivals, const gp_event_t *collective, uint64_t ns)
{
    row_t *row = row_of(arrivals, collective);
    if (arrival_of(&row->last, 0).ns <= ns)
        return arrival_of(&row->last, (int)row->last.whose - 1);
    if (!row->sorted)
        qsort(row->members, row->count, sizeof *row->members, by_time);
    row->sorted = true;
    size_t after = 0;
    for (size_t end = row->count; after < end;) {
        const size_t middle = after + (end - after) / 2;
        if (arrival_of(&row->members[middle], 0).ns <= ns)
            after = middle + 1;
        else
            end = middle;
    }
    const entry_t *last = after ? &row->members[after - 1] : NULL;
    return arrival_of(last, last ? (int)last->whose - 1 : -1);
}

static void free_chunk(void *argument)
{
    row_t *chunk = argument;
    for (size_t i = 0; i < ROWS_IN_CHUNK; i++)
        free(chunk[i].members);
    free(chunk);
}

void gp_arrivals_destroy(gp_arrivals_t *arrivals)
{
    for (size_t i = 0; i < arrivals->report->run.count; i++)
        free(arrivals->tables[i].slots);
    free(arrivals->tables);
    gp_map_clear(&arrivals->chunks, free_chunk);
    free(arrivals);
}
