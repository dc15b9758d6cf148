/* Times a step that every rank takes. */
#ifndef BENCHMARKS_TIMING_H
#define BENCHMARKS_TIMING_H

#include <mpi.h>
#include <stdlib.h>

/* The slowest rank's. */
static double seconds_each(void (*step)(int), int bytes, int steps)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double each = -MPI_Wtime();
    for (int i = 0; i < steps; i++)
        step(bytes);
    each = (each + MPI_Wtime()) / steps;
    MPI_Allreduce(MPI_IN_PLACE, &each, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return each;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of several rounds, each of so many steps. */
static double median_seconds(void (*step)(int), int bytes, int steps)
{
    enum { ROUNDS = 7 };
    double rounds[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        rounds[i] = seconds_each(step, bytes, steps);
    qsort(rounds, ROUNDS, sizeof *rounds, ascending);
    return rounds[ROUNDS / 2];
}

#endif
