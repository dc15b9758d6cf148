/* Seeded random collectives: each is made on host buffers and then on a mix of others, and must
 * leave the same bytes. Every kind comes up in turn, in each form. Those that do not block are
 * under way several at once, beside a ring of messages.
 *
 *   collectives SEED TRIALS [FIRST]
 *
 * With TRACE set it names each call before making it. PLAIN_ON_DEVICE keeps to device buffers, and
 * for exchanges to predefined datatypes. */
#include "collectives.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AT_ONCE = 5 };

typedef struct trial {
    unsigned seed, number;
    dice_t all, mine; /* the first rolls alike on every rank */
    call_t call;
    bool inter, in_place, is_root, is_leaf;
    int me, world_root,
        world_of[2][MOST_RANKS]; /* whom each block of `out` and of `in` is for or from */
    int blocks[2];
    /* Messages are multiples of `unit`, which a side may instead spell out in `base`. */
    MPI_Datatype unit, base;
    int scale;
    bool small, all_on_device;
    MPI_Request request;
} trial_t;

static MPI_Comm intercomm, reversed, line, graph;
static MPI_Op own_op;
static MPI_Datatype own_type;

/* Composes x -> a x + b, which does not commute. `own_type` has a gap between a and b. */
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void compose(void *left, void *right, int *count, MPI_Datatype *type)
{
    CHECK(*type == own_type);
    for (size_t i = 0; i < (size_t)*count; i++) {
        unsigned f[3], g[3];
        char *result = (char *)right + i * sizeof g;
        memcpy(f, (char *)left + i * sizeof f, sizeof f);
        memcpy(g, result, sizeof g);
        memcpy(result, &(unsigned){f[0] * g[0]}, sizeof *g);
        memcpy(result + 2 * sizeof *g, &(unsigned){f[0] * g[2] + f[2]}, sizeof *g);
    }
}

typedef struct peers {
    int first, count;
} peers_t;

/* Each rank sends to those above it, and the last to the first: Open MPI 4.1 leaves some calls at
 * once on a rank that receives nothing. */
static peers_t graph_peers(int side)
{
    if (side)
        return rank ? (peers_t){0, rank} : (peers_t){ranks - 1, 1};
    return rank < ranks - 1 ? (peers_t){rank + 1, ranks - rank - 1} : (peers_t){0, 1};
}

static void make_communicators(void)
{
    MPI_Comm half;
    int low = (ranks + 2) / 3;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
    int others[MOST_RANKS], weights[MOST_RANKS];
    for (int i = 0; i < MOST_RANKS; i++)
        weights[i] = 1 + (others[i] = i);
    MPI_Dist_graph_create_adjacent(WORLD, graph_peers(1).count, others + graph_peers(1).first,
                                   weights, graph_peers(0).count, others + graph_peers(0).first,
                                   weights, MPI_INFO_NULL, 0, &graph);
    MPI_Comm_split(WORLD, rank < low, rank, &half);
    if (ranks > 1)
        MPI_Intercomm_create(half, 0, WORLD, rank < low ? low : 0, 0, &intercomm);
    MPI_Op_create(compose, 0, &own_op);
    MPI_Type_vector(2, 1, 2, MPI_UNSIGNED, &own_type);
    MPI_Type_commit(&own_type);
}

static bool is_neighbourly(kind_t kind)
{
    return kind >= Neighbor_allgather && kind <= Neighbor_alltoallw;
}

static void list_peers(trial_t *t, int side, int first, int count, int step)
{
    t->blocks[side] = count;
    for (int i = 0; i < count; i++)
        t->world_of[side][i] = first + i * step;
}

static void choose_ranks(trial_t *t)
{
    call_t *c = &t->call;
    int choice = roll(&t->all, 5);
    int low = (ranks + 2) / 3;
    int root = roll(&t->all, ranks);
    t->inter = choice == 0 && ranks > 1 && !is_neighbourly(c->kind) && c->kind < Reduce_scatter;
    /* Between groups, MPICH's MPI_Ibcast sends the buffer of the first rank of the root's group. */
    if (!ON_OPEN_MPI && t->inter && c->kind == Bcast && c->form != BLOCKING)
        root = root < low ? 0 : low;
    /* In this call MPICH 4.0 needs as many sources as destinations. */
    bool even = choice % 2 || (ON_MPICH_4_0 && c->kind == Neighbor_alltoallw);
    c->comm = is_neighbourly(c->kind) ? (even ? line : graph)
              : t->inter              ? intercomm
              : choice == 1           ? reversed
                                      : WORLD;
    for (int side = 0; side < 2; side++) {
        if (c->comm == line)
            list_peers(t, side, rank - 1, 2, 2);
        else if (c->comm == graph)
            list_peers(t, side, graph_peers(side).first, graph_peers(side).count, 1);
        else if (t->inter)
            list_peers(t, side, rank < low ? low : 0, rank < low ? ranks - low : low, 1);
        else
            list_peers(t, side, choice == 1 ? ranks - 1 : 0, ranks, choice == 1 ? -1 : 1);
    }
    MPI_Comm_rank(c->comm, &t->me);
    t->is_root = rank == root;
    t->is_leaf = !t->inter || (rank < low) != (root < low);
    c->root = !t->inter     ? (c->comm == reversed ? ranks - 1 - root : root)
              : t->is_root  ? MPI_ROOT
              : !t->is_leaf ? MPI_PROC_NULL
              : root < low  ? root
                            : root - low;
    t->in_place =
        roll(&t->all, 3) == 0 && !t->inter && !is_neighbourly(c->kind) && c->kind != Bcast;
    t->world_root = root;
}

/* How many units go from one world rank to another. */
static int units(const trial_t *t, int from, int to)
{
    kind_t kind = t->call.kind;
    bool by_pair = kind == Alltoallv || kind == Alltoallw || kind == Neighbor_alltoallv ||
                   kind == Neighbor_alltoallw;
    bool by_sender = kind == Gatherv || kind == Allgatherv || kind == Neighbor_allgatherv;
    int key = by_pair     ? (t->in_place ? (from + 1) * (to + 1) : (from + 1) * MOST_RANKS + to + 1)
              : by_sender ? from + 1
              : kind == Scatterv || kind == Reduce_scatter ? to + 1
                                                           : 0;
    dice_t dice = dice_of(t->seed, t->number, 100 + (unsigned)key);
    /* Open MPI 4.1 can hang after either of these has had nothing for some rank. */
    bool never_empty =
        kind == Neighbor_allgatherv || (by_pair && t->in_place && t->call.form != BLOCKING);
    return roll(&dice, 8) || never_empty ? 1 + roll(&dice, t->scale) : 0;
}

static memory_t memory_of(trial_t *t)
{
    return t->all_on_device ? DEVICE : random_memory(&t->mine);
}

/* `blocks` is 0 for a side that is one block, for or from `peer`. */
static void lay_out(trial_t *t, int which, int blocks, int peer)
{
    side_t *side = which ? &t->call.in : &t->call.out;
    kind_t kind = t->call.kind;
    bool typed = kind == Alltoallw || kind == Neighbor_alltoallw;
    bool varying =
        blocks && (typed || kind == Gatherv || kind == Scatterv || kind == Allgatherv ||
                   kind == Alltoallv || kind == Neighbor_allgatherv || kind == Neighbor_alltoallv);
    bool backwards = varying && roll(&t->mine, 2);
    MPI_Aint end = 0, low = 0, high = 0;
    /* Open MPI 4.1 can miscopy a rank's own block between two types that are made of padded pairs.
     */
    const bool padded = ON_OPEN_MPI && (MPI_Aint)size_of(t->base) != extent_of(t->base);
    /* In these, Open MPI 4.1 takes one rank's datatype for that of all. */
    side->type = roll(&t->mine, 3) || padded || t->inter || kind == Allgatherv ? t->unit : t->base;
    if (getenv("PLAIN_ON_DEVICE") && !padded)
        side->type = t->base;
    for (int n = 0; n < (blocks ? blocks : 1); n++) {
        int i = backwards ? blocks - 1 - n : n;
        int other = blocks ? t->world_of[which][i] : peer;
        MPI_Aint first, span;
        side->types[i] = typed && roll(&t->mine, 2) && !padded ? t->base : side->type;
        MPI_Aint extent = extent_of(side->types[i]);
        MPI_Type_get_true_extent(side->types[i], &first, &span);
        side->count = side->counts[i] = (which ? units(t, other, rank) : units(t, rank, other)) *
                                        (int)(size_of(t->unit) / size_of(side->types[i]));
        /* On one rank, MPICH 4.0 can ignore the displacement. */
        end += varying && (ranks > 1 || !ON_MPICH_4_0) ? roll(&t->mine, 2) * extent : 0;
        if (typed && ranks == 1 && blocks == 1)
            end = first; /* there Open MPI takes an offset in bytes for one in elements */
        MPI_Aint offset = typed ? end - first : end;
        side->places[i] = (place_t)(end / extent);
        side->wide_offsets[i] = side->offsets[i] = (place_t)offset;
        low = n ? low : offset + first;
        end += side->count * extent;
        high = end + (typed ? 0 : first);
    }
    side->used = true;
    side->twins = twins_of(&t->mine, memory_of(t), low, high);
}

static void prepare_exchange(trial_t *t)
{
    call_t *c = &t->call;
    int root = t->world_root;
    bool gather = c->kind == Gather || c->kind == Gatherv;
    bool scatter = c->kind == Scatter || c->kind == Scatterv;
    bool one_out = gather || c->kind == Allgather || c->kind == Allgatherv ||
                   c->kind == Neighbor_allgather || c->kind == Neighbor_allgatherv;
    t->base = random_base(&t->all);
    t->unit = random_type(&t->all, t->base, roll(&t->all, 3));
    t->scale = 1 + (int)((size_t)t->scale / size_of(t->unit));
    t->in_place &= !(gather || scatter) || t->is_root;
    c->out.type = c->in.type = t->base;
    for (int i = 0; i < MOST_RANKS; i++)
        c->out.types[i] = c->in.types[i] = t->base;
    if (c->kind == Bcast) {
        lay_out(t, 1, 0, root);
        return;
    }
    if (scatter ? t->is_root : !t->in_place && (!gather || t->is_leaf) && (one_out || t->blocks[0]))
        lay_out(t, 0, one_out ? 0 : t->blocks[0], root);
    if (gather ? t->is_root : scatter ? t->is_leaf && !t->in_place : t->blocks[1])
        lay_out(t, 1, scatter ? 0 : t->blocks[1], root);
}

/* Small whole numbers, so that no order of operations rounds, overflows or meets a NaN. */
static void fill_numbers(trial_t *t, const side_t *side)
{
    const buffer_t *host = &side->twins.copies[0];
    bool single = side->type == MPI_FLOAT || side->type == MPI_FLOAT_INT;
    size_t width =
        side->type == MPI_C_DOUBLE_COMPLEX ? sizeof(double) : (size_t)extent_of(side->type);
    bool real = single || side->type == MPI_DOUBLE || side->type == MPI_C_DOUBLE_COMPLEX ||
                side->type == MPI_DOUBLE_INT;
    for (size_t at = 0; real && at < host->bytes; at += width) {
        int value = (1 + roll(&t->mine, 3)) * (roll(&t->mine, 2) ? 1 : -1);
        memcpy(host->data + at, single ? (void *)&(float){(float)value} : (void *)&(double){value},
               single ? sizeof(float) : sizeof(double));
    }
    /* Some of Open MPI's vector code saturates where C wraps. */
    for (size_t at = 0; !real && size_of(side->type) <= 2 && at < host->bytes; at++)
        host->data[at] = (char)(host->data[at] & 3);
    twins_match(&side->twins);
}

static void prepare_reduction(trial_t *t)
{
    call_t *c = &t->call;
    const MPI_Datatype integers[] = {MPI_INT,   MPI_UNSIGNED, MPI_INT64_T,     MPI_UINT64_T,
                                     MPI_SHORT, MPI_UINT16_T, MPI_SIGNED_CHAR, MPI_UINT8_T};
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                          MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    const MPI_Datatype pairs[] = {MPI_DOUBLE_INT, MPI_FLOAT_INT, MPI_LONG_INT, MPI_SHORT_INT,
                                  MPI_2INT};
    int choice = roll(&t->all, 11);
    MPI_Datatype type = choice < 4    ? integers[roll(&t->all, COUNT(integers))]
                        : choice < 6  ? MPI_DOUBLE
                        : choice == 6 ? MPI_FLOAT
                        : choice == 7 ? MPI_C_DOUBLE_COMPLEX
                        : choice < 10 ? pairs[roll(&t->all, COUNT(pairs))]
                                      : own_type;
    c->op = choice < 7    ? ops[roll(&t->all, choice < 4 ? COUNT(ops) : 4)]
            : choice == 7 ? MPI_SUM
            : choice == 8 ? MPI_MAXLOC
            : choice == 9 ? MPI_MINLOC
                          : own_op;
    /* MPICH 4.0 compares unsigned numbers as signed, and Open MPI 4.1 some of them. */
    if (choice < 4 && (c->op == MPI_MIN || c->op == MPI_MAX))
        type = size_of(type) == 8 ? MPI_INT64_T : MPI_INT;
    c->out.type = c->in.type = type;
    t->scale = 1 + (int)((size_t)t->scale / size_of(type));
    /* MPICH 4.0 crashes in place at any root but the first. */
    t->in_place &= c->kind != Reduce || (t->is_root && (!ON_MPICH_4_0 || c->root == 0));
    bool scattering = c->kind == Reduce_scatter || c->kind == Reduce_scatter_block;
    int whole = 0;
    for (int i = 0; i < (scattering ? ranks : 1); i++)
        whole += (int)(c->in.counts[i] = units(t, 0, t->world_of[1][i]));
    c->in.count = c->in.counts[scattering ? t->me : 0];
    c->out.used = !t->in_place && (c->kind != Reduce || t->is_leaf);
    c->in.used = c->kind != Reduce || t->is_root;
    for (side_t *side = &c->out; side; side = side == &c->out ? &c->in : NULL) {
        if (!side->used)
            continue;
        /* MPI's own reductions need their numbers aligned. */
        MPI_Aint bytes = (side == &c->out || t->in_place ? whole : c->in.count) * extent_of(type);
        side->twins = aligned_twins(&t->mine, memory_of(t), bytes);
        fill_numbers(t, side);
    }
}

/* By each of the calls that can complete a request. */
static void complete(MPI_Request *request, int way)
{
    MPI_Status status;
    int index, done = 0;
    while (way >= 4 && !done) {
        if (way == 4)
            MPI_Test(request, &done, &status);
        else if (way == 5)
            MPI_Testall(1, request, &done, MPI_STATUSES_IGNORE);
        else if (way == 6)
            MPI_Testsome(1, request, &done, &index, &status);
        else
            MPI_Request_get_status(*request, &done, &status);
    }
    if (way == 1)
        MPI_Waitall(1, request, &status);
    else if (way == 2)
        MPI_Waitany(1, request, &index, &status);
    else if (way == 3)
        MPI_Waitsome(1, request, &done, &index, MPI_STATUSES_IGNORE);
    else if (way == 0 || way == 7)
        MPI_Wait(request, MPI_STATUS_IGNORE);
}

static const char *name_of(const trial_t *t)
{
#define NAME(name) #name,
    static const char *const names[] = {KINDS(NAME)};
    return names[t->call.kind];
}

static void begin(trial_t *t, int on)
{
    call_t *c = &t->call;
    bool scatter = c->kind == Scatter || c->kind == Scatterv;
    /* MPI ignores a buffer that is not used, so it may be anything. */
    static buffer_t stray;
    if (!stray.data)
        stray = buffer(DEVICE, 2);
    void *out = c->out.used ? c->out.twins.at[on] : t->in_place ? MPI_IN_PLACE : stray.data;
    void *in = c->in.used               ? c->in.twins.at[on]
               : scatter && t->in_place ? MPI_IN_PLACE
                                        : stray.data + 1;
    if (getenv("TRACE"))
        fprintf(stderr, "rank %d, trial %u on %s: %s, form %d%s%s, counts %lld and %lld\n", rank,
                t->number, on ? "the GPU" : "the host", name_of(t), c->form,
                t->inter ? ", between groups" : "", t->in_place ? ", in place" : "",
                (long long)c->out.count, (long long)c->in.count);
    make_call(c, out, in, &t->request);
    if (c->form == PERSISTENT)
        MPI_Start(&t->request);
}

/* A second start must read the buffers again, which shows where they are used in place. */
static void end(trial_t *t, int way)
{
    const call_t *c = &t->call;
    /* MPICH's MPI_Testall fails on these. */
    way += way == 5 && c->form == PERSISTENT && !ON_OPEN_MPI;
    if (c->form != BLOCKING)
        complete(&t->request, way);
    if (c->form != PERSISTENT)
        return;
    if (c->kind != Reduce_scatter && c->kind != Reduce_scatter_block && c->op != MPI_PROD) {
        MPI_Start(&t->request);
        complete(&t->request, way);
    }
    MPI_Request_free(&t->request);
}

static void prepare(trial_t *t, unsigned seed, unsigned number)
{
    const unsigned round = number / KIND_COUNT % 5;
    *t = (trial_t){.seed = seed,
                   .number = number,
                   .all = dice_of(seed, number, 0),
                   .mine = dice_of(seed, number, 1 + (unsigned)rank),
                   .unit = MPI_DATATYPE_NULL};
    t->call.kind = number % KIND_COUNT;
    t->call.form = round == 1 || round == 4       ? NONBLOCKING
                   : round == 3 && has_persistent ? PERSISTENT
                                                  : BLOCKING;
    t->small = !roll(&t->all, 3);
    t->scale = t->small ? 300 : 80 * KiB;
    t->all_on_device = roll(&t->all, 2) || getenv("PLAIN_ON_DEVICE");
    choose_ranks(t);
    (t->call.kind >= Reduce ? prepare_reduction : prepare_exchange)(t);
}

static void check(trial_t *t)
{
    if (t->call.out.used)
        twins_check(&t->call.out.twins, name_of(t), t->number);
    if (t->call.in.used)
        twins_check(&t->call.in.twins, name_of(t), t->number);
    if (t->unit != MPI_DATATYPE_NULL)
        MPI_Type_free(&t->unit);
}

/* A small call is given to a kernel only on buffers that have been seen often. What those calls
 * write is undone. */
static void warm_up(trial_t *t)
{
    if (!t->small || !t->all_on_device || t->call.form == PERSISTENT)
        return;
    for (int i = 0; i < 8; i++) {
        begin(t, 1);
        end(t, 0);
    }
    if (t->call.in.used)
        twins_match(&t->call.in.twins);
}

static void run_trials(unsigned seed, unsigned first, unsigned count)
{
    static trial_t trials[MOST_AT_ONCE];
    buffer_t out = filled(DEVICE, LARGE, first), in = buffer(DEVICE, LARGE);
    MPI_Request ring[2];
    for (unsigned i = 0; i < count; i++) {
        prepare(&trials[i], seed, first + i);
        warm_up(&trials[i]);
        begin(&trials[i], 0);
        end(&trials[i], roll(&trials[i].mine, 8));
    }
    MPI_Isend(out.data, LARGE, MPI_BYTE, (rank + 1) % ranks, 0, WORLD, &ring[0]);
    for (unsigned i = 0; i < count; i++)
        begin(&trials[i], 1);
    MPI_Irecv(in.data, LARGE, MPI_BYTE, (rank + ranks - 1) % ranks, 0, WORLD, &ring[1]);
    /* Nonblocking ones end in an order of each rank's own. */
    for (int persistent = 0; persistent < 2; persistent++) {
        for (unsigned i = 0; i < count; i++) {
            trial_t *t = &trials[(i + (persistent ? 0 : (unsigned)rank)) % count];
            if ((t->call.form == PERSISTENT) == persistent)
                end(t, roll(&t->mine, 8));
        }
    }
    MPI_Waitall(2, ring, MPI_STATUSES_IGNORE);
    for (unsigned i = 0; i < count; i++)
        check(&trials[i]);
    CONSUME(&in, LARGE, first);
    release(&out);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    CHECK(argc > 2 && ranks < MOST_RANKS);
    choose_gpu();
    make_communicators();
    const unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
    unsigned next = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;
    for (const unsigned end = next + (unsigned)strtoul(argv[2], NULL, 10); next < end;) {
        dice_t dice = dice_of(seed, next, 99);
        const unsigned count = 1 + (unsigned)roll(&dice, MOST_AT_ONCE);
        run_trials(seed, next, count < end - next ? count : end - next);
        next += count;
    }
    MPI_Finalize();
    return 0;
}
