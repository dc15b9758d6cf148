/* Traffic for `gpupath run` to choose the mover of. Every byte is checked.
 *
 *   movers ping-pong|window BYTES STEPS [MEMORY]
 *   movers unsafe|kinds|alternate|reset|absent|reallocate|outlive */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WINDOW = 8 };

static int bytes, steps;
static memory_t memory = DEVICE;

static void ping_pong(void)
{
    buffer_t out = filled(memory, bytes, rank), in = buffer(memory, bytes);
    for (int step = 0; step < steps; step++) {
        if (!rank)
            MPI_Send(out.data, bytes, MPI_BYTE, 1, step, WORLD);
        MPI_Recv(in.data, bytes, MPI_BYTE, !rank, step, WORLD, MPI_STATUS_IGNORE);
        if (rank)
            MPI_Send(out.data, bytes, MPI_BYTE, 0, step, WORLD);
    }
    CONSUME(&in, bytes, !rank);
    release(&out);
}

/* As in the OSU benchmarks, the messages of a window share one buffer. */
static void window(void)
{
    buffer_t b = rank ? buffer(memory, bytes) : filled(memory, bytes, 0);
    MPI_Request requests[WINDOW];
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < WINDOW; i++)
            if (rank)
                MPI_Irecv(b.data, bytes, MPI_BYTE, 0, step, WORLD, &requests[i]);
            else
                MPI_Isend(b.data, bytes, MPI_BYTE, 1, step, WORLD, &requests[i]);
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
    }
    CONSUME(&b, bytes, 0);
}

/* Both send before they receive, and use the buffer again at once. */
static void unsafe(void)
{
    for (int size = 8; size <= 16 * KiB; size *= 2) {
        buffer_t b = buffer(DEVICE, size);
        for (int tag = 0; tag < 10; tag++) {
            fill(&b, size, tag);
            MPI_Send(b.data, size, MPI_BYTE, !rank, tag, WORLD);
            wipe(&b);
            MPI_Barrier(WORLD);
            receive_one(DEVICE, size, !rank, tag, WORLD);
        }
        release(&b);
    }
}

/* The tag's tens are the sender's kind of memory, and its units the receiver's. 99 has gaps. Each
 * has a class of size to itself, so that none is moved by what another has taught. */
static void kinds(void)
{
    static const int tags[] = {22, 20, 2, 23, 24, 32, 42};
    for (size_t i = 0; i < COUNT(tags); i++) {
        for (int round = 0; round < 3; round++) {
            if (rank)
                receive_one(tags[i] % 10, 32 * KiB << i, 0, tags[i], WORLD);
            else
                send_one(tags[i] / 10, 32 * KiB << i, 1, tags[i], WORLD);
            MPI_Barrier(WORLD);
            pause_ms(5);
            MPI_Iprobe(!rank, 0, WORLD, &(int){0}, MPI_STATUS_IGNORE); /* advice arrives */
        }
    }
    MPI_Datatype gaps;
    buffer_t b = filled(DEVICE, 2 * LARGE, 99);
    MPI_Type_vector(LARGE, 1, 2, MPI_BYTE, &gaps);
    MPI_Type_commit(&gaps);
    if (rank)
        MPI_Recv(b.data, 1, gaps, 0, 99, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(b.data, 1, gaps, 1, 99, WORLD);
    CONSUME(&b, 2 * LARGE, 99);
    MPI_Type_free(&gaps);
}

/* Receives of one size, into plain and pool memory in turn. */
static void alternate(void)
{
    for (int tag = 0; tag < 40; tag++) {
        if (rank)
            receive_one(tag % 2 ? POOL : DEVICE, LARGE, 0, tag, WORLD);
        else
            send_one(DEVICE, LARGE, 1, tag, WORLD);
        MPI_Barrier(WORLD);
    }
}

/* The sender's GPU is gone before its small message is received. */
static void reset(void)
{
    if (!rank) {
        send_one(DEVICE, SMALL, 1, 0, WORLD);
        CUDA(cudaDeviceReset());
    }
    MPI_Barrier(WORLD);
    if (rank)
        receive_one(DEVICE, SMALL, 0, 0, WORLD);
}

/* The sender stays out of MPI until its small message has been received. */
static void absent(void)
{
    if (rank) {
        pause_ms(100);
        receive_one(DEVICE, SMALL, 0, 0, WORLD);
        CHECK(fclose(fopen("received", "w")) == 0);
        return;
    }
    send_one(DEVICE, SMALL, 1, 0, WORLD);
    for (int tries = 1000; access("received", F_OK) != 0; pause_ms(10))
        CHECK(--tries);
}

/* Both ranks free their buffers after each round, and the next ones have the same addresses. */
static void reallocate(void)
{
    for (int tag = 0; tag < 60; tag++) {
        buffer_t out = filled(DEVICE, LARGE, tag), in = buffer(DEVICE, LARGE);
        for (int step = 0; step < 2; step++) {
            if (rank == step)
                MPI_Send(out.data, LARGE, MPI_BYTE, !rank, tag, WORLD);
            else
                MPI_Recv(in.data, LARGE, MPI_BYTE, !rank, tag, WORLD, MPI_STATUS_IGNORE);
        }
        CONSUME(&in, LARGE, tag);
        release(&out);
    }
}

/* Messages of one size come and go, and their buffers are freed. Those of the last tag are shorter,
 * and come from the same addresses. */
static void outlive(void)
{
    for (int tag = 0; tag < 2; tag++) {
        buffer_t b = buffer(DEVICE, 4 * MiB);
        const int length = tag ? MiB : 4 * MiB;
        if (!rank)
            fill(&b, length, tag);
        for (int step = 0; step < (tag ? 8 : 80); step++) {
            if (rank == step % 2)
                MPI_Send(b.data, length, MPI_BYTE, !rank, tag, WORLD);
            else
                MPI_Recv(b.data, length, MPI_BYTE, !rank, tag, WORLD, MPI_STATUS_IGNORE);
        }
        CONSUME(&b, length, tag);
        /* gpupath's own mappings close once the GPU is seen idle, which leaves only MPI's. */
        MPI_Barrier(WORLD);
        pause_ms(300);
    }
}

int main(int argc, char **argv)
{
    static const test_case_t programs[] = {{"ping-pong", ping_pong}, {"window", window},
                                           {"unsafe", unsafe},       {"kinds", kinds},
                                           {"alternate", alternate}, {"reset", reset},
                                           {"absent", absent},       {"reallocate", reallocate},
                                           {"outlive", outlive},     {0}};
    CHECK(argc == 2 || argc >= 4);
    const test_case_t *program = case_named(programs, argv[1]);
    if (argc >= 4) {
        bytes = (int)strtol(argv[2], NULL, 10);
        steps = (int)strtol(argv[3], NULL, 10);
    }
    for (memory = argc > 4 ? PAGEABLE : DEVICE;
         argc > 4 && strcmp(argv[4], memory_names[memory]) != 0;)
        CHECK(++memory <= MANAGED);
    start(MPI_THREAD_SINGLE);
    choose_gpu();
    program->run();
    MPI_Finalize();
    return 0;
}
