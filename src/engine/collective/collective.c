#include "engine/collective/collective.h"

#include "engine/collective/algorithms.h"

static gp_algorithm_t *algorithm_for(gp_pattern_t pattern)
{
    switch (pattern) {
    case GP_PATTERN_BROADCAST:
        return gp_broadcast;
    case GP_PATTERN_ALLGATHER:
        return gp_allgather;
    case GP_PATTERN_ALLTOALL:
        return gp_alltoall;
    case GP_PATTERN_REDUCE:
    case GP_PATTERN_ALLREDUCE:
        return gp_reduce;
    default:
        return NULL;
    }
}

/* The mean of those that are not empty. */
static uint64_t block_bytes(const gp_descriptor_t *side)
{
    int used = side->counts.at ? 0 : side->blocks;
    for (int i = 0; side->counts.at && i < side->blocks; i++)
        used += gp_data_block_bytes(gp_descriptor_block(side, i)) > 0;
    return used ? gp_descriptor_bytes(side) / (uint64_t)used : 0;
}

gp_choice_t gp_collective_choose(const gp_operation_t *o, gp_comm_t *comm, bool on_gpu,
                                 bool refuses)
{
    bool rooted = o->pattern == GP_PATTERN_BROADCAST || o->pattern == GP_PATTERN_REDUCE;
    if (!algorithm_for(o->pattern) || o->form != GP_FORM_BLOCKING || comm->inter ||
        (rooted && (o->root < 0 || o->root >= comm->size)))
        return (gp_choice_t){.against = GP_REASON_NO_ALGORITHM};
    if (comm->id == GP_COMM_FOREIGN)
        return (gp_choice_t){.against = GP_REASON_FOREIGN_COMM};

    /* Only in an all-to-all with counts does a rank not know the others' sizes. */
    bool sizes_known = o->pattern != GP_PATTERN_ALLTOALL || !o->in.counts.at;
    enum { ON_GPU, LARGE, REFUSES, CHANGED, FACTS };
    int facts[FACTS] = {
        on_gpu, block_bytes(o->in.blocks ? &o->in : &o->out) >= gp_engine.settings.collective_min,
        refuses};
    if (sizes_known && !facts[LARGE])
        return (gp_choice_t){.against = GP_REASON_SMALL_COLLECTIVE};
    if (algorithm_for(o->pattern) == gp_reduce && !gp_reduction_is_known(o->op, o->out.type))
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
        algorithm_for(operation->pattern)(&coll);
    return gp_coll_close(&coll);
}
