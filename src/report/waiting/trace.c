/* Follows waits back along their chains. A rank that was late because it had itself waited, since
 * the two last met, passes that much of the blame on. */
#include "report/waiting/waits.h"

#include <stdlib.h>

enum { MOST_LOOKED_AT = 64 };

typedef struct earlier {
    uint64_t ns;
    uint32_t origin; /* that most of it goes back to */
} earlier_t;

/* Of the waits of a rank that have been traced, those since then. One for `other` is a later
 * meeting with it, and moves `*since` up. */
static earlier_t waited_since(const gp_waits_t *waits, int file, size_t traced, uint64_t *since,
                              int other)
{
    const gp_wait_t *own = waits->all + waits->ranks[file].first_wait;
    earlier_t earlier = {0};
    int64_t lead = 0; /* of the origin's rank, in a running vote */
    for (size_t i = traced; i-- > 0 && traced - i <= MOST_LOOKED_AT && own[i].end_ns > *since;) {
        if (own[i].late == other) {
            *since = own[i].end_ns;
            break;
        }
        const uint64_t ns = gp_min((uint64_t)own[i].ns, own[i].end_ns - *since);
        const gp_wait_t *root = gp_wait_root(waits, &own[i]);
        earlier.ns += ns;
        lead += root->late == waits->all[earlier.origin].late && lead ? (int64_t)ns : -(int64_t)ns;
        if (lead < 0) {
            lead = -lead;
            earlier.origin = (uint32_t)(root - waits->all);
        }
    }
    return earlier;
}

static void trace(gp_waits_t *waits, int file, const size_t *traced)
{
    gp_wait_t *wait = &waits->all[waits->ranks[file].first_wait + traced[file]];
    uint64_t since = wait->end_ns - gp_min(wait->end_ns, (uint64_t)wait->window_ns);
    const earlier_t theirs = waited_since(waits, wait->late, traced[wait->late], &since, file);
    /* What held both ranks up alike made neither late for the other. */
    const uint64_t own = theirs.ns ? waited_since(waits, file, traced[file], &since, -1).ns : 0;
    const bool passes = theirs.ns > own && waits->all[theirs.origin].late != file;
    wait->origin = theirs.origin;
    wait->passed_ns = !passes                               ? 0
                      : (float)(theirs.ns - own) < wait->ns ? (float)(theirs.ns - own)
                                                            : wait->ns;
    for (int part = 0; part < 2; part++) {
        const gp_blame_t blame = gp_wait_blame(waits, wait, part);
        waits->ranks[blame.root->late].caused_ns += blame.ns;
    }
}

/* Each rank that has waits left, in a heap by the end of its next. */
typedef struct turn {
    uint64_t end_ns;
    int file;
} turn_t;

static void sink(turn_t *heap, size_t count, size_t at)
{
    const turn_t turn = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].end_ns < heap[child].end_ns;
        if (heap[child].end_ns >= turn.end_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = turn;
}

void gp_waits_trace(gp_waits_t *waits)
{
    size_t *traced = gp_alloc(waits->rank_count * sizeof *traced), count = 0;
    turn_t *heap = gp_alloc(waits->rank_count * sizeof *heap);
    for (size_t i = 0; i < waits->rank_count; i++)
        if (waits->ranks[i].wait_count)
            heap[count++] = (turn_t){waits->all[waits->ranks[i].first_wait].end_ns, (int)i};
    for (size_t at = count; at-- > 0;)
        sink(heap, count, at);
    while (count) {
        const int file = heap[0].file;
        const gp_rank_time_t *rank = &waits->ranks[file];
        trace(waits, file, traced);
        if (++traced[file] < rank->wait_count)
            heap[0].end_ns = waits->all[rank->first_wait + traced[file]].end_ns;
        else
            heap[0] = heap[--count];
        sink(heap, count, 0);
    }
    free(heap);
    free(traced);
}

const gp_wait_t *gp_wait_before(const gp_waits_t *waits, const gp_wait_t *wait)
{
    const gp_wait_t *theirs = waits->all + waits->ranks[wait->late].first_wait;
    const gp_wait_t *origin = &waits->all[wait->origin];
    if (wait->passed_ns <= 0)
        return NULL;
    size_t ended = 0;
    for (size_t end = waits->ranks[wait->late].wait_count; ended < end;) {
        const size_t middle = ended + (end - ended) / 2;
        if (theirs[middle].end_ns <= wait->end_ns)
            ended = middle + 1;
        else
            end = middle;
    }
    for (size_t i = ended; i-- > 0 && ended - i <= MOST_LOOKED_AT;)
        if (gp_wait_root(waits, &theirs[i]) == origin)
            return &theirs[i];
    return origin;
}
