/* The staged path's table of operations. */
#include "transport/staged/staged.h"

static uint64_t last_tended; /* 0 while there is nothing to tend */

static void staged_open(const gp_channel_t *channel, const gp_settings_t *settings)
{
    gp_staged = (gp_staged_t){.channel = channel, .settings = settings};
}

static void staged_offer(const gp_transfer_t *transfer, gp_offer_t *offer)
{
    const gp_ring_t *ring = gp_staged_outbound_ring(transfer->context);
    offer->ring = ring ? ring->id : (gp_ring_id_t){.fd = -1};
}

static void notice_stall(void)
{
    if (!last_tended)
        return;
    uint64_t now = gp_now();
    if (now - last_tended > GP_STAGED_STALL)
        gp_staged.last_stall = now;
    last_tended = now;
}

static void staged_deliver(int rank, const void *data)
{
    const gp_staged_message_t *message = data;
    notice_stall();
    if (message->type == GP_STAGED_PULL)
        gp_staged_on_pull(rank, message);
    else if (message->type == GP_STAGED_CHUNK)
        gp_staged_on_chunk(message);
    else
        gp_staged_on_freed(message);
    last_tended = gp_now();
}

static bool staged_progress(void)
{
    notice_stall();
    bool busy = gp_staged_send_progress();
    busy |= gp_staged_receive_progress();
    last_tended = busy ? gp_now() : 0;
    return busy;
}

static void staged_close(void)
{
    gp_staged_receive_close();
    gp_staged_send_close();
}

const gp_transport_ops_t gp_staged_ops = {
    .traits = GP_WITHIN_NODE,
    .open = staged_open,
    .offer = staged_offer,
    .start = gp_staged_start,
    .deliver = staged_deliver,
    .progress = staged_progress,
    .close = staged_close,
};
