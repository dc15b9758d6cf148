/* Between nodes: registrations, failures of gdr, and the staging rings. */
#include "tests/mpi/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long registrations(void)
{
    return driver_calls("ucpMemMap") - driver_calls("ucpMemUnmap");
}

/* On the simulator, with gdr. MOST_REGISTRATIONS is what the settings allow. */
static void registrations_are_kept_then_dropped(void)
{
    const char *limit = getenv("MOST_REGISTRATIONS");
    long most = limit ? strtol(limit, NULL, 10) : 4;
    buffer_t buffers[4];
    for (size_t i = 0; i < COUNT(buffers); i++)
        buffers[i] = buffer(DEVICE, MiB);
    for (int i = 0; i < 12; i++) {
        if (rank == 0) {
            move(&buffers[i % 4], MiB, i);
            continue;
        }
        MPI_Recv(buffers[i % 4].data, MiB, MPI_BYTE, 0, i, WORLD, MPI_STATUS_IGNORE);
        EXPECT(&buffers[i % 4], MiB, (unsigned)i);
    }
    EQUAL(registrations(), most);
    EQUAL(driver_calls("ucpMemMap"), most == 4 ? 4 : 12);
    for (size_t i = 0; i < COUNT(buffers); i++)
        release(&buffers[i]);
    for (int tries = 0; registrations() && tries < 20000; tries++)
        pause_ms(1);
    EQUAL(registrations(), 0);
}

/* Eight at once, and then one by one. */
static void gdr_is_tried_once(void)
{
    buffer_t b = buffer(DEVICE, LARGE);
    buffer_t in[8];
    MPI_Request requests[COUNT(in)];
    fill(&b, LARGE, 1);
    for (size_t i = 0; i < COUNT(in); i++) {
        in[i] = buffer(DEVICE, rank * LARGE);
        if (rank == 0)
            MPI_Isend(b.data, LARGE, MPI_BYTE, 1, 0, WORLD, &requests[i]);
        else
            MPI_Irecv(in[i].data, LARGE, MPI_BYTE, 0, 0, WORLD, &requests[i]);
    }
    MPI_Waitall(COUNT(in), requests, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < COUNT(in); i++)
        CONSUME(&in[i], in[i].bytes, 1);
    long registrations = driver_calls("ucpMemMap");
    for (int i = 0; i < 3; i++)
        move(&b, LARGE, i);
    release(&b);
    CHECK(driver_calls("ucpInit") <= 1);
    EQUAL(driver_calls("ucpMemMap"), registrations);
    CHECK(driver_calls("ucpGet") <= 1);
}

/* The sender answers the request for its buffer, and then stays out of MPI for three seconds. */
static void sender_leaves_mpi(void)
{
    buffer_t b = rank == 0 ? filled(DEVICE, MiB, 1) : buffer(DEVICE, MiB);
    MPI_Request request;
    int done;
    if (rank == 0) {
        MPI_Isend(b.data, MiB, MPI_BYTE, 1, 1, WORLD, &request);
        for (done = 0; !done && !driver_calls("ucpMemMap");)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        pause_ms(3000);
    } else {
        MPI_Irecv(b.data, MiB, MPI_BYTE, 0, 1, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CONSUME(&b, MiB, 1);
}

/* On the simulator, with gdr and a BAR1 of 16 MiB. */
static void allocation_larger_than_bar1(void)
{
    buffer_t large = buffer(DEVICE, rank == 0 ? 32 * MiB : 0);
    move(&large, MiB, 0);
    long calls = driver_calls("ucpMemMap");
    for (int tag = 1; tag <= 8; tag++)
        move(&large, tag % 2 ? 32 * MiB : MiB, tag);
    release(&large);
    /* One for each small message, and one refusal for all the large ones. */
    CHECK(rank == 1 || driver_calls("ucpMemMap") - calls <= 4 + 1);
}

static void context_flags_are_kept(void)
{
    const unsigned blocking_sync = 4;
    unsigned flags;
    buffer_t b = buffer(DEVICE, MiB);
    EQUAL(((int (*)(unsigned))driver_function("cuCtxSetFlags"))(blocking_sync), 0);
    move(&b, MiB, 1);
    release(&b);
    EQUAL(((int (*)(unsigned *))driver_function("cuCtxGetFlags"))(&flags), 0);
    CHECK(flags & blocking_sync);
}

/* Prints the kernel's line for each staging ring. */
static void show_rings(void)
{
    buffer_t out = filled(DEVICE, LARGE, 1);
    buffer_t in = buffer(DEVICE, LARGE);
    char line[512];
    MPI_Sendrecv(out.data, LARGE, MPI_BYTE, !rank, 1, in.data, LARGE, MPI_BYTE, !rank, 1, WORLD,
                 MPI_STATUS_IGNORE);
    CONSUME(&in, LARGE, 1);
    release(&out);
    FILE *maps = fopen("/proc/self/numa_maps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "gpupath-ring"))
            fputs(line, stdout);
    fclose(maps);
}

const test_case_t node_cases[] = {
    {"allocation-larger-than-bar1", allocation_larger_than_bar1},
    {"context-flags-are-kept", context_flags_are_kept},
    {"show-rings", show_rings},
    {"registrations-are-kept-then-dropped", registrations_are_kept_then_dropped},
    {"gdr-is-tried-once", gdr_is_tried_once},
    {"sender-leaves-mpi", sender_leaves_mpi},
    {0},
};
