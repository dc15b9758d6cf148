/* In a compact communicator a round is one step, in which each rank tells all. In any other, step k
 * is with the two ranks at a distance of 3 to the power k. A rank sends to every rank that it waits
 * for, since one that has passed speaks only when it is asked. */
#include "engine/collective/agreement.h"

#include "base/status.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/progress/progress.h"

#include <stdlib.h>

typedef struct ballot {
    uint64_t comm, number;
    uint32_t round, distance; /* rounds count from 1, and 0 declines */
    int32_t from;
    uint32_t bytes; /* of the info that follows */
    gp_votes_t votes;
} ballot_t;

typedef struct received {
    gp_list_t node;
    int world_rank;
    ballot_t ballot; /* last, with its info */
} received_t;

struct gp_agreement {
    gp_list_t node; /* among the strays, unless it is open */
    gp_comm_t *comm;
    ballot_t own;
    gp_list_t ballots; /* those not yet counted */
    int missing;       /* in this step */
    unsigned unsent;
    bool declined;
    received_t *infos[GP_COMPACT_RANKS];
};

static gp_map_t agreements;
static GP_LIST_DEFINE(strays); /* not yet opened here, or closed with something left to do */

static size_t arrivals; /* since the strays were last looked at */

static gp_agreement_t *find_or_add(uint64_t comm, uint64_t number)
{
    gp_agreement_t *a = gp_map_get(&agreements, gp_key(comm, number));
    if (a)
        return a;
    a = gp_alloc(sizeof *a);
    a->own = (ballot_t){.comm = comm, .number = number};
    gp_list_init(&a->ballots);
    gp_list_append(&strays, &a->node);
    gp_map_put(&agreements, gp_key(comm, number), a);
    return a;
}

static void destroy(void *agreement)
{
    gp_agreement_t *a = agreement;
    GP_LIST_EACH (node, &a->ballots)
        free(GP_OWNER(node, received_t, node));
    for (size_t i = 0; i < GP_COUNT(a->infos); i++)
        free(a->infos[i]);
    gp_list_remove(&a->node);
    free(a);
}

/* Returns how many there are. */
static int partners_at(const gp_comm_t *comm, long long distance, int *partners)
{
    int count = 0;
    if (comm->compact == GP_YES) {
        for (; count < comm->size - 1; count++)
            partners[count] = (comm->rank + 1 + count) % comm->size;
    } else if (distance < comm->size) {
        partners[count++] = (int)((comm->rank + distance) % comm->size);
        if (2 * distance != comm->size)
            partners[count++] = (int)((comm->rank + (comm->size - distance)) % comm->size);
    }
    return count;
}

/* Returns to how many. */
static int send_to_partners(gp_comm_t *comm, const ballot_t *ballot, unsigned *unsent)
{
    int partners[GP_COMPACT_RANKS];
    const int count = partners_at(comm, ballot->distance, partners);
    for (int i = 0; i < count; i++) {
        const int rank = gp_comm_world_rank(comm, partners[i]);
        if (gp_engine.nodes[rank] == gp_engine.node.id)
            gp_endpoint_connect(rank);
        gp_control_send(rank, GP_MSG_BALLOT, ballot, sizeof *ballot + ballot->bytes, unsent);
    }
    return count;
}

/* For a stray whose call this rank has passed or finished. */
static void settle(gp_agreement_t *a)
{
    const ballot_t refusal = {.comm = a->own.comm, .number = a->own.number};
    GP_LIST_EACH (node, &a->ballots) {
        received_t *asking = GP_OWNER(node, received_t, node);
        gp_comm_note_asked(refusal.comm);
        gp_control_send(asking->world_rank, GP_MSG_BALLOT, &refusal, sizeof refusal, NULL);
        free(asking);
    }
    gp_list_init(&a->ballots);
    if (a->unsent)
        return;
    gp_map_remove(&agreements, gp_key(refusal.comm, refusal.number));
    destroy(a);
}

gp_agreement_t *gp_agreement_open(gp_comm_t *comm, uint64_t number)
{
    gp_agreement_t *a = find_or_add(comm->id, number);
    gp_list_remove(&a->node);
    a->comm = comm;
    a->own.from = comm->rank;
    comm->collectives_decided = number;
    return a;
}

/* To every rank that could wait for this one. */
static void decline_unasked(gp_comm_t *comm, uint64_t number)
{
    const long long farthest = gp_comm_is_compact(comm) ? 1 : comm->size - 1;
    for (long long distance = 1; distance <= farthest; distance *= 3)
        send_to_partners(
            comm, &(ballot_t){.comm = comm->id, .number = number, .distance = (uint32_t)distance},
            NULL);
}

/* In a compact communicator all have heard from the rank that declined. */
void gp_agreement_close(gp_agreement_t *a)
{
    if (a->declined && a->comm->compact != GP_YES)
        decline_unasked(a->comm, a->own.number);
    gp_list_append(&strays, &a->node);
    settle(a);
}

/* An answer needs this rank to be in MPI. So once it has been asked, it declines beforehand for a
 * while. */
void gp_agreement_pass(gp_comm_t *comm, uint64_t number)
{
    atomic_store_explicit(&comm->collectives_decided, number, memory_order_relaxed);
    if (atomic_load_explicit(&comm->declines_left, memory_order_relaxed))
        comm->declines_left--;
    else if (!gp_progress_has_stopped() || comm->inter || comm->id == GP_COMM_FOREIGN)
        return;
    gp_lock();
    decline_unasked(comm, number);
    gp_unlock();
}

void gp_round_begin(gp_agreement_t *a, gp_votes_t votes, int voter, const void *info, size_t bytes)
{
    static struct {
        ballot_t ballot;
        char info[GP_MOST_BALLOT_BYTES];
    } outbox;
    a->own.round++;
    a->own.distance = 1;
    a->own.votes = votes;
    a->missing = 1;
    if (voter != GP_EVERY_RANK && voter != a->own.from)
        return;
    outbox.ballot = a->own;
    outbox.ballot.bytes = (uint32_t)bytes;
    if (bytes)
        memcpy(outbox.info, info, bytes);
    const int told = send_to_partners(a->comm, &outbox.ballot, &a->unsent);
    a->missing = voter == GP_EVERY_RANK ? told : 0;
}

static void count(gp_agreement_t *a, received_t *received)
{
    const gp_votes_t *its = &received->ballot.votes;
    gp_votes_t *all = &a->own.votes;
    *all = (gp_votes_t){gp_max(all->on_gpu, its->on_gpu),   gp_max(all->large, its->large),
                        gp_max(all->refuses, its->refuses), gp_max(all->keeps, its->keeps),
                        gp_max(all->tag, its->tag),         gp_max(all->verdict, its->verdict),
                        gp_max(all->failed, its->failed)};
    a->missing--;
    gp_list_remove(&received->node);
    if (received->ballot.bytes) {
        free(a->infos[received->ballot.from]);
        a->infos[received->ballot.from] = received;
    } else {
        free(received);
    }
}

gp_round_state_t gp_round_test(gp_agreement_t *a, gp_votes_t *votes)
{
    while (!a->declined) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): what is freed has left the list */
        GP_LIST_EACH (node, &a->ballots) {
            received_t *received = GP_OWNER(node, received_t, node);
            if (received->ballot.round == a->own.round &&
                received->ballot.distance == a->own.distance)
                count(a, received);
        }
        if (a->missing)
            return GP_ROUND_OPEN;
        if (a->comm->compact == GP_YES || 3LL * a->own.distance >= a->comm->size) {
            *votes = a->own.votes;
            /* The program may leave MPI next, so its ballots must have left. */
            return a->unsent ? GP_ROUND_OPEN : GP_ROUND_AGREED;
        }
        a->own.distance *= 3;
        a->missing = send_to_partners(a->comm, &a->own, &a->unsent);
    }
    return GP_ROUND_DECLINED;
}

const void *gp_agreement_info(const gp_agreement_t *a, int rank)
{
    return &a->infos[rank]->ballot + 1;
}

void gp_agreement_on_ballot(int world_rank, const void *message)
{
    const ballot_t *ballot = message;
    if (!ballot->round && !gp_map_get(&agreements, gp_key(ballot->comm, ballot->number)) &&
        gp_comm_has_decided(ballot->comm, ballot->number))
        return;
    gp_agreement_t *a = find_or_add(ballot->comm, ballot->number);
    arrivals++;
    if (!ballot->round) {
        a->declined = true;
        return;
    }
    received_t *received = gp_alloc(sizeof *received + ballot->bytes);
    received->world_rank = world_rank;
    memcpy((char *)received + offsetof(received_t, ballot), ballot, sizeof *ballot + ballot->bytes);
    gp_list_append(&a->ballots, &received->node);
}

/* A pass stays cheap however far ahead another rank is. */
void gp_agreements_progress(void)
{
    size_t left = gp_min(agreements.count, GP_COMPACT_RANKS + 2 * arrivals);
    for (arrivals = 0; left--;) {
        gp_agreement_t *a = GP_LIST_FIRST(&strays, gp_agreement_t, node);
        if (!a)
            return;
        gp_list_move_to(&strays, &a->node);
        if (gp_comm_has_decided(a->own.comm, a->own.number))
            settle(a);
    }
}

void gp_agreements_close(void)
{
    gp_map_clear(&agreements, destroy);
}
