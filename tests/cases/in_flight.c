/* Collectives that do not block, small ones, and what host collectives do meanwhile. */
#include "tests/mpi/support.h"

#include <stdlib.h>
#include <string.h>

#if defined OPEN_MPI && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

enum { NUMBERS = 64 * KiB, REPEATS = 12 };

static buffer_t ints(memory_t memory, int count, int value)
{
    buffer_t b = buffer_at(memory, (size_t)count * sizeof(int), 0);
    int *host = malloc(b.bytes);
    CHECK(host);
    for (int i = 0; i < count; i++)
        host[i] = value;
    copy_for(&b, b.data, host, b.bytes);
    free(host);
    return b;
}

static void consume_ints(buffer_t *b, int value)
{
    int *host = malloc(b->bytes);
    CHECK(host);
    copy_for(b, host, b->data, b->bytes);
    for (size_t i = 0; i < b->bytes / sizeof *host; i++)
        EQUAL(host[i], value);
    free(host);
    release(b);
}

static MPI_Request start_sum(const buffer_t *b, MPI_Comm comm)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, b->data, (int)(b->bytes / sizeof(int)), MPI_INT, MPI_SUM, comm,
                   &request);
    return request;
}

/* Each rank begins only once the one before it has begun them all. Every third has a host buffer on
 * one rank, and every fifth on all; between them are calls that MPI orders by itself. */
static void starting_never_waits(void)
{
    enum { CALLS = 40 };
    buffer_t sums[CALLS];
    MPI_Request requests[2 * CALLS];
    if (rank)
        MPI_Recv(NULL, 0, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < CALLS; i++) {
        const bool on_host = i % 5 == 4 || (i % 3 == 2 && rank == i % ranks);
        sums[i] = ints(on_host ? PAGEABLE : DEVICE, i % 2 ? NUMBERS : 3, i);
        requests[2 * (size_t)i] = start_sum(&sums[i], WORLD);
        MPI_Ibarrier(WORLD, &requests[2 * i + 1]);
    }
    if (rank + 1 < ranks)
        MPI_Send(NULL, 0, MPI_BYTE, rank + 1, 0, WORLD);
    for (int i = 0; i < 2 * CALLS; i++)
        MPI_Wait(&requests[rank % 2 ? i : 2 * CALLS - 1 - i], MPI_STATUS_IGNORE);
    for (int i = 0; i < CALLS; i++)
        consume_ints(&sums[i], i * ranks);
}

/* Rank 0 is in a receive for as long as the others wait. */
static void advances_in_other_calls(void)
{
    buffer_t sum = ints(DEVICE, NUMBERS, 1);
    MPI_Request request = start_sum(&sum, WORLD);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
    consume_ints(&sum, ranks);
}

/* The counts and the datatype are gone before the others begin. */
static void arguments_may_go(void)
{
    for (int mixed = 0; mixed < 2; mixed++) {
        const memory_t memory = mixed && rank == 1 ? PAGEABLE : DEVICE;
        buffer_t out = ints(memory, NUMBERS, 7), in = ints(memory, NUMBERS * ranks, 0);
        int counts[64], places[64];
        MPI_Datatype two;
        MPI_Request request;
        MPI_Type_contiguous(2, MPI_INT, &two);
        MPI_Type_commit(&two);
        for (int i = 0; i < ranks; i++)
            places[i] = i * (counts[i] = NUMBERS / 2);
        if (rank)
            MPI_Recv(NULL, 0, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Iallgatherv(out.data, NUMBERS / 2, two, in.data, counts, places, two, WORLD, &request);
        MPI_Type_free(&two);
        if (memory == DEVICE) /* as Open MPI's Fortran bindings do, for gpupath's requests */
            memset(counts, 0xff, sizeof counts);
        if (rank + 1 < ranks)
            MPI_Send(NULL, 0, MPI_BYTE, rank + 1, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        consume_ints(&in, 7);
        release(&out);
    }
}

/* The root is long gone, and has freed the communicator, when it is asked. */
static void host_root_leaves(void)
{
    for (int i = 0; i < 4; i++) {
        MPI_Comm comm;
        buffer_t b = ints(rank ? DEVICE : PAGEABLE, 1, rank ? 0 : 9);
        MPI_Comm_dup(WORLD, &comm);
        pause_ms(rank ? 20 : 0);
        MPI_Bcast(b.data, 1, MPI_INT, 0, comm);
        MPI_Comm_free(&comm);
        consume_ints(&b, 9);
        MPI_Barrier(WORLD);
    }
}

/* Once the root has been asked, no rank need stay in MPI for the later ones to go on. */
static void host_root_computes(void)
{
    enum { AWAY_MS = 2000 };
    int counts[64], places[64] = {0};
    for (int i = 0; i < ranks; i++)
        counts[i] = 1;
    for (int i = 0; i < 3; i++) {
        buffer_t out = ints(PAGEABLE, 1, 9), in = ints(rank ? DEVICE : PAGEABLE, 1, 0);
        MPI_Barrier(WORLD);
        pause_ms(40 * rank);
        const double began = MPI_Wtime();
        MPI_Scatterv(out.data, counts, places, MPI_INT, in.data, 1, MPI_INT, 0, WORLD);
        CHECK(i < 2 || MPI_Wtime() - began < AWAY_MS / 2e3);
        pause_ms(i == 2 ? AWAY_MS : 0);
        consume_ints(&in, 9);
        release(&out);
    }
}

static int mixed_sum(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    buffer_t b = ints(rank ? DEVICE : PAGEABLE, 1, 1);
    MPI_Allreduce(MPI_IN_PLACE, b.data, 1, MPI_INT, MPI_SUM, WORLD);
    consume_ints(&b, ranks);
    return MPI_SUCCESS;
}

/* No progress thread answers for the rank with a host buffer by then. */
static void mixed_in_finalize(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, mixed_sum, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

/* The last of each is on buffers that have been seen often. */
static void small_calls(void)
{
    MPI_Comm ring;
    int counts[64], places[64];
    buffer_t one = ints(DEVICE, 1, 1), sum = ints(DEVICE, 1, 0), before = ints(DEVICE, 1, 0);
    buffer_t all = ints(DEVICE, ranks - 1, 0), beside = ints(DEVICE, 2, 0);
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
    for (int i = 0; i < ranks; i++) {
        counts[i] = i < ranks - 1;
        places[i] = counts[i] * i;
    }
    for (int i = 0; i < REPEATS; i++) {
        MPI_Request request;
        MPI_Allreduce(one.data, sum.data, 1, MPI_INT, MPI_SUM, WORLD);
        MPI_Exscan(one.data, before.data, 1, MPI_INT, MPI_SUM, WORLD);
        MPI_Gatherv(one.data, counts[rank], MPI_INT, all.data, counts, places, MPI_INT, 0, WORLD);
        MPI_Ineighbor_allgather(one.data, 1, MPI_INT, beside.data, 1, MPI_INT, ring, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    consume_ints(&sum, ranks);
    consume_ints(&before, rank);
    consume_ints(&all, rank == 0);
    consume_ints(&beside, 1);
    release(&one);
    MPI_Comm_free(&ring);
}

/* Sums that round, for a run in which some go by kernel and some through the host. */
static void small_sums(void)
{
    enum { CALLS = 100, TERMS = 50 };
    double host[TERMS], first[TERMS];
    buffer_t out = buffer_at(DEVICE, sizeof host, 0), in = buffer_at(DEVICE, sizeof host, 0);
    for (int i = 0; i < TERMS; i++)
        host[i] = 1.0 / (3 + i + 7 * rank);
    copy_for(&out, out.data, host, sizeof host);
    for (int i = 0; i < CALLS; i++) {
        wipe(&in);
        MPI_Allreduce(out.data, in.data, TERMS, MPI_DOUBLE, MPI_SUM, WORLD);
        copy_for(&in, i ? host : first, in.data, sizeof host);
        for (int k = 0; i && k < TERMS; k++)
            CHECK(host[k] == first[k]);
    }
    release(&in);
    release(&out);
}

/* On one or two ranks, both neighbours are the same. Small blocks must be paired as large ones. */
static void periodic_ring(void)
{
    MPI_Comm ring, copy;
    MPI_Request request;
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
    for (int large = ranks != 2; large < 2; large++) {
        const int count = large ? NUMBERS : 1;
        int *out = new_counting(2 * count, 2 * count * rank), *in = new_counting(2 * count, -1);
        MPI_Comm_dup(ring, &copy);
        MPI_Ineighbor_alltoall(out, count, MPI_INT, in, count, MPI_INT, copy, &request);
        MPI_Comm_free(&copy);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_counting(in, count, (2 * ((rank + ranks - 1) % ranks) + 1) * count, 1);
        expect_counting(in + count, count, 2 * ((rank + 1) % ranks) * count, 1);
    }
    MPI_Comm_free(&ring);
}

/* More than gpupath keeps duplicates for, and then one that it cannot duplicate. */
static void many_communicators(void)
{
    enum { COMMS = (ON_OPEN_MPI ? 256 : 32) + 8 };
    MPI_Comm comms[COMMS + 1];
    MPI_Request requests[COMMS + 1];
    buffer_t sums[COMMS + 1];
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    MPI_Comm_idup(WORLD, &comms[COMMS], &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    for (int n = 0; n <= COMMS; n++) {
        const int i = rank % 2 ? n : COMMS - n;
        sums[i] = ints(DEVICE, NUMBERS, i);
        requests[i] = start_sum(&sums[i], comms[i]);
    }
    MPI_Waitall(COMMS + 1, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i <= COMMS; i++) {
        consume_ints(&sums[i], i * ranks);
        MPI_Comm_free(&comms[i]);
    }
    MPI_Comm_dup(WORLD, &comms[0]);
    sums[0] = ints(DEVICE, NUMBERS, 1);
    requests[0] = start_sum(&sums[0], comms[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    consume_ints(&sums[0], ranks);
    MPI_Comm_free(&comms[0]);
}

static void persistent_in_any_order(void)
{
#if defined OPEN_MPI || MPICH_NUMVERSION >= 40100000
    enum { CALLS = 4, STARTS = 3 };
    buffer_t sums[CALLS];
    MPI_Request requests[CALLS];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int i = 0; i < CALLS; i++) {
        sums[i] = ints(DEVICE, i % 2 ? NUMBERS : 1, i + 1);
        MPI_Allreduce_init(MPI_IN_PLACE, sums[i].data, (int)(sums[i].bytes / sizeof(int)), MPI_INT,
                           MPI_SUM, comm, MPI_INFO_NULL, &requests[i]);
    }
    MPI_Comm_free(&comm);
    for (int n = 0; n < STARTS; n++) {
        for (int i = 0; i < CALLS; i++)
            MPI_Start(&requests[(i + rank + n) % CALLS]);
        MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < CALLS; i++) {
        MPI_Request_free(&requests[i]);
        CHECK(requests[i] == MPI_REQUEST_NULL);
        consume_ints(&sums[i], (i + 1) * ranks * ranks * ranks);
    }
#else
    fail(__FILE__, __LINE__, "this MPI's persistent collectives do not work");
#endif
}

/* Rank 1's count is too large; or with FAILING, one of its copies has been made to fail. */
static void fails_on_all(void)
{
    const bool overruns = !getenv("FAILING") && rank == 1;
    buffer_t out = ints(DEVICE, NUMBERS, 1), in = ints(DEVICE, overruns ? 1 : NUMBERS, 0);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    const int code = MPI_Iallreduce(out.data, in.data, NUMBERS, MPI_INT, MPI_SUM, WORLD, &request);
    EQUAL(class_of(code), overruns ? MPI_ERR_BUFFER : MPI_SUCCESS);
    if (!overruns)
        EQUAL(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)), MPI_ERR_OTHER);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    request = start_sum(&out, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    consume_ints(&out, ranks);
    release(&in);
}

static int sums_made;

static void make_sum(void)
{
    buffer_t b = ints(DEVICE, NUMBERS, 1);
    MPI_Allreduce(MPI_IN_PLACE, b.data, NUMBERS, MPI_INT, MPI_SUM, WORLD);
    consume_ints(&b, ranks);
    sums_made++;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void sum_on_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    make_sum();
}

/* The root's host buffer sends the broadcast to MPI, which finds it too long for rank 1. */
static void collective_in_handler(void)
{
    MPI_Errhandler handler;
    MPI_Request request;
    buffer_t b = buffer(rank ? DEVICE : PAGEABLE, 64);
    MPI_Comm_create_errhandler(sum_on_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    MPI_Ibcast(b.data, rank ? 32 : 64, MPI_BYTE, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0)
        make_sum();
    EQUAL(sums_made, 1);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    release(&b);
}

const test_case_t in_flight_cases[] = {
    {"starting-never-waits", starting_never_waits},
    {"advances-in-other-calls", advances_in_other_calls},
    {"arguments-may-go", arguments_may_go},
    {"host-root-leaves", host_root_leaves},
    {"host-root-computes", host_root_computes},
    {"mixed-in-finalize", mixed_in_finalize},
    {"small-calls", small_calls},
    {"small-sums", small_sums},
    {"periodic-ring", periodic_ring},
    {"many-communicators", many_communicators},
    {"persistent-in-any-order", persistent_in_any_order},
    {"fails-on-all", fails_on_all},
    {"collective-in-handler", collective_in_handler},
    {0},
};
