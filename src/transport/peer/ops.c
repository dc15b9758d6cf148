/* The peer path's table of operations. */
#include "transport/memory/exports.h"
#include "transport/memory/mappings.h"
#include "transport/peer/peer.h"

static void peer_offer(const gp_transfer_t *transfer, gp_offer_t *offer)
{
    if (transfer->buffer.memory == GP_MEMORY_DEVICE && transfer->rank != gp_peer_own_rank() &&
        offer->preferred != GP_PATH_STAGED)
        offer->allocation = gp_exports_get(&transfer->buffer, transfer->context);
}

static void peer_start(gp_transfer_t *transfer)
{
    bool strided = transfer->from_shape || transfer->to_shape;
    if (!gp_peer_map(transfer, strided ? GP_PEER_KERNEL_READS : GP_PEER_READS))
        transfer->finished(transfer);
    else if (transfer->by_kernel)
        gp_peer_kernels_add(transfer);
    else
        gp_peer_copy(transfer);
}

static bool peer_progress(void)
{
    bool busy = gp_peer_kernels_progress();
    if (gp_peer_copies_progress() || busy)
        return true;
    gp_exports_sweep();
    gp_mappings_sweep();
    return false;
}

const gp_transport_ops_t gp_peer_ops = {
    .open = gp_peer_open,
    .offer = peer_offer,
    .start = peer_start,
    .deliver = gp_peer_deliver,
    .flush = gp_peer_kernels_flush,
    .progress = peer_progress,
    .close = gp_peer_close,
};
