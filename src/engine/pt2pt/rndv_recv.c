#include "engine/pt2pt/rndv_recv.h"

#include "base/clock.h"
#include "cuda/stall.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/pt2pt/payload.h"
#include "engine/pt2pt/receive.h"
#include "engine/route/costs.h"
#include "engine/route/route.h"

#include <stdlib.h>

/* Transfers that the helper thread has ended. Completing their receives takes MPI. */
static GP_LIST_DEFINE(ended_by_helper);
/* Postponed steps that the helper thread may take too. */
static GP_LIST_DEFINE(postponed_within_node);

typedef void step_t(gp_unexpected_t *unexpected);

typedef struct later {
    step_t *step;
    gp_unexpected_t *unexpected;
} later_t;

static void run(gp_unexpected_t *unexpected);

static void resume_step(const void *argument)
{
    const later_t *later = argument;
    later->step(later->unexpected);
}

/* Returns whether the step, which would use the GPU, has been postponed. */
static bool postpone(step_t *step, gp_unexpected_t *unexpected)
{
    const bool stalled = gp_write_would_stall(unexpected->transfer.bytes);
    const later_t later = {step, unexpected};
    if (stalled && step == run && unexpected->transfer.same_node)
        gp_postpone(&postponed_within_node, resume_step, &later, sizeof later);
    else if (stalled)
        gp_receive_postpone(resume_step, &later, sizeof later);
    return stalled;
}

/* A prefetch runs by itself: a receive that comes meanwhile stays in WAIT_EAGER. */
static void set_receive_state(const gp_unexpected_t *unexpected, gp_request_state_t state)
{
    if (!unexpected->buffering)
        gp_request_set_state(unexpected->receive, state);
}

/* Whether the transport that has been chosen has that property. */
static bool transport_is(const gp_transfer_t *transfer, gp_transport_trait_t trait)
{
    return gp_transport_is(transfer->outcome.path, trait);
}

static bool can_stride(const gp_transport_ops_t *transport, const gp_transfer_t *transfer)
{
    return transport && transport->can_stride && transport->can_stride(transfer);
}

static void on_buffered(gp_unexpected_t *unexpected)
{
    gp_errand_end(&unexpected->errand);
    unexpected->buffering = false;
    unexpected->header.kind = GP_HEADER_EAGER;
    if (unexpected->receive)
        gp_rndv_recv_deliver(unexpected->receive, unexpected);
}

/* The first candidate is the planner's own choice. Another counts only if its cost chose it:
 * managed memory and fallbacks are staged too, and say nothing of what staging would cost the rest.
 */
static void learn(const gp_unexpected_t *unexpected)
{
    const gp_transfer_t *transfer = &unexpected->transfer;
    const gp_outcome_t *outcome = &transfer->outcome;
    gp_cost_entry_t *entry = unexpected->choice.entry;
    uint64_t began = transfer->began_ns, now = transfer->ended_ns;
    /* Other transports need both ranks in MPI, so waiting for the sender is part of their cost. */
    uint64_t ns = !transport_is(transfer, GP_TIMES_ITSELF) ? now - gp_max(began, entry->last_ended)
                  : outcome->cost_ns ? outcome->cost_ns + unexpected->header.copy_ns
                                     : 0;
    gp_candidate_t chosen = unexpected->choice.candidate;
    bool by_cost = outcome->reason == GP_REASON_MEASURED || outcome->reason == GP_REASON_TRIAL;
    if (ns && outcome->path == gp_candidates[chosen].path && (chosen == 0 || by_cost))
        gp_estimator_add(&entry->estimator, chosen, ns, began, now);
    entry->last_ended = now;
}

static void time_from_start(gp_unexpected_t *unexpected)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    gp_outcome_t *outcome = &transfer->outcome;
    transfer->ended_ns = gp_now();
    if (unexpected->header.claim)
        outcome->cost_ns = transfer->ended_ns - transfer->began_ns;
    if (!outcome->move_ns && transfer->bytes && outcome->error == CUDA_SUCCESS) {
        outcome->move_ns = transfer->ended_ns - transfer->began_ns;
        outcome->timing = GP_TIMING_INCLUDES_WAIT;
    }
}

static bool has_yet_to_unpack(const gp_request_t *receive)
{
    return receive->view.by_gpu && (receive->copy || receive->scratch);
}

static void pass_to_receive(gp_unexpected_t *unexpected)
{
    if (unexpected->buffering)
        on_buffered(unexpected);
    else if (!has_yet_to_unpack(unexpected->receive) || !postpone(pass_to_receive, unexpected))
        gp_receive_moved(unexpected);
}

static void conclude(gp_unexpected_t *unexpected)
{
    const gp_request_t *receive = unexpected->buffering ? NULL : unexpected->receive;
    gp_outcome_t *outcome = &unexpected->transfer.outcome;
    if (!transport_is(&unexpected->transfer, GP_TIMES_ITSELF))
        time_from_start(unexpected);
    if (unexpected->choice.entry && outcome->error == CUDA_SUCCESS)
        learn(unexpected);
    outcome->move_ns += unexpected->header.copy_ns;
    outcome->flags |= unexpected->header.flags;
    gp_fin_t fin = {.sender = unexpected->rts.offer.sender,
                    .bytes = unexpected->transfer.bytes,
                    .outcome = *outcome,
                    .memory = receive ? receive->receipt.memory : GP_MEMORY_UNKNOWN,
                    .gpu = receive ? receive->receipt.gpu : GP_NO_GPU};
    gp_control_send(unexpected->transfer.rank, GP_MSG_FIN, &fin, sizeof fin, &gp_engine.owed);
    gp_errand_end(&unexpected->errand);
    if (gp_engine.helping)
        gp_list_append(&ended_by_helper, &unexpected->transfer.node);
    else
        pass_to_receive(unexpected);
}

static void ask_to_repack(gp_unexpected_t *unexpected, bool cannot_open)
{
    const gp_transfer_t *transfer = &unexpected->transfer;
    gp_repack_t repack = {transfer->offer->sender, unexpected, cannot_open};
    set_receive_state(unexpected, GP_REQ_WAIT_REPACK);
    gp_errand_begin(&unexpected->errand, transfer->rank, GP_ERRAND_ASK);
    gp_control_send(transfer->rank, GP_MSG_REPACK, &repack, sizeof repack, NULL);
}

static void on_finished(gp_transfer_t *transfer)
{
    gp_unexpected_t *unexpected = GP_OWNER(transfer, gp_unexpected_t, transfer);
    gp_outcome_t *outcome = &transfer->outcome;
    if (outcome->error == CUDA_SUCCESS || outcome->path == GP_PATH_STAGED) {
        conclude(unexpected);
    } else if (outcome->reason == GP_REASON_OPEN_FAILED && !unexpected->repacked &&
               transfer->offer->memory != GP_MEMORY_DEVICE) {
        outcome->error = CUDA_SUCCESS;
        outcome->reason = GP_REASON_COPIED_ASIDE;
        ask_to_repack(unexpected, true);
    } else {
        *outcome = gp_route_failed(transfer);
        run(unexpected);
    }
}

static void decline(gp_unexpected_t *unexpected, CUresult error)
{
    gp_unexpected_stop_waiting(unexpected);
    unexpected->transfer.outcome = (gp_outcome_t){.path = GP_PATH_STAGED, .error = error};
    conclude(unexpected);
}

/* What the plan counted on has gone, while the sender packed or the GPU was stalled. */
static void change_to_staging(gp_transfer_t *transfer, gp_reason_t reason)
{
    if (transfer->outcome.path != GP_PATH_STAGED)
        transfer->outcome = (gp_outcome_t){.path = GP_PATH_STAGED, .reason = reason};
}

/* Its datatype will be unpacked from there. False with the error set. */
static bool receive_into_temporary(gp_unexpected_t *unexpected)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    gp_request_t *receive = unexpected->receive;
    transfer->to_shape = NULL;
    if (!gp_request_make_temporary(receive, transfer->bytes, receive->view.by_gpu,
                                   &transfer->buffer))
        return false;
    if (receive->copy) {
        transfer->context = NULL;
        change_to_staging(transfer, GP_REASON_NO_SCRATCH);
    }
    return true;
}

static bool must_copy_aside(const gp_transfer_t *transfer)
{
    return (transport_is(transfer, GP_NEEDS_EXPORT) && transfer->offer->unshared) ||
           (transport_is(transfer, GP_NEEDS_PLAIN_MEMORY) &&
            transfer->offer->memory != GP_MEMORY_DEVICE);
}

/* Either rank had no scratch for its memory of that kind. */
static void stage_instead(gp_transfer_t *transfer, gp_memory_t memory)
{
    const gp_reason_t reason = memory == GP_MEMORY_MANAGED ? GP_REASON_MANAGED_MEMORY
                               : memory != GP_MEMORY_POOL && memory != GP_MEMORY_VMM
                                   ? GP_REASON_NO_SCRATCH
                               : !transfer->same_node     ? GP_REASON_UNREGISTRABLE
                               : memory == GP_MEMORY_POOL ? GP_REASON_POOL_MEMORY
                                                          : GP_REASON_VMM_MEMORY;
    transfer->outcome = (gp_outcome_t){.path = GP_PATH_STAGED, .reason = reason};
}

/* The message will be copied to its buffer from there. */
static void receive_into_scratch(gp_unexpected_t *unexpected)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    gp_request_t *receive = unexpected->receive;
    receive->scratch = gp_scratch_take(transfer->context, transfer->bytes);
    if (receive->scratch)
        transfer->buffer = receive->scratch->buffer;
    else
        stage_instead(transfer, transfer->buffer.memory);
}

/* First makes both buffers such as the path can take. */
static void run(gp_unexpected_t *unexpected)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    if (transfer->context && postpone(run, unexpected))
        return;
    if (transfer->context && gp_queues_are_held())
        change_to_staging(transfer, GP_REASON_QUEUES_HELD);
    if (transport_is(transfer, GP_NEEDS_PLAIN_MEMORY) && transfer->bytes &&
        transfer->buffer.memory != GP_MEMORY_DEVICE)
        receive_into_scratch(unexpected);
    const bool strides = (transfer->from_shape || transfer->to_shape) &&
                         can_stride(gp_transports[transfer->outcome.path], transfer);
    const bool has_room =
        !transfer->bytes || !transfer->to_shape || strides || receive_into_temporary(unexpected);
    if (!transport_is(transfer, GP_TIMES_ITSELF) && !transfer->began_ns)
        transfer->began_ns = gp_now();
    if (!transfer->bytes) {
        conclude(unexpected);
    } else if (!has_room) {
        decline(unexpected, CUDA_ERROR_OUT_OF_MEMORY);
    } else if ((transfer->from_shape && !strides) || transfer->offer->unready ||
               must_copy_aside(transfer)) {
        ask_to_repack(unexpected, false);
    } else {
        const gp_transport_ops_t *transport = gp_transports[transfer->outcome.path];
        gp_engine.unflushed |= transport->flush != NULL;
        gp_errand_begin(&unexpected->errand, transfer->rank,
                        transport_is(transfer, GP_ONE_SIDED) ? GP_ERRAND_FETCH : GP_ERRAND_ASK);
        transport->start(transfer);
    }
}

void gp_rndv_recv_on_repacked(int rank, const void *message)
{
    const gp_repacked_t *repacked = message;
    (void)rank;
    gp_unexpected_t *unexpected = repacked->unexpected;
    gp_transfer_t *transfer = &unexpected->transfer;
    gp_memory_t memory = repacked->offer.memory;
    const bool in_place = repacked->offer.address == unexpected->rts.offer.address;
    unexpected->rts.offer = repacked->offer;
    unexpected->header.copy_ns += repacked->copy_ns;
    unexpected->header.flags |= repacked->flags;
    unexpected->repacked = true;
    transfer->from_shape = NULL;
    set_receive_state(unexpected, GP_REQ_MOVING);
    if (repacked->error != CUDA_SUCCESS) {
        decline(unexpected, repacked->error);
        return;
    }
    if (memory != GP_MEMORY_DEVICE)
        stage_instead(transfer, memory);
    else if (in_place && transfer->outcome.reason == GP_REASON_FLEETING)
        transfer->outcome = gp_route_plan(transfer, NULL);
    run(unexpected);
}

static void prepare(gp_unexpected_t *unexpected, const gp_buffer_t *to, gp_context_t *context,
                    size_t bytes)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    transfer->buffer = *to;
    transfer->context = context;
    transfer->bytes = bytes;
    transfer->offer = &unexpected->rts.offer;
    transfer->from_shape = unexpected->rts.strided ? &unexpected->rts.shape : NULL;
    transfer->same_node = transfer->offer->node == gp_engine.node.id;
    transfer->finished = on_finished;
}

static gp_outcome_t plan(gp_unexpected_t *unexpected)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    const gp_offer_t *offer = transfer->offer;
    if (!gp_memory_on_gpu(unexpected->header.memory))
        return (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_HOST_SENDER};
    if (transfer->context && gp_queues_are_held())
        return (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_QUEUES_HELD};
    /* Either rank may have had to pack on the host. */
    if (!gp_memory_on_gpu(offer->memory) ||
        (!transfer->context && unexpected->receive->view.by_gpu))
        return (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_NO_SCRATCH};
    /* A datatype needs a turn on the GPU whatever the path. */
    if (transfer->same_node && transfer->context && !unexpected->header.claim &&
        !transfer->from_shape && !unexpected->receive->view.spread.layout)
        unexpected->choice = gp_choose_by_cost(
            transfer->rank, transfer->bytes,
            (unexpected->header.blocking ? GP_COST_BLOCKING : 0) |
                (offer->unshared ? GP_COST_INDIRECT : 0) |
                (offer->memory == GP_MEMORY_MANAGED || transfer->buffer.memory == GP_MEMORY_MANAGED
                     ? GP_COST_MANAGED
                     : 0));
    const gp_cost_entry_t *entry = unexpected->choice.entry;
    return gp_route_plan(transfer, entry ? &entry->estimator.costs : NULL);
}

/* Whether some transport can write the receive's datatype where it lies. */
static bool shape_destination(gp_unexpected_t *unexpected)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    const gp_view_t *view = &unexpected->receive->view;
    bool any = false;
    if (!view->by_gpu || view->buffer.memory == GP_MEMORY_MANAGED)
        return false;
    for (int path = 0; path < GP_PATH_COUNT && !any; path++)
        any = can_stride(gp_transports[path], transfer);
    if (!any || !gp_view_shape(view, &unexpected->to_shape, &transfer->buffer.address))
        return false;
    transfer->to_shape = &unexpected->to_shape;
    return true;
}

/* Plans and starts a matched RTS; or leaves a small one for its sender to revoke. */
static void start(gp_unexpected_t *unexpected, size_t bytes)
{
    gp_transfer_t *transfer = &unexpected->transfer;
    gp_request_t *receive = unexpected->receive;
    bool readable = gp_request_read_host_type(receive);
    prepare(unexpected, &receive->view.buffer, receive->transfer.context, bytes);
    bool needs_temporary =
        !readable || (bytes && receive->view.spread.layout && !shape_destination(unexpected));
    if (needs_temporary && !unexpected->header.claim &&
        (!readable || !receive_into_temporary(unexpected))) {
        decline(unexpected, CUDA_ERROR_OUT_OF_MEMORY);
        return;
    }
    transfer->outcome = plan(unexpected);
    bool unaided = transport_is(transfer, GP_ONE_SIDED) && !needs_temporary;
    if (unexpected->header.claim)
        gp_unexpected_advise_sender(unexpected, unaided);
    /* If its sender might revoke it, that is quicker than any other way through the host. */
    if (unexpected->header.claim && (!unaided || !gp_unexpected_take_claim(unexpected))) {
        set_receive_state(unexpected, GP_REQ_WAIT_EAGER);
        gp_errand_begin(&unexpected->errand, transfer->rank, GP_ERRAND_ASK);
        unexpected->buffering = true;
        return;
    }
    gp_unexpected_stop_waiting(unexpected);
    run(unexpected);
}

typedef struct delivery {
    gp_request_t *receive;
    gp_unexpected_t *unexpected;
} delivery_t;

static void deliver_later(const void *argument)
{
    const delivery_t *delivery = argument;
    gp_rndv_recv_deliver(delivery->receive, delivery->unexpected);
}

/* A stream reads an outbox by itself. For any other receive, the engine does. */
static bool would_stall(const gp_request_t *receive, const gp_header_t *header)
{
    if (receive->view.by_gpu)
        return gp_write_would_stall(gp_min(header->bytes, receive->view.bytes));
    return header->kind == GP_HEADER_OUTBOX && !receive->letter && gp_gpu_is_stalled();
}

void gp_rndv_recv_deliver(gp_request_t *receive, gp_unexpected_t *unexpected)
{
    /* The message has no receive meanwhile, so it may yet be revoked or prefetched. */
    if (would_stall(receive, &unexpected->header)) {
        unexpected->receive = NULL;
        gp_receive_await_gpu(receive);
        gp_receive_postpone(deliver_later, &(delivery_t){receive, unexpected}, sizeof(delivery_t));
        return;
    }
    size_t bytes = gp_receive_accept(receive, unexpected);
    if (unexpected->buffering)
        gp_request_set_state(receive, GP_REQ_WAIT_EAGER);
    else if (unexpected->header.kind == GP_HEADER_RTS)
        start(unexpected, bytes);
    else
        gp_receive_take(unexpected, bytes);
}

void gp_rndv_recv_on_revocation(int rank, const void *message)
{
    on_buffered(gp_unexpected_revoked(rank, message));
}

bool gp_rndv_recv_resume(void)
{
    return gp_postponed_resume(&postponed_within_node);
}

void gp_rndv_recv_progress(void)
{
    gp_rndv_recv_resume();
    for (gp_transfer_t *ended; (ended = GP_LIST_FIRST(&ended_by_helper, gp_transfer_t, node));) {
        gp_list_remove(&ended->node);
        pass_to_receive(GP_OWNER(ended, gp_unexpected_t, transfer));
    }
    for (gp_unexpected_t *unexpected; (unexpected = gp_unexpected_take_overdue());) {
        gp_buffer_t to = gp_host_buffer(unexpected->payload);
        unexpected->buffering = true;
        prepare(unexpected, &to, NULL, unexpected->header.bytes);
        unexpected->transfer.outcome =
            (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_RECEIVER_LATE};
        run(unexpected);
    }
}
