#include "engine/fallback/substitute.h"

#include "engine/core/lock.h"
#include "engine/fallback/passthrough.h"

#include <stdlib.h>

static const char *host_copy(gp_host_copy_t *host_copy, gp_descriptor_t *side, gp_form_t form,
                             const gp_buffer_t *found, int *code)
{
    bool one_run = form != GP_FORM_PERSISTENT && gp_descriptor_is_one_run(side);
    gp_layout_t *layout = one_run ? NULL : gp_descriptor_flatten(side);
    *code = one_run || layout ? MPI_ERR_NO_MEM : MPI_ERR_TYPE;
    if (!one_run && !layout)
        return GP_UNREADABLE_TYPE;
    size_t bytes = one_run ? gp_descriptor_bytes(side) : 0;
    gp_lock();
    bool opened = one_run ? gp_host_copy_open_run(host_copy, found, bytes)
                          : gp_host_copy_open(host_copy, side->buffer, layout);
    gp_unlock();
    side->buffer = host_copy->host;
    return opened ? NULL : "there is no host address space for a copy of its buffer";
}

static gp_error_t open_copies(gp_operation_t *o, const gp_inspection_t *seen)
{
    const gp_operation_t given = *o;
    gp_host_op_t *host_op = gp_alloc(sizeof *host_op);
    *host_op = (gp_host_op_t){.name = o->name,
                              .caller = o->caller,
                              .form = o->form,
                              .handle = o->comm,
                              .file = o->file,
                              .number = seen->number,
                              .in_use = seen->in_use};
    int code = MPI_SUCCESS;
    const char *why =
        seen->out_on_gpu ? host_copy(&host_op->out, &o->out, o->form, &seen->out, &code) : NULL;
    if (!why && seen->in_on_gpu)
        why = host_copy(&host_op->in, &o->in, o->form, &seen->in, &code);
    if (!why) {
        o->host_op = host_op;
        return GP_NO_ERROR;
    }
    *o = given;
    /* A datatype that joins the heap to device memory spans terabytes. */
    gp_error_t error =
        gp_passthrough_takes_device_memory() ? GP_NO_ERROR : gp_host_op_error(host_op, code, why);
    gp_lock();
    gp_host_op_destroy(host_op);
    gp_unlock();
    return error;
}

/* The standard says that MPI ignores such a buffer. But a CUDA-aware Open MPI copies any that is on
 * a GPU, for the length of the other side. */
static void hide_if_unused(gp_descriptor_t *side, const gp_buffer_t *seen, const char *stand_in)
{
    gp_buffer_t found;
    found.memory = seen->memory;
    if (!found.memory && side->buffer && side->buffer != MPI_IN_PLACE)
        gp_buffer_classify(side->buffer, &found);
    if (gp_memory_on_gpu(found.memory))
        side->buffer = stand_in;
}

gp_error_t gp_substitute_host_buffers(gp_operation_t *o, const gp_inspection_t *seen)
{
    static _Alignas(max_align_t) char stand_ins[2][sizeof(max_align_t)];
    if (!seen->out_on_gpu)
        hide_if_unused(&o->out, &seen->out, stand_ins[0]);
    if (!seen->in_on_gpu)
        hide_if_unused(&o->in, &seen->in, stand_ins[1]);
    gp_error_t error = gp_inspection_found_gpu(seen) ? open_copies(o, seen) : GP_NO_ERROR;
    if (o->pattern == GP_PATTERN_BROADCAST && o->out.blocks) /* it has one buffer for both */
        o->in.buffer = o->out.buffer;
    return error;
}
