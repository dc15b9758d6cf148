#include "engine/collective/collective.h"

#include "engine/collective/algorithms.h"

/* Where ranks cannot know each other's sizes, every call would need their agreement, even a short
 * one on host buffers. So Gatherv, Scatterv and the neighbourhood calls have none. */
static gp_builder_t *builder_for(const gp_operation_t *o)
{
    static gp_builder_t *const builders[] = {[GP_PATTERN_BROADCAST] = gp_build_broadcast,
                                             [GP_PATTERN_GATHER] = gp_build_gather,
                                             [GP_PATTERN_SCATTER] = gp_build_scatter,
                                             [GP_PATTERN_ALLGATHER] = gp_build_allgather,
                                             [GP_PATTERN_ALLTOALL] = gp_build_alltoall,
                                             [GP_PATTERN_REDUCE] = gp_build_reduce,
                                             [GP_PATTERN_ALLREDUCE] = gp_build_allreduce,
                                             [GP_PATTERN_REDUCE_SCATTER] = gp_build_reduce_scatter,
                                             [GP_PATTERN_SCAN] = gp_build_scan,
                                             [GP_PATTERN_EXSCAN] = gp_build_exscan};
    const bool root_has_counts = (o->pattern == GP_PATTERN_GATHER && o->in.counts.width) ||
                                 (o->pattern == GP_PATTERN_SCATTER && o->out.counts.width);
    return root_has_counts ? NULL : builders[o->pattern];
}

/* A root that is no rank, or MPI_IN_PLACE for a buffer that is needed. MPI is to say so. */
static bool is_mistaken(const gp_operation_t *o, const gp_comm_t *comm)
{
    const bool to_root = o->pattern == GP_PATTERN_GATHER || o->pattern == GP_PATTERN_REDUCE;
    const bool from_root = gp_pattern_is_from_root(o->pattern);
    if ((to_root || from_root) && (o->root < 0 || o->root >= comm->size))
        return true;
    if (from_root)
        return o->root == comm->rank && !o->out.blocks;
    return !o->in.blocks &&
           (to_root ? o->root == comm->rank : o->pattern != GP_PATTERN_EXSCAN || comm->rank);
}

gp_choice_t gp_collective_choose(const gp_operation_t *o, gp_comm_t *comm, bool on_gpu,
                                 bool refuses)
{
    if (!builder_for(o) || o->form != GP_FORM_BLOCKING || comm->inter || is_mistaken(o, comm))
        return (gp_choice_t){.against = GP_REASON_NO_ALGORITHM};
    if (comm->id == GP_COMM_FOREIGN)
        return (gp_choice_t){.against = GP_REASON_FOREIGN_COMM};

    /* Only in an all-to-all with counts does a rank not know the others' sizes. */
    bool sizes_known = o->pattern != GP_PATTERN_ALLTOALL || !o->in.counts.at;
    enum { ON_GPU, LARGE, REFUSES, CHANGED, FACTS };
    int facts[FACTS] = {on_gpu, gp_operation_block_bytes(o) >= gp_engine.settings.collective_min,
                        refuses};
    if (sizes_known && !facts[LARGE])
        return (gp_choice_t){.against = GP_REASON_SMALL_COLLECTIVE};
    if (gp_pattern_reduces(o->pattern) && !gp_reduction_is_known(o->op, o->out.type))
        return (gp_choice_t){.against = GP_REASON_NO_REDUCTION_KERNEL};
    facts[CHANGED] = gp_direct_prepare(o, comm, on_gpu);
    if (PMPI_Allreduce(MPI_IN_PLACE, facts, FACTS, MPI_INT, MPI_MAX, o->comm) != MPI_SUCCESS)
        return (gp_choice_t){.against = GP_REASON_NO_ALGORITHM};
    comm->any_changed = facts[CHANGED];
    return (gp_choice_t){!facts[ON_GPU]  ? GP_REASON_HOST_BUFFER
                         : !facts[LARGE] ? GP_REASON_SMALL_COLLECTIVE
                                         : GP_REASON_NONE,
                         facts[REFUSES]};
}

int gp_collective_run(const gp_operation_t *operation, gp_comm_t *comm, const gp_receipt_t *receipt)
{
    gp_coll_t coll;
    int code = gp_coll_open(&coll, operation, comm, receipt);
    if (code != MPI_SUCCESS)
        return code;
    if (!gp_direct(&coll, comm->any_changed))
        gp_execute(&coll, builder_for(operation));
    return gp_coll_close(&coll);
}
