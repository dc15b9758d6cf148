/* What starting costs: the slowest MPI_Init, the least and most heap that a rank holds after it,
 * and the most that an exchange with two neighbours adds. Run it with and without gpupath; without,
 * give "host".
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
    enum { INIT_MS, MOST_HEAP, LEAST_HEAP_NEGATED, EXCHANGE_HEAP, COSTS };
    double costs[COSTS] = {milliseconds() - began, heap_kib(), -heap_kib()};
    bool on_host = argc > 1;
    (void)argv;
    if (!on_host)
        choose_gpu();
    buffer_t out = filled(on_host ? PAGEABLE : DEVICE, MiB, 1);
    buffer_t in = buffer(on_host ? PAGEABLE : DEVICE, MiB);
    double before = heap_kib();
    MPI_Sendrecv(out.data, MiB, MPI_BYTE, (rank + 1) % ranks, 0, in.data, MiB, MPI_BYTE,
                 (rank + ranks - 1) % ranks, 0, WORLD, MPI_STATUS_IGNORE);
    costs[EXCHANGE_HEAP] = heap_kib() - before;
    CONSUME(&in, MiB, 1);
    release(&out);
    MPI_Reduce(rank ? costs : MPI_IN_PLACE, costs, COSTS, MPI_DOUBLE, MPI_MAX, 0, WORLD);
    if (rank == 0)
        printf("{\"ranks\":%d,\"init_ms\":%.0f,\"least_heap_kib\":%.0f,\"init_heap_kib\":%.0f,"
               "\"exchange_heap_kib\":%.0f}\n",
               ranks, costs[INIT_MS], -costs[LEAST_HEAP_NEGATED], costs[MOST_HEAP],
               costs[EXCHANGE_HEAP]);
    MPI_Finalize();
    return 0;
}
