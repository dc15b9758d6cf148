#include "engine/watch/watch.h"

#include "engine/core/error.h"
#include "engine/core/lock.h"
#include "engine/taps/copies.h"
#include "engine/taps/uct.h"

#include <stdlib.h>

/* By request handle, the oldest of a ring. Sends that are complete from the start share a handle.
 */
static gp_map_t by_request;
static gp_map_t by_message;

void gp_watch_open(void)
{
    unsigned unknown = gp_uct_census().unknown_release;
    if (unknown && gp_engine.rank == 0)
        gp_log(
            "this gpupath does not know the insides of UCX %u.%u, so what UCX moves is unobserved",
            unknown / 1000, unknown % 1000);
    gp_writer_set_flag(gp_engine.writer, GP_FILE_WATCHED);
    gp_uct_taps_open();
    gp_copy_taps_open();
}

static void destroy_ring(void *oldest)
{
    gp_watched_t *first = oldest;
    GP_LIST_EACH (node, &first->node)
        gp_watched_destroy(GP_OWNER(node, gp_watched_t, node));
    gp_watched_destroy(first);
}

void gp_watch_close(void)
{
    gp_map_clear(&by_request, destroy_ring);
    gp_map_clear(&by_message, destroy_ring);
    gp_watched_close();
}

/* These two need the lock. */
static void keep(MPI_Request handle, gp_watched_t *watched, bool as_oldest)
{
    gp_watched_t *oldest = gp_map_get(&by_request, GP_HANDLE_KEY(handle));
    if (oldest)
        gp_list_append(&oldest->node, &watched->node);
    if (!oldest || as_oldest)
        gp_map_put(&by_request, GP_HANDLE_KEY(handle), watched);
}

static gp_watched_t *take(MPI_Request handle)
{
    gp_watched_t *oldest = gp_map_get(&by_request, GP_HANDLE_KEY(handle));
    if (!oldest)
        return NULL;
    if (gp_list_empty(&oldest->node))
        gp_map_remove(&by_request, GP_HANDLE_KEY(handle));
    else
        gp_map_put(&by_request, GP_HANDLE_KEY(handle),
                   GP_OWNER(oldest->node.next, gp_watched_t, node));
    gp_list_remove(&oldest->node);
    return oldest;
}

void gp_watch_ended(gp_watched_t *watched, int code, const MPI_Status *status)
{
    gp_watched_end(watched, code, gp_state_after(code) == GP_STATE_FAILED ? NULL : status);
    gp_watched_destroy(watched);
}

void gp_watch_call_begin(gp_watch_call_t *call, const gp_message_t *message, gp_op_t op)
{
    call->is_plain = gp_plain_begin(&call->plain, message, op);
    if (call->is_plain)
        return;
    gp_stay_begin(&call->timer, message->call, message->caller);
    call->watched = gp_watched_start(
        gp_watched_messages(op == GP_OP_SEND ? message : NULL, op == GP_OP_SEND ? NULL : message),
        GP_AWAITED_SURELY);
}

void gp_watch_call_end(gp_watch_call_t *call, int code, const MPI_Status *status)
{
    if (call->is_plain) {
        gp_plain_end(&call->plain, code, status);
        return;
    }
    gp_watch_ended(call->watched, code, status);
    gp_stay_end(&call->timer);
}

void gp_watch_posted(gp_watched_t *watched, int code, const MPI_Request *request)
{
    if (!watched || code != MPI_SUCCESS) {
        gp_watch_ended(watched, code, NULL);
        return;
    }
    watched->persistent = !watched->active;
    gp_lock();
    keep(*request, watched, false);
    gp_unlock();
}

void gp_watch_operated(gp_watched_t *watched, int code, const MPI_Request *request)
{
    if (request)
        gp_watch_posted(watched, code, request);
    else
        gp_watch_ended(watched, code, &gp_engine.empty_status);
}

void gp_watch_probing(const gp_message_t *pattern)
{
    gp_comm_t *comm =
        pattern->comm == MPI_COMM_NULL || !pattern->comm ? NULL : gp_comm_of(pattern->comm);
    gp_lock();
    if (comm)
        gp_receipt_show_probe(pattern, comm);
    gp_unlock();
}

void gp_watch_probed(int code, const gp_message_t *pattern, const int *flag,
                     const MPI_Message *message, const MPI_Status *status)
{
    if (code != MPI_SUCCESS || !message || (flag && !*flag))
        return;
    gp_message_t found = *pattern;
    found.peer = pattern->peer == MPI_PROC_NULL ? MPI_PROC_NULL : status->MPI_SOURCE;
    found.tag = status->MPI_TAG;
    gp_watched_t *watched = gp_watched_start(gp_watched_messages(NULL, &found), GP_AWAITED_NOT);
    gp_lock();
    if (watched)
        gp_map_put(&by_message, GP_HANDLE_KEY(*message), watched);
    gp_unlock();
}

gp_watched_t *gp_watch_matched(const gp_message_t *receive, const MPI_Message *message,
                               gp_awaited_t how)
{
    gp_lock();
    gp_watched_t *watched = message ? gp_map_get(&by_message, GP_HANDLE_KEY(*message)) : NULL;
    if (watched)
        gp_map_remove(&by_message, GP_HANDLE_KEY(*message));
    gp_unlock();
    gp_watched_give_buffer(watched, receive);
    gp_watched_await(watched, how);
    return watched;
}

void gp_watch_freeing(const MPI_Request *request)
{
    gp_lock();
    gp_watched_t *watched = request ? take(*request) : NULL;
    gp_unlock();
    gp_watched_abandon(watched);
    gp_watched_destroy(watched);
}

MPI_Status *gp_watch_wait_begin(gp_watch_wait_t *wait, int count, const MPI_Request *requests,
                                MPI_Status *statuses, int status_count, gp_awaited_t how)
{
    wait->count = requests && count > 0 ? count : 0;
    wait->requests = requests;
    wait->peeked = false;
    wait->entries = wait->count <= GP_FEW_REQUESTS
                        ? wait->few_entries
                        : gp_alloc((size_t)count * sizeof(gp_watched_t *));
    wait->own_statuses = statuses == MPI_STATUSES_IGNORE && status_count > GP_FEW_REQUESTS
                             ? gp_alloc((size_t)status_count * sizeof *statuses)
                             : NULL;
    wait->statuses = statuses != MPI_STATUSES_IGNORE ? statuses
                     : wait->own_statuses            ? wait->own_statuses
                                                     : wait->few_statuses;
    gp_lock();
    for (int i = 0; i < wait->count; i++) {
        wait->entries[i] = take(requests[i]);
        if (how)
            gp_watched_await(wait->entries[i], how);
    }
    gp_unlock();
    return wait->statuses;
}

/* Returns whether it has ended. */
static bool peek(const gp_watch_wait_t *wait, int index)
{
    const gp_watched_t *watched = wait->entries[index];
    MPI_Status *status = &wait->statuses[index];
    int done = 0;
    if (!watched || !watched->active)
        return true;
    int code = PMPI_Request_get_status(wait->requests[index], &done, status);
    bool truncated = code == MPI_SUCCESS && done && watched->receipt.op == GP_OP_RECV &&
                     gp_status_is_truncated(status, watched->receipt.bytes);
    status->MPI_ERROR = truncated ? MPI_ERR_TRUNCATE : code;
    return done || code != MPI_SUCCESS;
}

MPI_Status *gp_watch_wait_begin_all(gp_watch_wait_t *wait, int count, const MPI_Request *requests,
                                    MPI_Status *statuses, int status_count, gp_awaited_t how)
{
    bool any_persistent = false;
    MPI_Status *room = gp_watch_wait_begin(wait, count, requests, statuses, status_count, how);
    if (!GP_MPI_MINDS_STATUSES || statuses != MPI_STATUSES_IGNORE)
        return room;
    for (int i = 0; i < wait->count; i++)
        any_persistent |= wait->entries[i] && wait->entries[i]->persistent;
    if (!any_persistent)
        return room;
    for (int i = 0; i < wait->count; i++)
        while (!peek(wait, i))
            if (!how)
                return room;
    wait->peeked = true;
    return MPI_STATUSES_IGNORE;
}

/* Ends those that have, and keeps the rest. */
static void put_back(gp_watch_wait_t *wait, int code)
{
    for (int i = wait->count; i-- > 0;) {
        gp_watched_t *watched = wait->entries[i];
        if (watched && wait->requests[i] == MPI_REQUEST_NULL) { /* MPI may free one that fails */
            gp_watched_end(watched, code, &gp_engine.empty_status);
            gp_watched_destroy(watched);
        } else if (watched) {
            gp_lock();
            gp_watched_await(watched, GP_AWAITED_NOT);
            keep(wait->requests[i], watched, true);
            gp_unlock();
        }
    }
    if (wait->entries != wait->few_entries)
        free(wait->entries);
    free(wait->own_statuses);
}

static void end_entry(gp_watch_wait_t *wait, int index, int code, const MPI_Status *status)
{
    if (index >= 0 && index < wait->count)
        gp_watched_end(wait->entries[index], code, status);
}

static int class_of(int code)
{
    int class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        PMPI_Error_class(code, &class);
    return class;
}

void gp_watch_wait_any(gp_watch_wait_t *wait, int code, const int *index, const int *flag)
{
    if (gp_state_after(code) != GP_STATE_FAILED ? !flag || *flag : wait->count == 1 && !index)
        end_entry(wait, index ? *index : 0, code, wait->statuses);
    put_back(wait, code);
}

static void end_by_status(gp_watch_wait_t *wait, int index, int code, const MPI_Status *status)
{
    if (index < 0 || index >= wait->count || !wait->entries[index] || !wait->entries[index]->active)
        return;
    int own = code == MPI_SUCCESS ? MPI_SUCCESS : status->MPI_ERROR;
    if (class_of(own) != MPI_ERR_PENDING)
        gp_watched_end(wait->entries[index], own, status);
}

static bool sets_statuses(int code)
{
    return code == MPI_SUCCESS || class_of(code) == MPI_ERR_IN_STATUS;
}

void gp_watch_wait_all(gp_watch_wait_t *wait, int code, const int *flag)
{
    if (sets_statuses(code) && (!flag || *flag))
        for (int i = 0; i < wait->count; i++)
            end_by_status(wait, i, wait->peeked ? MPI_ERR_IN_STATUS : code, &wait->statuses[i]);
    put_back(wait, code);
}

void gp_watch_wait_some(gp_watch_wait_t *wait, int code, const int *done, const int *indices)
{
    if (sets_statuses(code) && *done != MPI_UNDEFINED)
        for (int i = 0; i < *done; i++)
            end_by_status(wait, indices[i], code, &wait->statuses[i]);
    put_back(wait, code);
}

void gp_watch_starting(gp_watch_wait_t *wait, int count, const MPI_Request *requests)
{
    gp_watch_wait_begin(wait, count, requests, MPI_STATUSES_IGNORE, 0, GP_AWAITED_NOT);
    for (int i = 0; i < wait->count; i++)
        gp_watched_start(wait->entries[i], GP_AWAITED_NOT);
}

void gp_watch_started(gp_watch_wait_t *wait, int code)
{
    for (int i = 0; i < wait->count && code != MPI_SUCCESS; i++)
        gp_watched_end(wait->entries[i], code, NULL);
    put_back(wait, code);
}
