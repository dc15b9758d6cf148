#include "engine/calls/host.h"

#include "base/clock.h"
#include "base/memory.h"
#include "engine/calls/arguments.h"
#include "engine/control/endpoint.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/match.h"
#include "engine/trace/recent.h"

#include <stdatomic.h>

/* An address in the last GPU allocation that was seen here is left to the general path unasked,
 * which asks anyway and serves any memory. */
static gp_memory_t memory_of(const gp_message_t *m)
{
    static _Atomic uintptr_t from, bytes;
    gp_buffer_t buffer;
    if ((uintptr_t)m->buffer - atomic_load_explicit(&from, memory_order_relaxed) <
        atomic_load_explicit(&bytes, memory_order_relaxed))
        return GP_MEMORY_DEVICE;
    gp_buffer_classify(m->buffer, &buffer);
    if (gp_memory_on_gpu(buffer.memory)) {
        atomic_store_explicit(&from, buffer.range_start, memory_order_relaxed);
        atomic_store_explicit(&bytes, buffer.range_bytes, memory_order_relaxed);
    }
    return buffer.memory;
}

typedef struct admitted {
    gp_comm_t *comm;
    size_t bytes;
    /* Unknown if it is surely the host's: whether that is pinned can be asked while the message is
     * on its way. */
    gp_memory_t memory;
} admitted_t;

/* False unless it is such a message, and valid. */
static bool admit(const gp_message_t *m, gp_op_t op, admitted_t *a)
{
    if (m->count <= 0 || m->comm == MPI_COMM_NULL || !m->comm || !m->buffer)
        return false;
    a->bytes = gp_type_plain_size(m->type) * (size_t)m->count;
    a->comm = a->bytes ? gp_comm_of(m->comm) : NULL;
    if (!a->comm || !gp_is_peer(a->comm, m->peer, op) || !gp_is_tag(m->tag, op))
        return false;
    a->memory = gp_is_heap_or_stack(m->buffer) ? GP_MEMORY_UNKNOWN : memory_of(m);
    return !gp_memory_on_gpu(a->memory);
}

static void describe(gp_receipt_t *receipt, const gp_message_t *m, gp_op_t op, const admitted_t *a,
                     uint64_t began)
{
    gp_receipt_init(receipt, op, m->call);
    gp_receipt_address(receipt, m, a->comm, began);
    gp_receipt_through_mpi(receipt, GP_PATH_HOST, GP_REASON_HOST_BUFFER);
    receipt->bytes = a->bytes;
    receipt->memory = a->memory ? a->memory : gp_recent_look(m->buffer, began)->memory;
    receipt->site = gp_site_of(m->caller, m->call);
    receipt->awaited = GP_AWAITED_SURELY;
}

static void close_receipt(gp_receipt_handle_t receipt_handle, gp_receipt_t *receipt, int code)
{
    receipt->blocked_ns = receipt->move_ns = gp_now() - gp_engine.started_ns - receipt->start_ns;
    if (receipt->op == GP_OP_RECV)
        gp_receipt_waited(receipt, receipt->move_ns, receipt->bytes);
    receipt->state = gp_state_after(code);
    gp_receipt_close(receipt_handle, receipt);
}

/* MPI's own waiting loops would tend other transfers too seldom. */
static bool may_wait_in_mpi(void)
{
    return !gp_engine.threaded && !gp_engine.lent && !gp_counters.requests;
}

bool gp_host_send(const gp_message_t *m, int *code)
{
    /* Copying these takes less time than reading the clock would add to their latency. */
    enum { TINY = 256 };
    admitted_t a;
    MPI_Request request;
    if (m->call != GP_CALL_Send || !may_wait_in_mpi() || !admit(m, GP_OP_SEND, &a) ||
        (a.bytes >= GP_HOST_OFFER_MIN &&
         gp_endpoint_wants_host_offers(gp_comm_world_rank(a.comm, m->peer))))
        return false;
    uint64_t began = a.bytes > TINY ? gp_now() : 0;
    *code = GP_WIDEST(PMPI_Isend)(m->buffer, m->count, m->type, m->peer, m->tag, m->comm, &request);
    gp_receipt_t receipt;
    describe(&receipt, m, GP_OP_SEND, &a, began ? began : gp_now());
    receipt.flags = *code == MPI_SUCCESS ? 0 : GP_FLAG_UNPOSTED;
    gp_receipt_handle_t receipt_handle = gp_receipt_open(&receipt);
    if (*code == MPI_SUCCESS)
        *code = GP_ERROR_OF(PMPI_Wait(&request, MPI_STATUS_IGNORE));
    close_receipt(receipt_handle, &receipt, *code);
    return true;
}

/* It takes the receipt over. Needs the lock. */
static gp_request_t *request_after_all(gp_request_kind_t kind, const gp_message_t *m,
                                       gp_comm_t *comm, const gp_receipt_t *receipt,
                                       gp_receipt_handle_t receipt_handle)
{
    gp_view_t view;
    gp_view_of(m->buffer, m->count, m->type, &view);
    gp_request_t *request = gp_request_create(kind, m, comm);
    gp_request_bind(request, &view);
    request->receipt = *receipt;
    request->receipt_handle = receipt_handle;
    request->recorded = true;
    return request;
}

bool gp_host_post_send(const gp_message_t *m, MPI_Request *request, int *code)
{
    /* MPIs end larger ones later. */
    enum { LARGEST = 8 << 10 };
    admitted_t a;
    gp_receipt_t receipt;
    int done = 1;
    if (m->call != GP_CALL_Isend || !request || !admit(m, GP_OP_SEND, &a) || a.bytes > LARGEST)
        return false;
    gp_lock(); /* receipts must be in the order in which MPI has the messages */
    *code = GP_ERROR_OF(
        GP_WIDEST(PMPI_Isend)(m->buffer, m->count, m->type, m->peer, m->tag, m->comm, request));
    if (*code == MPI_SUCCESS &&
        PMPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        done = 0;
    const uint64_t now = gp_now();
    describe(&receipt, m, GP_OP_SEND, &a, gp_call_began(m->call));
    receipt.awaited = GP_AWAITED_NOT;
    receipt.flags = *code == MPI_SUCCESS ? 0 : GP_FLAG_UNPOSTED;
    const gp_receipt_handle_t receipt_handle = gp_receipt_open(&receipt);
    if (done) {
        receipt.move_ns = now - gp_engine.started_ns - receipt.start_ns;
        receipt.state = gp_state_after(*code);
        gp_receipt_close(receipt_handle, &receipt);
    } else {
        gp_request_t *send = request_after_all(GP_KIND_SEND, m, a.comm, &receipt, receipt_handle);
        send->inner = *request;
        gp_request_set_state(send, GP_REQ_IN_MPI);
        *request = gp_request_handle(send);
    }
    gp_unlock();
    gp_call_ends_at(now);
    return true;
}

/* It has matched a placeholder. */
static int await_header(const gp_message_t *m, gp_comm_t *comm, const gp_receipt_t *receipt,
                        gp_receipt_handle_t receipt_handle, const MPI_Status *matched,
                        MPI_Status *status)
{
    GP_TIME_CALL(m->call, m->caller);
    gp_stay_began_at(&stay_timer, receipt->start_ns);
    gp_lock();
    gp_request_t *receive = request_after_all(GP_KIND_RECEIVE, m, comm, receipt, receipt_handle);
    receive->status = *matched;
    gp_receipt_waited(&receive->receipt, gp_now() - gp_engine.started_ns - receipt->start_ns, 0);
    gp_match_list_matched(receive);
    gp_unlock();
    return gp_request_hand_over(receive, NULL, status);
}

bool gp_host_receive(const gp_message_t *m, MPI_Status *status, int *code)
{
    admitted_t a;
    MPI_Status seen = gp_engine.empty_status;
    if (!may_wait_in_mpi() || !admit(m, GP_OP_RECV, &a) || a.comm->id == GP_COMM_FOREIGN)
        return false;
    gp_receipt_t receipt;
    describe(&receipt, m, GP_OP_RECV, &a, gp_now());
    gp_receipt_handle_t receipt_handle = gp_receipt_open(&receipt);
    *code = GP_ERROR_OF(GP_WIDEST(PMPI_Recv)((void *)m->buffer, m->count, m->type, m->peer, m->tag,
                                             m->comm, &seen));
    size_t bytes = gp_status_bytes(&seen);
    if (*code == MPI_SUCCESS && bytes == 0) {
        *code = await_header(m, a.comm, &receipt, receipt_handle, &seen, status);
        return true;
    }
    receipt.peer = gp_comm_world_rank(a.comm, seen.MPI_SOURCE);
    receipt.tag = seen.MPI_TAG;
    receipt.bytes = gp_min(receipt.bytes, bytes);
    close_receipt(receipt_handle, &receipt, *code);
    gp_status_copy(&seen, status);
    return true;
}
