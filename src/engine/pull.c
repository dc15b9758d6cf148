#include "engine/pull.h"

#include "base/clock.h"
#include "engine/control.h"
#include "engine/receive.h"
#include "engine/route.h"

#include <stdlib.h>

/* Programs expect a small send to finish with no receive posted. */
#define PATIENCE (5 * GP_MILLISECOND)

static GP_LIST_DEFINE(impatient);

gp_arrival_t *gp_arrival_create(int rank, const gp_note_t *note)
{
    bool has_payload = note->kind == GP_NOTE_INLINE || note->impatient;
    gp_arrival_t *arrival = gp_alloc(sizeof *arrival + (has_payload ? note->bytes : 0));
    arrival->note = *note;
    arrival->transfer.rank = rank;
    gp_list_init(&arrival->impatient);
    if (note->kind == GP_NOTE_INLINE) {
        memcpy(arrival->payload, note + 1, note->bytes);
        arrival->transfer.outcome = (gp_outcome_t){.move_ns = note->copy_ns,
                                                   .path = GP_PATH_STAGED,
                                                   .reason = GP_REASON_SMALL_MESSAGE,
                                                   .timing = GP_TIMING_GPU_COPIES,
                                                   .flags = note->flags,
                                                   .link = {GP_LINK_MPI, 0}};
    } else if (note->kind == GP_NOTE_OFFER) {
        memcpy(&arrival->offer, note + 1, sizeof arrival->offer);
    }
    if (note->impatient) {
        arrival->deadline = gp_now() + PATIENCE;
        gp_list_append(&impatient, &arrival->impatient);
    }
    return arrival;
}

void gp_arrival_destroy(gp_arrival_t *arrival)
{
    gp_list_remove(&arrival->impatient);
    free(arrival);
}

static void conclude(gp_arrival_t *arrival)
{
    const gp_request_t *receive = arrival->buffering ? NULL : arrival->receive;
    arrival->transfer.outcome.move_ns += arrival->note.copy_ns;
    arrival->transfer.outcome.flags |= arrival->note.flags;
    gp_result_t result = {.sender = arrival->offer.sender,
                          .bytes = arrival->transfer.bytes,
                          .outcome = arrival->transfer.outcome,
                          .memory = receive ? receive->receipt.memory : GP_MEMORY_UNKNOWN,
                          .gpu = receive ? receive->receipt.gpu : GP_NO_GPU};
    gp_control_send(arrival->transfer.rank, GP_PORT_RESULT, &result, sizeof result, NULL);
    if (receive) {
        gp_receive_pulled(arrival);
        return;
    }
    arrival->buffering = false;
    arrival->note.kind = GP_NOTE_INLINE;
    if (arrival->receive) /* it was held by a probe, and received meanwhile */
        gp_receive_deliver(arrival->receive, arrival);
}

static void run(gp_arrival_t *arrival)
{
    if (arrival->transfer.bytes)
        gp_transports[arrival->transfer.outcome.path]->start(&arrival->transfer);
    else
        conclude(arrival);
}

static void on_finished(gp_transfer_t *transfer)
{
    gp_arrival_t *arrival = GP_OWNER(transfer, gp_arrival_t, transfer);
    if (transfer->outcome.error == CUDA_SUCCESS || transfer->outcome.path == GP_PATH_STAGED) {
        conclude(arrival);
        return;
    }
    transfer->outcome = gp_route_failed(transfer);
    run(arrival);
}

static void prepare(gp_arrival_t *arrival, const gp_buffer_t *to, gp_context_t *context,
                    size_t bytes)
{
    gp_transfer_t *transfer = &arrival->transfer;
    gp_list_remove(&arrival->impatient);
    transfer->buffer = *to;
    transfer->context = context;
    transfer->bytes = bytes;
    transfer->same_node = arrival->offer.node == gp_engine.node.id;
    transfer->offer = &arrival->offer;
    transfer->finished = on_finished;
}

void gp_pull_start(gp_arrival_t *arrival, const gp_buffer_t *to, gp_context_t *context,
                   size_t bytes)
{
    prepare(arrival, to, context, bytes);
    /* Either rank may have had to pack on the host. */
    if (!gp_memory_on_gpu(arrival->offer.memory) || (!context && arrival->receive->view.by_gpu))
        arrival->transfer.outcome =
            (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_NO_SCRATCH};
    else
        arrival->transfer.outcome = gp_route_plan(&arrival->transfer);
    run(arrival);
}

void gp_pull_decline(gp_arrival_t *arrival, CUresult error)
{
    arrival->transfer.outcome = (gp_outcome_t){.path = GP_PATH_STAGED, .error = error};
    conclude(arrival);
}

void gp_pull_progress(void)
{
    for (gp_arrival_t *arrival; (arrival = GP_LIST_FIRST(&impatient, gp_arrival_t, impatient)) &&
                                gp_now() > arrival->deadline;) {
        gp_buffer_t to = {.address = arrival->payload, .memory = GP_MEMORY_PAGEABLE};
        prepare(arrival, &to, NULL, arrival->note.bytes);
        arrival->buffering = true;
        arrival->transfer.outcome =
            (gp_outcome_t){.path = GP_PATH_STAGED, .reason = GP_REASON_RECEIVER_LATE};
        run(arrival);
    }
}
