/* Timing one pair of ranks. */
#include "base/status.h"
#include "bench/bench.h"
#include "mpi_harness/harness.h"
#include "plan/reason.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 64, ROUNDS = 5, MOST_ROOM = 256 << 20, TAG = 0 };
/* The warm-up lets the automatic choice settle. */
static const double warm_seconds = 0.03, round_seconds = 0.004;

static unsigned char *out, *in, *pattern, *seen;
static size_t room;
static int rank;

typedef void step_t(const gp_bench_row_t *row);

void gp_bench_open(size_t largest)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    gp_harness_open_gpu();
    room = gp_max(largest, gp_min(WINDOW * largest, MOST_ROOM));
    pattern = gp_alloc(room + sizeof(uint64_t));
    seen = gp_alloc(room);
    gp_harness_pattern(pattern, room, 1);
    out = gp_harness_allocate(room);
    in = gp_harness_allocate(room);
    gp_harness_copy(out, pattern, room);
}

static int other(const gp_bench_row_t *row)
{
    return rank == row->from ? row->to : row->from;
}

static int window_of(const gp_bench_row_t *row)
{
    return (int)gp_min(WINDOW, room / row->bytes);
}

static void ping_pong(const gp_bench_row_t *row)
{
    if (rank == row->from)
        MPI_Send(out, (int)row->bytes, MPI_BYTE, row->to, TAG, MPI_COMM_WORLD);
    MPI_Recv(in, (int)row->bytes, MPI_BYTE, other(row), TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == row->to)
        MPI_Send(out, (int)row->bytes, MPI_BYTE, row->from, TAG, MPI_COMM_WORLD);
}

/* Returns the other rank's `bytes` of host memory. */
static void swap(const gp_bench_row_t *row, const void *mine, void *theirs, size_t bytes)
{
    MPI_Sendrecv(mine, (int)bytes, MPI_BYTE, other(row), TAG, theirs, (int)bytes, MPI_BYTE,
                 other(row), TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void window(const gp_bench_row_t *row)
{
    MPI_Request requests[WINDOW];
    char done[2] = "";
    int count = window_of(row);
    for (int i = 0; i < count; i++) {
        size_t at = (size_t)i * row->bytes;
        if (rank == row->from)
            MPI_Isend(out + at, (int)row->bytes, MPI_BYTE, row->to, TAG, MPI_COMM_WORLD,
                      &requests[i]);
        else
            MPI_Irecv(in + at, (int)row->bytes, MPI_BYTE, row->from, TAG, MPI_COMM_WORLD,
                      &requests[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    swap(row, &done[0], &done[1], 1);
}

/* Of one step, on the slower rank. */
static double seconds_of(const gp_bench_row_t *row, step_t *step, int steps)
{
    double mine = 0, theirs;
    swap(row, &mine, &theirs, sizeof mine);
    double began = MPI_Wtime();
    for (int i = 0; i < steps; i++)
        step(row);
    mine = (MPI_Wtime() - began) / steps;
    swap(row, &mine, &theirs, sizeof mine);
    return mine > theirs ? mine : theirs;
}

/* Device messages that this rank has received, or has had MPI send, by what their receipts say. */
typedef struct census {
    struct kind {
        uint64_t count;
        gp_link_t link;
        uint8_t mover;
    } by[GP_OP_RECV + 1][GP_PATH_COUNT][GP_REASON_COUNT];
    int peer;
} census_t;

static void count_total(const gp_file_t *file, const gp_receipt_t *total, void *argument)
{
    census_t *census = argument;
    (void)file;
    if (total->peer != census->peer || !gp_memory_on_gpu(total->memory) ||
        (total->op != GP_OP_RECV && total->mover != GP_MOVER_MPI))
        return;
    struct kind *kind = &census->by[total->op == GP_OP_RECV][total->path][total->reason];
    *kind = (struct kind){kind->count + total->count, total->link, total->mover};
}

static census_t take_census(const gp_bench_row_t *row)
{
    census_t census = {.peer = other(row)};
    gp_run_t run;
    gp_harness_open_receipts(&run);
    gp_file_read(run.files, GP_BLOCK_TOTALS, count_total, &census);
    gp_run_close(&run);
    return census;
}

/* The commonest kind on both ranks. Its share is left as a count; returns the count of all. */
static uint64_t find_commonest(const census_t *mine, const census_t *theirs, gp_op_t op,
                               gp_figure_t *figure)
{
    uint64_t all = 0;
    for (int path = 0; path < GP_PATH_COUNT; path++) {
        for (int reason = 0; reason < GP_REASON_COUNT; reason++) {
            const struct kind *a = &mine->by[op][path][reason], *b = &theirs->by[op][path][reason];
            const struct kind *either = a->count ? a : b;
            all += a->count + b->count;
            if ((double)(a->count + b->count) > figure->share)
                *figure = (gp_figure_t){figure->microseconds, (double)(a->count + b->count),
                                        either->link,         (uint8_t)path,
                                        (uint8_t)reason,      either->mover};
        }
    }
    return all;
}

static void name_what_ran(const gp_bench_row_t *row, const census_t *before, gp_figure_t *figure)
{
    census_t mine = take_census(row), theirs;
    gp_figure_t senders = *figure;
    for (int op = GP_OP_SEND; op <= GP_OP_RECV; op++)
        for (int path = 0; path < GP_PATH_COUNT; path++)
            for (int reason = 0; reason < GP_REASON_COUNT; reason++)
                mine.by[op][path][reason].count -= before->by[op][path][reason].count;
    swap(row, &mine, &theirs, sizeof mine);
    uint64_t all = find_commonest(&mine, &theirs, GP_OP_RECV, figure);
    find_commonest(&mine, &theirs, GP_OP_SEND, &senders);
    if (figure->mover == GP_MOVER_MPI &&
        gp_view_weight(senders.path) > gp_view_weight(figure->path))
        *figure = senders;
    figure->share = all ? figure->share / (double)all : 0;
}

static void prefer(const gp_bench_row_t *row)
{
    if (row->asked == GP_ASK_MPI)
        gp_harness_prefer(GP_PATH_NONE, GP_MOVE_BY_MPI);
    else
        gp_harness_prefer(row->asked, GP_MOVE_AUTO);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static gp_figure_t time_steps(const gp_bench_row_t *row, step_t *step, int messages)
{
    double rounds[ROUNDS];
    double each = seconds_of(row, step, 1);
    for (double spent = 0; spent < warm_seconds;) {
        int steps = 1 + (int)(round_seconds / each);
        each = seconds_of(row, step, steps);
        spent += each * steps < 2 * round_seconds || steps == 1 ? each * steps : round_seconds;
    }
    census_t before = take_census(row);
    for (int i = 0; i < ROUNDS; i++)
        rounds[i] = seconds_of(row, step, 1 + (int)(round_seconds / each));
    qsort(rounds, ROUNDS, sizeof *rounds, ascending);
    gp_figure_t figure = {.microseconds = rounds[ROUNDS / 2] / messages * 1e6};
    name_what_ran(row, &before, &figure);
    return figure;
}

/* `bytes` are what this rank receives in a step. */
static uint64_t wrong_bytes_after(const gp_bench_row_t *row, step_t *step, size_t bytes)
{
    uint64_t mine = 0, theirs;
    gp_harness_clear(in, bytes);
    step(row);
    gp_harness_copy(seen, in, bytes);
    for (size_t at = memcmp(seen, pattern, bytes) ? 0 : bytes; at < bytes; at++)
        mine += seen[at] != pattern[at];
    swap(row, &mine, &theirs, sizeof mine);
    return mine + theirs;
}

bool gp_bench_path_runs(const gp_bench_row_t *row)
{
    gp_figure_t figure = {0};
    census_t before = take_census(row);
    prefer(row);
    seconds_of(row, ping_pong, 1);
    name_what_ran(row, &before, &figure);
    return row->asked == GP_ASK_MPI ? figure.mover == GP_MOVER_MPI
                                    : row->asked == GP_PATH_NONE || figure.path == row->asked;
}

void gp_bench_measure(gp_bench_row_t *row)
{
    prefer(row);
    row->latency = time_steps(row, ping_pong, 2);
    row->wrong_bytes = wrong_bytes_after(row, ping_pong, row->bytes);
    row->window = time_steps(row, window, window_of(row));
    row->wrong_bytes +=
        wrong_bytes_after(row, window, rank == row->to ? row->bytes * (size_t)window_of(row) : 0);
}
