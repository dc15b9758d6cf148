/* Opening and closing receipts. Needs the lock. */
#ifndef GP_ENGINE_TRACE_RECEIPT_H
#define GP_ENGINE_TRACE_RECEIPT_H

#include "base/clock.h"
#include "base/status.h"
#include "engine/core/comm.h"
#include "engine/core/job.h"
#include "engine/core/message.h"
#include "engine/trace/metadata.h"
#include "engine/trace/nvtx.h"
#include "engine/trace/sites.h"
#include "engine/trace/stay.h"
#include "plan/reason.h"

typedef struct gp_receipt_handle {
    gp_ticket_t ticket;
    uint64_t range;
} gp_receipt_handle_t;

/* Says which message a receipt is for, and when that was posted. */
static inline void gp_receipt_address(gp_receipt_t *receipt, const gp_message_t *message,
                                      gp_comm_t *comm, uint64_t began)
{
    receipt->comm = comm->id;
    receipt->peer = gp_comm_world_rank(comm, message->peer);
    receipt->tag = message->tag == MPI_ANY_TAG ? -1 : message->tag;
    receipt->start_ns = began - gp_engine.started_ns;
    receipt->thread = gp_thread_number();
}

/* From the status of a receive that MPI has completed, and whose state is set. */
static inline void gp_receipt_matched(gp_receipt_t *receipt, gp_comm_t *comm,
                                      const MPI_Status *status)
{
    if (receipt->state == GP_STATE_DONE)
        receipt->bytes = gp_min(receipt->bytes, gp_status_bytes(status));
    receipt->peer = gp_comm_world_rank(comm, status->MPI_SOURCE);
    receipt->tag = status->MPI_TAG;
}

/* For data that MPI carries: the program's own, or on the staged path a host copy of it. */
static inline void gp_receipt_through_mpi(gp_receipt_t *receipt, gp_path_t path, gp_reason_t reason)
{
    receipt->path = path;
    receipt->reason = reason;
    receipt->link = (gp_link_t){GP_LINK_MPI, 0};
    receipt->timing = path == GP_PATH_HOST ? GP_TIMING_INCLUDES_WAIT : GP_TIMING_GPU_COPIES;
}

/* A collective's own messages are in the totals only, and are never opened. */
static inline gp_receipt_handle_t gp_receipt_open(const gp_receipt_t *receipt)
{
    return (gp_receipt_handle_t){
        gp_writer_begin(gp_engine.writer, receipt),
        gp_engine.traced && !(receipt->flags & GP_FLAG_UNLISTED) ? gp_nvtx_begin(receipt) : 0};
}

static inline void gp_receipt_await(gp_receipt_handle_t receipt_handle, gp_awaited_t how)
{
    gp_writer_await(receipt_handle.ticket, how, gp_thread_number());
}

static inline void gp_receipt_close(gp_receipt_handle_t receipt_handle, gp_receipt_t *receipt)
{
    /* A receive's moving time holds the sender's copy. That was made while the receive waited for a
     * late sender, and is no part of the delay; or else perhaps before the receive was posted. */
    if (receipt->timing != GP_TIMING_INCLUDES_WAIT && receipt->delay == GP_DELAY_LATE_SENDER)
        receipt->delay_ns = gp_min(receipt->delay_ns, receipt->wait_ns);
    else if (receipt->timing != GP_TIMING_INCLUDES_WAIT)
        receipt->wait_ns = gp_max(receipt->wait_ns, receipt->delay_ns);
    if (gp_writer_end(gp_engine.writer, receipt_handle.ticket, receipt))
        gp_metadata_cuda();
    if (receipt_handle.range)
        gp_nvtx_end(receipt_handle.range, receipt);
    gp_engine.has_received |= receipt->op != GP_OP_SEND;
}

/* The program was blocked for `ns` before its message came, during which MPI may also have moved
 * `bytes_by_mpi`. A shorter wait could be latency, and a rank's first is the job starting up. */
static inline void gp_receipt_waited(gp_receipt_t *receipt, uint64_t ns, uint64_t bytes_by_mpi)
{
    enum { SHORTEST_NS = 250000, SLOWEST_NS_PER_BYTE = 10 };
    if (ns >= SHORTEST_NS + bytes_by_mpi * SLOWEST_NS_PER_BYTE && gp_engine.has_received)
        gp_receipt_add_delay(receipt, GP_DELAY_LATE_SENDER,
                             ns - bytes_by_mpi * SLOWEST_NS_PER_BYTE);
}

/* So that the report of a hung job can show a blocked probe. */
static inline void gp_receipt_show_probe(const gp_message_t *pattern, gp_comm_t *comm)
{
    gp_stay_is_probe(comm->id, gp_comm_world_rank(comm, pattern->peer),
                     pattern->tag == MPI_ANY_TAG ? -1 : pattern->tag);
}

static inline gp_receipt_handle_t gp_receipt_begin(gp_receipt_t *receipt, const void *caller)
{
    receipt->site = gp_site_of(caller, receipt->call);
    receipt->start_ns = gp_call_began(receipt->call) - gp_engine.started_ns;
    receipt->thread = gp_thread_number();
    return gp_receipt_open(receipt);
}

/* `wait_ns` may hold a wait that is known, before data could move. */
static inline void gp_receipt_end_collective(gp_receipt_t *receipt,
                                             gp_receipt_handle_t receipt_handle, bool failed)
{
    uint64_t elapsed = gp_now() - gp_engine.started_ns - receipt->start_ns;
    if (receipt->timing == GP_TIMING_INCLUDES_WAIT)
        receipt->move_ns = elapsed - receipt->wait_ns;
    receipt->wait_ns = elapsed - gp_min(elapsed, receipt->move_ns);
    if (receipt->awaited) /* a reduction's data passes twice */
        gp_receipt_waited(receipt, receipt->wait_ns, 2 * receipt->bytes);
    receipt->state = failed ? GP_STATE_FAILED : GP_STATE_DONE;
    gp_receipt_close(receipt_handle, receipt);
}

#endif
