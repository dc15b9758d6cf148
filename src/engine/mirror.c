#include "engine/mirror.h"

#include "base/clock.h"
#include "engine/landing.h"
#include "engine/route.h"

#include <stdlib.h>

/* The program's alignment is kept up to this, for its own reduction functions. */
enum { ALIGNMENT = 64 };

static size_t span_of(const gp_layout_t *layout)
{
    return (size_t)(layout->element.high - layout->element.low) + ALIGNMENT;
}

bool gp_mirror_open(gp_mirror_t *mirror, const void *buffer, gp_layout_t *layout)
{
    int64_t low = layout->element.low;
    mirror->device = (gp_spread_t){.layout = layout, .base = (char *)buffer, .count = 1};
    mirror->landing = gp_landing_take(span_of(layout));
    if (mirror->landing)
        mirror->host = gp_displaced(
            mirror->landing->data + (uintptr_t)gp_displaced(buffer, low) % ALIGNMENT, -low);
    return mirror->landing != NULL;
}

static CUresult copy(const gp_mirror_t *mirror, gp_view_t *view, gp_context_t *context,
                     gp_direction_t direction)
{
    gp_spread_t host = {.layout = mirror->device.layout, .base = mirror->host, .count = 1};
    if (!view->spread.layout) {
        gp_buffer_t run = gp_host_buffer(gp_displaced(host.base, host.layout->element.low));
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
    gp_view_t view;
    gp_context_t *context = NULL;
    if (!mirror->device.layout)
        return CUDA_SUCCESS;
    gp_view_of_spread(&mirror->device, &view);
    CUresult result = view.by_gpu ? gp_context_for(&view.buffer, &context) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        return result;
    if (context)
        receipt->gpu = gp_route_gpu_number(&context->gpu);
    uint64_t began = gp_now();
    result = copy(mirror, &view, context, direction);
    receipt->move_ns += gp_now() - began;
    receipt->flags |= gp_view_flags(&view);
    return result;
}

void gp_mirror_close(gp_mirror_t *mirror)
{
    if (mirror->landing)
        gp_landing_give(mirror->landing, span_of(mirror->device.layout));
    gp_layout_destroy(mirror->device.layout);
}
