/* What starting costs: the slowest MPI_Init, and the most heap that a rank holds after it and after
 * an exchange with two neighbours. Run it with and without gpupath; without, give "host".
 *
 *   startup [host] */
#include "support.h"

#include <malloc.h>
#include <stdio.h>
#include <time.h>

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static double heap_kib(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / KiB;
}

int main(int argc, char **argv)
{
    double began = milliseconds();
    start(MPI_THREAD_SINGLE);
    double costs[3] = {milliseconds() - began, heap_kib()};
    bool on_host = argc > 1;
    (void)argv;
    if (!on_host)
        choose_gpu();
    buffer_t out = filled(on_host ? PAGEABLE : DEVICE, MiB, 1);
    buffer_t in = buffer(on_host ? PAGEABLE : DEVICE, MiB);
    double before = heap_kib();
    MPI_Sendrecv(out.data, MiB, MPI_BYTE, (rank + 1) % ranks, 0, in.data, MiB, MPI_BYTE,
                 (rank + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE);
    costs[2] = heap_kib() - before;
    CONSUME(&in, MiB, 1);
    release(&out);
    MPI_Reduce(rank ? costs : MPI_IN_PLACE, costs, 3, MPI_DOUBLE, MPI_MAX, 0, WORLD);
    if (rank == 0)
        printf(
            "{\"ranks\":%d,\"init_ms\":%.0f,\"init_heap_kib\":%.0f,\"exchange_heap_kib\":%.0f}\n",
            ranks, costs[0], costs[1], costs[2]);
    MPI_Finalize();
    return 0;
}
