/* What the fast paths promise. Counts and ratios are checked, and no absolute speed. */
#include "tests/mpi/support.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long number_from(const char *variable, long otherwise)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : otherwise;
}

/* Slices of one buffer, from rank 0 to rank 1. Returns the seconds that it took. */
static double window(const buffer_t *b, int messages, size_t bytes)
{
    MPI_Request *requests = calloc((size_t)messages, sizeof(MPI_Request));
    CHECK(requests);
    MPI_Barrier(WORLD);
    double began = MPI_Wtime();
    for (int i = 0; i < messages; i++) {
        if (rank == 0)
            MPI_Isend(b->data + (size_t)i * bytes, (int)bytes, MPI_BYTE, 1, i % 100, WORLD,
                      &requests[i]);
        else
            MPI_Irecv(b->data + (size_t)i * bytes, (int)bytes, MPI_BYTE, 0, i % 100, WORLD,
                      &requests[i]);
    }
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
    free(requests);
    return MPI_Wtime() - began;
}

static buffer_t source_or_target(memory_t memory, size_t bytes)
{
    return rank == 0 ? filled(memory, bytes, 1) : buffer(DEVICE, bytes);
}

/* Messages that are all waiting share one launch. */
static void batch(void)
{
    enum { MESSAGES = 64, BYTES = 20 * KiB + 1 };
    MPI_Request requests[MESSAGES];
    buffer_t b = source_or_target(DEVICE, (size_t)MESSAGES * BYTES);
    get_acquainted(BYTES);
    long before = driver_calls("cuLaunchKernel") + driver_calls("cuMemcpyPeerAsync");
    for (int i = 0; i < MESSAGES && rank == 0; i++)
        MPI_Isend(b.data + (size_t)i * BYTES, BYTES, MPI_BYTE, 1, 1000, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < MESSAGES && rank == 1; i++)
        MPI_Irecv(b.data + (size_t)i * BYTES, BYTES, MPI_BYTE, 0, 1000, WORLD, &requests[i]);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    CHECK(driver_calls("cuLaunchKernel") + driver_calls("cuMemcpyPeerAsync") - before <= 4);
    CONSUME(&b, b.bytes, 1);
}

/* With BYTES and ROUNDS. */
static void ping_pong(void)
{
    size_t bytes = (size_t)number_from("BYTES", LARGE);
    buffer_t b = source_or_target(DEVICE, bytes);
    for (long i = 0; i < 2 * number_from("ROUNDS", 300); i++) {
        if (rank == i % 2)
            MPI_Send(b.data, (int)bytes, MPI_BYTE, 1 - rank, 0, WORLD);
        else
            MPI_Recv(b.data, (int)bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    CONSUME(&b, bytes, 1);
}

/* A small send may be offered, yet must finish though its receiver is not in MPI at all. */
static void small_send_is_withdrawn(void)
{
    get_acquainted(LARGE);
    if (rank == 0) {
        send_one(DEVICE, SMALL, 1, 2, WORLD);
        give_sign("sent");
    } else {
        await_sign("sent");
        receive_one(DEVICE, SMALL, 0, 2, WORLD);
    }
}

/* Nor may it wait for a receiver that looked in once and left. */
static void receiver_looks_once(void)
{
    MPI_Request request;
    int done;
    get_acquainted(SMALL);
    buffer_t b = source_or_target(DEVICE, SMALL);
    if (rank == 0) {
        MPI_Isend(b.data, SMALL, MPI_BYTE, 1, 1, WORLD, &request);
        give_sign("posted");
        await_sign("looked");
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        give_sign("finished");
    } else {
        MPI_Irecv(b.data, SMALL, MPI_BYTE, 0, 1, WORLD, &request);
        await_sign("posted");
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        give_sign("looked");
        await_sign("finished");
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CONSUME(&b, SMALL, 1);
}

/* And a receiver with a host buffer must not need the sender. */
static void small_send_to_host(void)
{
    MPI_Request request;
    get_acquainted(LARGE);
    buffer_t b = filled(DEVICE, SMALL, 1);
    if (rank == 0) {
        MPI_Isend(b.data, SMALL, MPI_BYTE, 1, 1, WORLD, &request);
        await_sign("received");
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        receive_one(PAGEABLE, SMALL, 0, 1, WORLD);
        give_sign("received");
    }
    release(&b);
}

/* The receive is on a GPU for tags below 5, and then on the host. */
static void host_sender(void)
{
    for (int tag = 0; tag < 8; tag++) {
        if (rank == 0)
            send_one(PAGEABLE, 9 * MiB + 1, 1, tag, WORLD);
        else
            receive_one(tag < 5 ? DEVICE : PAGEABLE, 9 * MiB + 1, 0, tag, WORLD);
        let_ranks_settle();
    }
}

/* With the progress thread: the data arrives while neither rank is in MPI. */
static void overlap(void)
{
    enum { BYTES = 64 * MiB };
    MPI_Request request;
    buffer_t b = source_or_target(DEVICE, BYTES);
    buffer_t wanted = filled(PAGEABLE, BYTES, 1);
    if (rank == 0)
        MPI_Isend(b.data, BYTES, MPI_BYTE, 1, 0, WORLD, &request);
    else
        MPI_Irecv(b.data, BYTES, MPI_BYTE, 0, 0, WORLD, &request);
    buffer_t work = buffer(DEVICE, MiB);
    for (time_t began = time(NULL); !has_sign("arrived");) {
        uint64_t last[2];
        fill(&work, work.bytes, 2); /* keeps both the CPU and the GPU busy */
        copy_for(&b, &last[0], b.data + BYTES - sizeof *last, sizeof *last);
        copy_for(&wanted, &last[1], wanted.data + BYTES - sizeof *last, sizeof *last);
        if (rank == 1 && last[0] == last[1])
            give_sign("arrived");
        CHECK(time(NULL) - began < 60);
    }
    release(&work);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CONSUME(&b, BYTES, 1);
    release(&wanted);
}

static double best_window(const buffer_t *b, int messages, size_t bytes)
{
    double best = window(b, messages, bytes);
    for (int i = 0; i < 4; i++) {
        double seconds = window(b, messages, bytes);
        best = seconds < best ? seconds : best;
    }
    return best / messages;
}

/* If time grew with the square, a message would cost ten times as much. */
static void time_is_linear(void)
{
    enum { FEW = 1000, MANY = 10000 };
    const size_t sizes[] = {64, 17 * (size_t)KiB};
    get_acquainted(SMALL);
    for (size_t i = 0; i < COUNT(sizes); i++) {
        buffer_t b = source_or_target(DEVICE, MANY * sizes[i]);
        double few = best_window(&b, FEW, sizes[i]);
        double many = best_window(&b, MANY, sizes[i]);
        if (rank == 1)
            printf("%zu bytes: %.2f us a message of %d, %.2f of %d\n", sizes[i], few * 1e6, FEW,
                   many * 1e6, MANY);
        fflush(stdout);
        MPI_Barrier(WORLD);
        CHECK(many < 5 * few);
        CONSUME(&b, b.bytes, 1);
    }
}

static long resident_kib(void)
{
    char line[128] = "";
    char *after_size;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file));
    fclose(file);
    strtol(line, &after_size, 10);
    return strtol(after_size, NULL, 10) * (sysconf(_SC_PAGESIZE) / KiB);
}

/* With TRANSFERS. */
static void memory_is_flat(void)
{
    enum { MESSAGES = 100, BYTES = 64 };
    long windows = number_from("TRANSFERS", 300000) / MESSAGES;
    long before = 0;
    buffer_t b = source_or_target(DEVICE, (size_t)MESSAGES * BYTES);
    for (long i = 0; i < windows; i++) {
        window(&b, MESSAGES, BYTES);
        before = i == windows / 5 ? resident_kib() : before;
    }
    printf("rank %d: %ld KiB resident after a fifth, %ld at the end\n", rank, before,
           resident_kib());
    CHECK(resident_kib() - before < 3 * KiB);
    CONSUME(&b, b.bytes, 1);
}

/* From datatype to datatype: one launch in all, and nothing allocated to pack into. */
static void strided_in_one_step(void)
{
    enum { BLOCKS = 10000 };
    MPI_Datatype type;
    MPI_Type_vector(BLOCKS, 8, 8 * (2 + rank), MPI_BYTE, &type);
    MPI_Type_commit(&type);
    get_acquainted(LARGE);
    buffer_t b = buffer(DEVICE, 24 * (size_t)BLOCKS);
    long before = driver_calls("cuLaunchKernel") + driver_calls("cuMemAlloc");
    if (rank == 0)
        MPI_Send(b.data, 1, type, 1, 1, WORLD);
    else
        MPI_Recv(b.data, 1, type, 0, 1, WORLD, MPI_STATUS_IGNORE);
    CHECK(driver_calls("cuLaunchKernel") + driver_calls("cuMemAlloc") - before <= rank);
    CONSUME(&b, 0, 0);
    MPI_Type_free(&type);
}

/* With a GPU that is always busy: few of the copies and kernels may be such as wait for a turn. */
static void small_writes_avoid_turns(void)
{
    buffer_t b = buffer_at(DEVICE, sizeof(double), 0);
    long calls = 0;
    for (double until = MPI_Wtime() + 0.5, more = 1; more > 0; calls++) {
        MPI_Allreduce(MPI_IN_PLACE, b.data, 1, MPI_LONG, MPI_BOR, WORLD);
        more = until - MPI_Wtime();
        MPI_Bcast(&more, 1, MPI_DOUBLE, 0, WORLD);
    }
    const long kernels = 7 + calls / 2048; /* three begin the first pause, and one each later */
    CHECK(calls - driver_calls("cuMemcpy2DAsync") <= 8 + kernels);
    CONSUME(&b, 0, 0);
}

const test_case_t speed_cases[] = {
    {"small-writes-avoid-turns", small_writes_avoid_turns},
    {"batch", batch},
    {"ping-pong", ping_pong},
    {"small-send-is-withdrawn", small_send_is_withdrawn},
    {"receiver-looks-once", receiver_looks_once},
    {"small-send-to-host", small_send_to_host},
    {"host-sender", host_sender},
    {"overlap", overlap},
    {"time-is-linear", time_is_linear},
    {"memory-is-flat", memory_is_flat},
    {"strided-in-one-step", strided_in_one_step},
    {0},
};
