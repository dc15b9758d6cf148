/* What the kernels do, in plain C. The GPU, the CPU and the simulator all run these same lines,
 * which is why a reduction's bits do not depend on where it ran.
 *
 * Each body handles item `first`, and every `stride`th after it. */
#ifndef GP_CUDA_KERNEL_BODIES_H
#define GP_CUDA_KERNEL_BODIES_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define GP_BODY static __device__ __forceinline__
#else
#define GP_BODY static inline
#endif

/* Every access goes through this, so that a simulator can translate and check it. */
#ifndef GP_REACH
/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define GP_REACH(address, bytes) ((void *)(uintptr_t)(address))
#endif

/* A part of a datatype. From packed byte `start` of its group on, it repeats something of `size`
 * packed bytes at `offset`, `offset + stride` and so on. That something is one run of bytes if
 * `count` is 0, and otherwise the group of `count` steps from number `first` of the table. */
typedef struct gp_step {
    uint64_t start, size;
    int64_t offset, stride;
    uint32_t first, count;
} gp_step_t;

/* Where packed byte `at` lies. `run` is how many bytes follow it without a gap, at least. */
GP_BODY int64_t gp_step_locate(const gp_step_t *step, const gp_step_t *table, uint64_t at,
                               uint64_t *run)
{
    for (int64_t offset = 0;;) {
        at -= step->start;
        uint64_t turn = at < step->size ? 0 : at / step->size;
        at -= turn * step->size;
        offset += step->offset + (int64_t)turn * step->stride;
        if (!step->count) {
            *run = step->size - at;
            return offset + (int64_t)at;
        }
        uint32_t low = step->first;
        for (uint32_t left = step->count; left > 1; left -= left / 2)
            low += table[low + left / 2].start <= at ? left / 2 : 0;
        step = &table[low];
    }
}

enum { GP_FEW_STEPS = 16 };

/* Where a message's packed bytes are, and how many. */
typedef struct __attribute__((aligned(16))) gp_label {
    uint64_t address, bytes;
} gp_label_t;

/* Moves `words` words, from packed byte `begin` on, between a datatype at `base` and `packed`. */
typedef struct gp_pack_job {
    uint64_t base, packed, begin, words;
    uint32_t word_bytes, unpack;
    uint64_t table, table_bytes; /* 0 if the table is `few` */
    uint64_t label; /* if not 0, the address of one that stands for `packed` and `words` */
    gp_step_t root, few[GP_FEW_STEPS];
} gp_pack_job_t;

typedef struct __attribute__((aligned(16))) gp_wide_word {
    uint64_t low, high;
} gp_wide_word_t;

#define GP_MOVE(type) *(type *)GP_REACH(to, sizeof(type)) = *(type *)GP_REACH(from, sizeof(type))

GP_BODY void gp_move_word(uint64_t to, uint64_t from, uint32_t bytes)
{
    if (bytes == 16)
        GP_MOVE(gp_wide_word_t);
    else if (bytes == 8)
        GP_MOVE(uint64_t);
    else if (bytes == 4)
        GP_MOVE(uint32_t);
    else if (bytes == 2)
        GP_MOVE(uint16_t);
    else
        GP_MOVE(uint8_t);
}

GP_BODY void gp_pack_word(const gp_pack_job_t *job, const gp_step_t *table, uint64_t packed,
                          uint64_t at, uint32_t bytes)
{
    uint64_t run;
    uint64_t spread =
        job->base + (uint64_t)gp_step_locate(&job->root, table, job->begin + at, &run);
    gp_move_word(job->unpack ? spread : packed + at, job->unpack ? packed + at : spread, bytes);
}

/* Not a volatile load: those would cross PCIe one after another. */
GP_BODY gp_label_t gp_pack_label(const gp_pack_job_t *job)
{
    const gp_label_t own = {job->packed, job->words * job->word_bytes};
    return job->label ? *(const gp_label_t *)GP_REACH(job->label, sizeof own) : own;
}

GP_BODY void gp_pack_body(const gp_pack_job_t *job, gp_label_t label, uint64_t first,
                          uint64_t stride)
{
    const gp_step_t *table =
        job->table ? (const gp_step_t *)GP_REACH(job->table, job->table_bytes) : job->few;
    uint64_t in_words = label.bytes & -(uint64_t)job->word_bytes;
    for (uint64_t at = first * job->word_bytes; at < in_words; at += stride * job->word_bytes)
        gp_pack_word(job, table, label.address, at, job->word_bytes);
    for (uint64_t at = in_words + first; at < label.bytes; at += stride)
        gp_pack_word(job, table, label.address, at, 1);
}

#define GP_INTEGERS(X) \
    X(int8_t) X(int16_t) X(int32_t) X(int64_t) X(uint8_t) X(uint16_t) X(uint32_t) X(uint64_t)
#define GP_REALS(X) X(float) X(double)

/* A value and its index, for MPI_MINLOC and MPI_MAXLOC. */
#define GP_PAIRS(X)    \
    X(gp_float_int_t)  \
    X(gp_double_int_t) \
    X(gp_long_int_t) X(gp_short_int_t) X(gp_2int_t) X(gp_2float_t) X(gp_2double_t)
#define GP_PAIR(value_type, index_type) \
    struct {                            \
        value_type value;               \
        index_type index;               \
    }
typedef GP_PAIR(float, int) gp_float_int_t;
typedef GP_PAIR(double, int) gp_double_int_t;
typedef GP_PAIR(long, int) gp_long_int_t;
typedef GP_PAIR(short, int) gp_short_int_t;
typedef GP_PAIR(int, int) gp_2int_t;
typedef GP_PAIR(float, float) gp_2float_t;
typedef GP_PAIR(double, double) gp_2double_t;

#define GP_NUMBERS(X) GP_INTEGERS(X) GP_REALS(X) GP_PAIRS(X)

#define GP_NUMBER_NAME(type) GP_NUMBER_##type,
typedef enum gp_number { GP_NUMBERS(GP_NUMBER_NAME) } gp_number_t;

typedef enum gp_operator {
    GP_SUM,
    GP_PRODUCT,
    GP_LEAST,
    GP_MOST,
    GP_AND, /* from here on, for integers only */
    GP_OR,
    GP_XOR,
    GP_BIT_AND,
    GP_BIT_OR,
    GP_BIT_XOR
} gp_operator_t;

/* result = left (operator) right, for `count` aligned numbers. The result may be either of them. */
typedef struct gp_reduce_job {
    uint64_t result, left, right, count;
    uint32_t number, operation;
} gp_reduce_job_t;

/* Sums and products wrap, which only unsigned arithmetic promises. */
#define GP_COMBINE_INTEGERS(type)                                            \
    GP_BODY type gp_combine_##type(uint32_t operation, type a, type b)       \
    {                                                                        \
        return operation == GP_SUM       ? (type)((uint64_t)a + (uint64_t)b) \
               : operation == GP_PRODUCT ? (type)((uint64_t)a * (uint64_t)b) \
               : operation == GP_LEAST   ? (b < a ? b : a)                   \
               : operation == GP_MOST    ? (b > a ? b : a)                   \
               : operation == GP_AND     ? (type)(a && b)                    \
               : operation == GP_OR      ? (type)(a || b)                    \
               : operation == GP_XOR     ? (type)(!a != !b)                  \
               : operation == GP_BIT_AND ? (type)(a & b)                     \
               : operation == GP_BIT_OR  ? (type)(a | b)                     \
                                         : (type)(a ^ b);                     \
    }

/* CPUs and GPUs make different NaNs, so every NaN becomes the same one. */
#define GP_COMBINE_REALS(type)                                         \
    GP_BODY type gp_combine_##type(uint32_t operation, type a, type b) \
    {                                                                  \
        type c = operation == GP_SUM       ? a + b                     \
                 : operation == GP_PRODUCT ? a * b                     \
                 : operation == GP_LEAST   ? (b < a ? b : a)           \
                                           : (b > a ? b : a);            \
        return isnan(c) ? (type)NAN : c;                               \
    }

/* NOLINTBEGIN(bugprone-narrowing-conversions,bugprone-macro-parentheses) */
GP_INTEGERS(GP_COMBINE_INTEGERS)
GP_REALS(GP_COMBINE_REALS)

/* Of equal values, the one with the lower index wins. */
#define GP_COMBINE_PAIRS(type)                                                      \
    GP_BODY type gp_combine_##type(uint32_t operation, type a, type b)              \
    {                                                                               \
        int better = operation == GP_LEAST ? b.value < a.value : b.value > a.value; \
        return better || (b.value == a.value && b.index < a.index) ? b : a;         \
    }
GP_PAIRS(GP_COMBINE_PAIRS)

/* A pair's padding may be the program's own data. */
#define GP_STORE_NUMBER(type)                      \
    GP_BODY void gp_store_##type(type *to, type x) \
    {                                              \
        *to = x;                                   \
    }
#define GP_STORE_PAIR(type)                        \
    GP_BODY void gp_store_##type(type *to, type x) \
    {                                              \
        to->value = x.value;                       \
        to->index = x.index;                       \
    }
GP_INTEGERS(GP_STORE_NUMBER)
GP_REALS(GP_STORE_NUMBER)
GP_PAIRS(GP_STORE_PAIR)

#define GP_REDUCE_CASE(type)                                                              \
    case GP_NUMBER_##type: {                                                              \
        type *result = (type *)GP_REACH(job->result, count * sizeof(type));               \
        const type *left = (const type *)GP_REACH(job->left, count * sizeof(type));       \
        const type *right = (const type *)GP_REACH(job->right, count * sizeof(type));     \
        for (uint64_t i = first; i < count; i += stride)                                  \
            gp_store_##type(&result[i], gp_combine_##type(operation, left[i], right[i])); \
        break;                                                                            \
    }

GP_BODY void gp_reduce_body(const gp_reduce_job_t *job, uint64_t first, uint64_t stride)
{
    const uint64_t count = job->count;
    const uint32_t operation = job->operation;
    switch (job->number) {
        GP_NUMBERS(GP_REDUCE_CASE)
    }
}
/* NOLINTEND(bugprone-narrowing-conversions,bugprone-macro-parentheses) */

#endif
