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

/* A binomial tree. The farthest ranks are served first, so that where a node's ranks are numbered
 * together, few copies leave it. */
void gp_build_broadcast(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    const long long mine = wrapped(shape, shape->rank - shape->root);
    long long distance = 1;
    while (distance < shape->ranks && !(mine & distance))
        distance *= 2;
    if (mine)
        gp_schedule_receive(s, wrapped(shape, shape->rank - distance), in_block(0), 0);
    while ((distance /= 2) > 0) {
        gp_schedule_fence(s);
        if (mine + distance < shape->ranks)
            gp_schedule_send(s, wrapped(shape, shape->rank + distance), in_block(0), 0);
    }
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

/* A ring: every link carries each block once, and a rank needs only its two neighbours. */
void gp_build_allgather(gp_schedule_t *s, const gp_coll_shape_t *shape)
{
    gp_operand_t passing = shape->in_place ? in_block(shape->rank) : out_block(0);
    move_own(s, shape, shape->rank, 0);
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
