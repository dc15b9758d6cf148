/* What random collectives cannot show. A reduction's bits are held against the order that the
 * manual gives, on any number of ranks. */
#include "tests/mpi/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of all magnitudes, so that nearly every sum rounds. */
static double number_of(int owner, size_t i)
{
    uint64_t bits = (i + 1) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)owner * 0x2545f4914f6cdd1d;
    bits ^= bits >> 29;
    if (i % 1000 == 999 && owner == ranks / 2)
        return -nan("0x1234");
    return (double)(int32_t)(bits >> 20) / (double)(1 + bits % 99991);
}

static double plus(double a, double b)
{
    return isnan(a + b) ? NAN : a + b;
}

static double sum_in_order(int first, int players, int paired, size_t i)
{
    if (players > 1)
        return plus(sum_in_order(first, players / 2, paired, i),
                    sum_in_order(first + players / 2, players / 2, paired, i));
    return first < paired ? plus(number_of(2 * first, i), number_of(2 * first + 1, i))
                          : number_of(first + paired, i);
}

static void check_sum(const buffer_t *result, size_t first, size_t count, double *host)
{
    int players = 1;
    while (2 * players <= ranks)
        players *= 2;
    copy_for(result, host, result->data, count * sizeof *host);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits[2];
        memcpy(&bits[0], &host[i], sizeof *bits);
        memcpy(&bits[1], &(double){sum_in_order(0, players, ranks - players, first + i)},
               sizeof *bits);
        EQUAL((long long)bits[0], (long long)bits[1]);
    }
}

/* For a root: every rank gets the sum, or its own share of it. */
enum { TO_ALL = -1, IN_SHARES = -2 };

static void sum_between(memory_t from, memory_t to, size_t offset, size_t count, int root)
{
    double *host = malloc(count * sizeof *host);
    CHECK(host);
    buffer_t out = buffer_at(from, count * sizeof *host, offset);
    buffer_t in = buffer_at(to, count * sizeof *host, offset);
    for (size_t i = 0; i < count; i++)
        host[i] = number_of(rank, i);
    copy_for(&out, out.data, host, out.bytes);
    int shares[64];
    for (size_t r = 0; r < (size_t)ranks; r++)
        shares[r] = (int)(count * (r + 1) / (size_t)ranks - count * r / (size_t)ranks);
    if (root == IN_SHARES)
        MPI_Reduce_scatter(out.data, in.data, shares, MPI_DOUBLE, MPI_SUM, WORLD);
    else if (root == TO_ALL)
        MPI_Allreduce(out.data, in.data, (int)count, MPI_DOUBLE, MPI_SUM, WORLD);
    else
        MPI_Reduce(out.data, in.data, (int)count, MPI_DOUBLE, MPI_SUM, root, WORLD);
    if (root == IN_SHARES)
        check_sum(&in, count * (size_t)rank / (size_t)ranks, (size_t)shares[rank], host);
    else if (root == TO_ALL || root == rank)
        check_sum(&in, 0, count, host);
    release(&in);
    release(&out);
    free(host);
}

static void same_bits(void)
{
    enum { NUMBERS = 40001 };
    sum_between(DEVICE, DEVICE, 0, NUMBERS, TO_ALL);
    sum_between(DEVICE, DEVICE, 3, NUMBERS, TO_ALL);
    sum_between(POOL, MANAGED, 8, NUMBERS, TO_ALL);
    sum_between(DEVICE, DEVICE, 0, NUMBERS, IN_SHARES);
    sum_between(POOL, PAGEABLE, 8, NUMBERS, IN_SHARES);
    for (int special = 0; special < ranks; special++) {
        memory_t most = special % 2 ? PAGEABLE : DEVICE;
        memory_t mine = rank != special ? most : most == DEVICE ? PAGEABLE : DEVICE;
        sum_between(mine, ranks == 1 ? DEVICE : mine, 0, NUMBERS, TO_ALL);
        sum_between(DEVICE, mine, 0, NUMBERS, special);
    }
}

static void reduction_in_segments(void)
{
    sum_between(DEVICE, DEVICE, 0, 64 * (size_t)MiB / sizeof(double) + 3, TO_ALL);
    sum_between(DEVICE, DEVICE, 0, 64 * (size_t)MiB / sizeof(double) + 3, IN_SHARES);
}

/* The MPIs below cannot be the judge of these: some compare as signed, or saturate. */
static void unsigned_limits(void)
{
    enum { NUMBERS = 200 * KiB };
    static uint8_t host[NUMBERS];
    const MPI_Op ops[] = {MPI_MIN, MPI_MAX, MPI_SUM};
    const int wanted[] = {ranks > 1 ? 1 : 255, 255, (255 + ranks * (ranks - 1) / 2) % 256};
    buffer_t b = buffer(DEVICE, NUMBERS);
    for (size_t op = 0; op < COUNT(ops); op++) {
        memset(host, rank ? rank : 255, sizeof host);
        copy_for(&b, b.data, host, sizeof host);
        MPI_Allreduce(MPI_IN_PLACE, b.data, NUMBERS, MPI_UINT8_T, ops[op], WORLD);
        copy_for(&b, host, b.data, sizeof host);
        for (size_t i = 0; i < NUMBERS; i++)
            EQUAL(host[i], wanted[op]);
    }
    release(&b);
}

/* Rank 1 gathers every rank's block. In the reductions, only its operand is not 0. */
static void shares_and_blocks(void)
{
    buffer_t mine = filled(DEVICE, MiB, (unsigned)rank), back = buffer(DEVICE, MiB);
    buffer_t all = buffer(DEVICE, (size_t)ranks * MiB);
    MPI_Gather(mine.data, MiB, MPI_BYTE, all.data, MiB, MPI_BYTE, 1, WORLD);
    MPI_Scatter(all.data, MiB, MPI_BYTE, back.data, MiB, MPI_BYTE, 1, WORLD);
    EXPECT(&back, MiB, (unsigned)rank);
    if (rank != 1)
        CUDA(cudaMemset(all.data, 0, all.bytes));
    wipe(&back);
    CUDA(cudaDeviceSynchronize());
    MPI_Reduce_scatter_block(all.data, back.data, MiB, MPI_CHAR, MPI_SUM, WORLD);
    EXPECT(&back, MiB, (unsigned)rank);
    MPI_Scan(all.data, back.data, MiB, MPI_BYTE, MPI_BOR, WORLD);
    if (rank >= 1)
        EXPECT(&back, MiB, 0);
    MPI_Exscan(all.data, mine.data, MiB, MPI_BYTE, MPI_BOR, WORLD);
    if (rank != 1)
        EXPECT(&mine, MiB, 0);
    sum_between(DEVICE, DEVICE, 0, MiB / sizeof(double), IN_SHARES);
    release(&all);
    release(&back);
    release(&mine);
}

/* Rank 0 gets it all. The others need no receive buffer, even if it works in place. */
static void one_share(void)
{
    const int shares[64] = {MiB};
    for (int in_place = 0; in_place < 2; in_place++) {
        buffer_t given = filled(DEVICE, MiB, 5), result = buffer(DEVICE, MiB);
        buffer_t *got = in_place ? &given : &result;
        MPI_Reduce_scatter(in_place && !rank ? MPI_IN_PLACE : given.data, rank ? NULL : got->data,
                           shares, MPI_BYTE, MPI_BOR, WORLD);
        if (!rank)
            EXPECT(got, MiB, 5);
        release(&result);
        release(&given);
    }
}

/* One of each kind of receipt. */
static void collective_receipts(void)
{
    MPI_Request request;
    buffer_t b = buffer_at(DEVICE, MiB, 0);
    buffer_t host = buffer_at(PAGEABLE, MiB, 0);
    MPI_Allreduce(MPI_IN_PLACE, b.data, MiB / 4, MPI_INT, MPI_BOR, WORLD);
    MPI_Bcast(b.data, 8, MPI_BYTE, 0, WORLD);
    MPI_Scan(MPI_IN_PLACE, b.data, MiB / 4, MPI_INT, MPI_BOR, WORLD);
    MPI_Iallreduce(MPI_IN_PLACE, b.data, MiB / 4, MPI_INT, MPI_BOR, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Reduce(b.data, host.data, MiB / 8, MPI_C_FLOAT_COMPLEX, MPI_PROD, 0, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, host.data, MiB / ranks, MPI_BYTE, WORLD);
    CONSUME(&b, 0, 0);
    release(&host);
}

/* For a run in which a copy is made to fail on one rank: all must hear of it, and go on. */
static void collective_fails(void)
{
    buffer_t b = buffer_at(DEVICE, MiB, 0);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EQUAL(class_of(MPI_Allreduce(MPI_IN_PLACE, b.data, MiB / 4, MPI_INT, MPI_BOR, WORLD)),
          MPI_ERR_OTHER);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    release(&b);
    sum_between(DEVICE, DEVICE, 0, MiB / sizeof(double), TO_ALL);
}

static void beside_pending_idup(void)
{
    MPI_Comm other, copy;
    MPI_Request request;
    buffer_t b = rank == 0 ? filled(DEVICE, MiB, 1) : buffer(DEVICE, MiB);
    MPI_Comm_dup(WORLD, &other);
    if (rank == 0)
        MPI_Comm_idup(WORLD, &copy, &request);
    MPI_Bcast(b.data, MiB, MPI_BYTE, 0, other);
    if (rank != 0)
        MPI_Comm_idup(WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CONSUME(&b, MiB, 1);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&other);
}

/* MPI neither reads nor writes these, so the program may change them or not have them. */
static void ignored_blocks(void)
{
    MPI_Comm line;
    MPI_Request request;
    CHECK(ranks == 2);
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
    buffer_t out = filled(DEVICE, MiB, (unsigned)rank);
    buffer_t in = buffer(DEVICE, MiB);
    size_t wall_before = rank == 0 ? MiB : 0;
    MPI_Ineighbor_alltoall(out.data - wall_before, MiB, MPI_BYTE, in.data - wall_before, MiB,
                           MPI_BYTE, line, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(&in, MiB, (unsigned)(1 - rank));

    buffer_t dummy = buffer(DEVICE, 1);
    MPI_Exscan(out.data, rank ? in.data : dummy.data, MiB, MPI_BYTE, MPI_BOR, WORLD);
    CONSUME(&in, MiB, (unsigned)(1 - rank));
    CONSUME(&dummy, 0, 0);
    release(&out);
    MPI_Comm_free(&line);
}

/* A CUDA-aware Open MPI copies any buffer that is on a GPU, for the length of the other one, even
 * where the standard says to ignore it. */
static void ignored_buffers(void)
{
    for (int i = 0; i < 4; i++) {
        int bytes = i % 2 ? 4 * MiB : 8;
        buffer_t out = buffer_at(i / 2 ? DEVICE : PAGEABLE, (size_t)bytes, 0);
        buffer_t in = buffer_at(rank ? DEVICE : out.memory, rank ? 1 : (size_t)bytes, 0);
        fill(&out, out.bytes, 1);
        MPI_Reduce(out.data, in.data, bytes, MPI_BYTE, MPI_BOR, 0, WORLD);
        CONSUME(&in, rank ? 0 : in.bytes, 1);
        release(&out);
    }
}

/* The block of a graph's MPI_PROC_NULL keeps what it held. */
static void null_neighbour(void)
{
    const int neighbours[] = {rank ? 0 : MPI_PROC_NULL, rank ? MPI_PROC_NULL : 1}, ones[] = {1, 1};
    int out[] = {100 + rank, 100 + rank}, got[] = {-7, -7};
    MPI_Comm graph;
    MPI_Request request;
    buffer_t in = buffer_at(DEVICE, sizeof got, 0);
    copy_for(&in, in.data, got, sizeof got);
    MPI_Dist_graph_create_adjacent(WORLD, 2, neighbours, ones, 2, neighbours, ones, MPI_INFO_NULL,
                                   0, &graph);
    MPI_Ineighbor_alltoall(out, 1, MPI_INT, in.data, 1, MPI_INT, graph, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    copy_for(&in, got, in.data, sizeof got);
    EQUAL(got[rank], -7);
    EQUAL(got[1 - rank], 101 - rank);
    release(&in);
    MPI_Comm_free(&graph);
}

/* Every rank is to get the root's pattern. */
static void broadcast_in(memory_t memory, MPI_Datatype type, int count, MPI_Request *request)
{
    buffer_t b = rank ? buffer(memory, MiB) : filled(memory, MiB, 3);
    if (request) {
        MPI_Ibcast(b.data, count, type, 0, WORLD, request);
        MPI_Wait(request, MPI_STATUS_IGNORE);
    } else {
        MPI_Bcast(b.data, count, type, 0, WORLD);
    }
    CONSUME(&b, MiB, 3);
}

/* One call for each rule of what is handed over, in the order in which its test reads them. */
static void for_either_mover(void)
{
    MPI_Datatype derived;
    MPI_Type_contiguous(KiB, MPI_BYTE, &derived);
    MPI_Type_commit(&derived);
    broadcast_in(DEVICE, MPI_BYTE, MiB, NULL);
    broadcast_in(DEVICE, MPI_BYTE, MiB, &(MPI_Request){0});
    broadcast_in(rank == 1 ? PAGEABLE : DEVICE, MPI_BYTE, MiB, NULL);
    broadcast_in(rank == 1 ? POOL : DEVICE, MPI_BYTE, MiB, NULL);
    broadcast_in(DEVICE, rank == 1 ? derived : MPI_BYTE, rank == 1 ? KiB : MiB, NULL);
    broadcast_in(DEVICE, MPI_C_DOUBLE_COMPLEX, MiB / 16, NULL);
    MPI_Type_free(&derived);
    buffer_t mine = filled(DEVICE, MiB, (unsigned)rank), back = buffer(DEVICE, MiB);
    buffer_t all = buffer(DEVICE, (size_t)ranks * MiB),
             turned = buffer(DEVICE, (size_t)ranks * MiB);
    MPI_Allgather(mine.data, MiB, MPI_BYTE, all.data, MiB, MPI_BYTE, WORLD);
    MPI_Alltoall(all.data, MiB, MPI_BYTE, turned.data, MiB, MPI_BYTE, WORLD);
    MPI_Scatter(turned.data, MiB, MPI_BYTE, back.data, MiB, MPI_BYTE, 1, WORLD);
    EXPECT(&back, MiB, 1);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, turned.data, MiB, MPI_BYTE, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, back.data, MiB, MPI_BYTE, MPI_BOR, WORLD);
    CONSUME(&back, MiB, 1);
    release(&turned);
    release(&all);
    release(&mine);
}

/* These may be added in any order, but it must be one order for all ranks and for both calls. */
static void sum_alike_everywhere(void)
{
    enum { COUNT = 20011 };
    static double host[COUNT], first[COUNT];
    buffer_t b = buffer_at(DEVICE, sizeof host, 0);
    for (int call = 0; call < 2; call++) {
        for (size_t i = 0; i < COUNT; i++)
            host[i] = number_of(rank, i - i % 2);
        copy_for(&b, b.data, host, sizeof host);
        MPI_Allreduce(MPI_IN_PLACE, b.data, COUNT, MPI_DOUBLE, MPI_SUM, WORLD);
        copy_for(&b, host, b.data, sizeof host);
        if (!call) {
            memcpy(first, host, sizeof host);
            MPI_Bcast(first, COUNT, MPI_DOUBLE, 0, WORLD);
        }
        for (size_t i = 0; i < COUNT; i++)
            CHECK(host[i] == first[i]);
    }
    release(&b);
}

static void sums_in_any_order(void)
{
    const int sum_of_ranks = ranks * (ranks - 1) / 2;
    void *given = new_counting(ranks * MiB, rank), *got = new_counting(MiB, 0);
    MPI_Allreduce(given, got, MiB, MPI_INT, MPI_SUM, WORLD);
    expect_counting(got, MiB, sum_of_ranks, ranks);
    MPI_Reduce_scatter_block(given, got, MiB, MPI_INT, MPI_SUM, WORLD);
    expect_counting(got, MiB, sum_of_ranks + ranks * rank * MiB, ranks);
    MPI_Reduce(given, got, MiB, MPI_INT, MPI_MAX, 1, WORLD);
    if (rank == 1)
        expect_counting(got, MiB, ranks - 1, 1);
    sum_alike_everywhere();
}

const test_case_t collective_cases[] = {
    {"for-either-mover", for_either_mover},
    {"sums-in-any-order", sums_in_any_order},
    {"null-neighbour", null_neighbour},
    {"beside-pending-idup", beside_pending_idup},
    {"ignored-buffers", ignored_buffers},
    {"ignored-blocks", ignored_blocks},
    {"same-bits", same_bits},
    {"reduction-in-segments", reduction_in_segments},
    {"unsigned-limits", unsigned_limits},
    {"one-share", one_share},
    {"shares-and-blocks", shares_and_blocks},
    {"collective-receipts", collective_receipts},
    {"collective-fails", collective_fails},
    {0},
};
