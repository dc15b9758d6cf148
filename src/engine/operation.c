/* Where collectives, file transfers and local operations enter the engine. */
#include "engine/collective/collective.h"
#include "engine/collective/persistent.h"
#include "engine/collective/run.h"
#include "engine/control/absence.h"
#include "engine/engine.h"
#include "engine/fallback/substitute.h"
#include "engine/progress/progress.h"

#include <limits.h>

/* Split collectives under way, by file. */
static gp_map_t splits;

/* Returns false, as the caller is not to make MPI's call. */
static bool stay_out(gp_operation_t *o, const gp_inspection_t *seen, gp_error_t error, bool alone)
{
    gp_lock();
    if (seen->comm && alone)
        gp_absence_announce(seen->comm, seen->number, error.why);
    gp_unlock();
    o->code = gp_error_raise(error);
    return false;
}

/* With a reason, the host operation leaves the collective's receipt. */
static gp_error_t start_copies(gp_operation_t *o, const gp_inspection_t *seen, gp_reason_t reason)
{
    gp_host_op_t *host_op = o->host_op;
    if (seen->comm && reason) {
        gp_comm_hold(host_op->comm = seen->comm);
        host_op->blank = gp_inspection_receipt(o, seen, reason);
    }
    gp_lock();
    gp_error_t error = o->form == GP_FORM_PERSISTENT ? GP_NO_ERROR : gp_host_op_start(host_op);
    if (error.code != MPI_SUCCESS)
        gp_host_op_destroy(host_op);
    gp_unlock();
    return error;
}

static bool leave_to_mpi(gp_operation_t *o, const gp_inspection_t *seen, gp_reason_t reason)
{
    gp_error_t error = gp_substitute_host_buffers(o, seen);
    if (o->host_op)
        error = start_copies(o, seen, reason);
    if (error.code != MPI_SUCCESS && o->persistent)
        gp_persistent_finish(o, NULL);
    if (error.code != MPI_SUCCESS)
        return stay_out(o, seen, error, true);
    if (seen->comm)
        atomic_store_explicit(&seen->comm->collectives_entered, seen->number, memory_order_relaxed);
    return true;
}

static bool begin_persistent(gp_operation_t *o, const gp_inspection_t *seen, gp_error_t error)
{
    const gp_persistent_answer_t answer = gp_persistent_agree(o, seen, error.code != MPI_SUCCESS);
    if (answer == GP_PERSISTENT_REFUSED && error.code == MPI_SUCCESS)
        error = gp_error_of_refusal(o);
    if (error.code != MPI_SUCCESS)
        return stay_out(o, seen, error, answer != GP_PERSISTENT_REFUSED);
    return leave_to_mpi(o, seen, o->persistent ? GP_REASON_NONE : GP_REASON_MIXED_MEMORY);
}

static bool begin_collective(gp_operation_t *o, const gp_inspection_t *seen, gp_error_t error)
{
    gp_comm_t *comm = seen->comm;
    const gp_choice_t choice = gp_collective_choose(o, seen);
    if (choice.on_duplicate)
        gp_comm_mirror_handler(comm, o->comm);
    if (choice.against)
        gp_agreement_pass(comm, seen->number);
    if (choice.against && error.code != MPI_SUCCESS)
        return stay_out(o, seen, error, true);
    if (choice.against && !(choice.on_duplicate && comm->undecided_count)) {
        const bool enters = leave_to_mpi(o, seen, choice.against);
        o->comm = choice.on_duplicate ? comm->duplicate : o->comm;
        return enters;
    }
    if (o->form == GP_FORM_PERSISTENT)
        return begin_persistent(o, seen, error);
    o->code = o->form == GP_FORM_BLOCKING ? gp_run_blocking(o, seen, error)
                                          : gp_run_nonblocking(o, seen, error, choice.against);
    return false;
}

/* Without the engine there is no record of communicators, so only a buffer's start is looked at. */
static bool refuse_unless_host(gp_operation_t *o)
{
    bool device = gp_engine_on_device(o->out.buffer, 1, MPI_BYTE) ||
                  gp_engine_on_device(o->in.buffer, 1, MPI_BYTE);
    o->code = device ? gp_engine_check_support(o->name) : MPI_SUCCESS;
    return o->code == MPI_SUCCESS;
}

static bool begin_moving(gp_operation_t *o, gp_comm_t *comm)
{
    gp_inspection_t seen;
    if (o->pattern == GP_PATTERN_BARRIER)
        return true;
    gp_synchronise_if_asked();
    if (!gp_engine.any_driver)
        return true;
    if (!gp_inspect(o, comm, &seen)) {
        if (seen.comm)
            gp_agreement_pass(seen.comm, seen.number);
        return true;
    }
    const gp_error_t error = gp_inspection_overrun(o, &seen);
    if (seen.comm)
        return begin_collective(o, &seen, error);
    return error.code == MPI_SUCCESS ? leave_to_mpi(o, &seen, GP_REASON_NONE)
                                     : stay_out(o, &seen, error, true);
}

static void begin_watching(gp_operation_t *o, gp_comm_t *comm)
{
    if (comm && (o->pattern != GP_PATTERN_BARRIER || o->form != GP_FORM_BLOCKING))
        o->watched = gp_watched_collective(o, comm);
    if (o->form != GP_FORM_PERSISTENT)
        gp_watched_start(o->watched,
                         o->form == GP_FORM_BLOCKING ? GP_AWAITED_SURELY : GP_AWAITED_NOT);
}

/* A collective that is no transfer must still show when this rank came to it. One with a request
 * gets a host operation that copies nothing, to see it end. */
static void record_arrival(gp_operation_t *o, gp_comm_t *comm)
{
    if (o->form == GP_FORM_BLOCKING) {
        gp_stay_is_collective(comm->id, o->number);
        return;
    }
    gp_host_op_t *host_op = o->host_op = gp_alloc(sizeof *host_op);
    *host_op = (gp_host_op_t){.name = o->name, .caller = o->caller, .form = o->form, .comm = comm};
    gp_comm_hold(comm);
    gp_receipt_init(&host_op->blank, GP_OP_COLLECTIVE, o->call);
    host_op->blank.comm = comm->id;
    host_op->blank.tag = o->number;
    host_op->blank.flags = GP_FLAG_UNLISTED;
    gp_lock();
    if (o->form != GP_FORM_PERSISTENT)
        gp_host_op_start(host_op);
    gp_unlock();
}

bool gp_engine_operation_begin(gp_operation_t *o)
{
    if (!gp_engine_recording())
        return refuse_unless_host(o);
    gp_comm_t *comm = o->pattern == GP_PATTERN_LOCAL || o->comm == MPI_COMM_NULL || !o->comm
                          ? NULL
                          : gp_comm_of(o->comm);
    if (comm)
        o->number = (int)(comm->collectives_recorded++ & INT_MAX);
    if (gp_engine.watching)
        begin_watching(o, comm);
    else if (!begin_moving(o, comm))
        return false;
    if (comm && !o->watched && !o->host_op && !o->persistent &&
        (o->form == GP_FORM_BLOCKING || !gp_engine.watching))
        record_arrival(o, comm);
    return true;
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
    if (o->persistent) {
        gp_persistent_finish(o, code == MPI_SUCCESS ? request : NULL);
        return code;
    }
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
