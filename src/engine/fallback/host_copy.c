#include "engine/fallback/host_copy.h"

#include "base/clock.h"
#include "engine/pt2pt/bounce.h"
#include "engine/route/route.h"

#include <stdlib.h>

/* The program's alignment is kept up to this, for its own reduction functions. */
enum { ALIGNMENT = GP_LANDING_ALIGNMENT };

static size_t span_of(const gp_mirror_t *mirror)
{
    const gp_layout_t *layout = mirror->device.layout;
    return (layout ? (size_t)(layout->element.high - layout->element.low) : mirror->run_bytes) +
           ALIGNMENT;
}

static int64_t lowest_of(const gp_mirror_t *mirror)
{
    return mirror->device.layout ? mirror->device.layout->element.low : 0;
}

bool gp_mirror_open(gp_mirror_t *mirror, const void *buffer, gp_layout_t *layout)
{
    mirror->device = (gp_spread_t){.layout = layout, .base = (char *)buffer, .count = 1};
    int64_t low = lowest_of(mirror);
    mirror->landing = gp_landing_take(span_of(mirror));
    if (mirror->landing)
        mirror->host = gp_displaced(
            mirror->landing->data + (uintptr_t)gp_displaced(buffer, low) % ALIGNMENT, -low);
    return mirror->landing != NULL;
}

bool gp_mirror_open_run(gp_mirror_t *mirror, const gp_buffer_t *run, size_t bytes)
{
    mirror->run = *run;
    mirror->run_bytes = bytes;
    return gp_mirror_open(mirror, run->address, NULL);
}

static CUresult copy(const gp_mirror_t *mirror, gp_view_t *view, gp_context_t *context,
                     gp_direction_t direction)
{
    gp_spread_t host = {.layout = mirror->device.layout, .base = mirror->host, .count = 1};
    if (!view->spread.layout) {
        gp_buffer_t run = gp_host_buffer(gp_displaced(host.base, lowest_of(mirror)));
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
CUresult gp_mirror_copy(const gp_mirror_t *mirror, gp_direction_t direction, gp_receipt_t *receipt)
{
    gp_view_t view = {.buffer = mirror->run, .bytes = mirror->run_bytes, .by_gpu = true};
    gp_context_t *context = NULL;
    if (!mirror->landing)
        return CUDA_SUCCESS;
    if (mirror->device.layout)
        gp_view_of_spread(&mirror->device, &view);
    CUresult result = view.by_gpu ? gp_context_for(&view.buffer, &context) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        return result;
    if (context) {
        receipt->gpu = gp_route_own_gpu(context);
        context->crowded = true;
    }
    uint64_t began = gp_now();
    result = copy(mirror, &view, context, direction);
    if (context)
        context->crowded = false;
    receipt->move_ns += gp_now() - began;
    receipt->flags |= gp_view_flags(&view);
    return result;
}

void gp_mirror_close(gp_mirror_t *mirror)
{
    if (mirror->landing)
        gp_landing_give(mirror->landing, span_of(mirror));
    gp_layout_destroy(mirror->device.layout);
}
