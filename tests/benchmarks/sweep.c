/* Times device messages from 8 B to 256 MiB on two ranks, to hold one mover against another.
 *
 *   sweep [window]      a ping-pong, or 16 messages in flight
 *
 * It prints a case, its bytes, microseconds for each message, and GB/s, as the yardstick does. */
#include "fail.h"
#include "timing.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST = 256 << 20, WINDOW = 16, WARM_STEPS = 40 };
static const double warm_seconds = 0.05, most_warm_seconds = 30, round_seconds = 0.01;

static char *out, *in;
static int rank;

static void ping_pong(int bytes)
{
    if (!rank)
        MPI_Send(out, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(in, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank)
        MPI_Send(out, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void window(int bytes)
{
    MPI_Request requests[WINDOW];
    for (size_t i = 0; i < WINDOW; i++)
        if (rank)
            MPI_Irecv(in + i * bytes, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Isend(out + i * bytes, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void run(const char *name, void (*step)(int), int bytes, int messages, size_t received)
{
    double each = seconds_each(step, bytes, 1);
    char last = 1;
    each = seconds_each(
        step, bytes,
        each * WARM_STEPS < most_warm_seconds ? WARM_STEPS : 1 + (int)(most_warm_seconds / each));
    if (each * WARM_STEPS < warm_seconds)
        each = seconds_each(step, bytes, (int)(warm_seconds / each));
    CUDA(cudaMemset(in, 0, received));
    CUDA(cudaDeviceSynchronize());
    each = median_seconds(step, bytes, 1 + (int)(round_seconds / each)) / messages;
    if (rank)
        CUDA(cudaMemcpy(&last, in + received - 1, 1, cudaMemcpyDeviceToHost));
    if (last != 1)
        fail(name, "wrong data received");
    if (!rank)
        printf("%s\t%d\t%.3f\t%.3f\n", name, bytes, each * 1e6, bytes / each / 1e9);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    static const int sizes[] = {8, 256, 4 << 10, 32 << 10, 256 << 10, 2 << 20, 16 << 20, LARGEST};
    int ranks, devices;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != 2)
        fail("usage", "run on exactly 2 ranks");
    CUDA(cudaGetDeviceCount(&devices));
    CUDA(cudaSetDevice(rank % devices));
    CUDA(cudaMalloc((void **)&out, LARGEST));
    CUDA(cudaMalloc((void **)&in, LARGEST));
    CUDA(cudaMemset(out, 1, LARGEST));
    CUDA(cudaDeviceSynchronize());
    const int windows = argc > 1 && strcmp(argv[1], "window") == 0;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (!windows)
            run("ping-pong", ping_pong, sizes[i], 2, (size_t)sizes[i]);
        else if (sizes[i] <= LARGEST / WINDOW)
            run("window", window, sizes[i], WINDOW, (size_t)sizes[i] * WINDOW);
    }
    MPI_Finalize();
    return 0;
}
