#include "engine/calls/probe.h"

#include "base/clock.h"
#include "engine/calls/arguments.h"
#include "engine/calls/post.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/deferred.h"
#include "engine/pt2pt/match.h"
#include "engine/pt2pt/outcome.h"
#include "engine/pt2pt/receive.h"

static gp_map_t held; /* by MPI_Message */

/* Its receipt is opened now, since this is when it takes its place in the matching order. */
static void hold(const gp_message_t *found, gp_comm_t *comm, gp_unexpected_t *unexpected,
                 MPI_Message message, size_t bytes)
{
    gp_request_t *receive = gp_request_create(GP_KIND_RECEIVE, found, comm);
    gp_request_set_state(receive, GP_REQ_PROBED);
    receive->unexpected = unexpected;
    receive->probed_bytes = bytes;
    receive->message.call = receive->receipt.call = GP_CALL_Mrecv;
    if (unexpected)
        gp_match_take(unexpected);
    gp_request_record(receive, GP_OP_RECV, gp_now());
    gp_map_put(&held, GP_HANDLE_KEY(message), receive);
}

static int probe_once(gp_message_t pattern, gp_comm_t *comm, int *flag, MPI_Message *message,
                      MPI_Status *status)
{
    int code = PMPI_Iprobe(pattern.peer, pattern.tag, pattern.comm, flag, status);
    if (code != MPI_SUCCESS || !*flag)
        return code;
    pattern.peer = status->MPI_SOURCE;
    pattern.tag = status->MPI_TAG;
    *flag = !gp_deferred_precedes(comm, pattern.peer, pattern.tag);

    gp_unexpected_t *unexpected = NULL;
    if (*flag && comm->id != GP_COMM_FOREIGN && gp_status_bytes(status) == 0) {
        unexpected = gp_match_peek(comm, pattern.peer, pattern.tag);
        if (!unexpected) {
            gp_progress();
            unexpected = gp_match_peek(comm, pattern.peer, pattern.tag);
        }
        *flag = unexpected != NULL;
    }
    /* The lock keeps other threads' receives away, so this matches the message just seen. */
    if (*flag && message)
        code = PMPI_Improbe(pattern.peer, pattern.tag, pattern.comm, flag, message, status);
    if (code != MPI_SUCCESS || !*flag)
        return code;
    if (unexpected)
        PMPI_Status_set_elements_x(status, MPI_BYTE, (MPI_Count)unexpected->header.bytes);
    if (message)
        hold(&pattern, comm, unexpected, *message, gp_status_bytes(status));
    return MPI_SUCCESS;
}

int gp_engine_probe(const gp_message_t *pattern, int *flag, MPI_Message *message,
                    MPI_Status *status)
{
    int source = pattern->peer, tag = pattern->tag;
    MPI_Comm comm = pattern->comm;
    gp_comm_t *known = comm == MPI_COMM_NULL ? NULL : gp_comm_of(comm);
    int found = 0;
    int code;
    /* MPI_PROC_NULL, which MPI answers at once, or a mistake, which it reports. */
    if (!known || !gp_is_peer(known, source, GP_OP_RECV) || !gp_is_tag(tag, GP_OP_RECV)) {
        flag = flag ? flag : &found;
        return message ? PMPI_Improbe(source, tag, comm, flag, message, status)
                       : PMPI_Iprobe(source, tag, comm, flag, status);
    }
    MPI_Status seen = gp_engine.empty_status;
    gp_lock();
    if (flag)
        gp_progress();
    code = probe_once(*pattern, known, &found, message, &seen);
    if (code == MPI_SUCCESS && !found && !flag) {
        gp_receipt_show_probe(pattern, known);
        do
            gp_progress_spin();
        while ((code = probe_once(*pattern, known, &found, message, &seen)) == MPI_SUCCESS &&
               !found);
    }
    gp_unlock();
    if (flag)
        *flag = found;
    if (found)
        gp_status_copy(&seen, status);
    return code;
}

static void take_message(gp_request_t *receive, MPI_Message *message)
{
    if (receive->unexpected) {
        /* The placeholder is here already, so this does not wait. */
        PMPI_Imrecv(NULL, 0, MPI_BYTE, message, &receive->inner);
        while (!gp_request_test_inner(receive))
            continue;
        gp_rndv_recv_deliver(receive, receive->unexpected);
    } else {
        gp_receive_start(receive, message, receive->probed_bytes);
    }
}

int gp_engine_receive_matched(const gp_message_t *receive, MPI_Message *message,
                              MPI_Request *request, MPI_Status *status)
{
    gp_synchronise_if_asked();
    gp_lock();
    gp_request_t *holder = message ? gp_map_get(&held, GP_HANDLE_KEY(*message)) : NULL;
    gp_unlock();
    void *buffer = (void *)receive->buffer;
    if (!holder) /* MPI_MESSAGE_NO_PROC, or a mistake for MPI to report */
        return request
                   ? GP_WIDEST(PMPI_Imrecv)(buffer, receive->count, receive->type, message, request)
                   : GP_WIDEST(PMPI_Mrecv)(buffer, receive->count, receive->type, message, status);

    gp_message_t *m = &holder->message;
    m->call = receive->call;
    m->buffer = buffer;
    m->count = receive->count;
    m->type = receive->type;
    if (holder->comm->freed)
        m->comm = MPI_COMM_WORLD;
    gp_view_t view;
    int code = gp_check_buffer(m, &view);
    if (code != MPI_SUCCESS)
        return code;

    gp_key_t key = GP_HANDLE_KEY(*message);
    gp_error_t error = GP_NO_ERROR;
    gp_lock();
    gp_request_bind(holder, &view);
    take_message(holder, message);
    /* After a failure here the message is still the program's to receive. */
    bool taken = !gp_request_is(holder, GP_REQ_PROBED);
    if (taken) {
        gp_post_hold_type(holder);
        gp_map_remove(&held, key);
    } else {
        error = holder->error;
        holder->error = GP_NO_ERROR;
    }
    gp_unlock();
    return taken ? gp_request_hand_over(holder, request, status) : gp_error_raise(error);
}
