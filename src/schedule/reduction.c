/* Reductions, one segment of the vector at a time.
 *
 * All but the scans halve it between ever farther members of a group. Every number is combined in
 * one order, which depends on the size of the group alone: first pairs among the lowest members,
 * until a power of two is left, and then ((0 1) (2 3)) and so on. One rank computes each number,
 * and the others get a copy.
 *
 * The group is all ranks; or first each node, and then one rank of each node for each lane. A lane
 * is a range of the vector that crosses the network by its own rank, and so by that rank's NIC. */
#include "base/status.h"
#include "schedule/schedule.h"

enum { EVERY_RANK = -1, NONE = -1 };

typedef struct range {
    size_t begin, end;
} range_t;

typedef struct group {
    const gp_node_map_t *map; /* NULL for all ranks */
    int node, lane;           /* one of these is NONE */
    int participants, paired; /* a power of two, and the members that are over it */
    int me;
    range_t whole; /* what it reduces */
} group_t;

/* The places are those of the segment's first byte, and ranges count from there. */
typedef struct segment {
    gp_schedule_t *schedule;
    const gp_coll_shape_t *shape;
    size_t at, bytes;
    gp_operand_t mine, sums; /* the first is this rank's numbers so far */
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
                   .sums = {GP_AREA_SUMS, 0}};
    if (sums_in_result && shape->in_is_workable)
        g.sums = (gp_operand_t){GP_AREA_IN, at};
    return g;
}

static void make_workable(segment_t *g)
{
    if (g->shape->out_is_workable)
        return;
    copy(g, g->sums, g->mine, g->bytes);
    g->mine = g->sums;
}

/* Takes in the other rank's numbers in `range`. This rank's are the left operands if it is `lower`.
 */
static void combine(segment_t *g, int other, bool lower, range_t range)
{
    const size_t bytes = range.end - range.begin;
    const gp_operand_t operands[] = {moved(g->mine, range.begin), arriving};
    gp_schedule_receive(g->schedule, other, arriving, bytes);
    gp_schedule_fence(g->schedule);
    gp_schedule_add(g->schedule, (gp_coll_step_t){GP_STEP_REDUCE, .to = moved(g->sums, range.begin),
                                                  operands[!lower], operands[lower], bytes});
    g->mine = g->sums;
}

static int power_of_two_in(int count)
{
    return 1 << (31 - __builtin_clz((unsigned)count));
}

static group_t sized(group_t group, int count)
{
    group.participants = power_of_two_in(count);
    group.paired = count - group.participants;
    return group;
}

static int participant_of(const group_t *group, int member)
{
    return member < 2 * group->paired ? member / 2 : member - group->paired;
}

static int member_of(const group_t *group, int participant)
{
    return participant < group->paired ? 2 * participant : participant + group->paired;
}

static int lane_rank(const gp_node_map_t *map, int node, int lane)
{
    const group_t within = sized((group_t){0}, gp_node_size(map, node));
    return gp_node_rank(map, node, member_of(&within, lane));
}

static int rank_of_member(const group_t *group, int member)
{
    return !group->map           ? member
           : group->lane == NONE ? gp_node_rank(group->map, group->node, member)
                                 : lane_rank(group->map, member, group->lane);
}

static int rank_of(const group_t *group, int participant)
{
    return rank_of_member(group, member_of(group, participant));
}

static range_t half_of(const segment_t *g, range_t range, bool upper)
{
    const size_t width = g->shape->width;
    const size_t middle = range.begin + (range.end - range.begin) / width / 2 * width;
    return upper ? (range_t){middle, range.end} : (range_t){range.begin, middle};
}

/* What a participant is left with before the partner at that distance. */
static range_t range_before(const segment_t *g, const group_t *group, int participant, int distance)
{
    range_t range = group->whole;
    for (int bit = 1; bit < distance; bit *= 2)
        range = half_of(g, range, participant & bit);
    return range;
}

static bool sits_out(const group_t *group)
{
    return group->me < 2 * group->paired && group->me % 2;
}

/* All ranks, or those of this rank's node. */
static group_t first_group(const segment_t *g)
{
    const gp_node_map_t *map = g->shape->nodes;
    const int rank = g->shape->rank, node = map ? map->node_of[rank] : NONE;
    return sized(
        (group_t){map, node, NONE, .me = map ? map->place_of[rank] : rank, .whole = {0, g->bytes}},
        map ? gp_node_size(map, node) : g->shape->ranks);
}

static int lanes_of(const gp_node_map_t *map)
{
    return power_of_two_in(map->fewest_ranks);
}

static group_t lane_group(const segment_t *g, const group_t *node, int lane)
{
    return sized((group_t){node->map, NONE, lane, .me = node->node,
                           .whole = range_before(g, node, lane, lanes_of(node->map))},
                 node->map->count);
}

/* Afterwards each participant's last range is whole in its `mine`. */
static void halve(segment_t *g, const group_t *group)
{
    const int me = participant_of(group, group->me);
    if (sits_out(group)) {
        send(g, rank_of(group, me), g->mine, group->whole);
        gp_schedule_fence(g->schedule);
        return;
    }
    if (group->me < 2 * group->paired)
        combine(g, rank_of_member(group, group->me + 1), true, group->whole);
    for (int distance = 1; distance < group->participants; distance *= 2) {
        const int other = me ^ distance;
        send(g, rank_of(group, other), g->mine, range_before(g, group, other, 2 * distance));
        combine(g, rank_of(group, other), me < other, range_before(g, group, me, 2 * distance));
    }
}

/* Retraces the halving until there are so many `parts`, towards the root's participant or at every
 * one. Returns whether this rank is left with one. */
static bool gather_halves(const segment_t *g, const group_t *group, int root, int parts)
{
    const int me = participant_of(group, group->me);
    bool gathers = !sits_out(group);
    for (int distance = group->participants / 2; gathers && distance >= parts; distance /= 2) {
        const int other = me ^ distance;
        gathers = root == EVERY_RANK || !((me ^ participant_of(group, root)) & distance);
        if (gathers)
            receive(g, rank_of(group, other), g->sums, range_before(g, group, other, 2 * distance));
        if (root == EVERY_RANK || !gathers)
            send(g, rank_of(group, other), g->sums, range_before(g, group, me, 2 * distance));
        gp_schedule_fence(g->schedule);
    }
    return gathers;
}

/* `root` is a member. */
static void reduce_in(segment_t *g, const group_t *group, int root)
{
    const int me = group->me;
    halve(g, group);
    gather_halves(g, group, root, 1);
    if (sits_out(group) && (root == EVERY_RANK || root == me))
        receive(g, rank_of_member(group, me - 1), g->mine = g->sums, group->whole);
    if (me < 2 * group->paired && !sits_out(group) && (root == EVERY_RANK || root == me + 1))
        send(g, rank_of_member(group, me + 1), g->mine, group->whole);
    gp_schedule_fence(g->schedule);
}

/* Reduces within the node. Returns the lane that this rank then holds, or NONE. */
static int reduce_into_lanes(segment_t *g, const group_t *node)
{
    halve(g, node);
    return gather_halves(g, node, 0, lanes_of(node->map)) ? participant_of(node, node->me) : NONE;
}

/* All ranks take the lanes in one order, so no fence can make them deadlock. */
static void join_lanes(segment_t *g, const group_t *node, int root)
{
    const int rank = g->shape->rank;
    for (int lane = 0; lane < lanes_of(node->map); lane++) {
        const range_t range = lane_group(g, node, lane).whole;
        const int holder = rank_of(node, lane);
        for (int member = 0; member < node->participants + node->paired; member++) {
            const int to = rank_of_member(node, member);
            if (to == holder || (root != EVERY_RANK && root != to))
                continue;
            if (holder == rank)
                send(g, to, g->sums, range);
            else if (to == rank)
                receive(g, holder, g->mine = g->sums, range);
        }
    }
    gp_schedule_fence(g->schedule);
}

static void reduce_by_nodes(segment_t *g, const group_t *node, int root)
{
    const int lane = reduce_into_lanes(g, node);
    if (lane != NONE) {
        const group_t across = lane_group(g, node, lane);
        reduce_in(g, &across, root == EVERY_RANK ? root : node->map->node_of[root]);
    }
    join_lanes(g, node, root);
}

static void reduce_to(gp_schedule_t *schedule, const gp_coll_shape_t *shape, int root)
{
    const bool gets = root == EVERY_RANK || root == shape->rank;
    for (size_t at = 0; at < shape->bytes; at += shape->segment) {
        segment_t g = open_segment(schedule, shape, at, gets);
        const group_t group = first_group(&g);
        make_workable(&g);
        (shape->nodes ? reduce_by_nodes : reduce_in)(&g, &group, root);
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
static void deal(const segment_t *g, const group_t *group, int participant, int distance,
                 int *owner)
{
    if (group->node != NONE && distance == lanes_of(group->map)) {
        const group_t across = lane_group(g, group, participant);
        deal(g, &across, 0, 1, owner);
    } else if (distance == group->participants) {
        deal_range(g, rank_of(group, participant), range_before(g, group, participant, distance),
                   owner);
    } else {
        deal(g, group, participant, 2 * distance, owner);
        deal(g, group, participant | distance, 2 * distance, owner);
    }
}

/* In place, a share lands no later in the buffer than its numbers lay, and those have been used. */
void gp_build_reduce_scatter(gp_schedule_t *schedule, const gp_coll_shape_t *shape)
{
    int owner = 0;
    for (size_t at = 0; at < shape->bytes; at += shape->segment) {
        segment_t g = open_segment(schedule, shape, at, false);
        const group_t group = first_group(&g);
        make_workable(&g);
        if (!shape->nodes)
            halve(&g, &group);
        const int lane = shape->nodes ? reduce_into_lanes(&g, &group) : NONE;
        if (lane != NONE) {
            const group_t across = lane_group(&g, &group, lane);
            halve(&g, &across);
        }
        deal(&g, &group, 0, 1, &owner);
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
            combine(g, (int)(rank - distance), false, (range_t){0, g->bytes});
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
