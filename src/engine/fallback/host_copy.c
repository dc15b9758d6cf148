#include "engine/fallback/host_copy.h"

#include "base/clock.h"
#include "engine/pt2pt/bounce.h"
#include "engine/route/route.h"

#include <stdlib.h>

/* The program's alignment is kept up to this, for its own reduction functions. */
enum { ALIGNMENT = GP_BOUNCE_ALIGNMENT };

static size_t span_of(const gp_host_copy_t *host_copy)
{
    const gp_layout_t *layout = host_copy->device.layout;
    return (layout ? (size_t)(layout->element.high - layout->element.low) : host_copy->run_bytes) +
           ALIGNMENT;
}

static int64_t lowest_of(const gp_host_copy_t *host_copy)
{
    return host_copy->device.layout ? host_copy->device.layout->element.low : 0;
}

bool gp_host_copy_open(gp_host_copy_t *host_copy, const void *buffer, gp_layout_t *layout)
{
    host_copy->device = (gp_spread_t){.layout = layout, .base = (char *)buffer, .count = 1};
    int64_t low = lowest_of(host_copy);
    host_copy->bounce = gp_bounce_take(span_of(host_copy));
    if (host_copy->bounce)
        host_copy->host = gp_displaced(
            host_copy->bounce->data + (uintptr_t)gp_displaced(buffer, low) % ALIGNMENT, -low);
    return host_copy->bounce != NULL;
}

bool gp_host_copy_open_run(gp_host_copy_t *host_copy, const gp_buffer_t *run, size_t bytes)
{
    host_copy->run = *run;
    host_copy->run_bytes = bytes;
    return gp_host_copy_open(host_copy, run->address, NULL);
}

static CUresult copy(const gp_host_copy_t *host_copy, gp_view_t *view, gp_context_t *context,
                     gp_direction_t direction)
{
    gp_spread_t host = {.layout = host_copy->device.layout, .base = host_copy->host, .count = 1};
    if (!view->spread.layout) {
        gp_buffer_t run = gp_host_buffer(gp_displaced(host.base, lowest_of(host_copy)));
        return gp_view_move(view, context, direction, &run, view->bytes);
    }
    gp_buffer_t packed = gp_host_buffer(malloc(view->bytes));
    if (!packed.address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (direction == GP_UNPACK)
        gp_spread_move_on_host(&host, GP_PACK, packed.address, view->bytes);
    CUresult result = gp_view_move(view, context, direction, &packed, view->bytes);
    if (direction == GP_PACK && result == CUDA_SUCCESS)
        gp_spread_move_on_host(&host, GP_UNPACK, packed.address, view->bytes);
    free(packed.address);
    return result;
}

/* The memory is looked at afresh: between a persistent request's starts it may be replaced. */
CUresult gp_host_copy_move(const gp_host_copy_t *host_copy, gp_direction_t direction,
                           gp_receipt_t *receipt)
{
    gp_view_t view = {.buffer = host_copy->run, .bytes = host_copy->run_bytes, .by_gpu = true};
    gp_context_t *context = NULL;
    if (!host_copy->bounce)
        return CUDA_SUCCESS;
    if (host_copy->device.layout)
        gp_view_of_spread(&host_copy->device, &view);
    CUresult result = view.by_gpu ? gp_context_for(&view.buffer, &context) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        return result;
    if (context)
        receipt->gpu = gp_route_own_gpu(context);
    uint64_t began = gp_now();
    result = copy(host_copy, &view, context, direction);
    receipt->move_ns += gp_now() - began;
    receipt->flags |= gp_view_flags(&view);
    return result;
}

void gp_host_copy_close(gp_host_copy_t *host_copy)
{
    if (host_copy->bounce)
        gp_bounce_give(host_copy->bounce, span_of(host_copy));
    gp_layout_destroy(host_copy->device.layout);
}
