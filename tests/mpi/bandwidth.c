/* Device to device against host to host, between two ranks, in alternating rounds of one run.
 *
 *   bandwidth BYTES...
 *
 * A window is 64 messages, or 4 large ones, and an empty reply. Each figure is a median, in GB/s.
 */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 9, MOST = 64 };
static const double ROUND_SECONDS = 0.15;

typedef struct side {
    buffer_t buffers[MOST];
    int count, bytes;
    double rates[ROUNDS];
} side_t;

static double window(const side_t *side)
{
    MPI_Request requests[MOST];
    for (int i = 0; i < side->count; i++) {
        if (rank == 0)
            MPI_Isend(side->buffers[i].data, side->bytes, MPI_BYTE, 1, i, WORLD, &requests[i]);
        else
            MPI_Irecv(side->buffers[i].data, side->bytes, MPI_BYTE, 0, i, WORLD, &requests[i]);
    }
    MPI_Waitall(side->count, requests, MPI_STATUSES_IGNORE);
    if (rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, MOST, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, MOST, WORLD);
    return (double)side->count * side->bytes;
}

static double ping_pong(const side_t *side)
{
    for (int from = 0; from < 2; from++) {
        if (rank == from)
            MPI_Send(side->buffers[0].data, side->bytes, MPI_BYTE, !rank, 0, WORLD);
        else
            MPI_Recv(side->buffers[0].data, side->bytes, MPI_BYTE, !rank, 0, WORLD,
                     MPI_STATUS_IGNORE);
    }
    return 2.0 * side->bytes;
}

static double round_of(double (*step)(const side_t *), const side_t *side)
{
    double began = MPI_Wtime();
    step(side);
    int steps = 1 + (int)(ROUND_SECONDS / (MPI_Wtime() - began));
    MPI_Bcast(&steps, 1, MPI_INT, 0, WORLD);
    double bytes = 0;
    for (began = MPI_Wtime(); steps--;)
        bytes += step(side);
    return bytes / (MPI_Wtime() - began) / 1e9;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, double (*step)(const side_t *), int bytes)
{
    side_t sides[2];
    int count = step == ping_pong ? 1 : bytes > 4 * MiB ? 4 : MOST;
    for (int side = 0; side < 2; side++) {
        sides[side] = (side_t){.count = count, .bytes = bytes};
        for (int i = 0; i < count; i++) {
            sides[side].buffers[i] = buffer_at(side ? DEVICE : PAGEABLE, (size_t)bytes, 0);
            if (rank == 0)
                fill(&sides[side].buffers[i], (size_t)bytes, (unsigned)i);
        }
    }
    for (int i = 0; i < 2 * ROUNDS; i++)
        sides[i % 2].rates[i / 2] = round_of(step, &sides[i % 2]);
    for (int side = 0; side < 2; side++) {
        qsort(sides[side].rates, ROUNDS, sizeof(double), by_value);
        for (int i = 0; i < count; i++)
            CONSUME(&sides[side].buffers[i], (size_t)bytes, (unsigned)i);
    }
    double host = sides[0].rates[ROUNDS / 2];
    double device = sides[1].rates[ROUNDS / 2];
    if (rank == 0)
        printf("%-9s %9d  host %6.2f  device %6.2f  ratio %.2f\n", name, bytes, host, device,
               device / host);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    choose_gpu();
    EQUAL(ranks, 2);
    for (int i = 1; i < argc; i++) {
        measure("window", window, (int)strtol(argv[i], NULL, 10));
        measure("ping-pong", ping_pong, (int)strtol(argv[i], NULL, 10));
    }
    MPI_Finalize();
    return 0;
}
