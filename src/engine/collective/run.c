/* The choice of back end may rest on paths and failures only where it leaves a reduction's order as
 * it is. So once the ranks have agreed, a reduction is given to MPI only if it is handed over, or
 * the tags have run out.
 */
#include "engine/collective/run.h"

#include "cuda/stall.h"
#include "engine/collective/arguments.h"
#include "engine/collective/by_mpi.h"
#include "engine/collective/direct.h"
#include "engine/collective/execute.h"
#include "engine/collective/handover.h"
#include "engine/progress/progress.h"

#include <stdlib.h>

typedef enum stage {
    AGREEING,
    BY_KERNEL,
    BY_MESSAGES,
    HANDED_OVER,
    FOR_MPI,
    IN_MPI,
    ENDED
} stage_t;

typedef struct run {
    gp_coll_t coll;
    gp_list_t node, undecided;
    stage_t stage;
    bool advancing, suits_mpi;
    gp_request_t *request;
    gp_reason_t reason; /* why it is for MPI */
    size_t tag_slot;    /* plus one, if this rank has given the tag */
    gp_kept_arguments_t kept;
    gp_direct_t *direct;
    gp_execution_t *execution;
    gp_by_mpi_t by_mpi;
    gp_context_t *context;
    gp_buffer_info_t info;
} run_t;

static GP_LIST_DEFINE(runs);
static struct {
    size_t *spare, spare_count, made;
} tag_slots;

/* A communicator's first rank gives a tag that no other run in the job has; 0 if none is left. */
static uint32_t take_tag(run_t *run)
{
    if (run->coll.comm->rank)
        return 0;
    if (!tag_slots.spare_count) {
        tag_slots.spare = gp_grow(tag_slots.spare, tag_slots.made, sizeof *tag_slots.spare);
        tag_slots.spare[tag_slots.spare_count++] = ++tag_slots.made;
    }
    run->tag_slot = tag_slots.spare[--tag_slots.spare_count];
    const size_t tag =
        GP_TAG_COLLECTIVES + (run->tag_slot - 1) * (size_t)gp_engine.ranks + (size_t)gp_engine.rank;
    return tag <= (size_t)gp_engine.largest_tag ? (uint32_t)tag : 0;
}

/* It no longer stands in the way of later ones that are for MPI. */
static void decide(run_t *run)
{
    if (gp_list_empty(&run->undecided))
        return;
    gp_list_remove(&run->undecided);
    run->coll.comm->undecided_count--;
}

static void close_agreement(run_t *run)
{
    if (run->coll.agreement && run->coll.operation.form != GP_FORM_PERSISTENT)
        gp_agreement_close(run->coll.agreement);
    run->coll.agreement = NULL;
}

static void destroy(run_t *run)
{
    gp_list_remove(&run->node);
    gp_by_mpi_close(&run->by_mpi);
    gp_arguments_release(&run->kept);
    gp_coll_close(&run->coll);
    free(run);
}

static void end(run_t *run)
{
    gp_request_t *request = run->request;
    decide(run);
    close_agreement(run);
    if (run->tag_slot)
        tag_slots.spare[tag_slots.spare_count++] = run->tag_slot;
    if (request->recorded)
        gp_receipt_end_collective(&run->coll.receipt, request->receipt_handle,
                                  run->coll.error.code != MPI_SUCCESS);
    request->error = run->coll.error;
    if (!gp_list_empty(&request->node)) { /* an orphan, whose error its call has raised */
        free(request->error.why);
        request->error = GP_NO_ERROR;
    }
    gp_request_set_state(request, GP_REQ_DONE);
    run->stage = ENDED;
}

static void leave_to_mpi(run_t *run, gp_reason_t reason)
{
    close_agreement(run);
    run->reason = reason;
    run->stage = FOR_MPI;
}

static void begin_back_end(run_t *run, stage_t stage)
{
    run->coll.receipt.flags &= ~GP_FLAG_UNLISTED;
    run->stage = stage;
}

/* Small blocks are quicker through the host than as messages between GPUs. */
static void go_without_kernel(run_t *run)
{
    gp_coll_t *coll = &run->coll;
    if (coll->small && !gp_pattern_reduces(coll->operation.pattern)) {
        leave_to_mpi(run, GP_REASON_SMALL_COLLECTIVE);
    } else if (!coll->tag) {
        leave_to_mpi(run, GP_REASON_NO_ALGORITHM);
    } else {
        decide(run);
        begin_back_end(run, BY_MESSAGES);
        run->execution = gp_execution_start(coll);
    }
}

gp_error_t gp_error_of_refusal(const gp_operation_t *o)
{
    return gp_error_of(MPI_ERR_OTHER, o->comm, o->name,
                       "another rank's count runs past its allocation");
}

static void follow_agreement(run_t *run, const gp_votes_t *votes)
{
    gp_coll_t *coll = &run->coll;
    coll->small = !votes->large;
    coll->tag = (int)votes->tag;
    if (run->request->recorded)
        coll->receipt.wait_ns = gp_now() - gp_engine.started_ns - coll->receipt.start_ns;
    if (votes->refuses) {
        gp_coll_keep_error(coll, gp_error_of_refusal(&coll->operation));
        end(run);
    } else if (!votes->on_gpu) {
        leave_to_mpi(run, GP_REASON_HOST_BUFFER);
    } else if (!votes->keeps) {
        close_agreement(run);
        run->stage = HANDED_OVER;
    } else if ((run->direct = gp_direct_start(coll, &run->info, run->context))) {
        begin_back_end(run, BY_KERNEL);
    } else {
        go_without_kernel(run);
    }
}

static void test_agreement(run_t *run)
{
    gp_votes_t votes;
    const gp_round_state_t state = gp_round_test(run->coll.agreement, &votes);
    if (state == GP_ROUND_AGREED)
        follow_agreement(run, &votes);
    else if (state == GP_ROUND_DECLINED)
        leave_to_mpi(run, run->coll.small ? GP_REASON_SMALL_COLLECTIVE : GP_REASON_MIXED_MEMORY);
}

/* A blocking one is left for its own thread, which must let go of the lock. */
static void give_to_mpi(run_t *run)
{
    gp_coll_t *coll = &run->coll;
    if (coll->operation.form == GP_FORM_BLOCKING ||
        (!gp_list_empty(&run->undecided) && coll->comm->undecided.next != &run->undecided))
        return;
    if (!gp_by_mpi_enter(&run->by_mpi, coll, run->reason)) {
        end(run);
        return;
    }
    decide(run);
    const int code = gp_by_mpi_call(&run->by_mpi, coll);
    run->stage = IN_MPI;
    if (code != MPI_SUCCESS) {
        gp_by_mpi_leave(&run->by_mpi, coll, code);
        end(run);
    }
}

static void test_mpi(run_t *run)
{
    int done = 0;
    const int code = GP_ERROR_OF(PMPI_Test(&run->by_mpi.request, &done, MPI_STATUS_IGNORE));
    if (!done && code == MPI_SUCCESS)
        return;
    gp_by_mpi_leave(&run->by_mpi, &run->coll, code);
    end(run);
}

/* The stages follow each other in this order. Returns whether data is moving. */
static bool advance(run_t *run)
{
    gp_coll_status_t status = GP_COLL_WAITS;
    if (run->stage == AGREEING)
        test_agreement(run);
    if (run->stage == BY_KERNEL && (status = gp_direct_advance(run->direct)) == GP_COLL_CANNOT)
        go_without_kernel(run);
    if (run->stage == BY_MESSAGES)
        status = gp_execution_advance(run->execution);
    if (status == GP_COLL_ENDED)
        end(run);
    if (run->stage == FOR_MPI)
        give_to_mpi(run);
    if (run->stage == IN_MPI)
        test_mpi(run);
    return status == GP_COLL_MOVES;
}

static bool would_stall(const run_t *run)
{
    if (!gp_any_queue_is_held() || !gp_inspection_found_gpu(&run->coll.seen))
        return false;
    return gp_operation_block_bytes(&run->coll.operation) == 1 ? gp_write_would_stall(1)
                                                               : gp_gpu_is_stalled();
}

/* MPI can run the program's error handler from in here, and that can make a collective call. The
 * pass that this needs skips the run that failed, and leaves the list as the outer pass knows it.
 */
bool gp_runs_progress(void)
{
    static unsigned depth;
    bool moving = false;
    depth++;
    gp_agreements_progress();
    GP_LIST_EACH (node, &runs) {
        run_t *run = GP_OWNER(node, run_t, node);
        if (run->advancing || would_stall(run))
            continue;
        run->advancing = true;
        moving |= advance(run);
        run->advancing = false;
        if (run->stage == ENDED && run->coll.operation.form != GP_FORM_BLOCKING && depth == 1)
            destroy(run);
    }
    depth--;
    return moving;
}

void gp_runs_close(void)
{
    free(tag_slots.spare);
}

static run_t *create(const gp_operation_t *o, const gp_inspection_t *seen, gp_error_t refusal)
{
    run_t *run = gp_alloc(sizeof *run);
    gp_list_init(&run->undecided);
    gp_coll_open(&run->coll, o, seen);
    run->coll.error = refusal;
    return run;
}

/* Needs the lock, as does the next. */
static void enlist(run_t *run)
{
    const gp_operation_t *o = &run->coll.operation;
    run->request = gp_request_create(
        GP_KIND_COLLECTIVE, &(gp_message_t){.call = o->call, .comm = o->comm}, run->coll.comm);
    gp_request_set_state(run->request, GP_REQ_MOVING);
    gp_list_append(&runs, &run->node);
    if (!gp_inspection_found_gpu(&run->coll.seen))
        run->coll.receipt.flags |= GP_FLAG_UNLISTED;
    if ((run->request->recorded = run->coll.error.code == MPI_SUCCESS))
        run->request->receipt_handle = gp_receipt_begin(&run->coll.receipt, o->caller);
}

static void begin_agreement(run_t *run, gp_agreement_t *agreement)
{
    gp_coll_t *coll = &run->coll;
    const gp_votes_t votes = {.on_gpu = gp_inspection_found_gpu(&coll->seen),
                              .large = !coll->small,
                              .refuses = coll->error.code != MPI_SUCCESS,
                              .keeps = !run->suits_mpi,
                              .tag = take_tag(run)};
    const bool has_kernel = gp_comm_is_compact(coll->comm) && coll->comm->size > 1;
    coll->agreement = agreement ? agreement : gp_agreement_open(coll->comm, coll->seen.number);
    gp_round_begin(coll->agreement, votes, GP_EVERY_RANK, &run->info,
                   has_kernel ? gp_buffer_info_make(coll, &run->info, &run->context) : 0);
}

static void call_blocking(run_t *run)
{
    gp_unlock();
    gp_by_mpi_prepare(&run->by_mpi, &run->coll);
    gp_lock();
    if (gp_by_mpi_enter(&run->by_mpi, &run->coll, run->reason)) {
        gp_unlock();
        const int code = gp_by_mpi_call(&run->by_mpi, &run->coll);
        gp_lock();
        gp_by_mpi_leave(&run->by_mpi, &run->coll, code);
    }
    end(run);
}

int gp_run_blocking(const gp_operation_t *o, const gp_inspection_t *seen, gp_error_t refusal)
{
    run_t *run = create(o, seen, refusal);
    gp_sighting_t sighting = {0};
    run->suits_mpi = gp_coll_suits_mpi(&run->coll, &sighting);
    gp_lock();
    begin_agreement(run, NULL); /* first, so that its ballot travels meanwhile */
    enlist(run);
    while (run->stage < HANDED_OVER)
        gp_progress_spin();
    if (run->stage == HANDED_OVER) {
        gp_coll_hand_over(&run->coll, &sighting);
        end(run);
    } else if (run->stage == FOR_MPI) {
        call_blocking(run);
    }
    const gp_error_t error = gp_request_retire(run->request);
    destroy(run);
    gp_unlock();
    return gp_error_raise(error);
}

int gp_run_nonblocking(const gp_operation_t *o, const gp_inspection_t *seen, gp_error_t refusal,
                       gp_reason_t passed)
{
    run_t *run = create(o, seen, refusal);
    gp_coll_t *coll = &run->coll;
    gp_lock();
    gp_arguments_keep(&coll->operation, coll->comm->size, &run->kept);
    gp_unlock();
    if (!gp_operation_is_plain(o))
        gp_by_mpi_prepare(&run->by_mpi, coll);
    gp_lock();
    enlist(run);
    gp_list_append(&coll->comm->undecided, &run->undecided);
    coll->comm->undecided_count++;
    if (passed)
        leave_to_mpi(run, passed);
    else
        begin_agreement(run, NULL);
    if (refusal.code == MPI_SUCCESS) {
        *o->request = gp_request_handle(run->request);
    } else { /* it goes on by itself, to tell the others */
        refusal.why = gp_text_copy(refusal.why);
        gp_request_abandon(run->request);
    }
    gp_progress();
    gp_unlock();
    return gp_error_raise(refusal);
}

int gp_run_persistent(const gp_operation_t *o, const gp_inspection_t *seen,
                      gp_agreement_t *agreement, gp_request_t *persistent)
{
    run_t *run = create(o, seen, gp_inspection_overrun(o, seen));
    run->by_mpi.request = persistent->inner;
    gp_lock();
    enlist(run);
    begin_agreement(run, agreement);
    persistent->parts[0] = run->request;
    gp_progress();
    gp_unlock();
    return MPI_SUCCESS;
}
