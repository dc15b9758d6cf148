#include "engine/collective/arithmetic.h"

#include <limits.h>
#include <stdlib.h>

/* A bit for each operator that MPI allows on a class of types. */
enum {
    ARITHMETIC = 1 << GP_SUM | 1 << GP_PRODUCT | 1 << GP_LEAST | 1 << GP_MOST,
    BITWISE = 1 << GP_BIT_AND | 1 << GP_BIT_OR | 1 << GP_BIT_XOR,
    LOGICAL = 1 << GP_AND | 1 << GP_OR | 1 << GP_XOR,
    ALL = ARITHMETIC | BITWISE | LOGICAL
};

typedef enum kind { SIGNED, UNSIGNED, REAL, COMPLEX } kind_t;

static bool classify(MPI_Datatype type, gp_operator_t operation, kind_t *kind)
{
    const struct {
        kind_t kind;
        unsigned operators;
        MPI_Datatype types[10];
    } classes[] =
    { {SIGNED,
       ALL,
       {MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_SHORT, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INT16_T,
        MPI_INT32_T, MPI_INT64_T}},
      {UNSIGNED,
       ALL,
       {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UNSIGNED_SHORT,
        MPI_UNSIGNED_CHAR, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
      {CHAR_MIN ? SIGNED : UNSIGNED, ALL, {MPI_CHAR}}, /* not in the standard, but MPIs allow it */
      {UNSIGNED, BITWISE, {MPI_BYTE}},
      {REAL, ARITHMETIC, {MPI_DOUBLE, MPI_FLOAT, MPI_REAL, MPI_DOUBLE_PRECISION}},
      {SIGNED, ARITHMETIC | BITWISE, {MPI_INTEGER}},
      {COMPLEX,
       1 << GP_SUM,
       {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX}},
#if defined(MPI_REAL8) && defined(MPI_INTEGER8) /* optional in MPI */
      {REAL, ARITHMETIC, {MPI_REAL4, MPI_REAL8}},
      {SIGNED, ARITHMETIC | BITWISE, {MPI_INTEGER4, MPI_INTEGER8}},
#endif
    };
    for (size_t i = 0; i < GP_COUNT(classes); i++) {
        for (const MPI_Datatype *known = classes[i].types; *known; known++) {
            if (*known == type) {
                *kind = classes[i].kind;
                return classes[i].operators >> operation & 1;
            }
        }
    }
    return false;
}

static bool find_pair(gp_operator_t operation, MPI_Datatype type, gp_arithmetic_t *found)
{
#define PAIR(pair)                                                \
    {                                                             \
        GP_NUMBER_##pair, operation, sizeof(pair), _Alignof(pair) \
    }
    const struct {
        MPI_Datatype type;
        gp_arithmetic_t arithmetic;
    } pairs[] = {{MPI_DOUBLE_INT, PAIR(gp_double_int_t)},
                 {MPI_FLOAT_INT, PAIR(gp_float_int_t)},
                 {MPI_LONG_INT, PAIR(gp_long_int_t)},
                 {MPI_SHORT_INT, PAIR(gp_short_int_t)},
                 {MPI_2INT, PAIR(gp_2int_t)},
                 {MPI_2INTEGER, PAIR(gp_2int_t)},
                 {MPI_2REAL, PAIR(gp_2float_t)},
                 {MPI_2DOUBLE_PRECISION, PAIR(gp_2double_t)}};
    for (size_t i = 0; i < GP_COUNT(pairs); i++) {
        if (pairs[i].type == type && !gp_type_is_null(type)) {
            *found = pairs[i].arithmetic;
            return (size_t)gp_type_extent(type) == found->width; /* Fortran's may be wider */
        }
    }
    return false;
}

bool gp_arithmetic_find(MPI_Op op, MPI_Datatype type, gp_arithmetic_t *found)
{
    if (op == MPI_MINLOC || op == MPI_MAXLOC)
        return find_pair(op == MPI_MINLOC ? GP_LEAST : GP_MOST, type, found);
    /* In the order of gp_operator_t. */
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                          MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    size_t operation = 0;
    kind_t kind;
    int width;
    while (operation < GP_COUNT(ops) && ops[operation] != op)
        operation++;
    if (operation == GP_COUNT(ops) || !classify(type, operation, &kind))
        return false;
    PMPI_Type_size(type, &width);
    width /= kind == COMPLEX ? 2 : 1;
    if (width > (int)sizeof(double) || width < (kind >= REAL ? (int)sizeof(float) : 1))
        return false;
    gp_number_t number = kind >= REAL
                             ? (width == sizeof(float) ? GP_NUMBER_float : GP_NUMBER_double)
                             : (kind == SIGNED ? GP_NUMBER_int8_t : GP_NUMBER_uint8_t) +
                                   __builtin_ctz((unsigned)width);
    *found = (gp_arithmetic_t){number, operation, (size_t)width, (size_t)width};
    return true;
}

bool gp_reduction_is_known(MPI_Op op, MPI_Datatype type)
{
    return gp_arithmetic_find(op, type, &(gp_arithmetic_t){0});
}

static gp_reduce_job_t job_for(const gp_arithmetic_t *arithmetic, void *result, const void *left,
                               const void *right, size_t bytes)
{
    return (gp_reduce_job_t){gp_address(result),        gp_address(left),   gp_address(right),
                             bytes / arithmetic->width, arithmetic->number, arithmetic->operation};
}

static CUresult apply_through_host(const gp_arithmetic_t *arithmetic, gp_context_t *context,
                                   void *result, const void *left, const void *right, size_t bytes)
{
    char *copies = malloc(2 * bytes);
    CUresult error =
        copies ? gp_context_read(context, copies, left, bytes) : CUDA_ERROR_OUT_OF_MEMORY;
    if (error == CUDA_SUCCESS)
        error = gp_context_read(context, copies + bytes, right, bytes);
    if (error == CUDA_SUCCESS) {
        gp_reduce_job_t job = job_for(arithmetic, copies, copies, copies + bytes, bytes);
        gp_reduce_body(&job, 0, 1);
        error = gp_context_write(context, result, copies, bytes);
    }
    free(copies);
    return error;
}

void gp_arithmetic_apply(gp_coll_t *coll, const gp_arithmetic_t *arithmetic, gp_context_t *context,
                         void *result, const void *left, const void *right, size_t bytes)
{
    gp_reduce_job_t job = job_for(arithmetic, result, left, right, bytes);
    if (!context || !bytes) {
        gp_reduce_body(&job, 0, 1);
        return;
    }
    const CUresult refusal =
        gp_queues_are_held()
            ? CUDA_ERROR_NOT_READY
            : gp_kernel_launch(context, GP_KERNEL_REDUCE, GP_STREAM_NOW, &job, job.count);
    CUresult error = refusal == CUDA_SUCCESS
                         ? gp_kernel_wait(context)
                         : apply_through_host(arithmetic, context, result, left, right, bytes);
    if (refusal != CUDA_SUCCESS)
        gp_coll_note_no_kernel(coll, refusal);
    if (error != CUDA_SUCCESS)
        gp_coll_fail(coll, "reducing", error);
}
