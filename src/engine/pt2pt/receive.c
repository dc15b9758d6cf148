#include "engine/pt2pt/receive.h"

#include "base/clock.h"
#include "cuda/stall.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/pt2pt/bounce.h"
#include "engine/pt2pt/handover.h"
#include "engine/pt2pt/outbox.h"
#include "engine/pt2pt/outcome.h"
#include "engine/pt2pt/packing.h"
#include "engine/pt2pt/payload.h"

static GP_LIST_DEFINE(postponed);

/* MPI has done with whatever the receive was posted on. */
static void release_target(gp_request_t *receive, size_t bytes_landed)
{
    gp_handover_let_be(receive);
    if (!receive->bounce)
        return;
    gp_bounce_give(receive->bounce, bytes_landed);
    receive->bounce = NULL;
}

static int give_to_mpi(gp_request_t *receive, void *target, gp_count_t count, MPI_Datatype type,
                       MPI_Message *matched)
{
    const gp_message_t *m = &receive->message;
    return GP_ERROR_OF(matched
                           ? GP_WIDEST(PMPI_Imrecv)(target, count, type, matched, &receive->inner)
                           : GP_WIDEST(PMPI_Irecv)(target, count, type, m->peer, m->tag, m->comm,
                                                   &receive->inner));
}

/* Its own buffer is left untouched by a placeholder, so it serves either mover. */
static bool lands_in_place(const gp_request_t *receive)
{
    return gp_engine.hands_over &&
           gp_movers_expect_mpi(gp_comm_world_rank(receive->comm, receive->message.peer),
                                receive->view.bytes) &&
           gp_handover_suits(receive);
}

/* An empty receive too: MPI is given no other address on a GPU. */
static bool needs_bounce(const gp_request_t *receive)
{
    return gp_memory_on_gpu(receive->view.buffer.memory) &&
           receive->message.peer != MPI_PROC_NULL && !lands_in_place(receive);
}

/* On `bytes` of its bounce buffer, if it has one. */
static bool start(gp_request_t *receive, MPI_Message *matched, size_t bytes)
{
    const gp_message_t *m = &receive->message;
    if (receive->bounce) {
        gp_packed_t packed = gp_bounce_post(receive->bounce, bytes);
        receive->error.code =
            give_to_mpi(receive, receive->bounce->data, packed.count, packed.type, matched);
        gp_bounce_posted(receive->bounce, &packed);
    } else if (gp_memory_on_gpu(receive->view.buffer.memory) && m->peer != MPI_PROC_NULL) {
        gp_handover_watch(receive, receive->view.buffer.address);
        receive->error.code = give_to_mpi(receive, receive->view.buffer.address,
                                          GP_HANDED_OVER_DATA(receive), matched);
    } else {
        receive->error.code = give_to_mpi(receive, (void *)m->buffer, m->count, m->type, matched);
    }
    if (receive->error.code != MPI_SUCCESS)
        release_target(receive, 0);
    else
        gp_request_set_state(receive, GP_REQ_POSTED);
    return receive->error.code == MPI_SUCCESS;
}

bool gp_receive_start(gp_request_t *receive, MPI_Message *matched, size_t bytes)
{
    bytes = gp_min(bytes, receive->view.bytes);
    if (!needs_bounce(receive) || (receive->bounce = gp_bounce_take(bytes)))
        return start(receive, matched, bytes);
    gp_request_fail(receive, MPI_ERR_NO_MEM,
                    "there is no host address space for a message of %zu bytes", bytes);
    return false;
}

bool gp_receive_reserve(gp_request_t *receive)
{
    return !needs_bounce(receive) || (receive->bounce = gp_bounce_reserve(receive->view.bytes));
}

bool gp_receive_start_reserved(gp_request_t *receive)
{
    return start(receive, NULL, receive->view.bytes);
}

bool gp_receive_start_late(gp_request_t *receive)
{
    if (needs_bounce(receive) && !(receive->bounce = gp_bounce_take(receive->view.bytes)))
        return false;
    if (!start(receive, NULL, receive->view.bytes))
        gp_abort_job("MPI refused a receive that %s had accepted",
                     gp_call_name(receive->message.call));
    return true;
}

static void complete(gp_request_t *receive, size_t bytes)
{
    receive->receipt.peer = gp_comm_world_rank(receive->comm, receive->status.MPI_SOURCE);
    receive->receipt.tag = receive->status.MPI_TAG;
    receive->receipt.bytes = bytes;
    gp_request_complete(receive);
}

static void unpack_from_host(gp_request_t *receive, const void *from, size_t bytes)
{
    gp_buffer_t packed = gp_host_buffer(from);
    gp_request_move(receive, GP_UNPACK, &packed, bytes);
}

static void ask_for_offers(int sender)
{
    if (gp_engine.settings.learn && gp_endpoint_connect(sender))
        gp_control_send(sender, GP_MSG_HOST_OFFERS, "", 1, NULL);
}

/* Where the sender may hand over, nothing here tells a host buffer's message from a device's. */
static void take_from_bounce(gp_request_t *receive, size_t bytes)
{
    const bool foreign = receive->comm->id == GP_COMM_FOREIGN;
    const int sender = gp_comm_world_rank(receive->comm, receive->status.MPI_SOURCE);
    const bool either = gp_engine.hands_over && !foreign && receive->comm->id != GP_COMM_PRIVATE &&
                        gp_movers_ever_mpi(sender);
    gp_receipt_through_mpi(&receive->receipt, GP_PATH_STAGED,
                           foreign  ? GP_REASON_FOREIGN_COMM
                           : either ? GP_REASON_MPI_TO_HOST
                                    : GP_REASON_HOST_SENDER);
    gp_request_matched(receive, bytes);
    if (gp_request_can_use(receive, bytes))
        unpack_from_host(receive, receive->bounce->data, bytes);
    if (!foreign && bytes >= GP_HOST_OFFER_MIN)
        ask_for_offers(sender);
    if (!either)
        return;
    receive->receipt.mover = GP_MOVER_MPI;
    receive->receipt.timing = GP_TIMING_INCLUDES_WAIT;
    receive->lesson = gp_handover_suits(receive) ? GP_LESSON_NONE : GP_LESSON_AWKWARD;
    gp_writer_set_flag(gp_engine.writer, GP_FILE_HANDED_OVER);
}

void gp_receive_postpone(void (*resume)(const void *), const void *argument, size_t bytes)
{
    gp_postpone(&postponed, resume, argument, bytes);
}

void gp_receive_progress(void)
{
    gp_postponed_resume(&postponed);
}

void gp_receive_await_gpu(gp_request_t *receive)
{
    if (gp_request_is(receive, GP_REQ_WAIT_GPU))
        return;
    gp_request_matched(receive, 0); /* what follows is no fault of its sender's */
    receive->ended_ns = 0;
    gp_request_set_state(receive, GP_REQ_WAIT_GPU);
}

static void land_later(const void *receive)
{
    gp_receive_landed(*(gp_request_t *const *)receive);
}

void gp_receive_landed(gp_request_t *receive)
{
    int cancelled;
    PMPI_Test_cancelled(&receive->status, &cancelled);
    if (cancelled) {
        release_target(receive, 0);
        receive->receipt.state = GP_STATE_CANCELLED;
        receive->receipt.bytes = 0;
        gp_request_complete(receive);
        return;
    }
    if (receive->message.peer == MPI_PROC_NULL) { /* MPICH 4.0 leaves these unset */
        receive->status.MPI_SOURCE = MPI_PROC_NULL;
        receive->status.MPI_TAG = MPI_ANY_TAG;
    }
    /* A truncated receive may report the sender's size. */
    size_t bytes = gp_min(gp_status_bytes(&receive->status), receive->view.bytes);
    if (receive->bounce && gp_write_would_stall(bytes)) {
        gp_receive_await_gpu(receive);
        gp_receive_postpone(land_later, (const void *)&receive, sizeof(gp_request_t *));
        return;
    }
    receive->receipt.bytes = bytes;
    if (receive->sighting && bytes) {
        gp_handover_judge(receive);
        gp_request_matched(receive, bytes);
    } else if (receive->bounce && bytes) {
        take_from_bounce(receive, bytes);
    } else {
        gp_receipt_through_mpi(&receive->receipt, GP_PATH_HOST,
                               bytes ? GP_REASON_HOST_BUFFER : GP_REASON_EMPTY);
        gp_request_matched(receive, bytes);
    }
    release_target(receive, bytes);
    complete(receive, bytes);
}

void gp_receive_truncated(gp_request_t *receive, size_t bytes_sent)
{
    gp_request_fail(receive, MPI_ERR_TRUNCATE, "rank %d sent %zu bytes to a buffer of %zu",
                    receive->status.MPI_SOURCE, bytes_sent, receive->view.bytes);
}

static void conclude(gp_request_t *receive, gp_unexpected_t *unexpected, size_t bytes)
{
    if (unexpected->header.bytes > receive->view.bytes)
        gp_receive_truncated(receive, unexpected->header.bytes);
    PMPI_Status_set_elements_x(&receive->status, MPI_BYTE, (MPI_Count)bytes);
    receive->receipt.peer_memory = unexpected->header.memory;
    receive->receipt.peer_gpu = unexpected->header.gpu;
    receive->receipt.bytes = bytes;
    if (unexpected->header.handover && bytes &&
        gp_movers_attend_to(unexpected->transfer.rank, &receive->receipt))
        receive->lesson = !gp_handover_takes_buffer(receive)                   ? GP_LESSON_AWKWARD
                          : unexpected->header.handover == GP_HANDOVER_REFUSED ? GP_LESSON_REFUSED
                                                                               : GP_LESSON_TIME;
    gp_unexpected_destroy(unexpected);
    complete(receive, bytes);
}

static void take_eager(gp_request_t *receive, const gp_unexpected_t *unexpected, size_t bytes)
{
    gp_unexpected_advise_sender(unexpected, receive->view.by_gpu &&
                                                receive->view.buffer.memory != GP_MEMORY_MANAGED);
    gp_request_set_outcome(receive, &unexpected->transfer.outcome);
    if (bytes && receive->error.code == MPI_SUCCESS && gp_request_read_host_type(receive))
        unpack_from_host(receive, unexpected->payload, bytes);
}

size_t gp_receive_accept(gp_request_t *receive, gp_unexpected_t *unexpected)
{
    size_t bytes = gp_min(unexpected->header.bytes, receive->view.bytes);
    release_target(receive, 0);
    gp_request_matched(receive, 0);
    gp_request_set_state(receive, GP_REQ_MOVING);
    unexpected->receive = receive;
    /* After a refusal the message is still taken, so that its sender does not wait. */
    return gp_request_can_use(receive, bytes) ? bytes : 0;
}

void gp_receive_take(gp_unexpected_t *unexpected, size_t bytes)
{
    gp_request_t *receive = unexpected->receive;
    if (unexpected->header.kind == GP_HEADER_EAGER)
        take_eager(receive, unexpected, bytes);
    else if (unexpected->header.kind == GP_HEADER_OUTBOX)
        gp_outbox_take(receive, unexpected, bytes);
    else if (unexpected->header.kind == GP_HEADER_FAILED)
        gp_request_fail(receive, MPI_ERR_OTHER, "rank %d could not send the message: %s",
                        receive->status.MPI_SOURCE, unexpected->payload);
    else
        gp_receipt_through_mpi(&receive->receipt, GP_PATH_HOST, GP_REASON_EMPTY);
    conclude(receive, unexpected, bytes);
}

static void on_unpacked(gp_request_t *receive, gp_unexpected_t *unexpected)
{
    conclude(receive, unexpected, unexpected->transfer.bytes);
}

void gp_receive_moved(gp_unexpected_t *unexpected)
{
    gp_request_t *receive = unexpected->receive;
    const gp_outcome_t *outcome = &unexpected->transfer.outcome;
    gp_request_set_outcome(receive, outcome);
    receive->transfer.setup_ns = unexpected->transfer.setup_ns;
    if (gp_transport_is(outcome->path, GP_TIMES_ITSELF) && outcome->cost_ns > outcome->move_ns)
        gp_receipt_add_delay(&receive->receipt, GP_DELAY_GPU_QUEUE,
                             outcome->cost_ns - outcome->move_ns);
    const size_t bytes = unexpected->transfer.bytes;
    if (!(receive->copy || receive->scratch) || receive->error.code != MPI_SUCCESS)
        receive->ended_ns = unexpected->transfer.ended_ns;
    else if (!gp_packing_start(receive, GP_UNPACK, bytes))
        gp_request_move(receive, GP_UNPACK, &unexpected->transfer.buffer, bytes);
    gp_packing_then(receive, on_unpacked, unexpected);
}
