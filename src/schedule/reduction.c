/* Reductions, one segment of the vector at a time.
 *
 * All but the scans halve it between ever farther partners. Every number is combined in one order,
 * which depends on the number of ranks alone: first pairs among the lowest ranks, until a power of
 * two is left, and then ((0 1) (2 3)) and so on. One rank computes each number, and the others get
 * a copy. */
#include "base/status.h"
#include "schedule/schedule.h"

enum { EVERY_RANK = -1 };

typedef struct range {
    size_t begin, end;
} range_t;

/* The places are those of the segment's first byte, and ranges count from there. */
typedef struct segment {
    gp_schedule_t *schedule;
    const gp_coll_shape_t *shape;
    size_t at, bytes;
    gp_operand_t mine, sums;  /* the first is this rank's numbers so far */
    int participants, paired; /* a power of two, and the ranks that are over it */
} segment_t;

static const gp_operand_t arriving = {GP_AREA_ARRIVING, 0};

static gp_operand_t moved(gp_operand_t place, size_t by)
{
    return (gp_operand_t){place.area, place.at + by};
}

static void send(const segment_t *g, int to, gp_operand_t from, range_t range)
{
    gp_schedule_send(g->schedule, to, moved(from, range.begin), range.end - range.begin);
}

static void receive(const segment_t *g, int from, gp_operand_t to, range_t range)
{
    gp_schedule_receive(g->schedule, from, moved(to, range.begin), range.end - range.begin);
}

static void copy(const segment_t *g, gp_operand_t to, gp_operand_t from, size_t bytes)
{
    if (to.area != from.area || to.at != from.at)
        gp_schedule_add(g->schedule,
                        (gp_coll_step_t){GP_STEP_COPY, .to = to, .from = from, .bytes = bytes});
}

/* With `sums_in_result`, the segment is worked on where it is to end up, if it can be. */
static segment_t open_segment(gp_schedule_t *schedule, const gp_coll_shape_t *shape, size_t at,
                              bool sums_in_result)
{
    segment_t g = {schedule,
                   shape,
                   at,
                   gp_min(shape->bytes - at, shape->segment),
                   .mine = {GP_AREA_OUT, at},
                   .sums = {GP_AREA_SUMS, 0},
                   .participants = 1};
    if (sums_in_result && shape->in_is_workable)
        g.sums = (gp_operand_t){GP_AREA_IN, at};
    while (g.participants <= shape->ranks / 2)
        g.participants *= 2;
    g.paired = shape->ranks - g.participants;
    return g;
}

static void make_workable(segment_t *g)
{
    if (g->shape->out_is_workable)
        return;
    copy(g, g->sums, g->mine, g->bytes);
    g->mine = g->sums;
}

/* Takes in the other rank's numbers in `range`. The lower rank's are the left operands. */
static void combine(segment_t *g, int other, range_t range)
{
    const size_t bytes = range.end - range.begin;
    const gp_operand_t operands[] = {moved(g->mine, range.begin), arriving};
    const bool lower = g->shape->rank < other;
    gp_schedule_receive(g->schedule, other, arriving, bytes);
    gp_schedule_fence(g->schedule);
    gp_schedule_add(g->schedule, (gp_coll_step_t){GP_STEP_REDUCE, .to = moved(g->sums, range.begin),
                                                  operands[!lower], operands[lower], bytes});
    g->mine = g->sums;
}

static int participant_of(const segment_t *g, int rank)
{
    return rank < 2 * g->paired ? rank / 2 : rank - g->paired;
}

static int rank_of(const segment_t *g, int participant)
{
    return participant < g->paired ? 2 * participant : participant + g->paired;
}

static range_t half_of(const segment_t *g, range_t range, bool upper)
{
    const size_t width = g->shape->width;
    const size_t middle = range.begin + (range.end - range.begin) / width / 2 * width;
    return upper ? (range_t){middle, range.end} : (range_t){range.begin, middle};
}

/* What a participant is left with before the partner at that distance. */
static range_t range_before(const segment_t *g, int participant, int distance)
{
    range_t range = {0, g->bytes};
    for (int bit = 1; bit < distance; bit *= 2)
        range = half_of(g, range, participant & bit);
    return range;
}

static bool sits_out(const segment_t *g)
{
    return g->shape->rank < 2 * g->paired && g->shape->rank % 2;
}

/* Afterwards each participant's last range is whole in its `mine`. */
static void halve(segment_t *g)
{
    const int rank = g->shape->rank, me = participant_of(g, rank);
    make_workable(g);
    if (sits_out(g)) {
        send(g, rank - 1, g->mine, (range_t){0, g->bytes});
        gp_schedule_fence(g->schedule);
        return;
    }
    if (rank < 2 * g->paired)
        combine(g, rank + 1, (range_t){0, g->bytes});
    for (int distance = 1; distance < g->participants; distance *= 2) {
        const int other = me ^ distance;
        send(g, rank_of(g, other), g->mine, range_before(g, other, 2 * distance));
        combine(g, rank_of(g, other), range_before(g, me, 2 * distance));
    }
}

/* Retraces the halving, until the whole segment is at the root's participant, or at every one. */
static void gather_halves(const segment_t *g, int root)
{
    const int me = participant_of(g, g->shape->rank);
    for (int distance = g->participants / 2; distance > 0; distance /= 2) {
        const int other = me ^ distance;
        const bool gathers = root == EVERY_RANK || !((me ^ participant_of(g, root)) & distance);
        if (gathers)
            receive(g, rank_of(g, other), g->sums, range_before(g, other, 2 * distance));
        if (root == EVERY_RANK || !gathers)
            send(g, rank_of(g, other), g->sums, range_before(g, me, 2 * distance));
        gp_schedule_fence(g->schedule);
        if (!gathers)
            return;
    }
}

static void reduce_to(gp_schedule_t *schedule, const gp_coll_shape_t *shape, int root)
{
    const int rank = shape->rank;
    const bool gets = root == EVERY_RANK || root == rank;
    for (size_t at = 0; at < shape->bytes; at += shape->segment) {
        segment_t g = open_segment(schedule, shape, at, gets);
        halve(&g);
        if (!sits_out(&g))
            gather_halves(&g, root);
        else if (gets)
            gp_schedule_receive(schedule, rank - 1, g.mine = g.sums, g.bytes);
        if (rank < 2 * g.paired && !sits_out(&g) && (root == EVERY_RANK || root == rank + 1))
            gp_schedule_send(schedule, rank + 1, g.mine, g.bytes);
        gp_schedule_fence(schedule);
        if (gets)
            copy(&g, (gp_operand_t){GP_AREA_IN, at}, g.mine, g.bytes);
    }
}

void gp_build_reduce(gp_schedule_t *schedule, const gp_coll_shape_t *shape)
{
    reduce_to(schedule, shape, shape->root);
}

void gp_build_allreduce(gp_schedule_t *schedule, const gp_coll_shape_t *shape)
{
    reduce_to(schedule, shape, EVERY_RANK);
}

/* Sends a participant's last range to the ranks whose shares it is of. `owner` only advances. */
static void deal_range(const segment_t *g, int holder, range_t range, int *owner)
{
    const size_t *ends = g->shape->share_ends;
    for (size_t at = g->at + range.begin, bytes; at < g->at + range.end; at += bytes) {
        while (ends[*owner] <= at)
            ++*owner;
        bytes = gp_min(ends[*owner], g->at + range.end) - at;
        const gp_operand_t from = moved(g->mine, at - g->at);
        const gp_operand_t to = {GP_AREA_IN, at - (*owner ? ends[*owner - 1] : 0)};
        if (holder == g->shape->rank && *owner == holder)
            copy(g, to, from, bytes);
        else if (holder == g->shape->rank)
            gp_schedule_send(g->schedule, *owner, from, bytes);
        else if (*owner == g->shape->rank)
            gp_schedule_receive(g->schedule, holder, to, bytes);
    }
}

/* All ranks go through the ranges in the vector's order, so no fence can make them deadlock. */
static void deal(const segment_t *g, int participant, int distance, range_t range, int *owner)
{
    if (distance == g->participants) {
        deal_range(g, rank_of(g, participant), range, owner);
        return;
    }
    deal(g, participant, 2 * distance, half_of(g, range, false), owner);
    deal(g, participant | distance, 2 * distance, half_of(g, range, true), owner);
}

/* In place, a share lands no later in the buffer than its numbers lay, and those have been used. */
void gp_build_reduce_scatter(gp_schedule_t *schedule, const gp_coll_shape_t *shape)
{
    int owner = 0;
    for (size_t at = 0; at < shape->bytes; at += shape->segment) {
        segment_t g = open_segment(schedule, shape, at, false);
        halve(&g);
        deal(&g, 0, 1, (range_t){0, g.bytes}, &owner);
        gp_schedule_fence(schedule);
    }
}

/* Recursive doubling among the ranks from `first` on. */
static void scan_from(segment_t *g, int first)
{
    const int rank = g->shape->rank;
    for (long long distance = 1; distance < g->shape->ranks - first; distance *= 2) {
        if (rank + distance < g->shape->ranks)
            gp_schedule_send(g->schedule, (int)(rank + distance), g->mine, g->bytes);
        if (rank - distance >= first)
            combine(g, (int)(rank - distance), (range_t){0, g->bytes});
        gp_schedule_fence(g->schedule);
    }
    copy(g, (gp_operand_t){GP_AREA_IN, g->at}, g->mine, g->bytes);
}

void gp_build_scan(gp_schedule_t *schedule, const gp_coll_shape_t *shape)
{
    for (size_t at = 0; at < shape->bytes; at += shape->segment) {
        segment_t g = open_segment(schedule, shape, at, true);
        make_workable(&g);
        scan_from(&g, 0);
    }
}

/* A scan of the vectors, each moved up by one rank. */
void gp_build_exscan(gp_schedule_t *schedule, const gp_coll_shape_t *shape)
{
    for (size_t at = 0; at < shape->bytes; at += shape->segment) {
        segment_t g = open_segment(schedule, shape, at, !shape->in_place);
        const gp_operand_t leaving = shape->out_is_workable ? g.mine : arriving;
        if (shape->rank + 1 < shape->ranks) {
            copy(&g, leaving, g.mine, g.bytes);
            gp_schedule_send(schedule, shape->rank + 1, leaving, g.bytes);
        }
        if (shape->rank)
            gp_schedule_receive(schedule, shape->rank - 1, g.mine = g.sums, g.bytes);
        gp_schedule_fence(schedule);
        if (shape->rank)
            scan_from(&g, 1);
    }
}
