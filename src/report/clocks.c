#include "report/clocks.h"

#include "base/clock.h"
#include "base/hash.h"

#include <math.h>
#include <stdlib.h>

uint64_t *gp_clocks_by_start(const gp_report_t *report)
{
    const gp_run_t *run = &report->run;
    uint64_t *shifts = gp_alloc(run->count * sizeof *shifts);
    gp_map_t earliest = {0};
    for (size_t i = 0; i < run->count; i++) {
        gp_file_header_t *header = &run->files[i].header;
        const gp_file_header_t *first = gp_map_get(&earliest, gp_key(header->machine, 0));
        if (!first || header->started_ns < first->started_ns)
            gp_map_put(&earliest, gp_key(header->machine, 0), header);
    }
    for (size_t i = 0; i < run->count; i++) {
        const gp_file_header_t *header = &run->files[i].header;
        const gp_file_header_t *first = gp_map_get(&earliest, gp_key(header->machine, 0));
        shifts[i] = header->started_ns - first->started_ns;
    }
    gp_map_clear(&earliest, NULL);
    return shifts;
}

/* In a short run, ranks leave a barrier further apart than clocks drift. */
double *gp_clocks_rates(const gp_report_t *report, const uint64_t *shifts)
{
    const double most_drift = 1e-3;
    const gp_run_t *run = &report->run;
    double *rates = gp_alloc(run->count * sizeof *rates);
    gp_map_t ends = {0};
    for (size_t i = 0; i < run->count; i++) {
        const gp_file_header_t *header = &run->files[i].header;
        uint64_t *end = gp_map_get(&ends, gp_key(header->machine, 0));
        if (!end)
            gp_map_put(&ends, gp_key(header->machine, 0), end = gp_alloc(sizeof *end));
        if (header->ended_ns > 10 * GP_SECOND && (!*end || header->ended_ns + shifts[i] < *end))
            *end = header->ended_ns + shifts[i];
    }
    const uint64_t *first = gp_map_get(&ends, gp_key(run->files[0].header.machine, 0));
    for (size_t i = 0; i < run->count; i++) {
        const uint64_t *end = gp_map_get(&ends, gp_key(run->files[i].header.machine, 0));
        const double rate = *end ? (double)*first / (double)*end : 1;
        rates[i] = fabs(rate - 1) < most_drift ? rate : 1;
    }
    gp_map_clear(&ends, free);
    return rates;
}

uint64_t gp_message_id(const gp_entry_t *entry)
{
    const gp_receipt_t *r = entry->receipt;
    uint64_t here = (uint32_t)entry->source->rank, there = (uint32_t)r->peer;
    if (entry->sequence < 0 || r->op == GP_OP_COLLECTIVE)
        return 0;
    uint64_t ranks = r->op == GP_OP_SEND ? here << 32 | there : there << 32 | here;
    return gp_hash_pair(gp_hash_pair(gp_hash_pair(r->comm, ranks), (uint32_t)r->tag),
                        (uint64_t)entry->sequence) |
           1;
}

typedef struct node {
    uint64_t later;
} node_t;

/* The node `to` must move at least this much later than `from`. */
typedef struct bound {
    node_t *from, *to;
    int64_t ns;
} bound_t;

typedef struct alignment {
    const uint64_t *shifts;
    uint64_t one_in; /* messages that are looked at */
    gp_op_t op;
    gp_map_t nodes, sent, bounds;
} alignment_t;

static node_t *node_of(alignment_t *a, const gp_file_t *file)
{
    gp_key_t key = gp_key(file->header.machine, 0);
    node_t *node = gp_map_get(&a->nodes, key);
    if (!node)
        gp_map_put(&a->nodes, key, node = gp_alloc(sizeof *node));
    return node;
}

static void add_bound(alignment_t *a, node_t *from, node_t *to, int64_t ns)
{
    gp_key_t key = gp_key((uintptr_t)from, (uintptr_t)to);
    bound_t *bound = gp_map_get(&a->bounds, key);
    if (bound && bound->ns >= ns)
        return;
    if (!bound)
        gp_map_put(&a->bounds, key, bound = gp_alloc(sizeof *bound));
    *bound = (bound_t){from, to, ns};
}

static void look_at(const gp_entry_t *entry, void *argument)
{
    alignment_t *a = argument;
    const gp_source_t *source = entry->source;
    const gp_receipt_t *r = entry->receipt;
    const gp_file_t *other = gp_report_file(source->report, r->peer);
    if (r->op != a->op || !other || other->header.machine == source->file->header.machine ||
        !gp_receipt_delivered(r))
        return;
    uint64_t id = gp_message_id(entry);
    if (!id || (id >> 1) % a->one_in)
        return;
    uint64_t shift = a->shifts[source->file - source->report->run.files];
    uint64_t *sent = gp_map_get(&a->sent, gp_key(id, 0));
    if (r->op == GP_OP_SEND && !sent) {
        gp_map_put(&a->sent, gp_key(id, 0), sent = gp_alloc(sizeof *sent));
        *sent = r->start_ns + shift;
    } else if (r->op == GP_OP_RECV && sent) {
        add_bound(a, node_of(a, other), node_of(a, source->file),
                  (int64_t)(*sent - gp_receipt_end(r) - shift));
    }
}

/* Clocks that drift apart can leave no answer; then the last round's stands. */
static void relax(const alignment_t *a)
{
    enum { MOST_ROUNDS = 64 };
    bool moved = true;
    for (size_t round = 0; moved && round < gp_min(a->nodes.count, MOST_ROUNDS); round++) {
        size_t cursor = 0;
        moved = false;
        for (const bound_t *bound; (bound = gp_map_next(&a->bounds, &cursor));) {
            uint64_t least = bound->from->later + (uint64_t)bound->ns;
            if ((int64_t)(least - bound->to->later) > 0) {
                bound->to->later = least;
                moved = true;
            }
        }
    }
}

void gp_clocks_by_messages(gp_report_t *report, uint64_t *shifts)
{
    enum { MOST_MESSAGES = 400000 };
    const gp_run_t *run = &report->run;
    alignment_t a = {.shifts = shifts};
    for (size_t i = 0; i < run->count; i++) {
        node_of(&a, &run->files[i]);
        a.one_in += run->files[i].header.file_bytes / sizeof(gp_receipt_t) / 2;
    }
    a.one_in = a.one_in / MOST_MESSAGES + 1;
    for (a.op = GP_OP_SEND; a.op <= GP_OP_RECV && a.nodes.count > 1; a.op++)
        gp_report_entries(report, "lining up the clocks", true, look_at, &a);
    relax(&a);
    for (size_t i = 0; i < run->count; i++)
        shifts[i] += node_of(&a, &run->files[i])->later;
    gp_map_clear(&a.nodes, free);
    gp_map_clear(&a.sent, free);
    gp_map_clear(&a.bounds, free);
}
