/* The peer path's table of operations. */
#include "base/thread.h"
#include "transport/memory/exports.h"
#include "transport/memory/handles.h"
#include "transport/memory/mappings.h"
#include "transport/peer/peer.h"

static void peer_offer(const gp_transfer_t *transfer, gp_offer_t *offer)
{
    const gp_buffer_t *buffer = &transfer->buffer;
    if (!gp_memory_on_gpu(buffer->memory) || transfer->rank == gp_peer_channel()->rank ||
        offer->preferred == GP_PATH_STAGED)
        return;
    offer->unshared = !gp_handle_is_possible(buffer) || gp_peer_spares_mapping(transfer);
    if (offer->unshared)
        return;
    offer->allocation = gp_exports_get(buffer, transfer->context);
    offer->unshared = buffer->memory != GP_MEMORY_DEVICE &&
                      !gp_handle_covers(&offer->allocation, buffer->address, transfer->bytes);
}

static bool peer_can_stride(const gp_transfer_t *transfer)
{
    return gp_peer_suits_kernel(transfer, true);
}

static void peer_start(gp_transfer_t *transfer)
{
    bool strided = transfer->from_shape || transfer->to_shape;
    gp_peer_state(transfer)->by_kernel = gp_peer_suits_kernel(transfer, strided);
    if (!gp_peer_map(transfer, strided ? GP_MAP_KERNEL_READS : GP_MAP_READS))
        transfer->finished(transfer);
    else if (gp_peer_state(transfer)->by_kernel)
        gp_peer_kernels_add(transfer);
    else
        gp_peer_copy(transfer);
}

static bool peer_progress(void)
{
    bool busy = gp_peer_kernels_progress();
    if (gp_peer_copies_progress() || busy)
        return true;
    if (!gp_peer_channel()->finishing)
        gp_exports_sweep();
    if (!gp_thread_is_own())
        gp_mappings_sweep();
    return false;
}

static void peer_tend(void)
{
    gp_exports_tend();
    gp_mappings_tend();
}

const gp_transport_ops_t gp_peer_ops = {
    .traits = GP_ONE_SIDED | GP_NEEDS_EXPORT | GP_TIMES_ITSELF | GP_WITHIN_NODE,
    .open = gp_peer_open,
    .offer = peer_offer,
    .start = peer_start,
    .deliver = gp_peer_deliver,
    .flush = gp_peer_kernels_flush,
    .worth_holding = gp_peer_worth_holding,
    .can_stride = peer_can_stride,
    .map = gp_peer_map,
    .unmap = gp_peer_unmap,
    .tend = peer_tend,
    .progress = peer_progress,
    .close = gp_peer_close,
};
