#include "engine/pt2pt/send.h"

#include "base/clock.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/pt2pt/bypass.h"
#include "engine/pt2pt/eager_limit.h"
#include "engine/pt2pt/handover.h"
#include "engine/pt2pt/outbox.h"
#include "engine/pt2pt/outcome.h"
#include "engine/pt2pt/packing.h"
#include "engine/pt2pt/payload.h"
#include "engine/pt2pt/rndv_send.h"
#include "engine/route/costs.h"
#include "plan/plan.h"

typedef enum send_mode { STANDARD, SYNCHRONOUS, BUFFERED } send_mode_t;

static struct {
    gp_header_t header;
    union {
        gp_rts_t rts;
        gp_outbox_place_t place;
        char payload[GP_EAGER_MAX];
    };
} outgoing;

static send_mode_t mode_of(const gp_request_t *request)
{
    switch (request->message.call) {
    case GP_CALL_Ssend:
    case GP_CALL_Issend:
    case GP_CALL_Ssend_init:
        return SYNCHRONOUS;
    case GP_CALL_Bsend:
    case GP_CALL_Ibsend:
    case GP_CALL_Bsend_init:
        return BUFFERED;
    default:
        return STANDARD; /* ready sends too */
    }
}

static bool is_blocking(const gp_request_t *request)
{
    switch (request->message.call) {
    case GP_CALL_Send:
    case GP_CALL_Ssend:
    case GP_CALL_Rsend:
    case GP_CALL_Bsend:
    case GP_CALL_Sendrecv:
    case GP_CALL_Sendrecv_replace:
    case GP_CALL_gpupath_send:
        return true;
    default:
        return false;
    }
}

static bool give_to_mpi_as(send_mode_t mode, gp_request_t *request, const void *buffer,
                           gp_count_t count, MPI_Datatype type)
{
    const gp_message_t *m = &request->message;
    if (m->call == GP_CALL_Bsend) /* it never waits, and if the buffer is full MPI names the call */
        request->error.code =
            GP_ERROR_OF(GP_WIDEST(PMPI_Bsend)(buffer, count, type, m->peer, m->tag, m->comm));
    else
        request->error.code = GP_ERROR_OF((mode == SYNCHRONOUS ? GP_WIDEST(PMPI_Issend)
                                           : mode == BUFFERED  ? GP_WIDEST(PMPI_Ibsend)
                                                               : GP_WIDEST(PMPI_Isend))(
            buffer, count, type, m->peer, m->tag, m->comm, &request->inner));
    return request->error.code == MPI_SUCCESS;
}

static bool give_to_mpi(gp_request_t *request, const void *buffer, gp_count_t count,
                        MPI_Datatype type)
{
    return give_to_mpi_as(mode_of(request), request, buffer, count, type);
}

static bool post_placeholder(gp_request_t *request)
{
    return give_to_mpi(request, NULL, 0, request->message.type);
}

static void send_header(gp_request_t *request, gp_header_kind_t kind, size_t trailing_bytes)
{
    outgoing.header = (gp_header_t){
        .comm = request->comm->id,
        .bytes = kind == GP_HEADER_FAILED ? 0 : request->view.bytes,
        .copy_ns = request->receipt.move_ns,
        .source = request->comm->rank,
        .tag = request->message.tag,
        .kind = kind,
        .memory = request->receipt.memory,
        .gpu = request->receipt.gpu,
        .flags = request->receipt.flags & (GP_FLAG_PACKED | GP_FLAG_PIECEMEAL),
        .claim = request->claim,
        .prefetch = kind == GP_HEADER_RTS && !request->claim &&
                    request->view.bytes <= gp_engine.settings.eager &&
                    mode_of(request) != SYNCHRONOUS,
        .blocking = is_blocking(request),
        .handover = request->handover,
    };
    gp_control_send(request->receipt.peer, GP_MSG_HEADER, &outgoing,
                    sizeof outgoing.header + trailing_bytes,
                    kind == GP_HEADER_FAILED ? NULL : &request->unsent);
}

/* An ordinary message from a host copy, which any receiver can take. */
static void send_copy(gp_request_t *request)
{
    gp_buffer_t copy;
    if (!gp_request_read_host_type(request) ||
        !gp_request_make_temporary(request, request->view.bytes, false, &copy) ||
        !gp_request_move(request, GP_PACK, &copy, request->view.bytes))
        return;
    gp_packed_t packed = gp_packed(request->view.bytes);
    give_to_mpi(request, copy.address, packed.count, packed.type);
    gp_packed_release(&packed);
}

static void send_eager(gp_request_t *request)
{
    gp_receipt_through_mpi(&request->receipt, GP_PATH_STAGED, GP_REASON_SMALL_MESSAGE);
    gp_buffer_t payload = gp_host_buffer(outgoing.payload);
    if (!gp_request_move(request, GP_PACK, &payload, request->view.bytes) ||
        !post_placeholder(request))
        return;
    send_header(request, GP_HEADER_EAGER, request->view.bytes);
    uint64_t now = gp_now();
    if (mode_of(request) != SYNCHRONOUS)
        request->ended_ns = now;
    if (request->choice.entry) /* the receiver's copy is taken to cost what this one did */
        gp_estimator_add(&request->choice.entry->estimator, GP_CANDIDATE_STAGED,
                         2 * request->receipt.move_ns,
                         gp_engine.started_ns + request->receipt.start_ns, now);
}

static void send_rts(gp_request_t *request)
{
    gp_rndv_send_await(request, is_blocking(request));
    send_header(request, GP_HEADER_RTS, gp_rts_bytes(&outgoing.rts));
}

static void start_rendezvous(gp_request_t *request)
{
    send_mode_t mode = gp_engine.interposed ? mode_of(request) : SYNCHRONOUS;
    if (!gp_rts_prepare(request, is_blocking(request), &outgoing.rts) ||
        !give_to_mpi_as(mode, request, NULL, 0, request->message.type)) {
        gp_packing_await(request);
        return;
    }
    send_rts(request);
    if (!gp_engine.interposed && request->comm->id != GP_COMM_PRIVATE)
        gp_bypass_watch_send(request);
}

/* A large one waits for its receive, by which time its receiver has read the one before. */
static void send_from_outbox(gp_request_t *request)
{
    const bool waits = request->view.bytes > gp_engine.settings.eager;
    gp_request_set_outcome(request, &request->letter->outcome);
    request->receipt.memory = request->letter->memory;
    request->receipt.gpu = request->letter->gpu;
    outgoing.place = request->letter->place;
    if (!give_to_mpi_as(waits ? SYNCHRONOUS : STANDARD, request, NULL, 0, request->message.type))
        return;
    send_header(request, GP_HEADER_OUTBOX, sizeof outgoing.place);
    request->letter->place.outbox = NULL;
}

/* MPI has been given a copy of the message, and is left to finish with that by itself. */
static void leave_copy_to_mpi(gp_request_t *request)
{
    if (request->inner == MPI_REQUEST_NULL)
        return;
    gp_request_t *rest = gp_request_create(GP_KIND_SEND, &request->message, request->comm);
    gp_request_set_state(rest, GP_REQ_IN_MPI);
    rest->inner = request->inner;
    rest->copy = request->copy;
    request->inner = MPI_REQUEST_NULL;
    request->copy = NULL;
    gp_request_abandon(rest);
}

/* Without the interposer, its receive may be MPI's own. So the payload goes as an ordinary message.
 */
static void send_small_copy(gp_request_t *request)
{
    gp_receipt_through_mpi(&request->receipt, GP_PATH_STAGED, GP_REASON_SMALL_MESSAGE);
    send_copy(request);
    leave_copy_to_mpi(request);
}

/* False if gpupath is to move it. */
static bool hand_over(gp_request_t *request)
{
    const size_t bytes = request->view.bytes;
    const int rank = request->receipt.peer;
    if (!gp_engine.hands_over || !gp_handover_takes_kind(request))
        return false;
    const bool chosen = gp_movers_choose_mpi(rank, bytes);
    const bool must_not_wait = bytes <= gp_engine.settings.eager && mode_of(request) != SYNCHRONOUS;
    if (!chosen || !gp_handover_suits(request) ||
        (must_not_wait && !gp_mpi_is_eager(rank, bytes, request->transfer.context))) {
        request->handover = chosen ? GP_HANDOVER_REFUSED : GP_HANDOVER_NOT_CHOSEN;
        return false;
    }
    gp_handover_watch(request, request->view.buffer.address);
    give_to_mpi(request, request->view.buffer.address, GP_HANDED_OVER_DATA(request));
    return true;
}

/* The receiver's kernel can fetch it with one hop in place of two, and many at once. */
static void send_small(gp_request_t *request)
{
    gp_endpoint_t *endpoint = gp_endpoint_connect(request->receipt.peer);
    /* After a nonblocking call, this rank may not be there to revoke it. */
    if (endpoint && endpoint->doorbell.works && request->view.buffer.memory == GP_MEMORY_DEVICE &&
        !request->from_copy && (is_blocking(request) || endpoint->takes_small_offers == GP_YES))
        request->choice =
            gp_choose_by_cost(endpoint->rank, request->view.bytes,
                              GP_COST_AT_SENDER | (is_blocking(request) ? GP_COST_BLOCKING : 0) |
                                  (request->view.spread.layout ? GP_COST_INDIRECT : 0));
    if (request->choice.entry &&
        gp_transport_is(gp_candidates[request->choice.candidate].path, GP_ONE_SIDED) &&
        gp_rts_in_place(request, &outgoing.rts))
        request->claim = gp_shm_queue_set_claim(&endpoint->out);
    if (!request->claim)
        send_eager(request);
    else if (post_placeholder(request))
        send_rts(request);
    else
        gp_shm_queue_take_claim(&endpoint->out, request->claim);
}

/* Through the ring, its copy to the receiver's GPU overlaps the one that leaves this buffer. But
 * beside a held stream it could queue there behind a copy that is stalled. */
static bool receiver_wants_offer(const gp_request_t *request)
{
    const gp_message_t *m = &request->message;
    const gp_view_t *view = &request->view;
    if (view->bytes < GP_HOST_OFFER_MIN || view->derived || mode_of(request) == BUFFERED ||
        request->comm->id == GP_COMM_FOREIGN || gp_any_queue_is_held() ||
        (size_t)(gp_type_extent(m->type) * m->count) != view->bytes)
        return false;
    return gp_endpoint_wants_host_offers(request->receipt.peer);
}

static void send_from_gpu(gp_request_t *request)
{
    bool foreign = request->comm->id == GP_COMM_FOREIGN;
    if (foreign || mode_of(request) == BUFFERED) {
        gp_receipt_through_mpi(&request->receipt, GP_PATH_STAGED,
                               foreign ? GP_REASON_FOREIGN_COMM : GP_REASON_BUFFERED);
        send_copy(request);
    } else if (hand_over(request)) {
        return;
    } else if (gp_plan_is_eager(request->view.bytes, (gp_path_t)gp_engine.settings.path,
                                gp_engine.settings.eager)) {
        (gp_engine.interposed ? send_small : send_small_copy)(request);
    } else {
        start_rendezvous(request);
    }
}

bool gp_send_may_copy(const gp_request_t *request)
{
    return request->view.bytes <= gp_engine.settings.eager || request->view.spread.layout ||
           request->from_copy || request->comm->id == GP_COMM_FOREIGN ||
           mode_of(request) == BUFFERED;
}

/* The receiver would wait for ever. A collective's own messages are kept in step by its context. */
static bool tell_receiver(gp_request_t *request)
{
    const gp_message_t *m = &request->message;
    MPI_Request placeholder;
    if (!request->error.why || request->comm->id == GP_COMM_FOREIGN ||
        request->comm->id == GP_COMM_PRIVATE ||
        PMPI_Isend(NULL, 0, MPI_BYTE, m->peer, m->tag, m->comm, &placeholder) != MPI_SUCCESS)
        return false;
    PMPI_Request_free(&placeholder);
    send_header(request, GP_HEADER_FAILED,
                (size_t)(stpcpy(outgoing.payload, request->error.why) + 1 - outgoing.payload));
    return true;
}

void gp_send_post(gp_request_t *request)
{
    const gp_message_t *m = &request->message;
    gp_request_record(request, GP_OP_SEND, gp_call_began(m->call));
    if (m->peer == MPI_PROC_NULL) {
        post_placeholder(request);
    } else if (request->letter && request->letter->broken) {
        gp_request_fail_cuda(request, "its stream", request->letter->broken);
    } else if (request->letter && request->letter->place.outbox) {
        send_from_outbox(request);
    } else if (request->view.bytes == 0) {
        gp_receipt_through_mpi(&request->receipt, GP_PATH_HOST, GP_REASON_EMPTY);
        if (post_placeholder(request) && request->comm->id != GP_COMM_FOREIGN)
            send_header(request, GP_HEADER_EMPTY, 0);
    } else if (request->view.by_gpu) {
        if (gp_request_can_use(request, request->view.bytes))
            send_from_gpu(request);
    } else {
        gp_receipt_through_mpi(&request->receipt, GP_PATH_HOST, GP_REASON_HOST_BUFFER);
        if (request->from_copy)
            send_copy(request);
        else if (receiver_wants_offer(request))
            start_rendezvous(request);
        else
            give_to_mpi(request, m->buffer, m->count, m->type);
    }
    if (request->error.code != MPI_SUCCESS) {
        request->receiver_told = tell_receiver(request);
        request->receipt.flags |= request->receiver_told ? 0 : GP_FLAG_UNPOSTED;
        gp_request_complete(request);
    } else if (gp_request_is(request, GP_REQ_NEW)) {
        gp_request_set_state(request, GP_REQ_IN_MPI);
    }
}
