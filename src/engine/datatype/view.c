#include "engine/datatype/view.h"

#include "base/status.h"

#include <errno.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel's copy fails where the CPU's would fault. A sandbox may forbid it. */
static bool is_memory(const void *address)
{
    char byte;
    gp_buffer_t buffer;
    gp_buffer_classify(address, &buffer);
    return buffer.memory != GP_MEMORY_PAGEABLE ||
           process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                            &(struct iovec){buffer.address, 1}, 1, 0) == 1 ||
           errno != EFAULT;
}

/* Packed bytes that lie outside the allocation of `lowest`, which has `room` of their span. Only
 * displacements, or the extent between two elements, can lead from one array to another, and those
 * must lead to some memory. */
static size_t bytes_beyond(const gp_spread_t *spread, const gp_piece_t *all,
                           const gp_buffer_t *lowest, size_t room)
{
    const gp_layout_t *layout = spread->layout;
    size_t span = (size_t)(layout->element.high - layout->element.low);
    bool may_join = layout->has_displacements || (spread->count == 2 && !gp_piece_is_dense(all));
    if (may_join && is_memory(lowest->address) &&
        is_memory(gp_displaced(spread->base, all->high - 1)))
        return 0;
    if (gp_piece_is_dense(all))
        return all->bytes - room;
    size_t fitting =
        room >= span && layout->extent > 0 ? (room - span) / (size_t)layout->extent + 1 : 0;
    size_t at = fitting * layout->element.bytes;
    for (uint64_t run; at < all->bytes; at += run) {
        size_t offset = (size_t)(gp_step_locate(&all->step, layout->table, at, &run) - all->low);
        if (offset + run > room)
            return all->bytes - at - (room - gp_min(offset, room));
    }
    return 0;
}

void gp_view_of_spread(const gp_spread_t *spread, gp_view_t *view)
{
    gp_piece_t all = gp_layout_times(spread->layout, spread->count);
    size_t span = (size_t)(all.high - all.low);
    gp_buffer_t lowest;
    gp_buffer_classify(gp_displaced(spread->base, all.low), &lowest);
    size_t room = gp_memory_on_gpu(lowest.memory) ? gp_buffer_room(&lowest, span) : 0;
    view->bytes = all.bytes;
    view->spread = *spread;
    view->buffer = lowest;
    bool dense = gp_piece_is_dense(&all);
    if ((dense && room == span) || (!gp_spread_survey(&view->spread, &view->buffer) && dense))
        view->spread.layout = NULL;
    view->by_gpu = all.bytes && gp_memory_on_gpu(view->buffer.memory);
    view->beyond = view->by_gpu && room < span ? bytes_beyond(spread, &all, &lowest, room) : 0;
}

gp_overrun_text_t gp_view_overrun(const gp_view_t *view)
{
    const gp_buffer_t *buffer = &view->buffer;
    gp_overrun_text_t overrun;
    snprintf(overrun.text, sizeof overrun.text,
             "%zu bytes from offset %zu run past %s of %zu bytes on the GPU", view->bytes,
             (size_t)(gp_address(buffer->address) - buffer->range_start),
             buffer->memory == GP_MEMORY_VMM ? "what is mapped in a reservation" : "an allocation",
             buffer->range_bytes);
    return overrun;
}

/* A struct of addresses can join host and device memory. `any` is false only if it surely has not,
 * which spares most host messages a layout. */
static void look_at_ends(gp_view_t *view, MPI_Datatype type, bool *any)
{
    MPI_Aint first, span;
    PMPI_Type_get_true_extent(type, &first, &span);
    gp_buffer_classify(gp_displaced(view->spread.base, first), &view->buffer);
    view->by_gpu = gp_memory_on_gpu(view->buffer.memory);
    *any = view->by_gpu;
    if (*any || !gp_buffer_gpus_in_use())
        return;
    gp_buffer_t last;
    int64_t to_last = (int64_t)(view->spread.count - 1) * gp_type_extent(type);
    gp_buffer_classify(gp_displaced(view->buffer.address, to_last + span - 1), &last);
    view->by_gpu = gp_memory_on_gpu(last.memory);
    *any = view->by_gpu || span >= GP_ISLAND_BYTES;
}

bool gp_view_of(const void *buffer, MPI_Count count, MPI_Datatype type, gp_view_t *view)
{
    MPI_Count size = (MPI_Count)gp_type_plain_size(type);
    bool plain = size != 0;
    bool needs_layout;
    if (!plain)
        PMPI_Type_size_x(type, &size);
    view->bytes = (size_t)size * (size_t)count;
    view->spread = (gp_spread_t){.base = (char *)buffer, .count = (uint64_t)count};
    view->beyond = 0;
    view->derived = !plain && gp_type_is_derived(type);
    if (view->derived && view->bytes) {
        look_at_ends(view, type, &needs_layout);
    } else {
        gp_buffer_classify(buffer, &view->buffer);
        view->by_gpu = view->bytes && gp_memory_on_gpu(view->buffer.memory);
        needs_layout = view->by_gpu && !plain;
        if (view->by_gpu && plain)
            view->beyond = view->bytes - gp_buffer_room(&view->buffer, view->bytes);
    }
    if (!needs_layout)
        return true;
    gp_spread_t spread = view->spread;
    spread.layout = gp_type_layout(type);
    if (spread.layout)
        gp_view_of_spread(&spread, view);
    return spread.layout || !view->by_gpu;
}

bool gp_view_read_host_type(gp_view_t *view, MPI_Datatype type, gp_layout_t **made)
{
    if (view->by_gpu || view->spread.layout || *made ||
        (!view->derived && (size_t)gp_type_extent(type) * view->spread.count == view->bytes))
        return true;
    *made = gp_type_flatten(type);
    if (!*made)
        return false;
    gp_piece_t all = gp_layout_times(*made, view->spread.count);
    view->buffer.address = gp_displaced(view->spread.base, all.low);
    view->spread.layout = gp_piece_is_dense(&all) ? NULL : *made;
    return true;
}

CUresult gp_view_move(gp_view_t *view, gp_context_t *context, gp_direction_t direction,
                      const gp_buffer_t *packed, size_t bytes)
{
    char *to = direction == GP_PACK ? packed->address : view->buffer.address;
    char *from = direction == GP_PACK ? view->buffer.address : packed->address;
    if (!view->by_gpu) {
        if (view->spread.layout)
            gp_spread_move_on_host(&view->spread, direction, packed->address, bytes);
        else
            memcpy(to, from, bytes);
        return CUDA_SUCCESS;
    }
    bool on_gpu = gp_memory_on_gpu(packed->memory);
    const bool near = packed->ordinal == view->buffer.ordinal &&
                      (!packed->owner || packed->owner == context->handle);
    if (view->spread.layout)
        return gp_spread_move(context, &view->spread, direction, packed->address,
                              !on_gpu ? GP_PACKED_ON_HOST
                              : near  ? GP_PACKED_NEAR
                                      : GP_PACKED_AFAR,
                              bytes);
    return on_gpu                 ? gp_context_move(context, to, from, bytes)
           : direction == GP_PACK ? gp_context_read(context, to, from, bytes)
                                  : gp_context_write(context, to, from, bytes);
}

bool gp_view_queue(const gp_view_t *view, gp_context_t *context, gp_direction_t direction,
                   char *scratch, size_t bytes, gp_event_t **ended)
{
    char *own = view->buffer.address;
    return view->spread.layout
               ? gp_spread_queue(context, &view->spread, direction, scratch, bytes, ended)
               : gp_context_copy(context, GP_STREAM_PACK, direction == GP_PACK ? scratch : own,
                                 direction == GP_PACK ? own : scratch, bytes,
                                 ended) == CUDA_SUCCESS;
}

bool gp_view_shape(const gp_view_t *view, gp_shape_t *shape, char **lowest)
{
    int64_t low;
    if (view->spread.piecemeal ||
        !gp_layout_shape(view->spread.layout, view->spread.count, shape, &low))
        return false;
    *lowest = gp_displaced(view->spread.base, low);
    return true;
}

uint8_t gp_view_flags(const gp_view_t *view)
{
    if (!view->by_gpu || !view->spread.layout || view->spread.by_rows)
        return 0;
    return view->spread.piecemeal ? GP_FLAG_PIECEMEAL : GP_FLAG_PACKED;
}
