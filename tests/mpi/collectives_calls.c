#include "collectives.h"

#if defined OPEN_MPI && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#endif

#ifdef OMPI_HAVE_MPI_EXT_PCOLLREQ
#define INIT(name, ...) MPIX_##name##_init(__VA_ARGS__, c->comm, MPI_INFO_NULL, request)
#elif MPICH_NUMVERSION >= 40100000 || OMPI_MAJOR_VERSION >= 5 /* MPICH 4.0's crash by themselves \
                                                               */
#define INIT(name, ...) W(MPI_##name##_init)(__VA_ARGS__, c->comm, MPI_INFO_NULL, request)
#endif

#ifdef INIT
const bool has_persistent = true;
#else
const bool has_persistent = false;
#define INIT(...) MPI_ERR_OTHER
#endif

#define FORMS(name, twin, ...)                                                        \
    case name:                                                                        \
        EQUAL(c->form == BLOCKING      ? W(MPI_##name)(__VA_ARGS__, c->comm)          \
              : c->form == NONBLOCKING ? W(MPI_##twin)(__VA_ARGS__, c->comm, request) \
                                       : INIT(name, __VA_ARGS__),                     \
              MPI_SUCCESS);                                                           \
        break

#define ONE(s)            s, c->s.count, c->s.type
#define VARYING(s)        s, c->s.counts, c->s.places, c->s.type
#define TYPED(s, offsets) s, c->s.counts, c->s.offsets, c->s.types

void make_call(const call_t *c, const void *out, void *in, MPI_Request *request)
{
    switch (c->kind) {
        FORMS(Bcast, Ibcast, ONE(in), c->root);
        FORMS(Gather, Igather, ONE(out), ONE(in), c->root);
        FORMS(Gatherv, Igatherv, ONE(out), VARYING(in), c->root);
        FORMS(Scatter, Iscatter, ONE(out), ONE(in), c->root);
        FORMS(Scatterv, Iscatterv, VARYING(out), ONE(in), c->root);
        FORMS(Allgather, Iallgather, ONE(out), ONE(in));
        FORMS(Allgatherv, Iallgatherv, ONE(out), VARYING(in));
        FORMS(Alltoall, Ialltoall, ONE(out), ONE(in));
        FORMS(Alltoallv, Ialltoallv, VARYING(out), VARYING(in));
        FORMS(Alltoallw, Ialltoallw, TYPED(out, offsets), TYPED(in, offsets));
        FORMS(Neighbor_allgather, Ineighbor_allgather, ONE(out), ONE(in));
        FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, ONE(out), VARYING(in));
        FORMS(Neighbor_alltoall, Ineighbor_alltoall, ONE(out), ONE(in));
        FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, VARYING(out), VARYING(in));
        FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, TYPED(out, wide_offsets),
              TYPED(in, wide_offsets));
        FORMS(Reduce, Ireduce, out, ONE(in), c->op, c->root);
        FORMS(Allreduce, Iallreduce, out, ONE(in), c->op);
        FORMS(Reduce_scatter, Ireduce_scatter, out, in, c->in.counts, c->in.type, c->op);
        FORMS(Reduce_scatter_block, Ireduce_scatter_block, out, ONE(in), c->op);
        FORMS(Scan, Iscan, out, ONE(in), c->op);
        FORMS(Exscan, Iexscan, out, ONE(in), c->op);
    default:
        CHECK(false);
    }
}
