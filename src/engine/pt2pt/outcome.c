#include "engine/pt2pt/outcome.h"

#include "base/clock.h"
#include "engine/pt2pt/handover.h"

#include <stdlib.h>

void gp_request_record(gp_request_t *request, gp_op_t op, uint64_t began)
{
    gp_receipt_t *receipt = &request->receipt;
    if (request->message.peer == MPI_PROC_NULL)
        return;
    receipt->op = op;
    receipt->bytes = request->view.bytes;
    gp_receipt_address(receipt, &request->message, request->comm, began);
    if (!request->keeps_receipt)
        receipt->site = gp_site_of(request->message.caller, request->message.call);
    if (request->comm->id == GP_COMM_PRIVATE)
        receipt->flags |= GP_FLAG_IN_COLLECTIVE;
    else
        request->receipt_handle = gp_receipt_open(receipt);
    request->recorded = true;
}

void gp_request_set_outcome(gp_request_t *request, const gp_outcome_t *outcome)
{
    gp_receipt_t *receipt = &request->receipt;
    receipt->path = outcome->path;
    receipt->reason = outcome->reason;
    receipt->error = outcome->cause;
    memcpy(receipt->costs, outcome->costs, sizeof receipt->costs);
    receipt->link = outcome->link;
    receipt->timing = outcome->timing;
    receipt->flags |= outcome->flags;
    receipt->move_ns = outcome->move_ns;
    if (outcome->error != CUDA_SUCCESS)
        gp_request_fail_cuda(request, "staging the message", outcome->error);
}

void gp_request_await(gp_request_t *request, gp_awaited_t how, uint64_t *now)
{
    for (size_t i = 0; i < GP_COUNT(request->parts); i++)
        if (request->parts[i])
            gp_request_await(request->parts[i], how, now);
    if (!request->recorded || gp_request_is(request, GP_REQ_DONE))
        return;
    gp_receipt_await(request->receipt_handle, how);
    bool unmatched =
        how && (gp_request_is_unmatched(request) || gp_request_is(request, GP_REQ_WAIT_HEADER));
    if (unmatched && !*now)
        *now = gp_now();
    request->blocked_ns = unmatched ? *now : 0;
}

void gp_request_matched(gp_request_t *receive, size_t bytes_by_mpi)
{
    if (!receive->blocked_ns)
        return;
    uint64_t now = gp_now();
    gp_receipt_waited(&receive->receipt, now - gp_max(receive->blocked_ns, gp_engine.waited_until),
                      bytes_by_mpi);
    gp_engine.waited_until = now;
    receive->blocked_ns = 0;
    if (receive->receipt.path == GP_PATH_HOST)
        receive->ended_ns = now;
}

void gp_request_complete(gp_request_t *request)
{
    gp_receipt_t *receipt = &request->receipt;
    gp_request_set_state(request, GP_REQ_DONE);
    gp_list_remove(&request->listed);
    if (request->sighting)
        gp_handover_judge(request);
    gp_request_free_temporary(request);
    if (!request->recorded)
        return;
    uint64_t ended = request->ended_ns ? request->ended_ns : gp_now();
    uint64_t elapsed = ended - gp_engine.started_ns - receipt->start_ns;
    if (receipt->path == GP_PATH_HOST || receipt->mover == GP_MOVER_MPI)
        receipt->move_ns = elapsed;
    receipt->wait_ns = elapsed - gp_min(elapsed, receipt->move_ns);
    if (request->error.code != MPI_SUCCESS || !receipt->state)
        receipt->state = gp_state_after(request->error.code);
    gp_receipt_add_delay(receipt, GP_DELAY_SETUP, request->transfer.setup_ns);
    if (!request->keeps_receipt)
        gp_receipt_close(request->receipt_handle, receipt);
}
