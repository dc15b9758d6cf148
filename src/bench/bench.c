/* gpupath-bench SMALLEST LARGEST FACTOR PATHS JSON. Pairs take turns, so none disturbs another. */
#include "bench/bench.h"

#include "base/clock.h"
#include "base/status.h"
#include "mpi_harness/harness.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_RANKS = 256, MOST_ROWS = GP_PATH_COUNT * 32 };

typedef struct plan {
    uint64_t smallest, largest, factor, paths, json;
} plan_t;

/* A rank that spun here would take a core from the pair that is being timed. */
static void rest_until_all_are_here(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE))
        gp_nap();
}

static int measure_pair(const plan_t *plan, int from, int to, gp_bench_row_t *rows)
{
    int count = 0;
    for (size_t i = 0; i <= GP_COUNT(gp_paths); i++) {
        gp_path_t asked = i ? gp_paths[i - 1] : GP_PATH_NONE;
        gp_bench_row_t row = {.from = from, .to = to, .bytes = plan->largest, .asked = asked};
        if (!(plan->paths >> asked & 1) || !gp_bench_path_runs(&row))
            continue;
        for (row.bytes = plan->smallest;;
             row.bytes = gp_min(row.bytes * plan->factor, plan->largest)) {
            gp_bench_measure(&row);
            rows[count++] = row;
            if (row.bytes == plan->largest)
                break;
        }
    }
    return count;
}

/* Rank 0 gets every row. */
static size_t measure_all(const plan_t *plan, int rank, int ranks, gp_bench_row_t **all)
{
    gp_bench_row_t rows[MOST_ROWS];
    size_t count = 0;
    int pair = 0;
    for (int from = 0; from < ranks; from++) {
        for (int to = from + 1; to < ranks; to++) {
            if (rank == 0)
                gp_log("measuring ranks %d and %d: pair %d of %d", from, to, ++pair,
                       ranks * (ranks - 1) / 2);
            int made = rank == from || rank == to ? measure_pair(plan, from, to, rows) : 0;
            rest_until_all_are_here();
            MPI_Bcast(&made, 1, MPI_INT, from, MPI_COMM_WORLD);
            MPI_Bcast(rows, made * (int)sizeof *rows, MPI_BYTE, from, MPI_COMM_WORLD);
            for (int i = 0; rank == 0 && i < made; i++) {
                *all = gp_grow(*all, count, sizeof *rows);
                (*all)[count++] = rows[i];
            }
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    plan_t plan;
    uint64_t *fields[] = {&plan.smallest, &plan.largest, &plan.factor, &plan.paths, &plan.json};
    if ((size_t)argc != 1 + GP_COUNT(fields)) {
        gp_log("usage: mpirun -n 2 gpupath bench");
        return 2;
    }
    for (size_t i = 0; i < GP_COUNT(fields); i++)
        *fields[i] = strtoull(argv[1 + i], NULL, 10);
    int rank, ranks, status = 0;
    gp_harness_start("bench", "0");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks < 2 || ranks > MOST_RANKS) {
        if (rank == 0)
            gp_log("bench needs 2 to %d ranks: start one for each GPU, with mpirun or srun",
                   MOST_RANKS);
        gp_harness_finish();
        return 2;
    }
    gp_bench_row_t *rows = NULL;
    gp_run_t run;
    gp_log_set_rank(GP_NO_RANK);
    const char *why;
    if (!gp_harness_trusts_mpi(&why) && rank == 0 && plan.paths >> GP_ASK_MPI & 1)
        gp_log("the MPI below is not measured: %s", why);
    gp_bench_open(plan.largest);
    size_t count = measure_all(&plan, rank, ranks, &rows);
    gp_harness_open_receipts(&run);
    if (rank == 0)
        gp_bench_print(rows, count, plan.json, run.files->header.flags & GP_FILE_SIMULATED);
    if (rank == 0 && !count)
        gp_log("none of those paths can run between these ranks; see `gpupath doctor`");
    status = rank == 0 && !count;
    for (size_t i = 0; i < count; i++)
        status |= rows[i].wrong_bytes != 0;
    gp_run_close(&run);
    free(rows);
    gp_harness_finish();
    return status;
}
