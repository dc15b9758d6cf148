#include "engine/send.h"

#include "base/clock.h"
#include "engine/control.h"
#include "plan/plan.h"

#include <stdlib.h>

typedef enum send_mode { STANDARD, SYNCHRONOUS, BUFFERED, REPLACING } send_mode_t;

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
    case GP_CALL_Sendrecv_replace:
    case GP_CALL_Isendrecv_replace:
        return REPLACING;
    default:
        return STANDARD; /* ready sends too */
    }
}

static bool give_to_mpi(gp_request_t *request, const void *buffer, int count, MPI_Datatype type)
{
    const gp_message_t *m = &request->message;
    send_mode_t mode = mode_of(request);
    request->error.code = (mode == SYNCHRONOUS ? PMPI_Issend
                           : mode == BUFFERED  ? PMPI_Ibsend
                                               : PMPI_Isend)(buffer, count, type, m->peer, m->tag,
                                                            m->comm, &request->inner);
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
        .impatient = kind == GP_NOTE_OFFER && request->view.bytes <= gp_engine.settings.eager &&
                     mode_of(request) != SYNCHRONOUS,
    };
    gp_control_send(request->receipt.peer, GP_PORT_NOTE, &outbox,
                    sizeof outbox.note + trailing_bytes, &request->unfinished);
}

static bool copy_down(gp_request_t *request, void *to)
{
    uint64_t began = gp_now();
    CUresult result = gp_context_read(request->transfer.context, to, request->view.buffer.address,
                                      request->view.bytes);
    request->receipt.move_ns = gp_now() - began;
    if (result != CUDA_SUCCESS)
        gp_request_fail_cuda(request, "copying the message from the GPU", result);
    return result == CUDA_SUCCESS;
}

/* An ordinary message from a host copy, which any receiver can take. */
static void send_copy(gp_request_t *request)
{
    const gp_message_t *m = &request->message;
    const gp_view_t *view = &request->view;
    bool dense = view->by_gpu || gp_type_is_dense(m->type, m->count);
    int room = 0;
    if (!dense)
        PMPI_Pack_size(m->count, m->type, m->comm, &room);
    if (dense || (room > 0 && (size_t)room >= view->bytes))
        request->copy = malloc(dense ? view->bytes : (size_t)room);
    if (!request->copy) {
        gp_request_fail(request, MPI_ERR_NO_MEM, "cannot make a host copy of %zu bytes",
                        view->bytes);
        return;
    }
    if (!dense) {
        int packed = 0;
        request->error.code =
            PMPI_Pack(m->buffer, m->count, m->type, request->copy, room, &packed, m->comm);
        if (request->error.code == MPI_SUCCESS)
            give_to_mpi(request, request->copy, packed, MPI_PACKED);
        return;
    }
    if (!view->by_gpu)
        memcpy(request->copy, view->buffer.address, view->bytes);
    else if (!copy_down(request, request->copy))
        return;
    give_to_mpi(request, gp_displaced(request->copy, -view->first_byte), m->count, m->type);
}

static void send_inline(gp_request_t *request)
{
    gp_request_set_path(request, GP_PATH_STAGED, GP_REASON_SMALL_MESSAGE);
    if (!copy_down(request, outbox.payload) || !post_placeholder(request))
        return;
    send_note(request, GP_NOTE_INLINE, request->view.bytes);
    if (mode_of(request) != SYNCHRONOUS)
        request->ended_ns = gp_now();
}

static void send_offer(gp_request_t *request)
{
    gp_transfer_t *transfer = &request->transfer;
    if (!post_placeholder(request))
        return;
    transfer->rank = request->receipt.peer;
    outbox.offer = (gp_offer_t){.sender = transfer,
                                .address = transfer->buffer.address,
                                .node = gp_engine.node.id,
                                .machine = gp_engine.node.machine,
                                .gpu = transfer->context->gpu,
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
    send_mode_t mode = mode_of(request);
    bool foreign = request->comm->id == GP_COMM_FOREIGN;
    if (foreign || mode == BUFFERED || mode == REPLACING) {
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
        if (mode_of(request) == REPLACING)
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
    request->ended_ns = gp_now();
    request->unfinished--;
    gp_engine.awaited--;
}
