#include "engine/collective/buffer_info.h"

#include "cuda/launch.h"
#include "engine/collective/arithmetic.h"
#include "engine/collective/methods.h"
#include "engine/collective/small.h"
#include "engine/pt2pt/rndv_send.h"

_Static_assert(sizeof(gp_buffer_info_t) <= GP_MOST_BALLOT_BYTES, "it travels in a ballot");

typedef struct span {
    uint64_t from, to;
} span_t;

/* Each block must be one run of bytes. Offsets are left as addresses. */
static bool add_block(const gp_coll_t *coll, const gp_coll_step_t *step, gp_buffer_info_t *info,
                      span_t *spans)
{
    const gp_operand_t place = step->kind == GP_STEP_SEND ? step->from : step->to;
    const gp_data_block_t block = gp_coll_block(coll, place);
    const uint64_t bytes = gp_data_block_bytes(block);
    gp_view_t view = {.buffer.address = (char *)block.buffer};
    if (!bytes)
        return true;
    if (info->count == GP_MOST_INFO_BLOCKS ||
        (coll->views[place.area] && (!gp_coll_view(coll, place, &view) || view.spread.layout)))
        return false;
    const uint64_t at = gp_address(view.buffer.address);
    span_t *span = &spans[place.area];
    *span = (span_t){span->to ? gp_min(span->from, at) : at, gp_max(span->to, at + bytes)};
    info->blocks[info->count++] = (gp_info_block_t){
        at, bytes, (uint8_t)step->peer, (uint8_t)place.area, step->kind == GP_STEP_SEND};
    return true;
}

/* A block that is sent from a copy would be overwritten before another rank's kernel read it. */
static bool list_blocks(const gp_coll_t *coll, gp_buffer_info_t *info, span_t *spans)
{
    gp_schedule_t schedule = {.unbounded = true};
    bool usable = true;
    gp_methods[coll->operation.pattern].by_kernel(&schedule, &coll->shape);
    for (size_t i = 0; i < schedule.count && usable; i++)
        usable =
            (schedule.steps[i].kind == GP_STEP_SEND || schedule.steps[i].kind == GP_STEP_RECEIVE) &&
            add_block(coll, &schedule.steps[i], info, spans);
    gp_schedule_clear(&schedule);
    for (uint32_t i = 0; i < info->count; i++)
        info->blocks[i].offset -= spans[info->blocks[i].side].from;
    return usable;
}

/* In place, a reduce-scatter or a scan would overwrite what other kernels have yet to read. */
static bool find_vectors(const gp_coll_t *coll, span_t *spans)
{
    const gp_operation_t *o = &coll->operation;
    const gp_descriptor_t *sides[] = {[GP_AREA_OUT] = &o->out, [GP_AREA_IN] = &o->in};
    gp_arithmetic_t arithmetic;
    gp_arithmetic_find(o->op, o->out.type, &arithmetic);
    for (int side = 0; side < GP_SIDES; side++) {
        const uint64_t at = gp_address(sides[side]->buffer);
        if (!sides[side]->blocks || !sides[side]->count ||
            (side == GP_AREA_IN && coll->seen.in_use == GP_IN_IGNORED))
            continue;
        if (at % arithmetic.alignment)
            return false;
        spans[side] =
            (span_t){at, at + (uint64_t)(sides[side]->count * gp_type_extent(o->out.type))};
    }
    return o->pattern == GP_PATTERN_REDUCE || o->pattern == GP_PATTERN_ALLREDUCE || o->out.blocks;
}

static bool holds(const gp_buffer_t *buffer, span_t span)
{
    return gp_buffer_holds(buffer, span.from, span.to - span.from);
}

/* It must lie in one allocation of plain device memory. */
static bool find_allocation(const gp_coll_t *coll, span_t span, gp_buffer_t *buffer)
{
    *buffer = holds(&coll->seen.out, span) ? coll->seen.out : coll->seen.in;
    buffer->address = gp_pointer(span.from);
    return holds(buffer, span) && (!coll->small || coll->operation.form == GP_FORM_PERSISTENT ||
                                   gp_small_is_familiar(buffer->id));
}

/* Both sides must be in one context. */
static bool offer_side(const gp_buffer_t *buffer, gp_context_t **context, gp_offer_t *offer)
{
    gp_transfer_t own = {.rank = GP_NO_RANK, .buffer = *buffer, .context = *context};
    const bool ready = *context && (*context)->handle == buffer->owner && buffer->sync_memops;
    if ((!ready && gp_context_for(buffer, &own.context) != CUDA_SUCCESS) ||
        (*context && *context != own.context) || gp_kernels_need(own.context) != CUDA_SUCCESS ||
        !gp_launch_is_possible(own.context))
        return false;
    gp_offer_describe(&own, offer);
    *context = own.context;
    offer->sender = NULL;
    return offer->allocation.error == CUDA_SUCCESS;
}

static bool offer_sides(const gp_coll_t *coll, const span_t *spans, gp_buffer_info_t *info,
                        gp_context_t **context)
{
    gp_buffer_t buffers[GP_SIDES] = {0};
    bool usable = true;
    for (int side = 0; side < GP_SIDES; side++)
        usable &= !spans[side].to || find_allocation(coll, spans[side], &buffers[side]);
    for (int side = 0; side < GP_SIDES && usable; side++)
        usable = !spans[side].to || offer_side(&buffers[side], context, &info->sides[side]);
    return usable;
}

size_t gp_buffer_info_make(const gp_coll_t *coll, gp_buffer_info_t *info, gp_context_t **context)
{
    const gp_operation_t *o = &coll->operation;
    span_t spans[GP_SIDES] = {0};
    memset(info, 0, offsetof(gp_buffer_info_t, blocks));
    info->rank = gp_engine.rank;
    info->usable = gp_engine.settings.path != GP_PATH_STAGED && gp_engine.settings.batch &&
                   coll->error.code == MPI_SUCCESS && !(coll->small && gp_small_is_paused()) &&
                   (gp_pattern_reduces(o->pattern) ? find_vectors(coll, spans)
                                                   : list_blocks(coll, info, spans)) &&
                   offer_sides(coll, spans, info, context);
    return info->usable ? offsetof(gp_buffer_info_t, blocks) + info->count * sizeof *info->blocks
                        : offsetof(gp_buffer_info_t, sides);
}
