#include "engine/calls/post.h"

#include "engine/calls/arguments.h"
#include "engine/calls/host.h"
#include "engine/fallback/host_op.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/deferred.h"
#include "engine/pt2pt/match.h"
#include "engine/pt2pt/outcome.h"
#include "engine/pt2pt/receive.h"
#include "engine/pt2pt/send.h"
#include "engine/route/route.h"

int gp_post_check(const gp_message_t *message, gp_op_t op, gp_checked_t *checked)
{
    checked->message = message;
    checked->comm = NULL;
    checked->site = 0;
    checked->keeps_receipt = false;
    checked->letter = NULL;
    checked->from_copy = message && (message->call == GP_CALL_Sendrecv_replace ||
                                     message->call == GP_CALL_Isendrecv_replace);
    int code = message ? gp_check_envelope(message, op, &checked->comm) : MPI_SUCCESS;
    return message && code == MPI_SUCCESS ? gp_check_buffer(message, &checked->view) : code;
}

static gp_op_t op_of_persistent(const gp_message_t *message)
{
    return message->call == GP_CALL_Recv_init ? GP_OP_RECV : GP_OP_SEND;
}

void gp_post_hold_type(gp_request_t *request)
{
    request->holds_type = request->view.derived;
    if (request->holds_type)
        gp_type_hold(request->message.type);
}

/* If its error is set afterwards, nothing was posted. */
static void post_receive(gp_request_t *receive)
{
    const gp_message_t *m = &receive->message;
    uint64_t began = gp_call_began(m->call);
    if ((receive->comm->deferred && m->peer != MPI_PROC_NULL) || !gp_receive_reserve(receive))
        gp_deferred_add(receive);
    else if (!gp_receive_start_reserved(receive))
        return;
    gp_request_record(receive, GP_OP_RECV, began);
    if (m->peer != MPI_PROC_NULL && receive->comm->id != GP_COMM_FOREIGN)
        gp_match_list(receive);
}

/* UCX would set the flag at the first message by gdr, and that thread may not let it. */
static void prepare_for_progress_thread(gp_context_t *context)
{
    if (context && gp_engine.spans_nodes && gp_progress_has_thread() &&
        gp_engine.settings.path != GP_PATH_STAGED && gp_route_has_nic(context->number))
        gp_context_wish_sync_memops(context);
}

gp_request_t *gp_post_start(gp_op_t op, const gp_checked_t *checked)
{
    gp_request_t *request = gp_request_create(op == GP_OP_SEND ? GP_KIND_SEND : GP_KIND_RECEIVE,
                                              checked->message, checked->comm);
    request->receipt.site = checked->site;
    request->keeps_receipt = checked->keeps_receipt;
    request->letter = checked->letter;
    gp_request_bind(request, &checked->view);
    prepare_for_progress_thread(request->transfer.context);
    if (op == GP_OP_SEND) {
        request->from_copy = checked->from_copy;
        if (request->view.spread.layout) /* it may be asked to pack later */
            gp_post_hold_type(request);
        if (request->view.by_gpu && gp_send_may_copy(request))
            gp_progress_await_gpu(0);
        gp_send_post(request);
    } else {
        gp_post_hold_type(request);
        post_receive(request);
    }
    request->unposted = request->error.code != MPI_SUCCESS;
    return request;
}

/* NULL, with `error` set, if it could not be posted. */
static gp_request_t *post_one(gp_op_t op, const gp_checked_t *checked, gp_error_t *error)
{
    gp_request_t *request = gp_post_start(op, checked);
    if (!request->unposted)
        return request;
    *error = gp_request_retire(request);
    return NULL;
}

/* The send goes first: if it replaces its buffer, it must copy that before the receive is posted.
 * Once its receiver knows that it has failed, the other half is due as ever. */
static gp_request_t *post_both(const gp_checked_t *send, const gp_checked_t *receive,
                               gp_error_t *error)
{
    gp_request_t *sending = gp_post_start(GP_OP_SEND, send);
    if (sending->unposted && !sending->receiver_told) {
        *error = gp_request_retire(sending);
        return NULL;
    }
    gp_request_t *receiving = post_one(GP_OP_RECV, receive, error);
    if (!receiving) {
        gp_request_abandon(sending);
        return NULL;
    }
    gp_request_t *pair = gp_request_create(GP_KIND_PAIR, receive->message, receive->comm);
    pair->parts[0] = receiving;
    pair->parts[1] = sending;
    return pair;
}

static int submit(const gp_message_t *send, const gp_message_t *receive, MPI_Request *handle,
                  MPI_Status *status)
{
    gp_checked_t sending;
    gp_checked_t receiving;
    int code = gp_post_check(send, GP_OP_SEND, &sending);
    if (code == MPI_SUCCESS)
        code = gp_post_check(receive, GP_OP_RECV, &receiving);
    if (code != MPI_SUCCESS)
        return code;

    gp_error_t error;
    gp_lock();
    gp_request_t *request = send && receive ? post_both(&sending, &receiving, &error)
                            : send          ? post_one(GP_OP_SEND, &sending, &error)
                                            : post_one(GP_OP_RECV, &receiving, &error);
    gp_unlock();
    return request ? gp_request_hand_over(request, handle, status) : gp_error_raise(error);
}

int gp_engine_exchange(const gp_message_t *send, const gp_message_t *receive, MPI_Status *status)
{
    int code;
    gp_synchronise_if_asked();
    if (send && receive) /* its wrapper times it */
        return submit(send, receive, NULL, status);
    if (send ? gp_host_send(send, &code) : gp_host_receive(receive, status, &code))
        return code;
    GP_TIME_CALL((send ? send : receive)->call, (send ? send : receive)->caller);
    return submit(send, receive, NULL, status);
}

int gp_engine_post(const gp_message_t *send, const gp_message_t *receive, MPI_Request *request)
{
    int code;
    gp_synchronise_if_asked();
    if (!receive && gp_host_post_send(send, request, &code))
        return code;
    return submit(send, receive, request, MPI_STATUS_IGNORE);
}

int gp_engine_persist(const gp_message_t *message, MPI_Request *request)
{
    gp_checked_t checked;
    int code = gp_post_check(message, op_of_persistent(message), &checked);
    if (code != MPI_SUCCESS)
        return code;
    gp_comm_pin(checked.comm);
    gp_lock();
    gp_request_t *persistent = gp_request_create(GP_KIND_PERSISTENT, message, checked.comm);
    persistent->view = checked.view;
    gp_post_hold_type(persistent);
    *request = gp_request_handle(persistent);
    gp_unlock();
    return MPI_SUCCESS;
}

/* Each start looks at the buffer afresh: the memory behind it may have been replaced. */
int gp_engine_start(MPI_Request *request)
{
    gp_synchronise_if_asked();
    gp_lock();
    gp_request_t *persistent = request ? gp_request_find(*request) : NULL;
    gp_unlock();
    if (!persistent)
        return gp_host_op_start_request(request);
    if (gp_request_is_active(persistent)) {
        gp_log("MPI_Start: the request is active, or is not persistent");
        return gp_error_raise((gp_error_t){.code = MPI_ERR_REQUEST, .comm = MPI_COMM_WORLD});
    }
    if (persistent->collective)
        return persistent->collective->start(persistent->collective);
    gp_checked_t checked = {.message = &persistent->message, .comm = persistent->comm};
    int code = gp_check_buffer(checked.message, &checked.view);
    if (code != MPI_SUCCESS)
        return code;

    gp_error_t error = GP_NO_ERROR;
    gp_lock();
    persistent->parts[0] = post_one(op_of_persistent(checked.message), &checked, &error);
    gp_unlock();
    return gp_error_raise(error);
}
