/* The collectives that only move data. */
#include "engine/collective/algorithms.h"

static int wrapped(const gp_coll_t *coll, long long rank)
{
    return (int)((rank + coll->size) % coll->size);
}

/* A binomial tree. The farthest ranks are served first, so that where a node's ranks are numbered
 * together, few copies leave it. */
void gp_broadcast(gp_coll_t *coll)
{
    const gp_operation_t *o = coll->operation;
    gp_data_block_t data = gp_descriptor_block(&o->in, 0);
    long long mine = wrapped(coll, coll->rank - o->root);
    long long distance = 1;
    while (distance < coll->size && !(mine & distance))
        distance *= 2;
    if (mine)
        gp_coll_receive(coll, wrapped(coll, coll->rank - distance), data);
    while ((distance /= 2) > 0) {
        gp_coll_wait(coll);
        if (mine + distance < coll->size)
            gp_coll_send(coll, wrapped(coll, coll->rank + distance), data);
    }
}

/* A ring: every link carries each block once, and a rank needs only its two neighbours. */
void gp_allgather(gp_coll_t *coll)
{
    const gp_operation_t *o = coll->operation;
    gp_data_block_t passing = gp_descriptor_block(&o->in, coll->rank);
    if (o->out.blocks) {
        gp_coll_receive(coll, coll->rank, passing);
        passing = gp_descriptor_block(&o->out, 0);
        gp_coll_send(coll, coll->rank, passing);
    }
    for (int step = 1; step < coll->size; step++) {
        gp_data_block_t arriving = gp_descriptor_block(&o->in, wrapped(coll, coll->rank - step));
        gp_coll_receive(coll, wrapped(coll, coll->rank - 1), arriving);
        gp_coll_send(coll, wrapped(coll, coll->rank + 1LL), passing);
        gp_coll_wait(coll);
        passing = arriving;
    }
}

/* In each step every rank has a different partner. In place, one block at a time is copied aside.
 */
void gp_alltoall(gp_coll_t *coll)
{
    const gp_operation_t *o = coll->operation;
    const int steps_at_once = o->out.blocks ? GP_COLL_MOST_POSTED / 2 : 1;
    for (int step = 0; step < coll->size; step++) {
        if (o->out.blocks) {
            int from = wrapped(coll, coll->rank - step);
            int to = wrapped(coll, (long long)coll->rank + step);
            gp_coll_receive(coll, from, gp_descriptor_block(&o->in, from));
            gp_coll_send(coll, to, gp_descriptor_block(&o->out, to));
        } else {
            int with = wrapped(coll, step - coll->rank);
            if (with != coll->rank)
                gp_coll_swap(coll, with, gp_descriptor_block(&o->in, with));
        }
        if ((step + 1) % steps_at_once == 0)
            gp_coll_wait(coll);
    }
}
