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

enum { GP_MOST_OPERANDS = 16 };

/* A whole reduction, in the order that schedule/reduction.c keeps: the first 2 * `paired` operands
 * in pairs, which leaves `participants`, a power of two, and those as a tree. A result may be an
 * operand. A scan's result has any number of participants and no pairs, and its tree is built from
 * the last one down. */
typedef struct gp_gather_job {
    uint64_t signal, count;
    uint32_t number, operation, participants, paired, result_count, scans;
    uint64_t operands[GP_MOST_OPERANDS], results[GP_MOST_OPERANDS];
} gp_gather_job_t;

/* NOLINTBEGIN(bugprone-narrowing-conversions,bugprone-macro-parentheses) */
#define GP_NUMBER_AT(type, address) (*(type *)GP_REACH((address) + i * sizeof(type), sizeof(type)))

#define GP_AFTER(combine, digit)  combine(op, digit, x)
#define GP_BEFORE(combine, digit) combine(op, x, digit)

#ifdef __cplusplus
#define GP_ZERO \
    {           \
    }
#else
#define GP_ZERO \
    {           \
        0       \
    }
#endif

/* The partial results of the tree's levels are held as the digits of a binary counter. This adds
 * operand number `p` to it, which is in `x`. */
#define GP_CARRY(join, combine)                \
    if (!(p & 1))                              \
        of1 = x;                               \
    else if (x = join(combine, of1), !(p & 2)) \
        of2 = x;                               \
    else if (x = join(combine, of2), !(p & 4)) \
        of4 = x;                               \
    else if (x = join(combine, of4), !(p & 8)) \
        of8 = x;                               \
    else                                       \
        x = join(combine, of8)

#define GP_GATHER_CASE(type)                                                                      \
    case GP_NUMBER_##type:                                                                        \
        for (uint64_t i = first; i < job->count; i += stride) {                                   \
            type x = GP_ZERO, of1 = x, of2 = x, of4 = x, of8 = x;                                 \
            for (uint32_t p = 0; p < job->participants; p++) {                                    \
                x = GP_NUMBER_AT(type, job->operands[p < job->paired ? 2 * p : p + job->paired]); \
                if (p < job->paired)                                                              \
                    x = gp_combine_##type(op, x, GP_NUMBER_AT(type, job->operands[2 * p + 1]));   \
                GP_CARRY(GP_AFTER, gp_combine_##type);                                            \
            }                                                                                     \
            for (uint32_t r = 0; r < job->result_count; r++)                                      \
                gp_store_##type(&GP_NUMBER_AT(type, job->results[r]), x);                         \
        }                                                                                         \
        break;

/* At the end `x` is the lowest digit, and the higher ones are later operands. */
#define GP_SCAN_CASE(type)                                                        \
    case GP_NUMBER_##type:                                                        \
        for (uint64_t i = first; i < job->count; i += stride) {                   \
            type x = GP_ZERO, of1 = x, of2 = x, of4 = x, of8 = x;                 \
            for (uint32_t p = 0; p < job->participants; p++) {                    \
                x = GP_NUMBER_AT(type, job->operands[job->participants - 1 - p]); \
                GP_CARRY(GP_BEFORE, gp_combine_##type);                           \
            }                                                                     \
            const uint32_t higher = job->participants & (job->participants - 1);  \
            x = higher & 2 ? gp_combine_##type(op, x, of2) : x;                   \
            x = higher & 4 ? gp_combine_##type(op, x, of4) : x;                   \
            x = higher & 8 ? gp_combine_##type(op, x, of8) : x;                   \
            gp_store_##type(&GP_NUMBER_AT(type, job->results[0]), x);             \
        }                                                                         \
        break;

/* The commonest jobs have a kernel of their own, since the others need half as many registers
 * again, and fewer threads would run at once. */
#define GP_GATHER_IS_PLAIN(job) (!(job)->scans && (job)->number <= GP_NUMBER_double)

GP_BODY void gp_plain_gather_body(const gp_gather_job_t *job, uint64_t first, uint64_t stride)
{
    const uint32_t op = job->operation;
    switch (job->number) {
        GP_INTEGERS(GP_GATHER_CASE)
        GP_REALS(GP_GATHER_CASE)
    }
}

GP_BODY void gp_other_gather_body(const gp_gather_job_t *job, uint64_t first, uint64_t stride)
{
    const uint32_t op = job->operation;
    if (job->scans) {
        switch (job->number) {
            GP_NUMBERS(GP_SCAN_CASE)
        }
    } else {
        switch (job->number) {
            GP_PAIRS(GP_GATHER_CASE)
        }
    }
}

#ifndef __CUDACC__
GP_BODY void gp_gather_body(const gp_gather_job_t *job, uint64_t first, uint64_t stride)
{
    (GP_GATHER_IS_PLAIN(job) ? gp_plain_gather_body : gp_other_gather_body)(job, first, stride);
}
#endif
/* NOLINTEND(bugprone-narrowing-conversions,bugprone-macro-parentheses) */

#endif
