/* Every collective, blocking, nonblocking and persistent. */
#include "interpose/wrap.h"

/* `sent` is the parameter that holds what is sent. */
#define FORM(prefix, function, c, of_form, handle, caller_of_mpi, sent, fields, parameters, \
             arguments)                                                                     \
    DEFINE(prefix##function##c, parameters)                                                 \
    {                                                                                       \
        TIMED(function);                                                                    \
        gp_operation_t o = {.name = #prefix #function #c,                                   \
                            .call = GP_CALL_##function,                                     \
                            .caller = caller,                                               \
                            .form = GP_FORM_##of_form,                                      \
                            .comm = comm,                                                   \
                            .request = (handle),                                            \
                            .call_mpi = (caller_of_mpi),                                    \
                            LIST fields};                                                   \
        if (!gp_engine_operation_begin(&o))                                                 \
            return o.code;                                                                  \
        comm = o.comm;                                                                      \
        CALL_MPI(o, sent, in, P##prefix##function##c arguments, handle);                    \
    }

#define PERSISTENT_AS(prefix, function, c, sent, fields, parameters, arguments)  \
    FORM(prefix, function##_init, c, PERSISTENT, request, NULL, sent, fields,    \
         (LIST parameters, MPI_Comm comm, MPI_Info info, MPI_Request * request), \
         (LIST arguments, comm, info, request))

#if GP_WRAPS_MPIX_COLLECTIVES
#define PERSISTENT(...) PERSISTENT_AS(MPI_, __VA_ARGS__) PERSISTENT_AS(MPIX_, __VA_ARGS__)
#elif GP_WRAPS_MPI_4
#define PERSISTENT(...) PERSISTENT_AS(MPI_, __VA_ARGS__)
#else
#define PERSISTENT(...)
#endif

/* `kept` are the arguments again, as an operation `o` holds them. */
#define ALL_FORMS(function, twin, c, sent, fields, parameters, arguments, kept)                    \
    static int call_##function##c(const gp_operation_t *o, MPI_Request *request)                   \
    {                                                                                              \
        return o->form == GP_FORM_BLOCKING ? PMPI_##function##c(LIST kept, o->comm)                \
                                           : PMPI_##twin##c(LIST kept, o->comm, request);          \
    }                                                                                              \
    FORM(MPI_, function, c, BLOCKING, NULL, call_##function##c, sent, fields,                      \
         (LIST parameters, MPI_Comm comm), (LIST arguments, comm))                                 \
    FORM(MPI_, twin, c, NONBLOCKING, request, call_##function##c, sent, fields,                    \
         (LIST parameters, MPI_Comm comm, MPI_Request * request), (LIST arguments, comm, request)) \
    PERSISTENT(function, c, sent, fields, parameters, arguments)

/* A side of a call has one count (1), a count for each rank (V), or a datatype for each too (W).
 * These declare, pass, recall and describe each. */
#define DECLARE_1(s, number, place) *s, number s##_count, MPI_Datatype s##_type
#define DECLARE_V(s, number, place) \
    *s, const number s##_counts[], const place s##_at[], MPI_Datatype s##_type
#define DECLARE_W(s, number, place) \
    *s, const number s##_counts[], const place s##_at[], const MPI_Datatype s##_types[]
#define PASS_1(s)         s, s##_count, s##_type
#define PASS_V(s)         s, s##_counts, s##_at, s##_type
#define PASS_W(s)         s, s##_counts, s##_at, s##_types
#define KEPT_1(s, number) (void *)o->s.buffer, (number)o->s.count, o->s.type
#define KEPT_V(s, number) (void *)o->s.buffer, o->s.counts.at, o->s.places.at, o->s.type
#define KEPT_W(s, number) (void *)o->s.buffer, o->s.counts.at, o->s.places.at, o->s.types
#define SIDE_1(s)                                           \
    {                                                       \
        .buffer = (s), .count = s##_count, .type = s##_type \
    }
#define SIDE_V(s)                                                                                 \
    {                                                                                             \
        .buffer = (s), .counts = NUMBERS(s##_counts), .places = NUMBERS(s##_at), .type = s##_type \
    }
#define SIDE_W(s)                                                                \
    {                                                                            \
        .buffer = (s), .counts = NUMBERS(s##_counts), .places = NUMBERS(s##_at), \
        .types = s##_types                                                       \
    }

/* And whether it has a root. */
#define DECLARE_ROOT , int root
#define PASS_ROOT    , root
#define FIELD_ROOT   , .root = root
#define KEPT_ROOT    , o->root
#define DECLARE_ALL
#define KEPT_ALL
#define PASS_ALL
#define FIELD_ALL

#define EXCHANGE(function, twin, of_pattern, sends, receives, to, c, number, place) \
    ALL_FORMS(function, twin, c, out,                                               \
              (.pattern = GP_PATTERN_##of_pattern, .out = SIDE_##sends(out),        \
               .in = SIDE_##receives(in) FIELD_##to),                               \
              (const void DECLARE_##sends(out, number, place),                      \
               void DECLARE_##receives(in, number, place) DECLARE_##to),            \
              (PASS_##sends(out), PASS_##receives(in) PASS_##to),                   \
              (KEPT_##sends(out, number), KEPT_##receives(in, number) KEPT_##to))

#define VECTOR(s)                                         \
    {                                                     \
        .buffer = (s), .count = in_count, .type = in_type \
    }

#define REDUCTION(function, twin, of_pattern, to, c, number)                       \
    ALL_FORMS(                                                                     \
        function, twin, c, out,                                                    \
        (.pattern = GP_PATTERN_##of_pattern, .out = VECTOR(out), .in = VECTOR(in), \
         .op = op FIELD_##to),                                                     \
        (const void *out, void DECLARE_1(in, number, ), MPI_Op op DECLARE_##to),   \
        (out, PASS_1(in), op PASS_##to),                                           \
        (o->out.buffer, (void *)o->in.buffer, (number)o->count, o->in.type, o->op KEPT_##to))

#define BROADCAST(function, twin, c, number)                                                  \
    ALL_FORMS(                                                                                \
        function, twin, c, in,                                                                \
        (.pattern = GP_PATTERN_BROADCAST, .out = VECTOR(in), .in = VECTOR(in), .root = root), \
        (void DECLARE_1(in, number, ), int root), (PASS_1(in), root),                         \
        (KEPT_1(in, number), o->root))

#define REDUCE_SCATTER(function, twin, c, number)                                               \
    ALL_FORMS(function, twin, c, out,                                                           \
              (.pattern = GP_PATTERN_REDUCE_SCATTER, .out = {.buffer = out, .type = type},      \
               .in = {.buffer = in, .counts = NUMBERS(counts), .type = type}, .op = op),        \
              (const void *out, void *in, const number counts[], MPI_Datatype type, MPI_Op op), \
              (out, in, counts, type, op),                                                      \
              (o->out.buffer, (void *)o->in.buffer, o->shares.at, o->in.type, o->op))

/* clang-format off */
#define COLLECTIVES(c, number, place)                                                              \
    BROADCAST(Bcast,              Ibcast,                                             c, number)   \
    EXCHANGE(Gather,              Igather,              GATHER,    1, 1, ROOT, c, number, place)   \
    EXCHANGE(Gatherv,             Igatherv,             GATHER,    1, V, ROOT, c, number, place)   \
    EXCHANGE(Scatter,             Iscatter,             SCATTER,   1, 1, ROOT, c, number, place)   \
    EXCHANGE(Scatterv,            Iscatterv,            SCATTER,   V, 1, ROOT, c, number, place)   \
    EXCHANGE(Allgather,           Iallgather,           ALLGATHER, 1, 1, ALL,  c, number, place)   \
    EXCHANGE(Allgatherv,          Iallgatherv,          ALLGATHER, 1, V, ALL,  c, number, place)   \
    EXCHANGE(Alltoall,            Ialltoall,            ALLTOALL,  1, 1, ALL,  c, number, place)   \
    EXCHANGE(Alltoallv,           Ialltoallv,           ALLTOALL,  V, V, ALL,  c, number, place)   \
    EXCHANGE(Alltoallw,           Ialltoallw,           ALLTOALL,  W, W, ALL,  c, number, place)   \
    EXCHANGE(Neighbor_allgather,  Ineighbor_allgather,  NEIGHBOUR_ALLGATHER, 1, 1, ALL, c, number, place)    \
    EXCHANGE(Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBOUR_ALLGATHER, 1, V, ALL, c, number, place)    \
    EXCHANGE(Neighbor_alltoall,   Ineighbor_alltoall,   NEIGHBOUR_ALLTOALL,  1, 1, ALL, c, number, place)    \
    EXCHANGE(Neighbor_alltoallv,  Ineighbor_alltoallv,  NEIGHBOUR_ALLTOALL,  V, V, ALL, c, number, place)    \
    EXCHANGE(Neighbor_alltoallw,  Ineighbor_alltoallw,  NEIGHBOUR_ALLTOALL,  W, W, ALL, c, number, MPI_Aint) \
    REDUCTION(Reduce,               Ireduce,               REDUCE,         ROOT, c, number)        \
    REDUCTION(Allreduce,            Iallreduce,            ALLREDUCE,      ALL,  c, number)        \
    REDUCTION(Scan,                 Iscan,                 SCAN,           ALL,  c, number)        \
    REDUCTION(Exscan,               Iexscan,               EXSCAN,         ALL,  c, number)        \
    REDUCTION(Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER, ALL,  c, number)        \
    REDUCE_SCATTER(Reduce_scatter,  Ireduce_scatter,                             c, number)        \
    int MPI_Reduce_local##c(const void *out, void DECLARE_1(in, number, ), MPI_Op op)              \
    {                                                                                              \
        gp_operation_t o = {.name = "MPI_Reduce_local" #c, .out = VECTOR(out), .in = VECTOR(in),   \
                            .comm = MPI_COMM_WORLD};                                               \
        RUN_OPERATION(o, out, in, PMPI_Reduce_local##c(out, PASS_1(in), op), NULL);                \
    }
/* clang-format on */

EACH_WIDTH(COLLECTIVES)

#define BARRIER(prefix, function, of_form, handle, parameters, arguments)          \
    DEFINE(prefix##function, parameters)                                           \
    {                                                                              \
        TIMED(function);                                                           \
        gp_operation_t o = {.name = #prefix #function,                             \
                            .call = GP_CALL_##function,                            \
                            .caller = caller,                                      \
                            .pattern = GP_PATTERN_BARRIER,                         \
                            .form = GP_FORM_##of_form,                             \
                            .comm = comm};                                         \
        const void *nothing __attribute__((unused));                               \
        RUN_OPERATION(o, nothing, nothing, P##prefix##function arguments, handle); \
    }
#define PERSISTENT_BARRIER(prefix)                     \
    BARRIER(prefix, Barrier_init, PERSISTENT, request, \
            (MPI_Comm comm, MPI_Info info, MPI_Request * request), (comm, info, request))

BARRIER(MPI_, Barrier, BLOCKING, NULL, (MPI_Comm comm), (comm))
BARRIER(MPI_, Ibarrier, NONBLOCKING, request, (MPI_Comm comm, MPI_Request *request),
        (comm, request))
#if GP_WRAPS_MPI_4
PERSISTENT_BARRIER(MPI_)
#endif
#if GP_WRAPS_MPIX_COLLECTIVES
PERSISTENT_BARRIER(MPIX_)
#endif
