#include "engine/watch/plain.h"

#include "engine/core/error.h"
#include "engine/datatype/datatype.h"
#include "engine/taps/sightings.h"
#include "engine/trace/recent.h"

bool gp_plain_begin(gp_plain_t *plain, const gp_message_t *m, gp_op_t op)
{
    enum { TINY = 256 };
    if (gp_engine.threaded || m->count <= 0 || m->peer == MPI_PROC_NULL ||
        m->comm == MPI_COMM_NULL || !m->comm)
        return false;
    const size_t bytes = gp_type_plain_size(m->type) * (size_t)m->count;
    if (!bytes || bytes >= GP_SHORTEST_SIGHTED || !m->buffer)
        return false;
    const bool untimed =
        m->call == GP_CALL_Send && bytes <= TINY && gp_recent_was_host(m->buffer, op);
    const uint64_t now = untimed ? gp_recent[op].used_ns : gp_now();
    const gp_memory_t memory =
        untimed ? gp_recent[op].memory : gp_recent_memory(m->buffer, op, now);
    if (gp_memory_on_gpu(memory))
        return false;
    gp_receipt_t *receipt = &plain->receipt;
    plain->untimed = untimed ? m->buffer : NULL;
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
    const uint64_t now = gp_now();
    if (plain->untimed) {
        receipt->start_ns = now - gp_engine.started_ns - 1;
        receipt->memory = gp_recent_memory(plain->untimed, GP_OP_SEND, now);
    }
    if (gp_memory_on_gpu(receipt->memory)) { /* the address has been given to a GPU since */
        receipt->path = GP_PATH_NONE;
        receipt->reason = GP_REASON_UNOBSERVED;
        receipt->link = gp_link_of_mpi(GP_PATH_NONE);
    }
    receipt->move_ns = now - gp_engine.started_ns - receipt->start_ns;
    receipt->state = gp_state_after(code);
    if (receipt->state == GP_STATE_FAILED)
        receipt->flags |= GP_FLAG_UNPOSTED;
    else if (receipt->op == GP_OP_RECV)
        gp_receipt_matched(receipt, plain->comm, status);
    gp_receipt_close(plain->handle, receipt);
}
