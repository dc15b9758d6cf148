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

static gp_map_t test_patterns;

void gp_test_pattern_bytes(const gp_test_pattern_offer_t *test_pattern, gp_pattern_bytes_t *pattern)
{
    for (size_t i = 0; i < GP_COUNT(pattern->words); i++)
        pattern->words[i] = gp_hash_pair(test_pattern->salt, i);
}

static void give_memory_back(const gp_context_t *context, CUdeviceptr address)
{
    if (gp_context_alive(context) && gp_context_enter(context) == CUDA_SUCCESS) {
        gp_cu.device_free(address);
        gp_context_leave();
    }
}

static bool light(gp_test_pattern_t *test_pattern)
{
    static gp_pattern_bytes_t pattern;
    gp_context_t *context = test_pattern->transfer.context;
    gp_buffer_t *buffer = &test_pattern->transfer.buffer;
    gp_test_pattern_offer_t offer = {.sender = &test_pattern->transfer, .salt = gp_now()};
    if (!buffer->address && gp_context_enter(context) == CUDA_SUCCESS) {
        CUdeviceptr address;
        if (gp_cu.device_alloc(&address, sizeof(gp_test_pattern_layout_t)) == CUDA_SUCCESS)
            gp_buffer_classify((void *)(uintptr_t)address, buffer); /* NOLINT(*-no-int-to-ptr) */
        gp_context_leave();
    }
    gp_test_pattern_bytes(&offer, &pattern);
    if (!buffer->address ||
        gp_context_write(context, buffer->address, &pattern, sizeof pattern) != CUDA_SUCCESS)
        return false;
    offer.address = buffer->address;
    offer.allocation.error = CUDA_ERROR_NOT_READY;
    test_pattern->offer = offer;
    return true;
}

static void count_try(gp_test_pattern_t *test_pattern)
{
    if (++test_pattern->tries >= PROMPT_TRIES)
        test_pattern->retry_at = gp_now() + PAUSE;
}

gp_test_pattern_t *gp_test_pattern_of(gp_context_t *context)
{
    gp_test_pattern_t *test_pattern = gp_map_get(&test_patterns, gp_key(context->id, 0));
    if (!test_pattern) {
        test_pattern = gp_alloc(sizeof *test_pattern);
        test_pattern->transfer.context = context;
        gp_map_put(&test_patterns, gp_key(context->id, 0), test_pattern);
    }
    if (!test_pattern->offer.address && gp_now() >= test_pattern->retry_at && !light(test_pattern))
        count_try(test_pattern);
    return test_pattern->offer.address ? test_pattern : NULL;
}

gp_test_pattern_offer_t gp_test_pattern_offer(gp_context_t *context, const gp_settings_t *settings)
{
    if (settings->peer_check == GP_NO)
        return (gp_test_pattern_offer_t){.waived = true};
    gp_test_pattern_t *test_pattern = gp_test_pattern_of(context);
    if (!test_pattern)
        return (gp_test_pattern_offer_t){0};
    if (test_pattern->offer.allocation.error != CUDA_SUCCESS &&
        gp_now() >= test_pattern->retry_at) {
        test_pattern->offer.allocation = gp_exports_get(&test_pattern->transfer.buffer, context);
        count_try(test_pattern);
    }
    return test_pattern->offer;
}

static gp_pattern_bytes_t *targets_of(const gp_test_pattern_t *own)
{
    return (void *)(own->offer.address + offsetof(gp_test_pattern_layout_t, targets));
}

bool gp_test_pattern_has_target(const gp_test_pattern_t *own)
{
    return ~own->targets_taken != 0;
}

CUresult gp_test_pattern_take_target(gp_test_pattern_t *own, char **target)
{
    static const gp_pattern_bytes_t zeros;
    if (!gp_test_pattern_has_target(own))
        return CUDA_ERROR_OUT_OF_MEMORY;
    int number = __builtin_ctzll(~own->targets_taken);
    *target = (char *)(targets_of(own) + number);
    CUresult result = gp_context_write(own->transfer.context, *target, &zeros, sizeof zeros);
    own->targets_taken |= (uint64_t)(result == CUDA_SUCCESS) << number;
    return result;
}

void gp_test_pattern_give_target(gp_test_pattern_t *own, const char *target)
{
    size_t number = (size_t)(target - (char *)targets_of(own)) / sizeof(gp_pattern_bytes_t);
    own->targets_taken &= ~(UINT64_C(1) << number);
}

CUresult gp_test_pattern_compare(const gp_test_pattern_t *own, const char *target,
                                 const void *wanted, size_t bytes, bool *same)
{
    static gp_pattern_bytes_t got;
    CUresult result = gp_context_read(own->transfer.context, &got, target, bytes);
    *same = result == CUDA_SUCCESS && memcmp(&got, wanted, bytes) == 0;
    return result;
}

static void put_out(void *item)
{
    gp_test_pattern_t *test_pattern = item;
    if (test_pattern->transfer.buffer.address && !test_pattern->stuck)
        give_memory_back(test_pattern->transfer.context,
                         gp_address(test_pattern->transfer.buffer.address));
    free(test_pattern);
}

void gp_test_patterns_free(void)
{
    gp_map_clear(&test_patterns, put_out);
}
