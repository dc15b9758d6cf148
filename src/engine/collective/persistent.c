#include "engine/collective/persistent.h"

#include "engine/collective/arguments.h"
#include "engine/collective/run.h"
#include "engine/fallback/host_op.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"

#include <stdlib.h>

/* Ranks may start theirs in different orders, so each keeps its agreement for all its runs. */
typedef struct gp_persistent {
    gp_persistent_ops_t ops;
    gp_operation_t operation;
    gp_inspection_t seen;
    gp_kept_arguments_t kept;
    gp_agreement_t *agreement;
    gp_request_t *request;
} persistent_t;

/* Each start looks at the buffers afresh: the memory behind them may have been replaced. */
static int start(gp_persistent_ops_t *ops)
{
    persistent_t *p = GP_OWNER(ops, persistent_t, ops);
    gp_inspect_memory(&p->operation, &p->seen);
    return gp_run_persistent(&p->operation, &p->seen, p->agreement, p->request);
}

/* Needs the lock. */
static void destroy(persistent_t *p)
{
    if (p->operation.host_op)
        gp_host_op_destroy(p->operation.host_op);
    gp_agreement_close(p->agreement);
    gp_arguments_release(&p->kept);
    free(p);
}

static int free_request(gp_persistent_ops_t *ops)
{
    persistent_t *p = GP_OWNER(ops, persistent_t, ops);
    gp_request_t *request = p->request;
    MPI_Request inner = request->inner;
    gp_lock();
    gp_request_wait(request, 0); /* freeing an active one is a mistake, but must not be a crash */
    free(gp_request_retire(request).why);
    gp_request_alias(NULL, inner);
    gp_unlock();
    const int code = PMPI_Request_free(&inner);
    gp_comm_unpin(request->comm, request->message.comm);
    gp_lock();
    destroy(p);
    gp_request_destroy(request);
    gp_unlock();
    return code;
}

gp_persistent_answer_t gp_persistent_agree(gp_operation_t *o, const gp_inspection_t *seen,
                                           bool refuses)
{
    gp_votes_t votes = {.on_gpu = gp_inspection_found_gpu(seen), .refuses = refuses};
    gp_round_state_t state;
    gp_lock();
    gp_comm_is_compact(seen->comm);
    gp_agreement_t *agreement = gp_agreement_open(seen->comm, seen->number);
    gp_round_begin(agreement, votes, GP_EVERY_RANK, NULL, 0);
    while ((state = gp_round_test(agreement, &votes)) == GP_ROUND_OPEN)
        gp_progress_spin();
    const gp_persistent_answer_t answer = state == GP_ROUND_DECLINED ? GP_PERSISTENT_DECLINED
                                          : votes.refuses            ? GP_PERSISTENT_REFUSED
                                          : votes.on_gpu             ? GP_PERSISTENT_AGREED
                                                                     : GP_PERSISTENT_DECLINED;
    if (answer == GP_PERSISTENT_AGREED) {
        persistent_t *p = gp_alloc(sizeof *p);
        *p = (persistent_t){{start, free_request}, *o, *seen, .agreement = agreement};
        gp_arguments_keep(&p->operation, seen->comm->size, &p->kept);
        o->persistent = p;
    } else {
        gp_agreement_close(agreement);
    }
    gp_unlock();
    return answer;
}

void gp_persistent_finish(const gp_operation_t *o, const MPI_Request *request)
{
    persistent_t *p = o->persistent;
    gp_lock();
    p->operation.host_op = o->host_op;
    if (request) {
        gp_comm_pin(p->seen.comm);
        p->request = gp_request_create(
            GP_KIND_PERSISTENT, &(gp_message_t){.call = o->call, .comm = o->comm}, p->seen.comm);
        p->request->inner = *request;
        p->request->collective = &p->ops;
        gp_request_alias(p->request, *request);
    } else {
        destroy(p);
    }
    gp_unlock();
}
