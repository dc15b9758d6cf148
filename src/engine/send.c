#include "engine/send.h"

#include "base/clock.h"
#include "engine/control.h"
#include "plan/plan.h"

typedef enum send_mode { STANDARD, SYNCHRONOUS, BUFFERED } send_mode_t;

static struct {
    gp_note_t note;
    union {
        gp_offer_t offer;
        char payload[GP_EAGER_MAX];
    };
} outbox;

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

static bool give_to_mpi(gp_request_t *request, const void *buffer, gp_count_t count,
                        MPI_Datatype type)
{
    const gp_message_t *m = &request->message;
    send_mode_t mode = mode_of(request);
    request->error.code = (mode == SYNCHRONOUS ? GP_WIDEST(PMPI_Issend)
                           : mode == BUFFERED  ? GP_WIDEST(PMPI_Ibsend)
                                               : GP_WIDEST(PMPI_Isend))(
        buffer, count, type, m->peer, m->tag, m->comm, &request->inner);
    return request->error.code == MPI_SUCCESS;
}

static bool post_placeholder(gp_request_t *request)
{
    return give_to_mpi(request, NULL, 0, request->message.type);
}

static void send_note(gp_request_t *request, gp_note_kind_t kind, size_t trailing_bytes)
{
    outbox.note = (gp_note_t){
        .comm = request->comm->id,
        .bytes = request->view.bytes,
        .copy_ns = request->receipt.move_ns,
        .source = request->comm->rank,
        .tag = request->message.tag,
        .kind = kind,
        .memory = request->receipt.memory,
        .gpu = request->receipt.gpu,
        .flags = gp_view_flags(&request->view),
        .impatient = kind == GP_NOTE_OFFER && request->view.bytes <= gp_engine.settings.eager &&
                     mode_of(request) != SYNCHRONOUS,
    };
    gp_control_send(request->receipt.peer, GP_PORT_NOTE, &outbox,
                    sizeof outbox.note + trailing_bytes, &request->unfinished);
}

static bool pack_aside(gp_request_t *request, bool on_gpu, gp_buffer_t *packed)
{
    return gp_request_make_room(request, request->view.bytes, on_gpu, packed) &&
           gp_request_move(request, GP_PACK, packed, request->view.bytes);
}

/* An ordinary message from a host copy, which any receiver can take. */
static void send_copy(gp_request_t *request)
{
    gp_buffer_t copy;
    if (!gp_request_read_host_type(request) || !pack_aside(request, false, &copy))
        return;
    gp_packed_t packed = gp_packed(request->view.bytes);
    give_to_mpi(request, copy.address, packed.count, packed.type);
    gp_packed_release(&packed);
}

static void send_inline(gp_request_t *request)
{
    gp_request_set_path(request, GP_PATH_STAGED, GP_REASON_SMALL_MESSAGE);
    gp_buffer_t payload = gp_host_buffer(outbox.payload);
    if (!gp_request_move(request, GP_PACK, &payload, request->view.bytes) ||
        !post_placeholder(request))
        return;
    send_note(request, GP_NOTE_INLINE, request->view.bytes);
    if (mode_of(request) != SYNCHRONOUS)
        request->ended_ns = gp_now();
}

static void send_offer(gp_request_t *request)
{
    gp_transfer_t *transfer = &request->transfer;
    bool in_place = !request->view.spread.layout && !request->from_copy;
    if ((!in_place && !pack_aside(request, true, &transfer->buffer)) || !post_placeholder(request))
        return;
    transfer->rank = request->receipt.peer;
    outbox.offer = (gp_offer_t){.sender = transfer,
                                .address = transfer->buffer.address,
                                .node = gp_engine.node.id,
                                .machine = gp_engine.node.machine,
                                .gpu = transfer->context->gpu,
                                .memory = transfer->buffer.memory,
                                .preferred = (uint8_t)gp_engine.settings.path};
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path])
            gp_transports[path]->offer(transfer, &outbox.offer);
    request->unfinished++;
    gp_engine.awaited++;
    send_note(request, GP_NOTE_OFFER, sizeof outbox.offer);
}

static void send_from_gpu(gp_request_t *request)
{
    bool foreign = request->comm->id == GP_COMM_FOREIGN;
    if (foreign || mode_of(request) == BUFFERED) {
        gp_request_set_path(request, GP_PATH_STAGED,
                            foreign ? GP_REASON_FOREIGN_COMM : GP_REASON_BUFFERED);
        send_copy(request);
    } else if (gp_plan_is_eager(request->view.bytes, (gp_path_t)gp_engine.settings.path,
                                gp_engine.settings.eager)) {
        send_inline(request);
    } else {
        send_offer(request);
    }
}

void gp_send_post(gp_request_t *request)
{
    const gp_message_t *m = &request->message;
    gp_request_record(request, GP_OP_SEND, gp_now());
    if (m->peer == MPI_PROC_NULL) {
        post_placeholder(request);
    } else if (request->view.bytes == 0) {
        gp_request_set_path(request, GP_PATH_HOST, GP_REASON_EMPTY);
        if (post_placeholder(request) && request->comm->id != GP_COMM_FOREIGN)
            send_note(request, GP_NOTE_EMPTY, 0);
    } else if (request->view.by_gpu) {
        send_from_gpu(request);
    } else {
        gp_request_set_path(request, GP_PATH_HOST, GP_REASON_HOST_BUFFER);
        if (request->from_copy)
            send_copy(request);
        else
            give_to_mpi(request, m->buffer, m->count, m->type);
    }
    if (request->error.code != MPI_SUCCESS) {
        request->receipt.flags |= GP_FLAG_UNPOSTED;
        gp_request_complete(request);
    }
}

void gp_send_on_result(const gp_result_t *result)
{
    gp_request_t *request = GP_OWNER(result->sender, gp_request_t, transfer);
    gp_request_set_outcome(request, &result->outcome);
    if (result->outcome.link.class_ == GP_LINK_NIC)
        request->receipt.link.nvlinks = result->outcome.sender_nic;
    if (result->bytes < request->view.bytes)
        request->receipt.state = GP_STATE_TRUNCATED;
    request->receipt.bytes = result->bytes;
    request->receipt.peer_memory = result->memory;
    request->receipt.peer_gpu = result->gpu;
    gp_request_free_room(request);
    request->ended_ns = gp_now();
    request->unfinished--;
    gp_engine.awaited--;
}
