/* Where collectives, file transfers and local operations enter the engine. */
#include "engine/collective/collective.h"
#include "engine/control/absence.h"
#include "engine/engine.h"
#include "engine/fallback/buffers.h"
#include "engine/fallback/host_op.h"
#include "engine/progress/progress.h"

#include <stdlib.h>

/* Split collectives under way, by file. */
static gp_map_t splits;

/* What was found of an operation's buffers. */
typedef struct sighting {
    gp_comm_t *comm;
    uint64_t number; /* among the communicator's collectives */
    gp_in_use_t in_use;
    bool out_on_gpu, in_on_gpu;
    gp_buffer_t out, in;
    gp_receipt_t receipt;
} sighting_t;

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

/* Returns false, as the caller is not to make MPI's call. */
static bool stay_out(gp_operation_t *o, const sighting_t *seen, gp_error_t error, bool alone)
{
    gp_lock();
    if (seen->comm && alone)
        gp_absence_announce(seen->comm, seen->number, error.why);
    gp_unlock();
    o->code = gp_error_raise(error);
    return false;
}

static bool stage(gp_operation_t *o, const sighting_t *seen)
{
    const gp_operation_t given = *o;
    gp_host_op_t *host_op = gp_alloc(sizeof *host_op);
    *host_op = (gp_host_op_t){.name = o->name,
                              .caller = o->caller,
                              .form = o->form,
                              .handle = o->comm,
                              .file = o->file,
                              .comm = seen->comm,
                              .number = seen->number,
                              .in_use = seen->in_use,
                              .blank = seen->receipt};
    if (seen->comm)
        gp_comm_hold(seen->comm);
    int code = MPI_SUCCESS;
    const char *why =
        seen->out_on_gpu ? host_copy(&host_op->out, &o->out, o->form, &seen->out, &code) : NULL;
    if (!why && seen->in_on_gpu)
        why = host_copy(&host_op->in, &o->in, o->form, &seen->in, &code);

    gp_lock();
    gp_error_t error = why                             ? gp_host_op_error(host_op, code, why)
                       : o->form == GP_FORM_PERSISTENT ? GP_NO_ERROR
                                                       : gp_host_op_start(host_op);
    if (error.code == MPI_SUCCESS)
        o->host_op = host_op;
    else
        gp_host_op_destroy(host_op);
    gp_unlock();
    /* A datatype that joins the heap to device memory spans terabytes. */
    if (why && gp_passthrough_takes_device_memory()) {
        free(error.why);
        *o = given;
        return true;
    }
    return error.code == MPI_SUCCESS || stay_out(o, seen, error, true);
}

/* False for arguments that MPI will reject. */
static bool sight(gp_operation_t *o, sighting_t *seen)
{
    if (o->pattern != GP_PATTERN_LOCAL && (o->comm == MPI_COMM_NULL || !o->comm))
        return false;
    seen->comm = o->pattern == GP_PATTERN_LOCAL ? NULL : gp_comm_of(o->comm);
    seen->number = seen->comm ? ++seen->comm->collectives_begun : 0;
    seen->in_use = gp_descriptors_shape(o, seen->comm);
    if (!gp_descriptor_is_valid(&o->out) || !gp_descriptor_is_valid(&o->in))
        return false;
    seen->out_on_gpu = gp_descriptor_on_gpu(&o->out, &seen->out);
    seen->in_on_gpu = gp_descriptor_on_gpu(&o->in, &seen->in);
    seen->receipt.memory =
        seen->in_on_gpu || !seen->out.memory ? seen->in.memory : seen->out.memory;
    return true;
}

static void prepare_receipt(const gp_operation_t *o, sighting_t *seen, gp_reason_t reason)
{
    gp_receipt_t *receipt = &seen->receipt;
    gp_memory_t memory = receipt->memory;
    gp_receipt_init(receipt, GP_OP_COLLECTIVE, o->call);
    receipt->comm = seen->comm->id;
    receipt->bytes = gp_max(gp_descriptor_bytes(&o->out), gp_descriptor_bytes(&o->in));
    receipt->memory = memory;
    receipt->awaited = o->form == GP_FORM_BLOCKING;
    if (seen->in_use == GP_IN_IGNORED && !seen->out_on_gpu)
        gp_receipt_through_mpi(receipt, GP_PATH_HOST, GP_REASON_HOST_BUFFER);
    else
        gp_receipt_through_mpi(receipt, GP_PATH_STAGED, reason);
}

/* Without the engine there is no record of communicators, so only a buffer's start is looked at. */
static bool refuse_unless_host(gp_operation_t *o)
{
    bool device = gp_engine_on_device(o->out.buffer, 1, MPI_BYTE) ||
                  gp_engine_on_device(o->in.buffer, 1, MPI_BYTE);
    o->code = device ? gp_engine_check_support(o->name) : MPI_SUCCESS;
    return o->code == MPI_SUCCESS;
}

static gp_error_t overrun_of(const gp_operation_t *o, const sighting_t *seen)
{
    gp_view_t view;
    if (!(seen->out_on_gpu && gp_descriptor_overruns(&o->out, &view)) &&
        !(seen->in_on_gpu && seen->in_use != GP_IN_IGNORED &&
          gp_descriptor_overruns(&o->in, &view)))
        return GP_NO_ERROR;
    gp_error_t error = gp_error_of(MPI_ERR_BUFFER, o->file ? MPI_COMM_NULL : o->comm, o->name, "%s",
                                   gp_view_overrun(&view).text);
    error.file = o->file;
    return error;
}

/* The standard says that MPI ignores such a buffer. But a CUDA-aware Open MPI copies any that is on
 * a GPU, for the length of the other side. */
static void hide_if_unused(gp_descriptor_t *side, gp_buffer_t found, const char *stand_in)
{
    if (!found.memory && side->buffer && side->buffer != MPI_IN_PLACE)
        gp_buffer_classify(side->buffer, &found);
    if (gp_memory_on_gpu(found.memory))
        side->buffer = stand_in;
}

static bool leave_to_mpi(gp_operation_t *o, const sighting_t *seen)
{
    static _Alignas(max_align_t) char stand_ins[2][sizeof(max_align_t)];
    if (!seen->out_on_gpu)
        hide_if_unused(&o->out, seen->out, stand_ins[0]);
    if (!seen->in_on_gpu)
        hide_if_unused(&o->in, seen->in, stand_ins[1]);
    bool enters = !(seen->out_on_gpu || seen->in_on_gpu) || stage(o, seen);
    if (o->pattern == GP_PATTERN_BROADCAST && o->out.blocks) /* it has one buffer for both */
        o->in.buffer = o->out.buffer;
    if (enters && seen->comm)
        atomic_store_explicit(&seen->comm->collectives_entered, seen->number, memory_order_relaxed);
    return enters;
}

bool gp_engine_operation_begin(gp_operation_t *o)
{
    sighting_t seen;
    if (gp_engine.watching) {
        o->watched = gp_watched_collective(o);
        if (o->form != GP_FORM_PERSISTENT)
            gp_watched_start(o->watched,
                             o->form == GP_FORM_BLOCKING ? GP_AWAITED_SURELY : GP_AWAITED_NOT);
        return true;
    }
    if (!gp_engine_running())
        return refuse_unless_host(o);
    gp_synchronise_if_asked();
    if (!gp_engine.any_driver || !sight(o, &seen))
        return true;
    bool on_gpu = seen.out_on_gpu || seen.in_on_gpu;
    gp_error_t error = overrun_of(o, &seen);
    gp_choice_t choice = {.against = GP_REASON_NO_ALGORITHM};
    if (seen.comm)
        choice = gp_collective_choose(o, seen.comm, on_gpu, error.code != MPI_SUCCESS);
    if (choice.any_refuses && error.code == MPI_SUCCESS)
        error = gp_error_of(MPI_ERR_OTHER, o->comm, o->name,
                            "another rank's count runs past its allocation");
    if (error.code != MPI_SUCCESS)
        return stay_out(o, &seen, error, !choice.any_refuses);
    if (seen.comm && (on_gpu || !choice.against))
        prepare_receipt(o, &seen, choice.against);
    if (choice.against)
        return leave_to_mpi(o, &seen);
    o->code = gp_collective_run(o, seen.comm, &seen.receipt);
    return false;
}

static int finish(gp_host_op_t *host_op, int code)
{
    gp_lock();
    gp_error_t error = gp_host_op_finish(host_op, code);
    gp_host_op_destroy(host_op);
    gp_unlock();
    return code == MPI_SUCCESS ? gp_error_raise(error) : code;
}

int gp_engine_operation_end(const gp_operation_t *o, int code, const MPI_Request *request)
{
    /* Requests that are complete from the start can share one handle. A file's may look complete,
     * and convert its data only when it is freed. */
    int done = code != MPI_SUCCESS || o->form == GP_FORM_BLOCKING;
    if (!done && o->form == GP_FORM_NONBLOCKING && (!o->file || gp_host_op_is_kept(*request)))
        PMPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE);
    if (done)
        return finish(o->host_op, code);
    gp_lock();
    if (o->form == GP_FORM_SPLIT)
        gp_map_put(&splits, GP_HANDLE_KEY(o->file), o->host_op);
    else
        gp_host_op_put(*request, o->host_op);
    gp_unlock();
    return code;
}

int gp_engine_split_end(MPI_File file, int code)
{
    gp_lock();
    gp_host_op_t *host_op = gp_map_get(&splits, GP_HANDLE_KEY(file));
    if (host_op)
        gp_map_remove(&splits, GP_HANDLE_KEY(file));
    gp_unlock();
    return host_op ? finish(host_op, code) : code;
}
