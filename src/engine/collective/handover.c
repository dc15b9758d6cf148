#include "engine/collective/handover.h"

#include "engine/core/lock.h"
#include "engine/route/route.h"
#include "engine/taps/trust.h"
#include "engine/taps/verdict.h"

/* Open MPI gives UCC only some datatypes, and not all of UCC's transports reduce the later ones. */
static bool suits_type(MPI_Datatype type, bool reduces)
{
    enum { REDUCED = 6 };
    const MPI_Datatype types[] = {MPI_INT,      MPI_LONG,     MPI_INT32_T,       MPI_INT64_T,
                                  MPI_FLOAT,    MPI_DOUBLE,   MPI_BYTE,          MPI_CHAR,
                                  MPI_SHORT,    MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UINT8_T,
                                  MPI_UINT32_T, MPI_UINT64_T};
    for (size_t i = 0; i < (reduces ? REDUCED : GP_COUNT(types)); i++)
        if (type == types[i])
            return true;
    return false;
}

/* In a short vector, UCC's ranks may each add in an order of their own. */
static bool suits_reduction(const gp_operation_t *o)
{
    enum { SHORTEST = 64 << 10 };
    return (o->op == MPI_SUM || o->op == MPI_PROD || o->op == MPI_MIN || o->op == MPI_MAX) &&
           gp_vector_bytes(o) >= SHORTEST;
}

/* Open MPI runs the others by its own algorithms, which know nothing of GPUs. */
static bool suits_call(const gp_operation_t *o)
{
    if (o->pattern >= GP_PATTERN_SCAN || gp_pattern_is_among_neighbours(o->pattern) || o->in.types)
        return false;
    if (gp_operation_is_in_place(o) && o->pattern != GP_PATTERN_ALLREDUCE &&
        o->pattern != GP_PATTERN_ALLGATHER)
        return false;
    const bool reduces = gp_pattern_reduces(o->pattern);
    return (!o->out.blocks || suits_type(o->out.type, reduces)) &&
           (!o->in.blocks || suits_type(o->in.type, reduces)) && (!reduces || suits_reduction(o));
}

/* UCC chooses its transport by the kind of memory, and hangs if the ranks choose differently. So a
 * side that has no bytes, and whose address may be anything, does not suit. */
static bool suits_side(const gp_descriptor_t *side, const gp_buffer_t *found, gp_interval_t *span)
{
    gp_context_t *context;
    if (!side->blocks)
        return true;
    for (int i = 0; i < side->blocks; i++)
        if (gp_descriptor_block(side, i).count)
            gp_interval_widen(span, gp_data_block_span(gp_descriptor_block(side, i)));
    const uint64_t from = gp_min(span->from, gp_address(side->buffer));
    return span->to && gp_buffer_holds(found, from, span->to - from) &&
           gp_trust_memory(gp_pointer(span->from), span->to - span->from) &&
           gp_context_for(found, &context) == CUDA_SUCCESS && gp_context_is_current(context);
}

bool gp_coll_suits_mpi(gp_coll_t *coll, gp_sighting_t *sighting)
{
    const gp_operation_t *o = &coll->operation;
    if (!gp_engine.hands_over_collectives || !suits_call(o))
        return false;
    gp_lock();
    const bool suits = gp_coll_node_map(coll)->count > 1 &&
                       suits_side(&o->out, &coll->seen.out, &sighting->read.bytes) &&
                       suits_side(&o->in, &coll->seen.in, &sighting->written.bytes);
    gp_unlock();
    if (!o->out.blocks)
        sighting->read.bytes = sighting->written.bytes;
    return suits;
}

void gp_coll_hand_over(gp_coll_t *coll, gp_sighting_t *sighting)
{
    gp_receipt_t *receipt = &coll->receipt;
    /* Should UCC decline, Open MPI would copy even a buffer that it is to ignore. */
    if (coll->operation.pattern == GP_PATTERN_REDUCE && !coll->operation.in.blocks)
        coll->operation.in.buffer = NULL;
    coll->comm->collectives_entered = coll->seen.number;
    gp_writer_set_flag(gp_engine.writer, GP_FILE_HANDED_OVER);
    gp_sighting_add(sighting);
    gp_unlock();
    const int code = GP_ERROR_OF(coll->operation.call_mpi(&coll->operation, NULL));
    gp_lock();
    gp_sighting_remove(sighting);
    receipt->algorithm = GP_ALGORITHM_MPI;
    receipt->gpu =
        gp_route_device_number((coll->seen.in_on_gpu ? coll->seen.in : coll->seen.out).ordinal);
    gp_verdict_give(sighting, false, receipt);
    /* MPI has called the handler already. */
    coll->error = (gp_error_t){.code = code, .comm = MPI_COMM_NULL};
}
