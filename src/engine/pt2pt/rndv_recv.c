#include "engine/pt2pt/rndv_recv.h"

#include "base/clock.h"
#include "cuda/launch.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/pt2pt/payload.h"
#include "engine/pt2pt/receive.h"
#include "engine/route/costs.h"
#include "engine/route/route.h"

#include <stdlib.h>

static void run(gp_arrival_t *arrival);

static void on_buffered(gp_arrival_t *arrival)
{
    arrival->buffering = false;
    arrival->note.kind = GP_NOTE_INLINE;
    if (arrival->receive)
        gp_receive_take(arrival, gp_receive_accept(arrival->receive, arrival));
}

static void learn(const gp_arrival_t *arrival, gp_outcome_t *outcome)
{
    gp_account_t *account = arrival->account;
    uint64_t began = arrival->transfer.began_ns, now = arrival->transfer.ended_ns;
    bool chosen = outcome->reason == GP_REASON_MEASURED || outcome->reason == GP_REASON_TRIAL;
    if (outcome->path == GP_PATH_PEER && outcome->cost_ns)
        gp_meter_add(&account->meter, GP_WAY_PEER, outcome->cost_ns + arrival->note.copy_ns, began,
                     now);
    /* Staging needs both ranks in MPI, so waiting for the sender is part of its cost. */
    if (chosen)
        gp_meter_add(&account->meter, GP_WAY_STAGED, now - gp_max(began, account->last_ended),
                     began, now);
    account->last_ended = now;
}

static void conclude(gp_arrival_t *arrival)
{
    const gp_request_t *receive = arrival->buffering ? NULL : arrival->receive;
    gp_outcome_t *outcome = &arrival->transfer.outcome;
    if (outcome->path != GP_PATH_PEER)
        arrival->transfer.ended_ns = gp_now();
    if (arrival->account && outcome->error == CUDA_SUCCESS)
        learn(arrival, outcome);
    if (arrival->note.stake && outcome->path != GP_PATH_PEER)
        outcome->cost_ns = arrival->transfer.ended_ns - arrival->transfer.began_ns;
    outcome->move_ns += arrival->note.copy_ns;
    outcome->flags |= arrival->note.flags;
    gp_result_t result = {.sender = arrival->offered.offer.sender,
                          .bytes = arrival->transfer.bytes,
                          .outcome = *outcome,
                          .memory = receive ? receive->receipt.memory : GP_MEMORY_UNKNOWN,
                          .gpu = receive ? receive->receipt.gpu : GP_NO_GPU};
    gp_control_send(arrival->transfer.rank, GP_PORT_RESULT, &result, sizeof result,
                    &gp_engine.owed);
    if (receive)
        gp_receive_pulled(arrival);
    else
        on_buffered(arrival);
}

static void on_finished(gp_transfer_t *transfer)
{
    gp_arrival_t *arrival = GP_OWNER(transfer, gp_arrival_t, transfer);
    gp_engine.staked -= arrival->note.stake && transfer->outcome.path == GP_PATH_PEER;
    if (transfer->outcome.error == CUDA_SUCCESS || transfer->outcome.path == GP_PATH_STAGED) {
        conclude(arrival);
        return;
    }
    transfer->outcome = gp_route_failed(transfer);
    run(arrival);
}

static void decline(gp_arrival_t *arrival, CUresult error)
{
    gp_arrival_stop_waiting(arrival);
    arrival->transfer.outcome = (gp_outcome_t){.path = GP_PATH_STAGED, .error = error};
    conclude(arrival);
}

/* Its datatype will be unpacked from there. False with the error set. */
static bool receive_into_room(gp_arrival_t *arrival)
{
    gp_transfer_t *transfer = &arrival->transfer;
    gp_request_t *receive = arrival->receive;
    transfer->to_shape = NULL;
    if (!gp_request_make_room(receive, transfer->bytes, receive->view.by_gpu, &transfer->buffer))
        return false;
    if (receive->copy)
        transfer->context = NULL;
    return true;
}

static bool is_unexportable(const gp_offer_t *offer)
{
    return offer->memory == GP_MEMORY_POOL || offer->memory == GP_MEMORY_VMM;
}

/* First makes both buffers such as the path can take. */
static void run(gp_arrival_t *arrival)
{
    gp_transfer_t *transfer = &arrival->transfer;
    bool by_peer = transfer->outcome.path == GP_PATH_PEER;
    if (!by_peer && !transfer->began_ns)
        transfer->began_ns = gp_now();
    if (!transfer->bytes) {
        conclude(arrival);
    } else if (transfer->to_shape && !by_peer && !receive_into_room(arrival)) {
        decline(arrival, CUDA_ERROR_OUT_OF_MEMORY);
    } else if ((transfer->from_shape && !(by_peer && transfer->by_kernel)) ||
               (by_peer && is_unexportable(transfer->offer) && transfer->rank != gp_engine.rank)) {
        gp_repack_t repack = {transfer->offer->sender, arrival};
        gp_control_send(transfer->rank, GP_PORT_REPACK, &repack, sizeof repack, NULL);
    } else {
        gp_engine.unflushed |= by_peer;
        gp_engine.staked += by_peer && arrival->note.stake;
        gp_transports[transfer->outcome.path]->start(transfer);
    }
}

void gp_pull_on_repacked(int rank, const void *message)
{
    const gp_repacked_t *repacked = message;
    (void)rank;
    gp_arrival_t *arrival = repacked->arrival;
    gp_transfer_t *transfer = &arrival->transfer;
    gp_memory_t memory = repacked->offer.memory;
    arrival->offered.offer = repacked->offer;
    arrival->note.copy_ns += repacked->copy_ns;
    arrival->note.flags |= repacked->flags;
    transfer->from_shape = NULL;
    if (repacked->error != CUDA_SUCCESS) {
        decline(arrival, repacked->error);
        return;
    }
    if (memory != GP_MEMORY_DEVICE)
        transfer->outcome =
            (gp_outcome_t){.path = GP_PATH_STAGED,
                           .reason = memory == GP_MEMORY_POOL  ? GP_REASON_POOL_MEMORY
                                     : memory == GP_MEMORY_VMM ? GP_REASON_VMM_MEMORY
                                                               : GP_REASON_NO_SCRATCH};
    run(arrival);
}

static void prepare(gp_arrival_t *arrival, const gp_buffer_t *to, gp_context_t *context,
                    size_t bytes)
{
    gp_transfer_t *transfer = &arrival->transfer;
    transfer->buffer = *to;
    transfer->context = context;
    transfer->bytes = bytes;
    transfer->offer = &arrival->offered.offer;
    transfer->from_shape = arrival->offered.strided ? &arrival->offered.shape : NULL;
    transfer->same_node = transfer->offer->node == gp_engine.node.id;
    transfer->finished = on_finished;
}

/* A kernel would slow a large copy between GPUs, and take from the program what a copy engine does
 * not. Within one GPU the driver's copy is a kernel too. */
static bool suits_kernel(const gp_transfer_t *transfer, bool strided)
{
    enum { LARGEST_ON_ONE_GPU = 1 << 30 };
    const gp_offer_t *offer = transfer->offer;
    uint64_t largest = gp_engine.settings.batch;
    if (!largest || !transfer->context || !transfer->same_node ||
        (transfer->rank == gp_engine.rank && offer->sender->context != transfer->context))
        return false;
    if (memcmp(&offer->gpu.uuid, &transfer->context->gpu.uuid, sizeof offer->gpu.uuid) == 0)
        largest = LARGEST_ON_ONE_GPU;
    return strided || transfer->bytes <= largest;
}

static gp_outcome_t plan(gp_arrival_t *arrival)
{
    gp_transfer_t *transfer = &arrival->transfer;
    const gp_offer_t *offer = transfer->offer;
    if (!gp_memory_on_gpu(arrival->note.memory))
        return (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_HOST_SENDER};
    /* Either rank may have had to pack on the host. */
    if (!gp_memory_on_gpu(offer->memory) || (!transfer->context && arrival->receive->view.by_gpu))
        return (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_NO_SCRATCH};
    /* A datatype needs a turn on the GPU whatever the path. */
    if (transfer->same_node && transfer->context && !arrival->note.stake && !transfer->from_shape &&
        !arrival->receive->view.spread.layout)
        arrival->account = gp_account_of(transfer->rank, transfer->bytes,
                                         (arrival->note.blocking ? GP_COST_BLOCKING : 0) |
                                             (is_unexportable(offer) ? GP_COST_INDIRECT : 0));
    return gp_route_plan(transfer, arrival->account ? &arrival->account->meter.costs : NULL);
}

/* Whether a kernel can write the receive's datatype where it lies. */
static bool shape_destination(gp_arrival_t *arrival)
{
    gp_transfer_t *transfer = &arrival->transfer;
    const gp_view_t *view = &arrival->receive->view;
    if (!view->by_gpu || view->buffer.memory == GP_MEMORY_MANAGED ||
        !suits_kernel(transfer, true) || !gp_launch_is_possible(transfer->context) ||
        !gp_view_shape(view, &arrival->to_shape, &transfer->buffer.address))
        return false;
    transfer->to_shape = &arrival->to_shape;
    return true;
}

/* It may leave a small offer `buffering`. */
static void start(gp_arrival_t *arrival, size_t bytes)
{
    gp_transfer_t *transfer = &arrival->transfer;
    gp_request_t *receive = arrival->receive;
    bool readable = gp_request_read_host_type(receive);
    prepare(arrival, &receive->view.buffer, receive->transfer.context, bytes);
    bool needs_room =
        !readable || (bytes && receive->view.spread.layout && !shape_destination(arrival));
    if (needs_room && !arrival->note.stake && (!readable || !receive_into_room(arrival))) {
        decline(arrival, CUDA_ERROR_OUT_OF_MEMORY);
        return;
    }
    transfer->outcome = plan(arrival);
    bool by_peer = transfer->outcome.path == GP_PATH_PEER;
    transfer->by_kernel = by_peer &&
                          suits_kernel(transfer, transfer->to_shape || transfer->from_shape) &&
                          gp_launch_is_possible(transfer->context);
    if (arrival->note.stake)
        gp_arrival_advise_sender(arrival, by_peer && !needs_room);
    /* If its sender might withdraw it, that is quicker than any other way through the host. */
    if (arrival->note.stake && (!by_peer || needs_room || !gp_arrival_take_stake(arrival))) {
        arrival->buffering = true;
        return;
    }
    gp_arrival_stop_waiting(arrival);
    run(arrival);
}

void gp_pull_deliver(gp_request_t *receive, gp_arrival_t *arrival)
{
    size_t bytes = gp_receive_accept(receive, arrival);
    if (arrival->buffering)
        return;
    if (arrival->note.kind == GP_NOTE_OFFER)
        start(arrival, bytes);
    else
        gp_receive_take(arrival, bytes);
}

void gp_pull_on_withdrawal(int rank, const void *message)
{
    on_buffered(gp_arrival_withdrawn(rank, message));
}

void gp_pulls_progress(void)
{
    for (gp_arrival_t *arrival; (arrival = gp_arrival_take_overdue());) {
        gp_buffer_t to = gp_host_buffer(arrival->payload);
        arrival->buffering = true;
        prepare(arrival, &to, NULL, arrival->note.bytes);
        arrival->transfer.outcome =
            (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_RECEIVER_LATE};
        run(arrival);
    }
}
