#include "engine/receive.h"

#include "base/clock.h"
#include "engine/landing.h"
#include "engine/match.h"

#include <stdlib.h>

bool gp_receive_target(gp_request_t *receive, void **target)
{
    const gp_view_t *view = &receive->view;
    *target = (void *)receive->message.buffer;
    if (!receive->transfer.context)
        return true;
    receive->landing = gp_landing_take(view->bytes);
    if (receive->landing)
        *target = gp_displaced(receive->landing->data, -view->first_byte);
    else
        gp_request_fail(receive, MPI_ERR_NO_MEM, "cannot reserve %zu bytes of host address space",
                        view->bytes);
    return receive->landing != NULL;
}

static void give_landing_back(gp_request_t *receive, size_t bytes_landed)
{
    if (receive->landing)
        gp_landing_give(receive->landing, bytes_landed);
    receive->landing = NULL;
}

void gp_receive_post(gp_request_t *receive)
{
    const gp_message_t *m = &receive->message;
    void *target;
    uint64_t began = gp_now();
    if (gp_receive_target(receive, &target))
        receive->error.code =
            PMPI_Irecv(target, m->count, m->type, m->peer, m->tag, m->comm, &receive->inner);
    if (receive->error.code != MPI_SUCCESS) {
        give_landing_back(receive, 0);
        return;
    }
    gp_request_record(receive, GP_OP_RECV, began);
    if (m->peer != MPI_PROC_NULL && receive->comm->id != GP_COMM_FOREIGN)
        gp_match_list(receive);
}

static void complete(gp_request_t *receive, size_t bytes)
{
    receive->receipt.peer = gp_comm_world_rank(receive->comm, receive->status.MPI_SOURCE);
    receive->receipt.tag = receive->status.MPI_TAG;
    receive->receipt.bytes = bytes;
    gp_request_complete(receive);
}

static void copy_up(gp_request_t *receive, const void *from, size_t bytes)
{
    uint64_t began = gp_now();
    CUresult result =
        gp_context_write(receive->transfer.context, receive->view.buffer.address, from, bytes);
    receive->receipt.move_ns += gp_now() - began;
    if (result != CUDA_SUCCESS)
        gp_request_fail_cuda(receive, "copying the message to the GPU", result);
}

void gp_receive_landed(gp_request_t *receive)
{
    int cancelled;
    PMPI_Test_cancelled(&receive->status, &cancelled);
    if (cancelled) {
        give_landing_back(receive, 0);
        receive->receipt.state = GP_STATE_CANCELLED;
        receive->receipt.bytes = 0;
        gp_request_complete(receive);
        return;
    }
    /* A truncated receive may report the sender's size. */
    size_t bytes = gp_min(gp_status_bytes(&receive->status), receive->view.bytes);
    if (receive->landing && bytes) {
        bool foreign = receive->comm->id == GP_COMM_FOREIGN;
        gp_request_set_path(receive, GP_PATH_STAGED,
                            foreign ? GP_REASON_FOREIGN_COMM : GP_REASON_HOST_SENDER);
        copy_up(receive, receive->landing->data, bytes);
    } else {
        gp_request_set_path(receive, GP_PATH_HOST, bytes ? GP_REASON_HOST_BUFFER : GP_REASON_EMPTY);
    }
    give_landing_back(receive, bytes);
    complete(receive, bytes);
}

void gp_receive_truncated(gp_request_t *receive, size_t bytes_sent)
{
    gp_request_fail(receive, MPI_ERR_TRUNCATE, "rank %d sent %zu bytes to a buffer of %zu",
                    receive->status.MPI_SOURCE, bytes_sent, receive->view.bytes);
}

static void conclude(gp_request_t *receive, gp_arrival_t *arrival, size_t bytes)
{
    if (arrival->note.bytes > receive->view.bytes)
        gp_receive_truncated(receive, arrival->note.bytes);
    PMPI_Status_set_elements_x(&receive->status, MPI_BYTE, (MPI_Count)bytes);
    receive->receipt.peer_memory = arrival->note.memory;
    receive->receipt.peer_gpu = arrival->note.gpu;
    gp_arrival_destroy(arrival);
    complete(receive, bytes);
}

static bool is_scattered(const gp_request_t *receive)
{
    return !receive->view.by_gpu &&
           !gp_type_is_dense(receive->message.type, receive->message.count);
}

static void unpack(const gp_request_t *receive, const void *packed, size_t bytes)
{
    const gp_message_t *m = &receive->message;
    gp_type_unpack(packed, bytes, (void *)m->buffer, m->count, m->type);
}

static void take_inline(gp_request_t *receive, const gp_arrival_t *arrival, size_t bytes)
{
    gp_request_set_outcome(receive, &arrival->transfer.outcome);
    if (!bytes || receive->error.code != MPI_SUCCESS)
        return;
    if (receive->view.by_gpu)
        copy_up(receive, arrival->payload, bytes);
    else if (is_scattered(receive))
        unpack(receive, arrival->payload, bytes);
    else
        memcpy(receive->view.buffer.address, arrival->payload, bytes);
}

static void take_offer(gp_request_t *receive, gp_arrival_t *arrival, size_t bytes)
{
    gp_buffer_t to = receive->view.buffer;
    if (bytes && is_scattered(receive)) {
        to.address = receive->copy = malloc(bytes);
        if (!to.address) {
            gp_pull_decline(arrival, CUDA_ERROR_OUT_OF_MEMORY);
            return;
        }
    }
    gp_pull_start(arrival, &to, receive->transfer.context, bytes);
}

void gp_receive_deliver(gp_request_t *receive, gp_arrival_t *arrival)
{
    size_t bytes = gp_min(arrival->note.bytes, receive->view.bytes);
    give_landing_back(receive, 0);
    receive->stage = GP_STAGE_MOVING;
    arrival->receive = receive;
    if (arrival->buffering)
        return; /* this is called again when that ends */
    if (arrival->note.kind == GP_NOTE_OFFER) {
        take_offer(receive, arrival, bytes);
        return;
    }
    if (arrival->note.kind == GP_NOTE_INLINE)
        take_inline(receive, arrival, bytes);
    else
        gp_request_set_path(receive, GP_PATH_HOST, GP_REASON_EMPTY);
    conclude(receive, arrival, bytes);
}

void gp_receive_pulled(gp_arrival_t *arrival)
{
    gp_request_t *receive = arrival->receive;
    gp_request_set_outcome(receive, &arrival->transfer.outcome);
    if (receive->copy && receive->error.code == MPI_SUCCESS)
        unpack(receive, receive->copy, arrival->transfer.bytes);
    conclude(receive, arrival, arrival->transfer.bytes);
}
