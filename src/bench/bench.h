/* The MPI program behind `gpupath bench`. */
#ifndef GP_BENCH_BENCH_H
#define GP_BENCH_BENCH_H

#include "record/format.h"

#include <stddef.h>

/* One way of sending, and what most of its messages' receipts said. */
typedef struct gp_figure {
    double microseconds; /* for each message */
    double share;        /* of the messages, that took `path` for `reason` */
    gp_link_t link;
    uint8_t path, reason, mover;
} gp_figure_t;

/* In place of a path of gpupath's, a row may ask for the MPI below. */
#define GP_ASK_MPI GP_PATH_HOST

typedef struct gp_bench_row {
    int from, to;
    uint64_t bytes, wrong_bytes;
    gp_path_t asked;
    gp_figure_t latency, window;
} gp_bench_row_t;

void gp_bench_open(size_t largest);
/* Both of its ranks call these, with the row's first fields set. */
bool gp_bench_path_runs(const gp_bench_row_t *row);
void gp_bench_measure(gp_bench_row_t *row);

/* Rows are by pair, then by path asked, then by size. */
void gp_bench_print(const gp_bench_row_t *rows, size_t count, bool json, bool simulated);

#endif
