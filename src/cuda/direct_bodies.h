/* The kernels that work straight on other ranks' mapped buffers; see kernel_bodies.h.
 *
 * Each ends by writing a signal to host memory. That is seen sooner than an event, and costs no
 * call to time. */
#ifndef GP_CUDA_DIRECT_BODIES_H
#define GP_CUDA_DIRECT_BODIES_H

#include "kernel_bodies.h"

/* By the GPU's clock, in nanoseconds. `ended` is written last, and is never 0. */
typedef struct gp_signal {
    uint64_t began, ended;
} gp_signal_t;

enum { GP_THREADS = 256, GP_TILE_BYTES = 16 << 10, GP_FEW_COPIES = 4, GP_MANY_COPIES = 64 };

typedef struct gp_copy {
    uint64_t to, from;
    uint32_t bytes, first_tile;
} gp_copy_t;

/* Every job begins with its signal's address. A launch's cost grows with its parameter, so a few
 * copies are passed as the front of this alone. */
#define GP_COPY_JOB(room)       \
    struct {                    \
        uint64_t signal;        \
        uint32_t count, tiles;  \
        gp_copy_t copies[room]; \
    }
typedef GP_COPY_JOB(GP_FEW_COPIES) gp_few_copies_job_t;
typedef GP_COPY_JOB(GP_MANY_COPIES) gp_copy_job_t;

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* Four loads are in flight before the first store. */
#define GP_COPY_IN(type)                                                                      \
    GP_BODY void gp_copy_in_##type(char *to, const char *from, uint32_t bytes, uint32_t lane, \
                                   uint32_t lanes)                                            \
    {                                                                                         \
        uint32_t head = (uint32_t)(-(uintptr_t)to % sizeof(type));                            \
        head = head < bytes ? head : bytes;                                                   \
        uint32_t words = (bytes - head) / (uint32_t)sizeof(type), i = lane;                   \
        type *target = (type *)(void *)(to + head);                                           \
        const type *source = (const type *)(const void *)(from + head);                       \
        for (; i + 3 * lanes < words; i += 4 * lanes) {                                       \
            type a = source[i], b = source[i + lanes];                                        \
            type c = source[i + 2 * lanes], d = source[i + 3 * lanes];                        \
            target[i] = a, target[i + lanes] = b;                                             \
            target[i + 2 * lanes] = c, target[i + 3 * lanes] = d;                             \
        }                                                                                     \
        for (; i < words; i += lanes)                                                         \
            target[i] = source[i];                                                            \
        for (i = lane; i < bytes - words * sizeof(type); i += lanes) {                        \
            uint32_t at = i < head ? i : i + words * (uint32_t)sizeof(type);                  \
            to[at] = from[at];                                                                \
        }                                                                                     \
    }
GP_COPY_IN(gp_wide_word_t)
GP_COPY_IN(uint32_t)
GP_COPY_IN(uint8_t)
/* NOLINTEND(bugprone-macro-parentheses) */

/* One lane's part of one tile. */
GP_BODY void gp_copy_body(const gp_copy_t *copies, uint32_t count, uint32_t tile, uint32_t lane,
                          uint32_t lanes)
{
    for (; count > 1; count -= count / 2)
        copies += copies[count / 2].first_tile <= tile ? count / 2 : 0;
    uint32_t at = (tile - copies->first_tile) * GP_TILE_BYTES;
    uint32_t bytes =
        copies->bytes - at < GP_TILE_BYTES ? copies->bytes - at : (uint32_t)GP_TILE_BYTES;
    char *to = (char *)GP_REACH(copies->to + at, bytes);
    const char *from = (const char *)GP_REACH(copies->from + at, bytes);
    uintptr_t skew = (uintptr_t)to ^ (uintptr_t)from;
    if (skew % sizeof(gp_wide_word_t) == 0)
        gp_copy_in_gp_wide_word_t(to, from, bytes, lane, lanes);
    else if (skew % sizeof(uint32_t) == 0)
        gp_copy_in_uint32_t(to, from, bytes, lane, lanes);
    else
        gp_copy_in_uint8_t(to, from, bytes, lane, lanes);
}

enum { GP_SHAPE_STEPS = 8 };

/* A layout that is short enough to travel. Offsets are from its lowest byte. */
typedef struct gp_shape {
    uint64_t bits, span;
    gp_step_t root, table[GP_SHAPE_STEPS];
} gp_shape_t;

/* From one datatype straight to another. */
typedef struct gp_restride_job {
    uint64_t signal, to, from, words, word_bytes;
    gp_shape_t to_shape, from_shape;
} gp_restride_job_t;

GP_BODY void gp_restride_body(const gp_restride_job_t *job, uint64_t first, uint64_t stride)
{
    const gp_shape_t *t = &job->to_shape, *f = &job->from_shape;
    for (uint64_t word = first, run; word < job->words; word += stride) {
        uint64_t at = word * job->word_bytes;
        gp_move_word(job->to + (uint64_t)gp_step_locate(&t->root, t->table, at, &run),
                     job->from + (uint64_t)gp_step_locate(&f->root, f->table, at, &run),
                     (uint32_t)job->word_bytes);
    }
}

#endif
