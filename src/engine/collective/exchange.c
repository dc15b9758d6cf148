/* The collectives that only move data. */
#include "engine/collective/algorithms.h"

static int wrapped(const gp_team_t *team, long long rank)
{
    return (int)((rank + team->size) % team->size);
}

/* A binomial tree. The farthest ranks are served first, so that where a node's ranks are numbered
 * together, few copies leave it. */
void gp_broadcast(gp_team_t *team)
{
    const gp_operation_t *o = team->operation;
    gp_part_t data = gp_side_part(&o->in, 0);
    long long mine = wrapped(team, team->rank - o->root);
    long long distance = 1;
    while (distance < team->size && !(mine & distance))
        distance *= 2;
    if (mine)
        gp_team_receive(team, wrapped(team, team->rank - distance), data);
    while ((distance /= 2) > 0) {
        gp_team_wait(team);
        if (mine + distance < team->size)
            gp_team_send(team, wrapped(team, team->rank + distance), data);
    }
}

/* A ring: every link carries each block once, and a rank needs only its two neighbours. */
void gp_allgather(gp_team_t *team)
{
    const gp_operation_t *o = team->operation;
    gp_part_t passing = gp_side_part(&o->in, team->rank);
    if (o->out.blocks) {
        gp_team_receive(team, team->rank, passing);
        passing = gp_side_part(&o->out, 0);
        gp_team_send(team, team->rank, passing);
    }
    for (int step = 1; step < team->size; step++) {
        gp_part_t arriving = gp_side_part(&o->in, wrapped(team, team->rank - step));
        gp_team_receive(team, wrapped(team, team->rank - 1), arriving);
        gp_team_send(team, wrapped(team, team->rank + 1LL), passing);
        gp_team_wait(team);
        passing = arriving;
    }
}

/* In each step every rank has a different partner. In place, one block at a time is copied aside.
 */
void gp_alltoall(gp_team_t *team)
{
    const gp_operation_t *o = team->operation;
    const int steps_at_once = o->out.blocks ? GP_TEAM_MOST_POSTED / 2 : 1;
    for (int step = 0; step < team->size; step++) {
        if (o->out.blocks) {
            int from = wrapped(team, team->rank - step);
            int to = wrapped(team, (long long)team->rank + step);
            gp_team_receive(team, from, gp_side_part(&o->in, from));
            gp_team_send(team, to, gp_side_part(&o->out, to));
        } else {
            int with = wrapped(team, step - team->rank);
            if (with != team->rank)
                gp_team_swap(team, with, gp_side_part(&o->in, with));
        }
        if ((step + 1) % steps_at_once == 0)
            gp_team_wait(team);
    }
}
