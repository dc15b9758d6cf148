/* Divides a node's GPUs, cores and NICs among its ranks. */
#include "base/status.h"
#include "bind/bind.h"

#include <stdlib.h>

typedef struct seat {
    gp_share_t share;
    gp_cpus_t near; /* the granted CPUs that it may be given */
    int due, given; /* cores */
} seat_t;

static gp_cpus_t granted_near(const gp_grant_t *grant, int gpu)
{
    gp_cpus_t near = {0};
    for (int core = 0; core < grant->core_count && gpu != GP_NONE; core++)
        if (gp_cpus_meet(&grant->cores[core], &grant->topo->gpus[gpu].cpus))
            gp_cpus_join(&near, &grant->cores[core]);
    return near;
}

/* Ranks take GPUs in bus order, so neighbours get neighbours. If there are GPUs to spare, those
 * that have no granted core near them come last. */
static void choose_gpus(const gp_grant_t *grant, seat_t *seats)
{
    int order[GP_MAX_GPUS] = {0};
    int keys[GP_MAX_GPUS];
    for (int ordinal = 0; ordinal < grant->gpu_count; ordinal++) {
        gp_cpus_t near = granted_near(grant, grant->gpus[ordinal]);
        bool spare =
            grant->cores_are_common && grant->ranks < grant->gpu_count && gp_cpus_empty(&near);
        int at = ordinal;
        keys[ordinal] = grant->gpus[ordinal] + (spare ? 2 * GP_MAX_GPUS : 0);
        for (; at > 0 && keys[order[at - 1]] > keys[ordinal]; at--)
            order[at] = order[at - 1];
        order[at] = ordinal;
    }
    for (int rank = 0; rank < grant->ranks; rank++) {
        gp_share_t *share = &seats[rank].share;
        share->ordinal = share->gpu = GP_NONE;
        if (!grant->gpu_count)
            continue;
        int place = grant->ranks > grant->gpu_count ? rank * grant->gpu_count / grant->ranks : rank;
        share->ordinal = grant->by_rank ? rank % grant->gpu_count : order[place];
        share->gpu = grant->gpus[share->ordinal];
    }
}

static void find_near_cores(const gp_grant_t *grant, seat_t *seats)
{
    gp_cpus_t all = {0};
    for (int core = 0; core < grant->core_count; core++)
        gp_cpus_join(&all, &grant->cores[core]);
    gp_cpus_t unclaimed = all;
    for (seat_t *seat = seats; seat < seats + grant->ranks; seat++) {
        seat->near = granted_near(grant, seat->share.gpu);
        gp_cpus_drop(&unclaimed, &seat->near);
    }
    for (seat_t *seat = seats; seat < seats + grant->ranks; seat++)
        if (gp_cpus_empty(&seat->near))
            seat->near = gp_cpus_empty(&unclaimed) ? all : unclaimed;
}

/* Dealing cores one at a time gives each rank's due. They are then handed out in runs, since
 * neighbouring cores share caches. `users` counts the ranks on each core. */
static void deal_cores(const gp_grant_t *grant, seat_t *seats, int *users)
{
    for (int pass = 0; pass < 2; pass++) {
        for (int core = 0; core < grant->core_count; core++) {
            seat_t *best = NULL;
            for (seat_t *seat = seats; seat < seats + grant->ranks; seat++) {
                if (!gp_cpus_meet(&seat->near, &grant->cores[core]))
                    continue;
                /* In the second pass, a rank with fewer cores to choose from goes first. */
                if (pass ? seat->given < seat->due &&
                               (!best || gp_cpus_count(&seat->near) < gp_cpus_count(&best->near))
                         : !best || seat->due < best->due)
                    best = seat;
            }
            if (best && pass) {
                gp_cpus_join(&best->share.cpus, &grant->cores[core]);
                best->given++;
                users[core]++;
            } else if (best) {
                best->due++;
            }
        }
    }
}

/* Frees the last core of the rank that has most, if that leaves it one. */
static void free_a_core(const gp_grant_t *grant, seat_t *seats, int *users)
{
    seat_t *richest = seats;
    for (seat_t *seat = seats; seat < seats + grant->ranks; seat++)
        richest = seat->given >= richest->given ? seat : richest;
    for (int core = grant->core_count; richest->given > 1 && core--;) {
        if (gp_cpus_meet(&richest->share.cpus, &grant->cores[core])) {
            gp_cpus_drop(&richest->share.cpus, &grant->cores[core]);
            richest->given--;
            users[core]--;
            return;
        }
    }
}

static int least_used_core(const gp_grant_t *grant, const seat_t *seat, const int *users)
{
    int best = 0;
    for (int core = 1; core < grant->core_count; core++)
        if (2 * users[core] - gp_cpus_meet(&seat->near, &grant->cores[core]) <
            2 * users[best] - gp_cpus_meet(&seat->near, &grant->cores[best]))
            best = core;
    return best;
}

/* Ranks spin while they wait, so a far core of its own is better than half of a near one. */
static void seat_the_rest(const gp_grant_t *grant, seat_t *seats, int *users)
{
    for (seat_t *seat = seats; seat < seats + grant->ranks && grant->core_count; seat++) {
        if (seat->given)
            continue;
        if (users[least_used_core(grant, seat, users)])
            free_a_core(grant, seats, users);
        int core = least_used_core(grant, seat, users);
        seat->share.cpus = grant->cores[core];
        users[core]++;
    }
}

/* Among equals, a GPU keeps the NIC that `gpupath topo` gives it, so that jobs which share the node
 * spread too. */
static void choose_nics(const gp_grant_t *grant, seat_t *seats)
{
    int *gpus = gp_alloc((size_t)grant->ranks * sizeof *gpus);
    int *nics = gp_alloc((size_t)grant->ranks * sizeof *nics);
    for (int rank = 0; rank < grant->ranks; rank++) {
        gpus[rank] = seats[rank].share.gpu;
        nics[rank] = gpus[rank] == GP_NONE ? GP_NONE : grant->topo->gpus[gpus[rank]].nic;
    }
    gp_topo_spread_nics(grant->topo, grant->nic_usable, gpus, grant->ranks, nics);
    for (int rank = 0; rank < grant->ranks; rank++)
        seats[rank].share.nic = nics[rank];
    free(nics);
    free(gpus);
}

gp_share_t gp_share_choose(const gp_grant_t *grant, int rank)
{
    seat_t *seats = gp_alloc((size_t)grant->ranks * sizeof *seats);
    int *users = gp_alloc((size_t)grant->core_count * sizeof *users);
    choose_gpus(grant, seats);
    find_near_cores(grant, seats);
    deal_cores(grant, seats, users);
    seat_the_rest(grant, seats, users);
    choose_nics(grant, seats);
    gp_share_t share = seats[rank].share;
    free(users);
    free(seats);
    return share;
}
