#include "interpose/guard.h"

/* MPI ignores some buffers, depending on the rank, so those may be anything. */
static bool is_root(int root, MPI_Comm comm)
{
    int inter = 0;
    int rank = MPI_PROC_NULL;
    PMPI_Comm_test_inter(comm, &inter);
    PMPI_Comm_rank(comm, &rank);
    return root == (inter ? MPI_ROOT : rank);
}

static bool is_leaf(int root)
{
    return root != MPI_ROOT && root != MPI_PROC_NULL;
}

#if HAVE_DECL_MPI_ALLREDUCE_INIT
#define PERSISTENT(name, on_device, parameters, arguments)         \
    GUARD(name##_init, Comm, comm, on_device,                      \
          (LIST parameters, MPI_Info info, MPI_Request * request), \
          (LIST arguments, info, request))
#else
#define PERSISTENT(name, on_device, parameters, arguments)
#endif

#define COLLECTIVE(name, twin, on_device, parameters, arguments)                    \
    GUARD_BOTH(name, twin, Comm, comm, on_device, (LIST parameters, MPI_Comm comm), \
               (LIST arguments, comm))                                              \
    PERSISTENT(name, on_device, (LIST parameters, MPI_Comm comm), (LIST arguments, comm))

/* The two sides of a call, in each of the shapes that MPI uses: declared, passed, and checked. */
#define OUT_DECLARE const void *out, int out_count, MPI_Datatype out_type
#define OUT         out, out_count, out_type
#define IN_DECLARE  void *in, int in_count, MPI_Datatype in_type
#define IN          in, in_count, in_type
#define OUT_V_DECLARE \
    const void *out, const int out_counts[], const int out_at[], MPI_Datatype out_type
#define OUT_V         out, out_counts, out_at, out_type
#define IN_V_DECLARE  void *in, const int in_counts[], const int in_at[], MPI_Datatype in_type
#define IN_V          in, in_counts, in_at, in_type
#define OUT_ON_DEVICE DEVICE(out, out_count, out_type)
#define IN_ON_DEVICE  DEVICE(in, in_count, in_type)

COLLECTIVE(Bcast, Ibcast, root != MPI_PROC_NULL && IN_ON_DEVICE, (IN_DECLARE, int root), (IN, root))
COLLECTIVE(Gather, Igather,
           (is_leaf(root) && OUT_ON_DEVICE) || (is_root(root, comm) && IN_ON_DEVICE),
           (OUT_DECLARE, IN_DECLARE, int root), (OUT, IN, root))
COLLECTIVE(Gatherv, Igatherv,
           (is_leaf(root) && OUT_ON_DEVICE) || (is_root(root, comm) && DEVICE_AT(in)),
           (OUT_DECLARE, IN_V_DECLARE, int root), (OUT, IN_V, root))
COLLECTIVE(Scatter, Iscatter,
           (is_root(root, comm) && OUT_ON_DEVICE) || (is_leaf(root) && IN_ON_DEVICE),
           (OUT_DECLARE, IN_DECLARE, int root), (OUT, IN, root))
COLLECTIVE(Scatterv, Iscatterv,
           (is_root(root, comm) && DEVICE_AT(out)) || (is_leaf(root) && IN_ON_DEVICE),
           (OUT_V_DECLARE, IN_DECLARE, int root), (OUT_V, IN, root))

#define EXCHANGES(gather, igather, alltoall, ialltoall, displacement)                              \
    COLLECTIVE(gather, igather, OUT_ON_DEVICE || IN_ON_DEVICE, (OUT_DECLARE, IN_DECLARE),          \
               (OUT, IN))                                                                          \
    COLLECTIVE(gather##v, igather##v, OUT_ON_DEVICE || DEVICE_AT(in), (OUT_DECLARE, IN_V_DECLARE), \
               (OUT, IN_V))                                                                        \
    COLLECTIVE(alltoall, ialltoall, OUT_ON_DEVICE || IN_ON_DEVICE, (OUT_DECLARE, IN_DECLARE),      \
               (OUT, IN))                                                                          \
    COLLECTIVE(alltoall##v, ialltoall##v, DEVICE_AT(out) || DEVICE_AT(in),                         \
               (OUT_V_DECLARE, IN_V_DECLARE), (OUT_V, IN_V))                                       \
    COLLECTIVE(alltoall##w, ialltoall##w, DEVICE_AT(out) || DEVICE_AT(in),                         \
               (const void *out, const int out_counts[], const displacement out_at[],              \
                const MPI_Datatype out_type[], void *in, const int in_counts[],                    \
                const displacement in_at[], const MPI_Datatype in_type[]),                         \
               (OUT_V, IN_V))

EXCHANGES(Allgather, Iallgather, Alltoall, Ialltoall, int)
EXCHANGES(Neighbor_allgather, Ineighbor_allgather, Neighbor_alltoall, Ineighbor_alltoall, MPI_Aint)

#define REDUCTION(name, twin)                                              \
    COLLECTIVE(name, twin, DEVICE(out, in_count, in_type) || IN_ON_DEVICE, \
               (const void *out, IN_DECLARE, MPI_Op op), (out, IN, op))

REDUCTION(Allreduce, Iallreduce)
REDUCTION(Scan, Iscan)
REDUCTION(Exscan, Iexscan)
REDUCTION(Reduce_scatter_block, Ireduce_scatter_block)
COLLECTIVE(Reduce, Ireduce,
           (is_leaf(root) && DEVICE(out, in_count, in_type)) ||
               (is_root(root, comm) && IN_ON_DEVICE),
           (const void *out, IN_DECLARE, MPI_Op op, int root), (out, IN, op, root))
COLLECTIVE(Reduce_scatter, Ireduce_scatter, DEVICE_AT(out) || DEVICE_AT(in),
           (const void *out, void *in, const int counts[], MPI_Datatype type, MPI_Op op),
           (out, in, counts, type, op))
GUARD(Reduce_local, Comm, MPI_COMM_WORLD, DEVICE(out, in_count, in_type) || IN_ON_DEVICE,
      (const void *out, IN_DECLARE, MPI_Op op), (out, IN, op))
