/* Times an allreduce and a halo exchange with 26 neighbours, on any number of ranks, and checks
 * both. It prints "case<TAB>bytes<TAB>microseconds", each the median of five rounds.
 *
 *   stencil [EDGE...]     of each rank's cube of doubles; the halos are packed already */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

enum { NEIGHBOURS = 26, ROUNDS = 5, DIMENSIONS = 3 };

static buffer_t out[NEIGHBOURS], in[NEIGHBOURS];
static int neighbours[NEIGHBOURS];

static void exchange(void)
{
    MPI_Request requests[2 * NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++)
        MPI_Irecv(in[i].data, (int)in[i].bytes, MPI_BYTE, neighbours[i], NEIGHBOURS - 1 - i, WORLD,
                  &requests[i]);
    for (int i = 0; i < NEIGHBOURS; i++)
        MPI_Isend(out[i].data, (int)out[i].bytes, MPI_BYTE, neighbours[i], i, WORLD,
                  &requests[NEIGHBOURS + i]);
    MPI_Waitall(2 * NEIGHBOURS, requests, MPI_STATUSES_IGNORE);
}

static void allreduce(void)
{
    MPI_Allreduce(out[0].data, in[0].data, (int)(in[0].bytes / sizeof(double)), MPI_DOUBLE, MPI_SUM,
                  WORLD);
}

static double seconds_of(void (*step)(void), int steps)
{
    MPI_Barrier(WORLD);
    double seconds = MPI_Wtime();
    for (int i = 0; i < steps; i++)
        step();
    seconds = (MPI_Wtime() - seconds) / steps;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return seconds;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *name, size_t bytes, void (*step)(void))
{
    double rounds[ROUNDS];
    seconds_of(step, 10);
    int steps = 1 + (int)(0.04 / seconds_of(step, 10));
    for (int i = 0; i < ROUNDS; i++)
        rounds[i] = seconds_of(step, steps);
    qsort(rounds, ROUNDS, sizeof *rounds, ascending);
    if (rank == 0)
        printf("%s\t%zu\t%.1f\n", name, bytes, rounds[ROUNDS / 2] * 1e6);
}

static void time_halo(MPI_Comm grid, size_t edge)
{
    int mine[DIMENSIONS];
    MPI_Cart_coords(grid, rank, DIMENSIONS, mine);
    for (int i = 0; i < NEIGHBOURS; i++) {
        int theirs[DIMENSIONS];
        size_t bytes = sizeof(double);
        for (int d = 0, code = i + (i >= NEIGHBOURS / 2); d < DIMENSIONS; d++, code /= 3) {
            theirs[d] = mine[d] + code % 3 - 1;
            bytes *= theirs[d] == mine[d] ? edge : 1;
        }
        MPI_Cart_rank(grid, theirs, &neighbours[i]);
        out[i] = buffer_at(DEVICE, bytes, 0);
        in[i] = buffer_at(DEVICE, bytes, 0);
        fill(&out[i], bytes, (unsigned)(rank * NEIGHBOURS + i));
    }
    report("halo", edge * edge * sizeof(double), exchange);
    for (int i = 0; i < NEIGHBOURS; i++) {
        CONSUME(&in[i], in[i].bytes, (unsigned)(neighbours[i] * NEIGHBOURS + NEIGHBOURS - 1 - i));
        release(&out[i]);
    }
}

static void time_allreduce(size_t count)
{
    double *host = malloc(count * sizeof *host);
    CHECK(host);
    for (size_t i = 0; i < count; i++)
        host[i] = (double)i + rank;
    out[0] = buffer_at(DEVICE, count * sizeof *host, 0);
    in[0] = buffer_at(DEVICE, count * sizeof *host, 0);
    copy_for(out, out[0].data, host, out[0].bytes);
    report("allreduce", in[0].bytes, allreduce);
    copy_for(in, host, in[0].data, in[0].bytes);
    for (size_t i = 0; i < count; i++)
        CHECK(2 * host[i] == (2 * (double)i + ranks - 1) * ranks);
    release(out);
    release(in);
    free(host);
}

int main(int argc, char **argv)
{
    int parts[DIMENSIONS] = {0};
    MPI_Comm grid;
    start(MPI_THREAD_SINGLE);
    choose_gpu();
    MPI_Dims_create(ranks, DIMENSIONS, parts);
    MPI_Cart_create(WORLD, DIMENSIONS, parts, (int[]){1, 1, 1}, 0, &grid);
    time_allreduce(1);
    for (int i = 1; i < argc; i++) {
        size_t edge = strtoul(argv[i], NULL, 10);
        time_allreduce(edge * edge * edge / 2);
        time_halo(grid, edge);
    }
    MPI_Finalize();
    return 0;
}
