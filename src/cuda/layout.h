/* Where a datatype's bytes lie, in a form that a kernel can search. Its size is that of the type's
 * description, however many blocks that stands for. */
#ifndef GP_CUDA_LAYOUT_H
#define GP_CUDA_LAYOUT_H

#include "cuda/direct_bodies.h"

#include <stdbool.h>
#include <stddef.h>

/* A type or a part of one. Its step refers to the table of the layout that it was made for. */
typedef struct gp_piece {
    gp_step_t step;
    uint64_t bytes;
    int64_t low, high; /* of the lowest byte, and past the highest */
} gp_piece_t;

typedef struct gp_layout {
    gp_step_t *table;
    uint32_t steps;
    uint64_t bits; /* of every size and offset in the table, for finding their alignment */

    bool has_displacements; /* the program gave them, or one stride between two blocks; so it may
                               have joined several arrays */

    /* Set when it is finished. */
    gp_piece_t element;
    int64_t extent;
    /* A byte of each member that lies far from the others, and so may be in other memory. */
    int64_t *islands;
    size_t island_count;

    struct gp_scratch *on_gpu; /* copies of a long table, one for each context */
} gp_layout_t;

/* Memory of two kinds cannot lie between bytes that are nearer than this. */
enum { GP_ISLAND_BYTES = 1 << 20 };

gp_piece_t gp_piece_run(uint64_t bytes);
gp_piece_t gp_piece_shift(gp_piece_t piece, int64_t by);
gp_piece_t gp_piece_repeat(gp_layout_t *layout, gp_piece_t piece, uint64_t count, int64_t stride);
/* One after another. Overwrites `pieces`. */
gp_piece_t gp_piece_join(gp_layout_t *layout, gp_piece_t *pieces, size_t count);

/* Whether it is one run of bytes, in order. */
static inline bool gp_piece_is_dense(const gp_piece_t *piece)
{
    return !piece->step.count && piece->step.size == piece->bytes;
}

/* Start from a layout made by gp_alloc. */
void gp_layout_finish(gp_layout_t *layout, gp_piece_t element, int64_t extent);
/* `count` elements of a finished layout. */
gp_piece_t gp_layout_times(const gp_layout_t *layout, uint64_t count);
/* The same as a shape; false if the table is too long for one. */
bool gp_layout_shape(const gp_layout_t *layout, uint64_t count, gp_shape_t *shape, int64_t *low);
/* Takes NULL too. Thread-safe. */
void gp_layout_destroy(gp_layout_t *layout);

#endif
