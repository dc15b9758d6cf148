/* One stream-ordered call's messages, from their labels to their receipts. */
#include "api/stream.h"

#include "engine/control/control.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/complete.h"
#include "plan/reason.h"

#include <stdlib.h>

void gp_stream_op_label_sends(gp_stream_op_t *stream_op)
{
    size_t offset;
    if (!stream_op->outbox)
        return;
    bool has_room = gp_outbox_find_half(stream_op->outbox, &offset);
    if (!has_room) {
        gp_control_receive(true);
        has_room = gp_outbox_find_half(stream_op->outbox, &offset);
    }
    for (int i = 0; i < stream_op->count; i++) {
        struct gp_slot *slot = &stream_op->slots[i];
        if (stream_op->items[i].op != GP_OP_SEND || !slot->parcel.label)
            continue;
        slot->letter.address = gp_address(slot->parcel.data);
        if (has_room)
            gp_outbox_assign(stream_op->outbox, offset, &slot->letter);
        offset += gp_parcel_bytes(slot->bytes);
        *slot->parcel.label = (gp_label_t){slot->letter.address, slot->bytes};
    }
}

/* But for its letter, the engine takes it for a host message between pinned buffers. */
static void post(gp_item_t *item, struct gp_slot *slot)
{
    gp_message_t message = item->message;
    gp_packed_t packed = gp_packed(slot->bytes);
    message.buffer = slot->parcel.data;
    message.count = packed.count;
    message.type = packed.type;
    gp_checked_t checked = {.message = &message,
                            .comm = item->checked.comm,
                            .view = {.buffer = {.address = slot->parcel.data},
                                     .bytes = slot->bytes,
                                     .spread = {.base = slot->parcel.data, .count = slot->bytes}},
                            .keeps_receipt = true,
                            .site = item->checked.site,
                            .letter = &slot->letter};
    checked.view.buffer.memory = GP_MEMORY_PINNED;
    item->request = gp_post_start(item->op, &checked);
    item->request->message.type = MPI_PACKED; /* all that it needs of a type that is freed now */
    gp_packed_release(&packed);
    if (item->request->recorded)
        gp_receipt_await(item->request->receipt_handle, GP_AWAITED_SURELY);
}

static void post_all(gp_stream_op_t *stream_op, gp_op_t op)
{
    for (int i = 0; i < stream_op->count; i++)
        if (stream_op->items[i].op == op)
            post(&stream_op->items[i], &stream_op->slots[i]);
}

/* Sends go first, since other streams are waiting for them. */
void gp_stream_op_post(gp_stream_op_t *stream_op)
{
    post_all(stream_op, GP_OP_SEND);
    post_all(stream_op, GP_OP_RECV);
}

bool gp_stream_op_has_moved(const gp_stream_op_t *stream_op)
{
    bool all = true;
    for (const gp_item_t *item = stream_op->items; item < stream_op->items + stream_op->count;
         item++)
        all &= item->request->unposted || gp_request_poll(item->request);
    return all && !gp_progress_is_owed();
}

/* The stream's copies are not timed: that would take events, which only the driver can read. */
static void restate(gp_receipt_t *receipt, const struct gp_slot *slot)
{
    if (!slot->bytes)
        return;
    receipt->memory = slot->letter.memory;
    receipt->gpu = slot->letter.gpu;
    if (receipt->reason == GP_REASON_EMPTY)
        return;
    if (receipt->path != GP_PATH_PEER) {
        receipt->path = GP_PATH_STAGED;
        receipt->reason = GP_REASON_STREAM_ORDERED;
    }
    receipt->flags |= slot->flags;
    receipt->timing = GP_TIMING_INCLUDES_WAIT;
    receipt->move_ns += receipt->wait_ns;
    receipt->wait_ns = 0;
}

/* The handler comes first: by default it ends the job before a kernel has used the wrong data. */
static void raise_error_of(gp_request_t *request)
{
    gp_error_t error = request->error;
    if (!error.why)
        return;
    gp_log("%s", error.why);
    error.why = NULL;
    gp_unlock();
    gp_error_raise(error);
    gp_lock();
}

void gp_stream_op_deliver(gp_stream_op_t *stream_op)
{
    for (int i = 0; i < stream_op->count; i++) {
        gp_request_t *request = stream_op->items[i].request;
        struct gp_slot *slot = &stream_op->slots[i];
        bool delivered = request->recorded && gp_receipt_delivered(&request->receipt);
        if (stream_op->items[i].op == GP_OP_RECV)
            *slot->parcel.label = (gp_label_t){
                slot->letter.place.outbox ? slot->letter.address : gp_address(slot->parcel.data),
                delivered ? request->receipt.bytes : 0};
        restate(&request->receipt, slot);
        if (stream_op->items[i].receipt)
            gp_item_report(&stream_op->items[i]);
        raise_error_of(request);
    }
}

void gp_stream_op_post_in_vain(gp_stream_op_t *stream_op)
{
    for (int i = 0; i < stream_op->count; i++) {
        gp_item_t *item = &stream_op->items[i];
        if (item->op == GP_OP_RECV && stream_op->broken == CUDA_ERROR_CONTEXT_IS_DESTROYED)
            continue;
        stream_op->slots[i].letter.broken = stream_op->broken;
        stream_op->slots[i].letter.reader = NULL;
        post(item, &stream_op->slots[i]);
        restate(&item->request->receipt, &stream_op->slots[i]);
        if (item->op == GP_OP_SEND || item->request->unposted)
            continue;
        item->request->letter = NULL;
        item->request->keeps_receipt = false;
        item->request->receipt.state = GP_STATE_FAILED;
        gp_request_abandon(item->request);
        item->request = NULL;
    }
}

void gp_stream_op_end(gp_stream_op_t *stream_op)
{
    for (gp_item_t *item = stream_op->items; item < stream_op->items + stream_op->count; item++) {
        gp_request_t *request = item->request;
        if (!request)
            continue;
        if (stream_op->broken && item->op == GP_OP_RECV) {
            request->receipt.state = GP_STATE_FAILED;
            request->receipt.error = (uint16_t)stream_op->broken;
        }
        if (request->recorded)
            gp_receipt_close(request->receipt_handle, &request->receipt);
        free(gp_request_retire(request).why);
    }
    for (int i = 0; i < stream_op->count; i++)
        (stream_op->items[i].op == GP_OP_SEND ? gp_outbox_withdraw
                                              : gp_outbox_release)(&stream_op->slots[i].letter);
}
