/* The kernels that reduce straight from other ranks' mapped buffers; see direct_bodies.h. */
#ifndef GP_CUDA_GATHER_BODIES_H
#define GP_CUDA_GATHER_BODIES_H

#include "kernel_bodies.h"

enum { GP_MOST_OPERANDS = 16, GP_MOST_PARTS = 4 };

/* One stretch of the vectors, reduced into some of the job's results. */
typedef struct gp_gather_part {
    uint64_t offset, count; /* bytes into every operand, and numbers from there */
    uint8_t participants, first_result, result_count;
    uint8_t aligned; /* every address suits a gp_wide_word_t */
} gp_gather_part_t;

/* Reductions in the order that schedule/reduction.c keeps: the first 2 * `paired` operands in
 * pairs, which leaves a part's `participants`, a power of two from 2 up, and those as a tree. A
 * result may be an operand. A scan's result has any number of participants and no pairs, and its
 * tree is built from the last one down. */
typedef struct gp_gather_job {
    uint64_t signal;
    uint8_t number, operation, paired, scans, part_count;
    uint8_t writes_afar; /* to another GPU */
    gp_gather_part_t parts[GP_MOST_PARTS];
    uint64_t operands[GP_MOST_OPERANDS], results[GP_MOST_OPERANDS];
} gp_gather_job_t;

/* NOLINTBEGIN(bugprone-narrowing-conversions,bugprone-macro-parentheses) */
/* A wide word of numbers is loaded by one instruction, so more bytes are in flight. */
#define GP_WIDENED(X)            X(int32_t) X(int64_t) X(float) X(double)
#define GP_NUMBERS_IN_WORD(type) (sizeof(gp_wide_word_t) / sizeof(type))
#define GP_WIDEN(type)                                                                     \
    typedef struct __attribute__((aligned(16))) {                                          \
        type at[GP_NUMBERS_IN_WORD(type)];                                                 \
    } gp_wide_##type;                                                                      \
    GP_STORE_NUMBER(gp_wide_##type)                                                        \
    GP_BODY gp_wide_##type gp_combine_gp_wide_##type(uint32_t operation, gp_wide_##type a, \
                                                     gp_wide_##type b)                     \
    {                                                                                      \
        for (uint32_t i = 0; i < GP_NUMBERS_IN_WORD(type); i++)                            \
            a.at[i] = gp_combine_##type(operation, a.at[i], b.at[i]);                      \
        return a;                                                                          \
    }
GP_WIDENED(GP_WIDEN)

#define GP_NUMBER_AT(type, address) (*(type *)GP_REACH((address) + i * sizeof(type), sizeof(type)))
#define GP_OPERAND(type, index)     GP_NUMBER_AT(type, job->operands[index] + part->offset)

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

/* Two participants at a time, so that both loads are in flight together. */
#define GP_PARTICIPANT(type, p) GP_OPERAND(type, (p) < job->paired ? 2 * (p) : (p) + job->paired)
#define GP_GATHER(type, from, to)                                                          \
    for (uint64_t i = (from) + first; i < (to); i += stride) {                             \
        type x = GP_ZERO, of1 = x, of2 = x, of4 = x, of8 = x;                              \
        for (uint32_t even = 0; even < part->participants; even += 2) {                    \
            const uint32_t p = even | 1;                                                   \
            of1 = GP_PARTICIPANT(type, even);                                              \
            x = GP_PARTICIPANT(type, p);                                                   \
            if (even < job->paired)                                                        \
                of1 = gp_combine_##type(op, of1, GP_OPERAND(type, 2 * even + 1));          \
            if (p < job->paired)                                                           \
                x = gp_combine_##type(op, x, GP_OPERAND(type, 2 * p + 1));                 \
            GP_CARRY(GP_AFTER, gp_combine_##type);                                         \
        }                                                                                  \
        for (uint32_t r = 0; r < part->result_count; r++)                                  \
            gp_store_##type(&GP_NUMBER_AT(type, job->results[part->first_result + r]), x); \
    }

#define GP_GATHER_CASE(type)               \
    case GP_NUMBER_##type:                 \
        GP_GATHER(type, done, part->count) \
        break;

#define GP_WIDE_CASE(type)                                                   \
    case GP_NUMBER_##type:                                                   \
        GP_GATHER(gp_wide_##type, 0, part->count / GP_NUMBERS_IN_WORD(type)) \
        return part->count - part->count % GP_NUMBERS_IN_WORD(type);

/* At the end `x` is the lowest digit, and the higher ones are later operands. */
#define GP_SCAN_CASE(type)                                                             \
    case GP_NUMBER_##type:                                                             \
        for (uint64_t i = first; i < part->count; i += stride) {                       \
            type x = GP_ZERO, of1 = x, of2 = x, of4 = x, of8 = x;                      \
            for (uint32_t p = 0; p < part->participants; p++) {                        \
                x = GP_OPERAND(type, part->participants - 1 - p);                      \
                GP_CARRY(GP_BEFORE, gp_combine_##type);                                \
            }                                                                          \
            const uint32_t higher = part->participants & (part->participants - 1U);    \
            x = higher & 2 ? gp_combine_##type(op, x, of2) : x;                        \
            x = higher & 4 ? gp_combine_##type(op, x, of4) : x;                        \
            x = higher & 8 ? gp_combine_##type(op, x, of8) : x;                        \
            gp_store_##type(&GP_NUMBER_AT(type, job->results[part->first_result]), x); \
        }                                                                              \
        break;

/* Returns how many of the part's numbers it has dealt with. */
GP_BODY uint64_t gp_gather_wide_words(const gp_gather_job_t *job, const gp_gather_part_t *part,
                                      uint64_t first, uint64_t stride)
{
    const uint32_t op = job->operation;
    switch (job->number) {
        GP_WIDENED(GP_WIDE_CASE)
    }
    return 0;
}

/* The commonest jobs have a kernel of their own, since the others need more registers, and fewer
 * threads would run at once. */
#define GP_GATHER_IS_PLAIN(job) (!(job)->scans && (job)->number <= GP_NUMBER_double)

#define GP_EACH_PART(job)                                                                      \
    for (const gp_gather_part_t *part = (job)->parts; part < (job)->parts + (job)->part_count; \
         part++)

GP_BODY void gp_plain_gather_body(const gp_gather_job_t *job, uint64_t first, uint64_t stride)
{
    const uint32_t op = job->operation;
    GP_EACH_PART (job) {
        const uint64_t done = part->aligned ? gp_gather_wide_words(job, part, first, stride) : 0;
        switch (job->number) {
            GP_INTEGERS(GP_GATHER_CASE)
            GP_REALS(GP_GATHER_CASE)
        }
    }
}

GP_BODY void gp_other_gather_body(const gp_gather_job_t *job, uint64_t first, uint64_t stride)
{
    const uint32_t op = job->operation;
    const uint64_t done = 0;
    GP_EACH_PART (job) {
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
}

#ifndef __CUDACC__
GP_BODY void gp_gather_body(const gp_gather_job_t *job, uint64_t first, uint64_t stride)
{
    (GP_GATHER_IS_PLAIN(job) ? gp_plain_gather_body : gp_other_gather_body)(job, first, stride);
}
#endif
/* NOLINTEND(bugprone-narrowing-conversions,bugprone-macro-parentheses) */

#endif
