#include "transport/memory/pattern.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/status.h"
#include "transport/memory/exports.h"

#include <stdlib.h>
#include <string.h>

/* An allocation that fails is slow, so on a GPU that stays full few messages ask for one. */
enum { PROMPT_TRIES = 8 };
#define PAUSE (100 * GP_MILLISECOND)

static gp_map_t beacons;

void gp_beacon_pattern(const gp_beacon_offer_t *beacon, gp_pattern_bytes_t *pattern)
{
    for (size_t i = 0; i < GP_COUNT(pattern->words); i++)
        pattern->words[i] = gp_hash_pair(beacon->salt, i);
}

static void give_memory_back(const gp_context_t *context, CUdeviceptr address)
{
    if (gp_context_alive(context) && gp_context_enter(context) == CUDA_SUCCESS) {
        gp_cu.device_free(address);
        gp_context_leave();
    }
}

static bool light(gp_beacon_t *beacon)
{
    static gp_pattern_bytes_t pattern;
    gp_context_t *context = beacon->transfer.context;
    gp_buffer_t *buffer = &beacon->transfer.buffer;
    gp_beacon_offer_t offer = {.sender = &beacon->transfer, .salt = gp_now()};
    if (!buffer->address && gp_context_enter(context) == CUDA_SUCCESS) {
        CUdeviceptr address;
        if (gp_cu.device_alloc(&address, sizeof(gp_beacon_layout_t)) == CUDA_SUCCESS)
            gp_buffer_classify((void *)(uintptr_t)address, buffer); /* NOLINT(*-no-int-to-ptr) */
        gp_context_leave();
    }
    gp_beacon_pattern(&offer, &pattern);
    if (!buffer->address ||
        gp_context_write(context, buffer->address, &pattern, sizeof pattern) != CUDA_SUCCESS)
        return false;
    offer.address = buffer->address;
    offer.allocation.error = CUDA_ERROR_NOT_READY;
    beacon->offer = offer;
    return true;
}

static void count_try(gp_beacon_t *beacon)
{
    if (++beacon->tries >= PROMPT_TRIES)
        beacon->retry_at = gp_now() + PAUSE;
}

gp_beacon_t *gp_beacon_of(gp_context_t *context)
{
    gp_beacon_t *beacon = gp_map_get(&beacons, gp_key(context->id, 0));
    if (!beacon) {
        beacon = gp_alloc(sizeof *beacon);
        beacon->transfer.context = context;
        gp_map_put(&beacons, gp_key(context->id, 0), beacon);
    }
    if (!beacon->offer.address && gp_now() >= beacon->retry_at && !light(beacon))
        count_try(beacon);
    return beacon->offer.address ? beacon : NULL;
}

gp_beacon_offer_t gp_beacon_offer(gp_context_t *context, const gp_settings_t *settings)
{
    if (settings->peer_check == GP_NO)
        return (gp_beacon_offer_t){.waived = true};
    gp_beacon_t *beacon = gp_beacon_of(context);
    if (!beacon)
        return (gp_beacon_offer_t){0};
    if (beacon->offer.allocation.error != CUDA_SUCCESS && gp_now() >= beacon->retry_at) {
        beacon->offer.allocation = gp_exports_get(&beacon->transfer.buffer, context);
        count_try(beacon);
    }
    return beacon->offer;
}

static gp_pattern_bytes_t *landings_of(const gp_beacon_t *own)
{
    return (void *)(own->offer.address + offsetof(gp_beacon_layout_t, landings));
}

bool gp_beacon_has_landing(const gp_beacon_t *own)
{
    return ~own->landings_taken != 0;
}

CUresult gp_beacon_take_landing(gp_beacon_t *own, char **landing)
{
    static const gp_pattern_bytes_t zeros;
    if (!gp_beacon_has_landing(own))
        return CUDA_ERROR_OUT_OF_MEMORY;
    int number = __builtin_ctzll(~own->landings_taken);
    *landing = (char *)(landings_of(own) + number);
    CUresult result = gp_context_write(own->transfer.context, *landing, &zeros, sizeof zeros);
    own->landings_taken |= (uint64_t)(result == CUDA_SUCCESS) << number;
    return result;
}

void gp_beacon_give_landing(gp_beacon_t *own, const char *landing)
{
    size_t number = (size_t)(landing - (char *)landings_of(own)) / sizeof(gp_pattern_bytes_t);
    own->landings_taken &= ~(UINT64_C(1) << number);
}

CUresult gp_beacon_compare(const gp_beacon_t *own, const char *landing, const void *wanted,
                           size_t bytes, bool *same)
{
    static gp_pattern_bytes_t got;
    CUresult result = gp_context_read(own->transfer.context, &got, landing, bytes);
    *same = result == CUDA_SUCCESS && memcmp(&got, wanted, bytes) == 0;
    return result;
}

static void put_out(void *item)
{
    gp_beacon_t *beacon = item;
    if (beacon->transfer.buffer.address && !beacon->stuck)
        give_memory_back(beacon->transfer.context, gp_address(beacon->transfer.buffer.address));
    free(beacon);
}

void gp_beacons_free(void)
{
    gp_map_clear(&beacons, put_out);
}
