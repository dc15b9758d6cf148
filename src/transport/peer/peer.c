#include "transport/peer/peer.h"

#include "base/hash.h"
#include "base/status.h"
#include "cuda/launch.h"
#include "transport/memory/exports.h"
#include "transport/memory/mappings.h"
#include "transport/peer/check.h"

#include <string.h>

typedef struct message {
    uint64_t id;
    enum { MAPPED, REVOKED } news;
} message_t;

static const gp_channel_t *channel;
static uint64_t largest_by_kernel;
static bool learns;

static void tell(int rank, int news, uint64_t id)
{
    message_t message = {id, news};
    channel->send(rank, GP_PATH_PEER, &message, sizeof message);
}

static void revoke_at(int importer, uint64_t id)
{
    tell(importer, REVOKED, id);
}

static void tell_mapped(int exporter, uint64_t id)
{
    tell(exporter, MAPPED, id);
}

void gp_peer_open(const gp_channel_t *given, const gp_settings_t *settings)
{
    channel = given;
    largest_by_kernel = settings->batch;
    learns = settings->learn;
    gp_exports_open(revoke_at);
    gp_peer_check_open(settings, channel->rank, tell_mapped);
    gp_mappings_open(settings->map_entries, settings->map_bytes);
}

const gp_channel_t *gp_peer_channel(void)
{
    return channel;
}

void gp_peer_deliver(int rank, const void *data)
{
    const message_t *message = data;
    if (message->news == MAPPED)
        gp_exports_add_importer(message->id, rank);
    else
        gp_mappings_revoke(rank, message->id);
}

bool gp_peer_spares_mapping(const gp_transfer_t *transfer)
{
    enum { COSTS_A_MAPPING = 128 << 20 };
    return learns && transfer->may_copy_aside &&
           gp_exports_is_fleeting(&transfer->buffer, transfer->context) &&
           transfer->bytes < COSTS_A_MAPPING;
}

/* Between GPUs a kernel would slow a large copy, and a copy engine does not wait while the program
 * has every core. Within one GPU the driver's copy is a kernel too. */
bool gp_peer_suits_kernel(const gp_transfer_t *transfer, bool strided)
{
    enum { LARGEST_ON_ONE_GPU = 1 << 30 };
    const gp_offer_t *offer = transfer->offer;
    uint64_t largest = largest_by_kernel;
    if (!largest || !transfer->context || !transfer->same_node ||
        (transfer->rank == channel->rank && offer->sender->context != transfer->context))
        return false;
    if (memcmp(&offer->gpu.uuid, &transfer->context->gpu.uuid, sizeof offer->gpu.uuid) == 0)
        largest = LARGEST_ON_ONE_GPU;
    else if (learns && gp_backoff_lasts(&transfer->context->cores_busy))
        largest = 0;
    return (strided || transfer->bytes <= largest) && gp_launch_is_possible(transfer->context);
}

/* Each refusal has the sender name what is in the way. If many have not helped, something else has
 * mapped it, and the route is to pause as for any failure. */
static bool may_clear_soon(int rank, uint64_t id)
{
    enum { MOST_REFUSALS = 128, PLACES = 256 };
    static struct refused {
        uint64_t key, count;
    } refused[PLACES];
    const uint64_t key = gp_hash_pair((uint64_t)rank, id);
    struct refused *place = &refused[key % PLACES];
    *place = (struct refused){key, place->key == key ? place->count + 1 : 1};
    return place->count <= MOST_REFUSALS;
}

CUdeviceptr gp_peer_map(gp_transfer_t *transfer, gp_map_use_t use)
{
    const gp_export_t *allocation = &transfer->offer->allocation;
    gp_outcome_t *outcome = &transfer->outcome;
    gp_peer_state_t *state = gp_peer_state(transfer);
    state->source = gp_address(transfer->offer->address);
    if (transfer->rank == channel->rank)
        return state->source;
    outcome->one_buffer = allocation->error != CUDA_SUCCESS;
    outcome->error = outcome->one_buffer
                         ? allocation->error
                         : gp_mapping_acquire(transfer->rank, allocation, transfer->context,
                                              &state->mapping, &transfer->setup_ns);
    if (outcome->error == CUDA_ERROR_ALREADY_MAPPED) {
        outcome->reason = GP_REASON_STALE_MAPPING;
        outcome->one_buffer = may_clear_soon(transfer->rank, allocation->id);
        return 0;
    }
    if (outcome->error != CUDA_SUCCESS) {
        outcome->reason = outcome->one_buffer ? GP_REASON_EXPORT_FAILED : GP_REASON_OPEN_FAILED;
        return 0;
    }
    if (transfer->setup_ns)
        tell_mapped(transfer->rank, allocation->id);
    if (!gp_peer_check(transfer, use, &state->by_kernel)) {
        gp_peer_unmap(transfer);
        return 0;
    }
    state->source += state->mapping->import.address - allocation->base;
    return state->source;
}

void gp_peer_unmap(gp_transfer_t *transfer)
{
    gp_peer_state_t *state = gp_peer_state(transfer);
    if (state->mapping)
        gp_mapping_release(state->mapping);
    state->mapping = NULL;
}

void gp_peer_finish(gp_transfer_t *transfer, CUresult error, gp_reason_t failed_step)
{
    gp_peer_unmap(transfer);
    transfer->outcome.error = error;
    if (error != CUDA_SUCCESS)
        transfer->outcome.reason = failed_step;
    transfer->finished(transfer);
}

void gp_peer_close(void)
{
    gp_peer_check_close();
    gp_mappings_close();
    gp_exports_close();
}
