#include "engine/watch/plain.h"

#include "engine/core/error.h"
#include "engine/datatype/datatype.h"
#include "engine/taps/sightings.h"
#include "engine/trace/recent.h"

bool gp_plain_begin(gp_plain_t *plain, const gp_message_t *m, gp_op_t op)
{
    if (gp_engine.threaded || m->count <= 0 || m->peer == MPI_PROC_NULL ||
        m->comm == MPI_COMM_NULL || !m->comm)
        return false;
    const size_t bytes = gp_type_plain_size(m->type) * (size_t)m->count;
    if (!bytes || bytes >= GP_SHORTEST_SIGHTED || !m->buffer)
        return false;
    const uint64_t now = gp_now();
    const gp_memory_t memory = gp_recent_look(m->buffer, now)->memory;
    if (gp_memory_on_gpu(memory))
        return false;
    gp_receipt_t *receipt = &plain->receipt;
    plain->comm = gp_comm_of(m->comm);
    gp_receipt_init(receipt, op, m->call);
    gp_receipt_address(receipt, m, plain->comm, now);
    gp_receipt_through_mpi(receipt, GP_PATH_HOST, GP_REASON_HOST_BUFFER);
    receipt->bytes = bytes;
    receipt->memory = memory;
    receipt->mover = GP_MOVER_MPI;
    receipt->site = gp_site_of(m->caller, m->call);
    receipt->awaited = GP_AWAITED_SURELY;
    plain->handle = gp_receipt_open(receipt);
    return true;
}

void gp_plain_end(gp_plain_t *plain, int code, const MPI_Status *status)
{
    gp_receipt_t *receipt = &plain->receipt;
    receipt->blocked_ns = receipt->move_ns = gp_now() - gp_engine.started_ns - receipt->start_ns;
    receipt->state = gp_state_after(code);
    if (receipt->state == GP_STATE_FAILED)
        receipt->flags |= GP_FLAG_UNPOSTED;
    else if (receipt->op == GP_OP_RECV)
        gp_receipt_matched(receipt, plain->comm, status);
    gp_receipt_close(plain->handle, receipt);
}
