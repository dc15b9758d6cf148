#include "engine/collective/collective.h"

#include "engine/collective/arithmetic.h"

/* No topology, a root that is no rank, or MPI_IN_PLACE for a buffer that is needed. MPI is to say
 * so. */
static bool is_mistaken(const gp_operation_t *o, const gp_comm_t *comm)
{
    const bool to_root = o->pattern == GP_PATTERN_GATHER || o->pattern == GP_PATTERN_REDUCE;
    const bool from_root = gp_pattern_is_from_root(o->pattern);
    if (gp_pattern_is_among_neighbours(o->pattern))
        return comm->neighbours->topology == MPI_UNDEFINED || o->out.buffer == MPI_IN_PLACE ||
               o->in.buffer == MPI_IN_PLACE;
    if ((to_root || from_root) && (o->root < 0 || o->root >= comm->size))
        return true;
    if (from_root)
        return o->root == comm->rank && !o->out.blocks;
    return !o->in.blocks &&
           (to_root ? o->root == comm->rank : o->pattern != GP_PATTERN_EXSCAN || comm->rank);
}

/* Whether every rank finds the same size of block. */
static bool is_size_common(const gp_operation_t *o, const gp_comm_t *comm)
{
    const gp_descriptor_t *varying = o->pattern == GP_PATTERN_SCATTER ? &o->out : &o->in;
    return comm->size == 1 || o->pattern == GP_PATTERN_ALLGATHER ||
           (!gp_pattern_is_among_neighbours(o->pattern) && !varying->counts.width);
}

/* What rules an agreement out on every rank. A small call gains only from a kernel. */
static gp_reason_t why_none(const gp_operation_t *o, gp_comm_t *comm, bool small)
{
    if (comm->inter || is_mistaken(o, comm))
        return GP_REASON_NO_ALGORITHM;
    if (comm->id == GP_COMM_FOREIGN)
        return GP_REASON_FOREIGN_COMM;
    if (small && (comm->size == 1 || !gp_operation_block_bytes(o) || !gp_comm_is_compact(comm)))
        return GP_REASON_SMALL_COLLECTIVE;
    if (gp_pattern_reduces(o->pattern) && !gp_reduction_is_known(o->op, o->out.type))
        return small ? GP_REASON_SMALL_COLLECTIVE : GP_REASON_NO_REDUCTION_KERNEL;
    if (o->form == GP_FORM_NONBLOCKING && comm->size > 1 && comm->duplicate == MPI_COMM_NULL)
        return GP_REASON_NO_DUPLICATE;
    return GP_REASON_NONE;
}

static bool suits_kernel(const gp_buffer_t *found)
{
    return !found->memory || found->memory == GP_MEMORY_DEVICE;
}

static bool points_to_gpu(const void *address)
{
    return address && address != MPI_IN_PLACE && gp_points_to_gpu(address);
}

/* A rank with nothing to move should not keep the others from their GPUs, nor slow a call on host
 * buffers. So it looks for a sign of which this is. */
static bool joins_empty_handed(const gp_operation_t *o, const gp_inspection_t *seen)
{
    return !seen->out.memory && !seen->in.memory &&
           (seen->comm->asked || points_to_gpu(o->out.buffer) || points_to_gpu(o->in.buffer));
}

gp_choice_t gp_collective_choose(const gp_operation_t *o, const gp_inspection_t *seen)
{
    gp_comm_t *comm = seen->comm;
    const bool on_gpu = gp_inspection_found_gpu(seen), common = is_size_common(o, comm);
    const bool small = common && gp_operation_block_bytes(o) < gp_engine.settings.collective_min;
    if (small && !on_gpu && o->form != GP_FORM_NONBLOCKING)
        return (gp_choice_t){.against = GP_REASON_HOST_BUFFER};
    gp_choice_t choice = {.against = why_none(o, comm, small)};
    if (choice.against)
        return choice;
    choice.on_duplicate = o->form == GP_FORM_NONBLOCKING && comm->size > 1;
    if (small && !(on_gpu && suits_kernel(&seen->out) && suits_kernel(&seen->in)))
        choice.against = GP_REASON_SMALL_COLLECTIVE;
    else if (on_gpu && gp_queues_are_held())
        choice.against = GP_REASON_QUEUES_HELD;
    /* A large blocking call has time to ask, so host buffers can take part in it too. */
    else if (!on_gpu && (common ? o->form != GP_FORM_BLOCKING || comm->size == 1
                                : !joins_empty_handed(o, seen)))
        choice.against = GP_REASON_HOST_BUFFER;
    return choice;
}
