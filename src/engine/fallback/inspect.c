#include "engine/fallback/inspect.h"

#include "base/memory.h"
#include "engine/trace/receipt.h"

bool gp_inspect(gp_operation_t *o, gp_comm_t *comm, gp_inspection_t *seen)
{
    seen->comm = comm;
    if (o->pattern != GP_PATTERN_LOCAL && !comm)
        return false;
    seen->number = seen->comm ? ++seen->comm->collectives_begun : 0;
    seen->in_use = gp_descriptors_shape(o, seen->comm);
    if (!gp_descriptor_is_valid(&o->out) || !gp_descriptor_is_valid(&o->in))
        return false;
    gp_inspect_memory(o, seen);
    return true;
}

/* Asking the driver would add a third to a small call on host buffers. Only a receipt needs to know
 * whether they are pinned. */
static bool is_on_gpu(const gp_descriptor_t *side, gp_buffer_t *found)
{
    if (!side->blocks || !side->count || !gp_is_heap_or_stack(side->buffer) ||
        !gp_descriptor_is_one_run(side))
        return gp_descriptor_on_gpu(side, found);
    *found = gp_host_buffer(side->buffer);
    return false;
}

void gp_inspect_memory(const gp_operation_t *o, gp_inspection_t *seen)
{
    seen->out_on_gpu = is_on_gpu(&o->out, &seen->out);
    seen->in_on_gpu = is_on_gpu(&o->in, &seen->in);
}

gp_error_t gp_inspection_overrun(const gp_operation_t *o, const gp_inspection_t *seen)
{
    gp_view_t view;
    if (!(seen->out_on_gpu && gp_descriptor_overruns(&o->out, &seen->out, &view)) &&
        !(seen->in_on_gpu && seen->in_use != GP_IN_IGNORED &&
          gp_descriptor_overruns(&o->in, &seen->in, &view)))
        return GP_NO_ERROR;
    gp_error_t error = gp_error_of(MPI_ERR_BUFFER, o->file ? MPI_COMM_NULL : o->comm, o->name, "%s",
                                   gp_view_overrun(&view).text);
    error.file = o->file;
    return error;
}

gp_receipt_t gp_inspection_receipt(const gp_operation_t *o, const gp_inspection_t *seen,
                                   gp_reason_t reason)
{
    gp_receipt_t receipt;
    gp_receipt_init(&receipt, GP_OP_COLLECTIVE, o->call);
    receipt.comm = seen->comm->id;
    receipt.tag = o->number;
    receipt.bytes = gp_max(gp_descriptor_bytes(&o->out), gp_descriptor_bytes(&o->in));
    gp_buffer_t named = seen->in_on_gpu || !seen->out.memory ? seen->in : seen->out;
    if (named.memory == GP_MEMORY_PAGEABLE)
        gp_buffer_classify(named.address, &named);
    receipt.memory = named.memory;
    receipt.awaited = o->form == GP_FORM_BLOCKING;
    receipt.algorithm = GP_ALGORITHM_MPI;
    if (seen->in_use == GP_IN_IGNORED && !seen->out_on_gpu)
        gp_receipt_through_mpi(&receipt, GP_PATH_HOST, GP_REASON_HOST_BUFFER);
    else
        gp_receipt_through_mpi(&receipt, GP_PATH_STAGED, reason);
    return receipt;
}
