#include "engine/host.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/arguments.h"
#include "engine/match.h"
#include "engine/post.h"
#include "engine/progress.h"

static gp_memory_t memory_of(const gp_message_t *m)
{
    gp_buffer_t buffer;
    gp_buffer_classify(m->buffer, &buffer);
    return buffer.memory;
}

/* NULL unless it is such a message, and valid. Its `memory` is left unknown if it is surely the
 * host's: whether that is pinned can be asked while the message is on its way. */
static gp_comm_t *admit(const gp_message_t *m, gp_op_t op, gp_receipt_t *receipt)
{
    /* MPI's own waiting loops would tend other transfers too seldom. */
    if (gp_engine.threaded || gp_engine.requests || m->count <= 0 || m->comm == MPI_COMM_NULL ||
        !m->comm)
        return NULL;
    size_t bytes = gp_type_plain_size(m->type) * (size_t)m->count;
    gp_comm_t *comm = bytes && bytes < GP_HOST_OFFER_MIN ? gp_comm_of(m->comm) : NULL;
    if (!comm || !gp_is_peer(comm, m->peer, op) || !gp_is_tag(m->tag, op))
        return NULL;
    gp_memory_t memory = gp_heap_holds(m->buffer) ? GP_MEMORY_UNKNOWN : memory_of(m);
    if (gp_memory_on_gpu(memory))
        return NULL;
    *receipt = (gp_receipt_t){.comm = comm->id,
                              .bytes = bytes,
                              .start_ns = gp_now() - gp_engine.started_ns,
                              .tag = m->tag == MPI_ANY_TAG ? -1 : m->tag,
                              .op = op,
                              .call = m->call,
                              .memory = memory,
                              .gpu = GP_NO_GPU,
                              .peer_gpu = GP_NO_GPU,
                              .path = GP_PATH_HOST,
                              .link = {GP_LINK_MPI, 0},
                              .reason = GP_REASON_HOST_BUFFER,
                              .timing = GP_TIMING_INCLUDES_WAIT};
    return comm;
}

static gp_ticket_t open_receipt(const gp_message_t *m, gp_comm_t *comm, gp_receipt_t *receipt)
{
    receipt->peer = gp_comm_world_rank(comm, m->peer);
    if (!receipt->memory)
        receipt->memory = memory_of(m);
    return gp_writer_begin(gp_engine.writer, receipt);
}

static void close_receipt(gp_ticket_t ticket, gp_receipt_t *receipt, int code)
{
    receipt->move_ns = gp_now() - gp_engine.started_ns - receipt->start_ns;
    receipt->state = gp_state_after(code);
    gp_writer_end(gp_engine.writer, ticket, receipt);
}

bool gp_host_send(const gp_message_t *m, int *code)
{
    gp_receipt_t receipt;
    MPI_Request request;
    gp_comm_t *comm = m->call == GP_CALL_Send ? admit(m, GP_OP_SEND, &receipt) : NULL;
    if (!comm)
        return false;
    *code = GP_WIDEST(PMPI_Isend)(m->buffer, m->count, m->type, m->peer, m->tag, m->comm, &request);
    receipt.flags = *code == MPI_SUCCESS ? 0 : GP_FLAG_UNPOSTED;
    gp_ticket_t ticket = open_receipt(m, comm, &receipt);
    if (*code == MPI_SUCCESS)
        *code = PMPI_Wait(&request, MPI_STATUS_IGNORE);
    close_receipt(ticket, &receipt, *code);
    return true;
}

/* It has matched a placeholder, so it needs a request after all, which takes its receipt over. */
static int await_note(const gp_message_t *m, gp_comm_t *comm, const gp_receipt_t *receipt,
                      gp_ticket_t ticket, const MPI_Status *matched, MPI_Status *status)
{
    gp_view_t view;
    gp_view_of(m->buffer, m->count, m->type, &view);
    gp_lock();
    gp_request_t *receive = gp_request_create(GP_STAGE_EMPTY, m, comm);
    gp_request_bind(receive, &view);
    receive->status = *matched;
    receive->receipt = *receipt;
    receive->ticket = ticket;
    receive->recorded = true;
    gp_match_list_matched(receive);
    gp_unlock();
    return gp_post_hand_over(receive, NULL, status);
}

bool gp_host_receive(const gp_message_t *m, MPI_Status *status, int *code)
{
    gp_receipt_t receipt;
    MPI_Status seen = gp_engine.empty_status;
    int count = 0;
    gp_comm_t *comm = admit(m, GP_OP_RECV, &receipt);
    if (!comm || comm->id == GP_COMM_FOREIGN)
        return false;
    gp_ticket_t ticket = open_receipt(m, comm, &receipt);
    *code =
        GP_WIDEST(PMPI_Recv)((void *)m->buffer, m->count, m->type, m->peer, m->tag, m->comm, &seen);
    PMPI_Get_count(&seen, MPI_BYTE, &count);
    if (*code == MPI_SUCCESS && count == 0) {
        *code = await_note(m, comm, &receipt, ticket, &seen, status);
        return true;
    }
    receipt.peer = gp_comm_world_rank(comm, seen.MPI_SOURCE);
    receipt.tag = seen.MPI_TAG;
    receipt.bytes = gp_min(receipt.bytes, (size_t)count);
    close_receipt(ticket, &receipt, *code);
    gp_status_copy(&seen, status);
    return true;
}
