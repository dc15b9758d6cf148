/* One collective call, described so that it can be made on either of two sets of buffers. */
#ifndef TESTS_MPI_COLLECTIVES_H
#define TESTS_MPI_COLLECTIVES_H

#include "random.h"

enum { MOST_RANKS = 16 };

/* clang-format off */
#define KINDS(X)                                                                                   \
    X(Bcast) X(Gather) X(Gatherv) X(Scatter) X(Scatterv) X(Allgather) X(Allgatherv) X(Alltoall)    \
    X(Alltoallv) X(Alltoallw) X(Neighbor_allgather) X(Neighbor_allgatherv) X(Neighbor_alltoall)    \
    X(Neighbor_alltoallv) X(Neighbor_alltoallw) X(Reduce) X(Allreduce) X(Reduce_scatter)           \
    X(Reduce_scatter_block) X(Scan) X(Exscan)
/* clang-format on */

#define KIND(name) name,
typedef enum kind { KINDS(KIND) KIND_COUNT } kind_t;
typedef enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORM_COUNT } form_t;

typedef struct side {
    bool used;
    twins_t twins;
    MPI_Datatype type, types[MOST_RANKS];
    number_t count, counts[MOST_RANKS];
    place_t places[MOST_RANKS], offsets[MOST_RANKS]; /* in elements, and in bytes */
    MPI_Aint wide_offsets[MOST_RANKS];
} side_t;

typedef struct call {
    kind_t kind;
    form_t form;
    MPI_Comm comm;
    MPI_Op op;
    int root;
    side_t out, in;
} call_t;

extern const bool has_persistent;

/* Sets `request` unless it is blocking. */
void make_call(const call_t *call, const void *out, void *in, MPI_Request *request);

#endif
