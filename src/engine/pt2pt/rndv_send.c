#include "engine/pt2pt/rndv_send.h"

#include "base/clock.h"
#include "cuda/stall.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/pt2pt/outcome.h"
#include "engine/pt2pt/packing.h"
#include "engine/pt2pt/payload.h"
#include "engine/route/costs.h"
#include "engine/taps/ipc.h"
#include "transport/memory/exports.h"
#include "transport/memory/pattern.h"

/* By whether the program is waiting for it. A few eager sends would cost as much. */
static const uint64_t patience_ns[] = {250000, 25000};
static gp_list_t revocable[2] = {{&revocable[0], &revocable[0]}, {&revocable[1], &revocable[1]}};
static GP_LIST_DEFINE(postponed);

void gp_offer_describe(gp_transfer_t *transfer, gp_offer_t *offer)
{
    *offer = (gp_offer_t){.sender = transfer,
                          .address = transfer->buffer.address,
                          .node = gp_engine.node.id,
                          .machine = gp_engine.node.machine,
                          .memory = transfer->buffer.memory,
                          .preferred = (uint8_t)gp_engine.settings.path};
    if (transfer->context)
        offer->gpu = transfer->context->gpu;
    if (transfer->context && transfer->rank != gp_engine.rank && offer->preferred != GP_PATH_STAGED)
        offer->test_pattern = gp_test_pattern_offer(transfer->context, &gp_engine.settings);
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path])
            gp_transports[path]->offer(transfer, offer);
}

bool gp_rts_in_place(gp_request_t *request, gp_rts_t *rts)
{
    gp_transfer_t *transfer = &request->transfer;
    const gp_export_t *allocation = &rts->offer.allocation;
    transfer->rank = request->receipt.peer;
    rts->strided = request->view.spread.layout != NULL;
    if (request->from_copy || transfer->buffer.memory != GP_MEMORY_DEVICE ||
        gp_engine.settings.path == GP_PATH_STAGED || !gp_engine.settings.batch)
        return false;
    if (rts->strided && !gp_view_shape(&request->view, &rts->shape, &transfer->buffer.address))
        return false;
    gp_offer_describe(transfer, &rts->offer);
    return transfer->rank == gp_engine.rank ||
           (allocation->error == CUDA_SUCCESS &&
            gp_address(transfer->buffer.address) - allocation->base < allocation->bytes &&
            (!rts->strided || gp_address(transfer->buffer.address) + rts->shape.span <=
                                  allocation->base + allocation->bytes));
}

static bool pack(gp_request_t *request, bool at_once)
{
    gp_buffer_t *packed = &request->transfer.buffer;
    return gp_request_make_temporary(request, request->view.bytes, true, packed) &&
           ((!at_once && gp_packing_start(request, GP_PACK, request->view.bytes)) ||
            gp_request_move(request, GP_PACK, packed, request->view.bytes));
}

bool gp_rts_prepare(gp_request_t *request, bool blocking, gp_rts_t *rts)
{
    bool strided = request->view.spread.layout != NULL;
    bool near = gp_endpoint_connect(request->receipt.peer) != NULL;
    if (strided && near && gp_rts_in_place(request, rts))
        return true;
    if ((strided || request->from_copy) && !pack(request, blocking || request->from_copy))
        return false;
    request->transfer.rank = request->receipt.peer;
    request->transfer.bytes = request->view.bytes;
    request->transfer.may_copy_aside = near && !strided && !request->from_copy;
    rts->strided = false;
    gp_offer_describe(&request->transfer, &rts->offer);
    rts->offer.unready = request->packing != NULL;
    return true;
}

void gp_rndv_send_await(gp_request_t *request, bool blocking)
{
    gp_request_set_state(request, GP_REQ_WAIT_FIN);
    gp_errand_begin(&request->errand, request->transfer.rank, GP_ERRAND_SEND);
    if (request->claim)
        gp_list_append(&revocable[blocking], &request->transfer.node);
}

static void end(gp_request_t *request, uint64_t cost_ns)
{
    gp_errand_end(&request->errand);
    gp_packing_await(request);
    gp_request_free_temporary(request);
    request->ended_ns = gp_now();
    gp_request_set_state(request, GP_REQ_IN_MPI);
    if (request->choice.entry)
        request->choice.entry->last_ended = request->ended_ns;
    if (request->choice.entry && cost_ns)
        gp_estimator_add(&request->choice.entry->estimator, request->choice.candidate, cost_ns,
                         gp_engine.started_ns + request->receipt.start_ns, request->ended_ns);
}

static void send_stale_handles(int rank, const gp_buffer_t *buffer)
{
    CUipcMemHandle handle;
    for (size_t cursor = 0; gp_ipc_next_stale(buffer, &cursor, &handle);)
        gp_control_send(rank, GP_MSG_STALE_HANDLE, &handle, sizeof handle, NULL);
}

void gp_rndv_send_on_fin(int rank, const void *message)
{
    const gp_fin_t *fin = message;
    gp_request_t *request = GP_OWNER(fin->sender, gp_request_t, transfer);
    const bool blocked = fin->outcome.reason == GP_REASON_STALE_MAPPING;
    if (blocked)
        send_stale_handles(rank, &request->transfer.buffer);
    if (request->claim)
        gp_list_remove(&request->transfer.node);
    gp_request_set_outcome(request, &fin->outcome);
    if (fin->outcome.link.class_ == GP_LINK_NIC)
        request->receipt.link.number = fin->outcome.sender_nic;
    if (fin->bytes < request->view.bytes)
        request->receipt.state = GP_STATE_TRUNCATED;
    request->receipt.bytes = fin->bytes;
    request->receipt.peer_memory = fin->memory;
    request->receipt.peer_gpu = fin->gpu;
    if (!request->view.by_gpu && !gp_memory_on_gpu(fin->memory))
        gp_endpoint_find(request->transfer.rank)->wants_host_offers = false;
    end(request, blocked ? 0 : fin->outcome.cost_ns);
    if (request->claim)
        gp_endpoint_find(request->transfer.rank)->last_taken = request->ended_ns;
}

static void revoke_offer(gp_request_t *request, uint64_t waited)
{
    static struct {
        gp_revocation_t head;
        char payload[GP_EAGER_MAX];
    } message;
    gp_buffer_t payload = gp_host_buffer(message.payload);
    gp_receipt_through_mpi(&request->receipt, GP_PATH_STAGED, GP_REASON_SMALL_MESSAGE);
    bool read = gp_request_move(request, GP_PACK, &payload, request->view.bytes);
    message.head = (gp_revocation_t){.copy_ns = request->receipt.move_ns,
                                     .claim = request->claim,
                                     .error = read ? CUDA_SUCCESS : request->receipt.error,
                                     .flags = gp_view_flags(&request->view)};
    gp_control_send(request->transfer.rank, GP_MSG_REVOKE, &message,
                    sizeof message.head + request->view.bytes, &request->unsent);
    end(request, waited + 2 * request->receipt.move_ns);
}

/* One at a time, so that a receiver who has just come can take the rest. One that is working
 * through a long queue is given longer. */
static void revoke_overdue(gp_list_t *list, uint64_t patience)
{
    enum { TIMES_WHILE_BUSY = 100 };
    for (gp_transfer_t *transfer; (transfer = GP_LIST_FIRST(list, gp_transfer_t, node));) {
        gp_request_t *request = GP_OWNER(transfer, gp_request_t, transfer);
        gp_endpoint_t *receiver = gp_endpoint_find(transfer->rank);
        uint64_t posted = gp_engine.started_ns + request->receipt.start_ns;
        uint64_t now = gp_now();
        if ((now - gp_max(posted, receiver->last_taken) < patience &&
             now - posted < TIMES_WHILE_BUSY * patience) ||
            gp_gpu_is_stalled())
            return;
        gp_list_remove(&transfer->node);
        if (gp_shm_queue_take_claim(&receiver->out, request->claim)) {
            revoke_offer(request,
                         gp_min(patience, now - gp_max(posted, request->choice.entry->last_ended)));
            return;
        }
        receiver->last_taken = now;
    }
}

static void offer_again(gp_request_t *request, struct gp_unexpected *unexpected)
{
    gp_repacked_t answer = {.unexpected = unexpected,
                            .copy_ns = request->receipt.move_ns,
                            .error = request->error.code == MPI_SUCCESS ? CUDA_SUCCESS
                                     : request->receipt.error           ? request->receipt.error
                                                                        : CUDA_ERROR_OUT_OF_MEMORY,
                            .flags = gp_view_flags(&request->view)};
    gp_request_set_state(request, GP_REQ_WAIT_FIN);
    answer.offer.sender = &request->transfer;
    if (!answer.error)
        gp_offer_describe(&request->transfer, &answer.offer);
    gp_control_send(request->transfer.rank, GP_MSG_REPACKED, &answer, sizeof answer, NULL);
}

/* To scratch, which another rank can map and a NIC can read. Else it is staged from where it is. */
static void copy_aside(gp_request_t *request)
{
    request->scratch = gp_queues_are_held()
                           ? NULL
                           : gp_scratch_take(request->transfer.context, request->view.bytes);
    if (gp_packing_start(request, GP_PACK, request->view.bytes))
        request->transfer.buffer = request->scratch->buffer;
}

static void answer_repack(const void *message)
{
    const gp_repack_t *repack = message;
    gp_request_t *request = GP_OWNER(repack->sender, gp_request_t, transfer);
    if (gp_gpu_is_stalled()) {
        gp_postpone(&postponed, answer_repack, repack, sizeof *repack);
        return;
    }
    gp_request_set_state(request, GP_REQ_PACKING);
    request->transfer.may_copy_aside = false;
    if (repack->cannot_open)
        gp_exports_give_up(request->transfer.buffer.id);
    if (!request->scratch && request->view.spread.layout)
        pack(request, false);
    else if (!request->scratch)
        copy_aside(request);
    gp_packing_then(request, offer_again, repack->unexpected);
}

void gp_rndv_send_on_repack(int rank, const void *message)
{
    (void)rank;
    answer_repack(message);
}

bool gp_rndv_send_progress(void)
{
    const bool waiting = gp_postponed_resume(&postponed);
    const bool packing = gp_packing_progress(GP_PACK);
    for (size_t i = 0; i < GP_COUNT(revocable); i++)
        revoke_overdue(&revocable[i], patience_ns[i]);
    return waiting || packing || !gp_list_empty(&revocable[0]) || !gp_list_empty(&revocable[1]);
}
