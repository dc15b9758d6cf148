#include "api/item.h"

#include "api/sized.h"
#include "plan/reason.h"

#include <inttypes.h>
#include <stdlib.h>

gpupath_status_t gp_api_ready(const char *call)
{
    if (gp_engine.watching)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE,
                       "%s: gpupath only watches this job, and moves nothing. Start it with "
                       "`gpupath run`, and without GPUPATH_MOVER=mpi",
                       call);
    return gp_engine_running()
               ? GPUPATH_OK
               : gp_fail(GPUPATH_ERR_UNAVAILABLE,
                         "%s: gpupath is not running. Call gpupath_init() after MPI_Init, or link "
                         "libgpupath-mpi before MPI",
                         call);
}

static gpupath_status_t check_one(const gp_order_t *order, const gpupath_message_t *m,
                                  gp_item_t *item)
{
    const char *call = gp_call_name(order->call);
    if (m->size != order->messages->size)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: the messages' sizes differ", call);
    if (m->op != GPUPATH_SEND && m->op != GPUPATH_RECV)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: a message's op is %d", call, (int)m->op);
    if (m->count != (gp_count_t)m->count)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: this MPI cannot take a count of %" PRId64, call,
                       m->count);
    if (m->receipt &&
        gp_sized_check(call, "receipt", m->receipt, GP_FIRST_SIZE(gpupath_receipt_t, link)))
        return GPUPATH_ERR_INVALID;
    *item = (gp_item_t){.op = m->op == GPUPATH_SEND ? GP_OP_SEND : GP_OP_RECV,
                        .message = {order->call, order->caller, m->buffer, (gp_count_t)m->count,
                                    m->type, m->peer, m->tag, order->comm},
                        .receipt = m->receipt};
    if (gp_post_check(&item->message, item->op, &item->checked) != MPI_SUCCESS)
        return GPUPATH_ERR_INVALID;
    const gp_view_t *view = &item->checked.view;
    if (!m->buffer && view->bytes && !view->derived && m->peer != MPI_PROC_NULL)
        return gp_fail(GPUPATH_ERR_INVALID, "%s: the buffer is NULL", call);
    return GPUPATH_OK;
}

gpupath_status_t gp_items_check(const gp_order_t *order, gp_item_t **items)
{
    const char *call = gp_call_name(order->call);
    const gpupath_message_t *message = order->messages;
    gpupath_status_t status = gp_api_ready(call);
    if (!status && order->count < 0)
        status = gp_fail(GPUPATH_ERR_INVALID, "%s: there are %d messages", call, order->count);
    if (!status && order->count)
        status = gp_sized_check(call, "message", message,
                                offsetof(gpupath_message_t, receipt) + sizeof(void *));
    if (status)
        return status;
    *items = gp_alloc((size_t)order->count * sizeof **items);
    for (int i = 0; i < order->count && !status; i++) {
        status = check_one(order, message, &(*items)[i]);
        message = gp_displaced(message, (int64_t)order->messages->size);
    }
    if (status)
        free(*items);
    return status;
}

static gpupath_status_t status_of(const gp_request_t *request)
{
    int code = request->error.code;
    return code == MPI_SUCCESS                              ? GPUPATH_OK
           : gp_state_after(code) == GP_STATE_TRUNCATED     ? GPUPATH_ERR_TRUNCATED
           : !request->error.why                            ? GPUPATH_ERR_MPI
           : code == MPI_ERR_NO_MEM                         ? GPUPATH_ERR_NO_MEMORY
           : code == MPI_ERR_TYPE || code == MPI_ERR_BUFFER ? GPUPATH_ERR_INVALID
                                                            : GPUPATH_ERR_CUDA;
}

static void describe_way(const gp_receipt_t *r, gpupath_receipt_t *to)
{
    const gp_reason_info_t *why = gp_reason_info(r->reason);
    to->path = gp_path_name(r->path);
    to->reason_code = why->code;
    to->reason = why->text;
    to->fix = why->fallback ? why->fix : NULL;
    snprintf(to->link, sizeof to->link, "%s", gp_link_name(r->link).text);
    if (!gp_receipt_delivered(r))
        return;
    to->bytes = r->bytes;
    to->timing = gp_timing_name(r->timing);
    to->wait_us = (double)r->wait_ns / 1e3;
    to->move_us = (double)r->move_ns / 1e3;
    to->gb_per_s = r->move_ns ? (double)r->bytes / (double)r->move_ns : 0;
}

gpupath_status_t gp_item_report(const gp_item_t *item)
{
    const gp_request_t *request = item->request;
    const gp_receipt_t *r = &request->receipt;
    bool matched = item->op == GP_OP_RECV && gp_request_is(request, GP_REQ_DONE);
    gpupath_receipt_t receipt = {.status = status_of(request),
                                 .peer = matched ? request->status.MPI_SOURCE : item->message.peer,
                                 .tag = matched ? request->status.MPI_TAG : item->message.tag,
                                 .cuda_error = r->error,
                                 .memory = gp_memory_name(r->memory),
                                 .start_us = (double)r->start_ns / 1e3,
                                 .simulated = gp_cu.simulated};
    if (request->recorded && r->reason && !(r->flags & GP_FLAG_UNPOSTED))
        describe_way(r, &receipt);
    if (item->receipt)
        gp_sized_fill(item->receipt, &receipt, sizeof receipt);
    return receipt.status;
}

void gp_item_report_unmoved(const gp_item_t *item, gpupath_status_t status, CUresult cause)
{
    const gpupath_receipt_t receipt = {.status = status,
                                       .peer = item->message.peer,
                                       .tag = item->message.tag,
                                       .cuda_error = (int)cause,
                                       .simulated = gp_cu.simulated};
    if (item->receipt)
        gp_sized_fill(item->receipt, &receipt, sizeof receipt);
}
