#include "cuda/layout.h"

#include "base/status.h"
#include "cuda/scratch.h"

#include <stdlib.h>
#include <string.h>

gp_piece_t gp_piece_run(uint64_t bytes)
{
    return (gp_piece_t){.step.size = bytes, .bytes = bytes, .high = (int64_t)bytes};
}

gp_piece_t gp_piece_shift(gp_piece_t piece, int64_t by)
{
    piece.step.offset += by;
    piece.low += by;
    piece.high += by;
    return piece;
}

static void append(gp_layout_t *layout, gp_step_t step)
{
    if (layout->steps == UINT32_MAX)
        gp_die("a datatype has more than %u parts", UINT32_MAX);
    layout->table = gp_grow(layout->table, layout->steps, sizeof step);
    layout->table[layout->steps++] = step;
    layout->bits |= step.start | step.size | (uint64_t)step.offset | (uint64_t)step.stride;
}

/* Sets `nested` if the result needs the piece's step to be number `slot` of the table. */
static gp_piece_t repeat(gp_piece_t piece, uint64_t count, int64_t stride, uint32_t slot,
                         bool *nested)
{
    *nested = false;
    if (!count || !piece.bytes)
        return gp_piece_run(0);
    if (count == 1)
        return piece;
    uint64_t turns = piece.bytes / piece.step.size;
    if (gp_piece_is_dense(&piece) && stride == (int64_t)piece.bytes) {
        piece.step.size *= count;
    } else if (turns == 1) {
        piece.step.stride = stride;
    } else if (stride != (int64_t)turns * piece.step.stride) {
        piece.step = (gp_step_t){.size = piece.bytes, .stride = stride, .first = slot, .count = 1};
        *nested = true;
    }
    piece.bytes *= count;
    *(stride < 0 ? &piece.low : &piece.high) += (int64_t)(count - 1) * stride;
    return piece;
}

gp_piece_t gp_piece_repeat(gp_layout_t *layout, gp_piece_t piece, uint64_t count, int64_t stride)
{
    bool nested;
    gp_piece_t repeated = repeat(piece, count, stride, layout->steps, &nested);
    if (nested)
        append(layout, piece.step);
    return repeated;
}

static size_t merge_neighbours(gp_piece_t *pieces, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        gp_piece_t *last = kept ? &pieces[kept - 1] : NULL;
        if (!pieces[i].bytes)
            continue;
        if (last && gp_piece_is_dense(last) && gp_piece_is_dense(&pieces[i]) &&
            last->high == pieces[i].low)
            *last = gp_piece_shift(gp_piece_run(last->bytes + pieces[i].bytes), last->low);
        else
            pieces[kept++] = pieces[i];
    }
    return kept;
}

gp_piece_t gp_piece_join(gp_layout_t *layout, gp_piece_t *pieces, size_t count)
{
    count = merge_neighbours(pieces, count);
    if (count < 2)
        return count ? pieces[0] : gp_piece_run(0);
    gp_piece_t all = {.step = {.first = layout->steps, .count = (uint32_t)count},
                      .low = pieces[0].low,
                      .high = pieces[0].high};
    for (size_t i = 0; i < count; i++) {
        pieces[i].step.start = all.bytes;
        append(layout, pieces[i].step);
        all.bytes += pieces[i].bytes;
        all.low = pieces[i].low < all.low ? pieces[i].low : all.low;
        all.high = pieces[i].high > all.high ? pieces[i].high : all.high;
    }
    all.step.size = all.bytes;
    return all;
}

/* Visits the first turn of every step. Groups can be shared, so a budget bounds the visits. */
static void add_islands(gp_layout_t *layout)
{
    size_t budget = 4 * (size_t)layout->steps + 1, waiting = 1;
    struct visit {
        const gp_step_t *step;
        int64_t offset;
    } *visits = gp_alloc(budget-- * sizeof *visits);
    visits[0].step = &layout->element.step;
    while (waiting > 0) {
        const gp_step_t *step = visits[--waiting].step;
        int64_t offset = visits[waiting].offset + step->offset;
        for (uint32_t i = 0; i < step->count && budget; i++, budget--)
            visits[waiting++] = (struct visit){&layout->table[step->first + i], offset};
        if (!step->count) {
            layout->islands = gp_grow(layout->islands, layout->island_count, sizeof offset);
            layout->islands[layout->island_count++] = offset;
        }
    }
    free(visits);
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void find_islands(gp_layout_t *layout)
{
    size_t kept = 0;
    add_islands(layout);
    if (layout->island_count)
        qsort(layout->islands, layout->island_count, sizeof *layout->islands, ascending);
    for (size_t i = 0; i < layout->island_count; i++)
        if (!kept || layout->islands[i] - layout->islands[kept - 1] >= GP_ISLAND_BYTES)
            layout->islands[kept++] = layout->islands[i];
    layout->island_count = kept;
}

void gp_layout_finish(gp_layout_t *layout, gp_piece_t element, int64_t extent)
{
    layout->element = element;
    layout->extent = extent;
    append(layout, element.step);
    if (element.high - element.low >= GP_ISLAND_BYTES)
        find_islands(layout);
}

gp_piece_t gp_layout_times(const gp_layout_t *layout, uint64_t count)
{
    bool nested;
    return repeat(layout->element, count, layout->extent, layout->steps - 1, &nested);
}

bool gp_layout_shape(const gp_layout_t *layout, uint64_t count, gp_shape_t *shape, int64_t *low)
{
    if (layout->steps > GP_SHAPE_STEPS)
        return false;
    gp_piece_t all = gp_layout_times(layout, count);
    gp_step_t root = gp_piece_shift(all, -all.low).step;
    *shape = (gp_shape_t){.bits = layout->bits | root.size | (uint64_t)root.offset |
                                  (uint64_t)root.stride,
                          .span = (uint64_t)(all.high - all.low),
                          .root = root};
    memcpy(shape->table, layout->table, layout->steps * sizeof *layout->table);
    *low = all.low;
    return true;
}

void gp_layout_destroy(gp_layout_t *layout)
{
    if (!layout)
        return;
    for (gp_scratch_t *copy; (copy = layout->on_gpu); gp_scratch_give(copy))
        layout->on_gpu = copy->next;
    free(layout->islands);
    free(layout->table);
    free(layout);
}
