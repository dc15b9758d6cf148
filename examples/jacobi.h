/* One Jacobi update, in plain C so that a CPU can run it too. */
#ifndef JACOBI_H
#define JACOBI_H

#include <stddef.h>

#ifdef __CUDACC__
#define ANYWHERE static inline __host__ __device__
#else
#define ANYWHERE static inline
#endif

/* A rank's part of the grid. It is stored by rows, with a halo of one cell all round. */
typedef struct tile {
    int rows, columns;
} tile_t;

typedef struct sweep {
    const double *from;
    double *to;
    tile_t tile;
} sweep_t;

ANYWHERE size_t cell(tile_t tile, int row, int column)
{
    return (size_t)row * (size_t)(tile.columns + 2) + (size_t)column;
}

ANYWHERE size_t cells_with_halo(tile_t tile)
{
    return cell(tile, tile.rows + 2, 0);
}

ANYWHERE void relax(const sweep_t *s, int row, int column)
{
    s->to[cell(s->tile, row, column)] =
        (s->from[cell(s->tile, row - 1, column)] + s->from[cell(s->tile, row + 1, column)] +
         s->from[cell(s->tile, row, column - 1)] + s->from[cell(s->tile, row, column + 1)]) /
        4;
}

#endif
