#include "engine/calls/wait.h"

#include "engine/fallback/host_op.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/complete.h"
#include "engine/pt2pt/deferred.h"
#include "engine/pt2pt/outcome.h"

#include <stdlib.h>

enum { FEW = 16 };

/* The program's array, split in two. `theirs` is null wherever the handle is gpupath's. */
typedef struct batch {
    int count, active, foreign;
    bool blocked;
    MPI_Request *handles, *theirs;
    gp_request_t **ours;
    gp_host_op_t **host_ops; /* beside `theirs`; NULL if none has one */
    gp_error_t first_error;
    MPI_Request few_theirs[FEW];
    gp_request_t *few_ours[FEW];
} batch_t;

/* Takes the lock, which close_batch lets go. */
static void open_batch(batch_t *b, int count, MPI_Request *handles)
{
    b->count = count;
    b->active = b->foreign = 0;
    b->blocked = false;
    b->handles = handles;
    b->host_ops = NULL;
    b->first_error = GP_NO_ERROR;
    b->theirs = count <= FEW ? b->few_theirs : gp_alloc((size_t)count * sizeof(MPI_Request));
    b->ours = count <= FEW ? b->few_ours : gp_alloc((size_t)count * sizeof(gp_request_t *));
    gp_lock();
    for (int i = 0; i < count; i++) {
        gp_request_t *request = handles[i] == MPI_REQUEST_NULL ? NULL : gp_request_find(handles[i]);
        b->theirs[i] = request ? MPI_REQUEST_NULL : handles[i];
        b->ours[i] = request;
        b->active += request && gp_request_is_active(request);
        b->foreign += b->theirs[i] != MPI_REQUEST_NULL;
        gp_host_op_t *host_op = request ? NULL : gp_host_op_take(handles[i]);
        if (host_op && !b->host_ops)
            b->host_ops = gp_alloc((size_t)count * sizeof(gp_host_op_t *));
        if (host_op)
            b->host_ops[i] = host_op;
    }
}

/* Returns its code. */
static int keep_error(batch_t *b, gp_error_t error)
{
    if (b->first_error.code == MPI_SUCCESS)
        b->first_error = error;
    else
        free(error.why);
    return error.code;
}

/* MPI has completed one of its own requests, with `code`. Returns the code after copying up. */
static int finish_theirs(batch_t *b, int i, int code)
{
    int copied = b->host_ops && b->host_ops[i]
                     ? keep_error(b, gp_host_op_finish(b->host_ops[i], code))
                     : MPI_SUCCESS;
    return code == MPI_SUCCESS ? copied : code;
}

/* The same, after a call that completes several and returned `code`. */
static void finish_theirs_into(batch_t *b, int i, int code, MPI_Status *statuses, int at)
{
    if (statuses == MPI_STATUSES_IGNORE) {
        if (code == MPI_SUCCESS)
            finish_theirs(b, i, code);
    } else if (code == MPI_SUCCESS ||
               (code == MPI_ERR_IN_STATUS && statuses[at].MPI_ERROR != MPI_ERR_PENDING)) {
        statuses[at].MPI_ERROR =
            finish_theirs(b, i, code == MPI_SUCCESS ? code : statuses[at].MPI_ERROR);
    }
}

static void return_host_ops(batch_t *b)
{
    for (int i = 0; b->host_ops && i < b->count; i++) {
        if (b->host_ops[i] && b->theirs[i] != MPI_REQUEST_NULL) {
            gp_host_op_put(b->theirs[i], b->host_ops[i]);
        } else if (b->host_ops[i]) {
            finish_theirs(b, i, MPI_SUCCESS); /* if another request failed, with no statuses */
            gp_host_op_destroy(b->host_ops[i]);
        }
    }
    free(b->host_ops);
}

/* Returns the first error among gpupath's requests, having raised it. */
static int close_batch(batch_t *b)
{
    return_host_ops(b);
    gp_unlock();
    for (int i = 0; i < b->count; i++)
        if (!b->ours[i])
            b->handles[i] = b->theirs[i];
    if (b->count > FEW) {
        free(b->theirs);
        free(b->ours);
    }
    return gp_error_raise(b->first_error);
}

static gp_request_t *active_at(const batch_t *b, int i)
{
    return b->ours[i] && gp_request_is_active(b->ours[i]) ? b->ours[i] : NULL;
}

/* Returns its error code. */
static int retire(batch_t *b, int i, MPI_Status *status)
{
    gp_request_t *request = b->ours[i];
    gp_request_get_status(request, status);
    if (!gp_request_is_persistent(request))
        b->handles[i] = MPI_REQUEST_NULL;
    return keep_error(b, gp_request_retire(request));
}

static void retire_into(batch_t *b, int i, MPI_Status *statuses, int at)
{
    if (statuses == MPI_STATUSES_IGNORE)
        retire(b, i, MPI_STATUS_IGNORE);
    else
        statuses[at].MPI_ERROR = retire(b, i, &statuses[at]);
}

static bool all_ours_done(const batch_t *b, bool wait)
{
    if (!wait)
        gp_progress();
    for (int i = 0; i < b->count; i++) {
        gp_request_t *request = active_at(b, i);
        if (request && wait)
            gp_request_wait(request, i ? 0 : gp_call_began(GP_CALL_Waitall));
        else if (request && !gp_request_poll(request))
            return false;
    }
    return true;
}

int gp_engine_complete_all(int count, MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    batch_t b;
    int code = MPI_SUCCESS;
    open_batch(&b, count, requests);
    int done = all_ours_done(&b, !flag);
    /* Also when it has none of its own: MPI fills in the statuses of null and inactive requests. */
    if (done && (b.active < count || count <= 0)) {
        gp_unlock();
        code = flag ? PMPI_Testall(count, b.theirs, &done, statuses)
                    : PMPI_Waitall(count, b.theirs, statuses);
        gp_lock();
        for (int i = 0; (done || code != MPI_SUCCESS) && i < count; i++)
            finish_theirs_into(&b, i, code, statuses, i);
    }
    for (int i = 0; done && i < count; i++)
        if (active_at(&b, i))
            retire_into(&b, i, statuses, i);
    if (flag)
        *flag = done;
    return close_batch(&b) == MPI_SUCCESS ? code : MPI_ERR_IN_STATUS;
}

/* What was retired is a spare now, or another thread's: only what the program still holds is its.
 */
static void set_blocked(batch_t *b, bool blocked)
{
    gp_awaited_t how = !blocked                      ? GP_AWAITED_NOT
                       : b->active + b->foreign == 1 ? GP_AWAITED_SURELY
                                                     : GP_AWAITED_AMONG_OTHERS;
    uint64_t now = 0;
    b->blocked = blocked;
    for (int i = 0; i < b->count; i++)
        if (b->ours[i] && b->handles[i] != MPI_REQUEST_NULL)
            gp_request_await(b->ours[i], how, &now);
}

/* Returns whether to look again. */
static bool again(batch_t *b, bool wait, bool done, int code)
{
    bool blocked = wait && !done && code == MPI_SUCCESS;
    if (blocked != b->blocked)
        set_blocked(b, blocked);
    if (blocked)
        gp_progress_spin();
    return blocked;
}

static int first_done(const batch_t *b)
{
    for (int i = 0; i < b->count; i++)
        if (active_at(b, i) && gp_request_poll(b->ours[i]))
            return i;
    return MPI_UNDEFINED;
}

static int test_their_any(batch_t *b, bool wait, int *index, int *done, MPI_Status *status)
{
    *index = MPI_UNDEFINED;
    gp_unlock();
    int code = wait ? PMPI_Waitany(b->count, b->theirs, index, status)
                    : PMPI_Testany(b->count, b->theirs, index, done, status);
    gp_lock();
    return *index == MPI_UNDEFINED ? code : finish_theirs(b, *index, code);
}

int gp_engine_complete_any(int count, MPI_Request *requests, int *index, int *flag,
                           MPI_Status *status)
{
    batch_t b;
    int code = MPI_SUCCESS;
    int done = 1;
    open_batch(&b, count, requests);
    if (!b.active) {
        code = test_their_any(&b, !flag, index, flag, status);
        close_batch(&b);
        return code;
    }
    if (flag)
        gp_progress();
    do {
        *index = first_done(&b);
        if (*index != MPI_UNDEFINED) {
            code = retire(&b, *index, status);
        } else if (b.foreign) {
            code = test_their_any(&b, false, index, &done, status);
        }
        done = *index != MPI_UNDEFINED;
    } while (again(&b, !flag, done, code));
    if (flag)
        *flag = done;
    close_batch(&b);
    return code;
}

static int test_their_some(batch_t *b, bool wait, int *completed, int *indices,
                           MPI_Status *statuses)
{
    gp_unlock();
    int code =
        (wait ? PMPI_Waitsome : PMPI_Testsome)(b->count, b->theirs, completed, indices, statuses);
    gp_lock();
    for (int i = 0; (code == MPI_SUCCESS || code == MPI_ERR_IN_STATUS) && i < *completed; i++)
        finish_theirs_into(b, indices[i], code, statuses, i);
    return code;
}

int gp_engine_complete_some(int count, MPI_Request *requests, bool wait, int *completed,
                            int *indices, MPI_Status *statuses)
{
    batch_t b;
    int code = MPI_SUCCESS;
    open_batch(&b, count, requests);
    if (!b.active) {
        code = test_their_some(&b, wait, completed, indices, statuses);
        return close_batch(&b) == MPI_SUCCESS ? code : MPI_ERR_IN_STATUS;
    }
    if (!wait)
        gp_progress();
    do {
        *completed = 0;
        if (b.foreign)
            code = test_their_some(&b, false, completed, indices, statuses);
        if (*completed == MPI_UNDEFINED)
            *completed = 0;
        for (int i = 0; i < count; i++) {
            if (active_at(&b, i) && gp_request_poll(b.ours[i])) {
                retire_into(&b, i, statuses, *completed);
                indices[(*completed)++] = i;
            }
        }
    } while (again(&b, wait, *completed > 0, code));
    return close_batch(&b) == MPI_SUCCESS ? code : MPI_ERR_IN_STATUS;
}

int gp_engine_request_status(MPI_Request request, int *flag, MPI_Status *status)
{
    gp_lock();
    gp_request_t *ours = gp_request_find(request);
    if (ours) {
        gp_progress();
        *flag = gp_request_poll(ours);
        if (*flag)
            gp_request_get_status(ours, status);
    }
    gp_unlock();
    return ours ? MPI_SUCCESS : gp_host_op_request_status(request, flag, status);
}

bool gp_engine_request_is_own(MPI_Request request, bool *active)
{
    gp_lock();
    const gp_request_t *ours = gp_request_find(request);
    *active = ours && gp_request_is_active(ours);
    gp_unlock();
    return ours != NULL;
}

/* Only a receive that has not matched can be cancelled. A send never is, which MPI allows. */
int gp_engine_request_cancel(MPI_Request *request)
{
    gp_lock();
    gp_request_t *ours = request ? gp_request_find(*request) : NULL;
    gp_request_t *part = ours && ours->parts[0] ? ours->parts[0] : ours;
    int code = MPI_SUCCESS;
    if (part && gp_request_is(part, GP_REQ_DEFERRED))
        gp_deferred_cancel(part);
    else if (part && gp_request_is(part, GP_REQ_POSTED) && part->inner != MPI_REQUEST_NULL)
        code = PMPI_Cancel(&part->inner);
    gp_unlock();
    return ours ? code : PMPI_Cancel(request);
}

int gp_engine_request_free(MPI_Request *request)
{
    gp_lock();
    gp_request_t *ours = request ? gp_request_find(*request) : NULL;
    gp_unlock();
    if (!ours)
        return gp_host_op_free_request(request);
    if (ours->collective) {
        *request = MPI_REQUEST_NULL;
        return ours->collective->free(ours->collective);
    }
    if (gp_request_is_persistent(ours))
        gp_comm_unpin(ours->comm, ours->message.comm);
    gp_lock();
    gp_request_abandon(ours);
    gp_progress(); /* a program that only sends and frees makes no other progress */
    gp_unlock();
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
