/* The collectives that only move blocks. A rank's own goes by a message to itself, since its two
 * datatypes may differ. */
#include "schedule/schedule.h"

static int wrapped(const gp_coll_shape_t *shape, long long rank)
{
    return (int)((rank + shape->ranks) % shape->ranks);
}

static gp_operand_t out_block(int number)
{
    return (gp_operand_t){GP_AREA_OUT, (size_t)number};
}

static gp_operand_t in_block(int number)
{
    return (gp_operand_t){GP_AREA_IN, (size_t)number};
}

static void move_own(gp_schedule_t *s, const gp_coll_shape_t *shape, int to, int from)
{
    if (shape->in_place)
        return;
    gp_schedule_receive(s, shape->rank, in_block(to), 0);
    gp_schedule_send(s, shape->rank, out_block(from), 0);
}

/* The ranks of a tree: all of them, one of each node, or those of this rank's node. */
typedef enum level { ALL_RANKS, ACROSS_NODES, WITHIN_NODE } level_t;

/* The rank that brings a broadcast to that node. */
static int leader_of(const gp_coll_shape_t *shape, int node)
{
    return node == shape->nodes->node_of[shape->root] ? shape->root
                                                      : gp_node_rank(shape->nodes, node, 0);
}

static int rank_in_tree(const gp_coll_shape_t *shape, level_t level, long long member)
{
    return level == ALL_RANKS ? (int)member
           : level == ACROSS_NODES
               ? leader_of(shape, (int)member)
               : gp_node_rank(shape->nodes, shape->nodes->node_of[shape->rank], (int)member);
}

/* A binomial tree, in which the farthest members are served first. */
static void spread(gp_schedule_t *s, const gp_coll_shape_t *shape, level_t level, long long count,
                   int me, int root)
{
    const long long mine = (me - root + count) % count;
    long long distance = 1;
    while (distance < count && !(mine & distance))
        distance *= 2;
    if (mine)
        gp_schedule_receive(s, rank_in_tree(shape, level, (me - distance + count) % count),
                            in_block(0), 0);
    while ((distance /= 2) > 0) {
        gp_schedule_fence(s);
        if (mine + distance < count)
            gp_schedule_send(s, rank_in_tree(shape, level, (me + distance) % count), in_block(0),
                             0);
    }
}

void gp_build_broadcast(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    const gp_node_map_t *map = shape->nodes;
    if (!map) {
        spread(s, shape, ALL_RANKS, shape->ranks, shape->rank, shape->root);
        return;
    }
    const int node = map->node_of[shape->rank], leader = leader_of(shape, node);
    if (shape->rank == leader)
        spread(s, shape, ACROSS_NODES, map->count, node, map->node_of[shape->root]);
    spread(s, shape, WITHIN_NODE, gp_node_size(map, node), map->place_of[shape->rank],
           map->place_of[leader]);
}

/* Every block must cross the root's link, so large ones gain nothing from a tree. */
void gp_build_gather(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    if (shape->rank != shape->root) {
        gp_schedule_send(s, shape->root, out_block(0), 0);
        return;
    }
    move_own(s, shape, shape->rank, 0);
    for (int from = 0; from < shape->ranks; from++)
        if (from != shape->rank)
            gp_schedule_receive(s, from, in_block(from), 0);
}

void gp_build_scatter(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    if (shape->rank != shape->root) {
        gp_schedule_receive(s, shape->root, in_block(0), 0);
        return;
    }
    move_own(s, shape, 0, shape->rank);
    for (int to = 0; to < shape->ranks; to++)
        if (to != shape->rank)
            gp_schedule_send(s, to, out_block(to), 0);
}

static gp_operand_t own_block(const gp_coll_shape_t *shape)
{
    return shape->in_place ? in_block(shape->rank) : out_block(0);
}

/* The rank of that node at which a block enters it. A node's ranks take turns, and so its NICs. */
static int gateway_of(const gp_node_map_t *map, int node, int owner)
{
    return gp_node_rank(map, node, map->place_of[owner] % gp_node_size(map, node));
}

static void share_within_node(gp_schedule_t *s, const gp_coll_shape_t *shape, int from_node)
{
    const gp_node_map_t *map = shape->nodes;
    const int node = map->node_of[shape->rank];
    for (int i = 0; i < gp_node_size(map, from_node); i++) {
        const int owner = gp_node_rank(map, from_node, i), gateway = gateway_of(map, node, owner);
        if (gateway != shape->rank)
            gp_schedule_receive(s, gateway, in_block(owner), 0);
        for (int place = 0; gateway == shape->rank && place < gp_node_size(map, node); place++)
            if (place != map->place_of[gateway])
                gp_schedule_send(s, gp_node_rank(map, node, place),
                                 owner == gateway ? own_block(shape) : in_block(owner), 0);
    }
}

/* While one node's blocks cross the network, the last one's are shared inside. */
static void allgather_by_nodes(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    const gp_node_map_t *map = shape->nodes;
    const int node = map->node_of[shape->rank];
    s->unbounded = true;
    for (int step = 1; step <= map->count; step++) {
        const int from = (node - step + map->count) % map->count;
        for (int i = 0; from != node && i < gp_node_size(map, from); i++) {
            const int owner = gp_node_rank(map, from, i);
            if (gateway_of(map, node, owner) == shape->rank)
                gp_schedule_receive(s, owner, in_block(owner), 0);
        }
        if (from != node)
            gp_schedule_send(s, gateway_of(map, (node + step) % map->count, shape->rank),
                             own_block(shape), 0);
        share_within_node(s, shape, (from + 1) % map->count);
        gp_schedule_fence(s);
    }
}

/* A ring: every link carries each block once, and a rank needs only its two neighbours. */
void gp_build_allgather(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    gp_operand_t passing = own_block(shape);
    move_own(s, shape, shape->rank, 0);
    if (shape->nodes) {
        allgather_by_nodes(s, shape);
        return;
    }
    for (int step = 1; step < shape->ranks; step++) {
        const gp_operand_t arriving = in_block(wrapped(shape, shape->rank - step));
        gp_schedule_receive(s, wrapped(shape, shape->rank - 1), arriving, 0);
        gp_schedule_send(s, wrapped(shape, shape->rank + 1LL), passing, 0);
        gp_schedule_fence(s);
        passing = arriving;
    }
}

/* In each step every rank has a different partner. In place, one block at a time is copied aside.
 */
void gp_build_alltoall(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    for (int step = 0; step < shape->ranks; step++) {
        const int from = wrapped(shape, shape->rank - step);
        const int to = wrapped(shape, (long long)shape->rank + step);
        const int with = wrapped(shape, step - shape->rank);
        if (!shape->in_place) {
            gp_schedule_receive(s, from, in_block(from), 0);
            gp_schedule_send(s, to, out_block(to), 0);
        } else if (with != shape->rank) {
            gp_schedule_add(s, (gp_coll_step_t){GP_STEP_SEND_COPY, with, .from = in_block(with)});
            gp_schedule_receive(s, with, in_block(with), 0);
            gp_schedule_fence(s);
        }
    }
}

void gp_build_linear_broadcast(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    if (shape->rank != shape->root)
        gp_schedule_receive(s, shape->root, in_block(0), 0);
    for (int step = 1; shape->rank == shape->root && step < shape->ranks; step++)
        gp_schedule_send(s, wrapped(shape, (long long)shape->rank + step), in_block(0), 0);
}

void gp_build_linear_allgather(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    move_own(s, shape, shape->rank, 0);
    for (int step = 1; step < shape->ranks; step++) {
        const int from = wrapped(shape, shape->rank - step);
        gp_schedule_receive(s, from, in_block(from), 0);
        gp_schedule_send(s, wrapped(shape, (long long)shape->rank + step), own_block(shape), 0);
    }
}

/* Neighbours list each other in no common order, so a fence could deadlock. Where one rank is both
 * neighbours in a dimension, what it sends downwards arrives from above. */
static void exchange_with_neighbours(gp_schedule_t *s, const gp_coll_shape_t *shape, bool one_block)
{
    s->unbounded = true;
    for (int i = 0; i < shape->sources.count; i++) {
        const int block = shape->cartesian ? i ^ 1 : i;
        if (shape->sources.ranks[block] >= 0)
            gp_schedule_receive(s, shape->sources.ranks[block], in_block(block), 0);
    }
    for (int i = 0; i < shape->destinations.count; i++)
        if (shape->destinations.ranks[i] >= 0)
            gp_schedule_send(s, shape->destinations.ranks[i], out_block(one_block ? 0 : i), 0);
}

void gp_build_neighbour_allgather(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    exchange_with_neighbours(s, shape, true);
}

void gp_build_neighbour_alltoall(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    exchange_with_neighbours(s, shape, false);
}
