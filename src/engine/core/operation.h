/* A call other than a send or a receive, as the program gave it. */
#ifndef GP_ENGINE_CORE_OPERATION_H
#define GP_ENGINE_CORE_OPERATION_H

#include "engine/core/message.h"

/* An array of ints or of wider numbers. */
typedef struct gp_numbers {
    const void *at;
    size_t width;
} gp_numbers_t;

/* What a call sends or receives, as the program gave it. With `types`, places are in bytes. */
typedef struct gp_descriptor {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    gp_numbers_t counts, places;
    const MPI_Datatype *types;
    /* Set by the engine. */
    int blocks;
    uint64_t absent; /* a bit for each block whose neighbour is MPI_PROC_NULL */
} gp_descriptor_t;

typedef enum gp_pattern {
    GP_PATTERN_LOCAL, /* no collective: `out` is read, and `in` updated */
    GP_PATTERN_BARRIER,
    GP_PATTERN_BROADCAST,
    GP_PATTERN_GATHER,
    GP_PATTERN_SCATTER,
    GP_PATTERN_ALLGATHER,
    GP_PATTERN_ALLTOALL,
    GP_PATTERN_NEIGHBOUR_ALLGATHER,
    GP_PATTERN_NEIGHBOUR_ALLTOALL,
    GP_PATTERN_REDUCE,
    GP_PATTERN_ALLREDUCE,
    GP_PATTERN_REDUCE_SCATTER,
    GP_PATTERN_SCAN,
    GP_PATTERN_EXSCAN
} gp_pattern_t;

typedef enum gp_form {
    GP_FORM_BLOCKING,
    GP_FORM_NONBLOCKING,
    GP_FORM_PERSISTENT,
    GP_FORM_SPLIT /* a file's collective, between its _begin and its _end */
} gp_form_t;

/* A collective, a transfer with a file, or a local operation on two buffers. */
typedef struct gp_operation {
    const char *name;
    gp_call_t call; /* of a collective */
    const void *caller;
    gp_pattern_t pattern;
    gp_form_t form;
    gp_descriptor_t out, in;
    MPI_Op op;
    int root;
    MPI_Comm comm;
    MPI_File file;
    MPI_Request *request; /* where a collective that does not block puts its handle */
    /* Makes MPI's own call of a collective, with the arguments that the operation now has. */
    int (*call_mpi)(const struct gp_operation *operation, MPI_Request *request);
    /* Set by the engine. */
    gp_numbers_t shares; /* the counts of a reduce-scatter, unless they are equal */
    MPI_Count count;     /* `in.count`, as the program gave it */
    int number;          /* of a collective, as its receipt has it */
    int code;
    struct gp_host_op *host_op;
    struct gp_watched *watched;
    struct gp_persistent *persistent;
} gp_operation_t;

static inline bool gp_pattern_reduces(gp_pattern_t pattern)
{
    return pattern >= GP_PATTERN_REDUCE;
}

static inline bool gp_pattern_is_from_root(gp_pattern_t pattern)
{
    return pattern == GP_PATTERN_BROADCAST || pattern == GP_PATTERN_SCATTER;
}

static inline bool gp_pattern_is_among_neighbours(gp_pattern_t pattern)
{
    return pattern == GP_PATTERN_NEIGHBOUR_ALLGATHER || pattern == GP_PATTERN_NEIGHBOUR_ALLTOALL;
}

static inline bool gp_operation_is_in_place(const gp_operation_t *o)
{
    return (o->pattern == GP_PATTERN_SCATTER ? o->in.buffer : o->out.buffer) == MPI_IN_PLACE;
}

#endif
