/* Runs a schedule by messages, with working memory for a reduction. */
#include "cuda/scratch.h"
#include "engine/collective/algorithms.h"
#include "engine/collective/arithmetic.h"
#include "engine/progress/progress.h"
#include "engine/route/route.h"

#include <stdlib.h>

/* Bounds the working memory. */
enum { SEGMENT_BYTES = 64 << 20 };

typedef struct execution {
    gp_coll_t *coll;
    gp_coll_shape_t shape;
    gp_schedule_t schedule;
    /* The rest is a reduction's. */
    gp_arithmetic_t arithmetic;
    gp_buffer_t given, result; /* the second has no address on a rank that gets none */
    gp_context_t *copier;      /* if either is on a GPU */
    gp_context_t *context;     /* in which it works; NULL for the host */
    char *areas[GP_AREAS];
    gp_scratch_t *scratch[GP_AREAS];
} execution_t;

/* Pool and managed memory are copied aside, since they could leave only by staging. */
static bool can_work_in(const execution_t *e, const gp_buffer_t *buffer)
{
    if (!buffer->address || (uintptr_t)buffer->address % e->arithmetic.width)
        return false;
    return e->context ? buffer->memory == GP_MEMORY_DEVICE && buffer->owner == e->context->handle
                      : !gp_memory_on_gpu(buffer->memory);
}

static void release(execution_t *e)
{
    for (gp_area_t area = GP_AREA_SUMS; area < GP_AREAS; area++) {
        if (!e->scratch[area])
            free(e->areas[area]);
        gp_scratch_give(e->scratch[area]);
        e->areas[area] = NULL;
        e->scratch[area] = NULL;
    }
    gp_schedule_clear(&e->schedule);
}

static bool take_area(execution_t *e, gp_area_t area)
{
    const size_t bytes = e->schedule.reach[area];
    if (!bytes)
        return true;
    gp_lock();
    e->scratch[area] = e->context ? gp_scratch_take(e->context, bytes) : NULL;
    gp_unlock();
    e->areas[area] = e->scratch[area] ? e->scratch[area]->buffer.address
                     : e->context     ? NULL
                                      : malloc(bytes);
    return e->areas[area] != NULL;
}

/* False if there is no working memory there. */
static bool build_for(execution_t *e, gp_builder_t *build, gp_context_t *context)
{
    release(e);
    e->context = context;
    e->shape.out_is_workable = can_work_in(e, &e->given);
    e->shape.in_is_workable = can_work_in(e, &e->result);
    build(&e->schedule, &e->shape);
    return take_area(e, GP_AREA_SUMS) && take_area(e, GP_AREA_ARRIVING);
}

static bool find_copier(execution_t *e)
{
    const gp_buffer_t *buffers[] = {&e->given, &e->result};
    CUresult error = CUDA_SUCCESS;
    gp_lock();
    for (size_t i = 0; i < GP_COUNT(buffers) && error == CUDA_SUCCESS; i++)
        if (gp_memory_on_gpu(buffers[i]->memory))
            error = gp_context_for(buffers[i], &e->copier);
    if (error == CUDA_SUCCESS && e->copier)
        e->coll->receipt.gpu = gp_route_own_gpu(e->copier);
    gp_unlock();
    if (error != CUDA_SUCCESS)
        gp_coll_fail(e->coll, "preparing the buffer's CUDA context", error);
    return error == CUDA_SUCCESS;
}

static void note_local_copy(const execution_t *e)
{
    bool on_gpu = e->given.memory >= GP_MEMORY_DEVICE && e->given.memory != GP_MEMORY_MANAGED &&
                  e->result.memory == e->given.memory && e->result.ordinal == e->given.ordinal;
    gp_receipt_t part;
    gp_receipt_init(&part, GP_OP_RECV, e->coll->operation->call);
    part.peer = gp_engine.rank;
    part.path = on_gpu ? GP_PATH_PEER : GP_PATH_STAGED;
    part.link.class_ = on_gpu ? GP_LINK_SAME_GPU : GP_LINK_UNKNOWN;
    part.reason = on_gpu ? GP_REASON_SAME_GPU : GP_REASON_DEVICE_BUFFER;
    gp_coll_note(e->coll, &part);
}

static void prepare_reduction(execution_t *e, gp_builder_t *build)
{
    const gp_operation_t *o = e->coll->operation;
    const gp_descriptor_t *given = o->out.blocks ? &o->out : &o->in;
    gp_arithmetic_find(o->op, given->type, &e->arithmetic);
    e->shape.bytes = gp_operation_block_bytes(o);
    e->shape.width = e->arithmetic.width;
    e->shape.segment = SEGMENT_BYTES;
    gp_buffer_classify(given->buffer, &e->given);
    if (gp_descriptor_bytes(&o->in) && (o->pattern != GP_PATTERN_EXSCAN || e->coll->rank))
        gp_buffer_classify(o->in.buffer, &e->result);
    e->areas[GP_AREA_OUT] = e->given.address;
    e->areas[GP_AREA_IN] = e->result.address;
    if (e->coll->size == 1 && e->result.address)
        note_local_copy(e);
    if (!find_copier(e) || (e->copier && build_for(e, build, e->copier)))
        return;
    if (e->copier)
        gp_coll_note_staged(e->coll, GP_REASON_NO_SCRATCH, CUDA_SUCCESS);
    if (!build_for(e, build, NULL))
        gp_coll_fail(e->coll, "allocating host memory", CUDA_ERROR_OUT_OF_MEMORY);
}

static char *address_of(const execution_t *e, gp_operand_t place)
{
    return gp_displaced(e->areas[place.area], (int64_t)place.at);
}

static gp_data_block_t data_at(const execution_t *e, gp_operand_t place, size_t bytes)
{
    const gp_operation_t *o = e->coll->operation;
    if (gp_pattern_reduces(o->pattern))
        return (gp_data_block_t){address_of(e, place), (MPI_Count)bytes, MPI_BYTE};
    return gp_descriptor_block(place.area == GP_AREA_OUT ? &o->out : &o->in, (int)place.at);
}

static void copy(const execution_t *e, void *to, const void *from, size_t bytes)
{
    if (to == from)
        return;
    if (!e->copier) {
        memcpy(to, from, bytes);
        return;
    }
    gp_lock();
    CUresult error = gp_context_move(e->copier, to, from, bytes);
    gp_unlock();
    if (error != CUDA_SUCCESS)
        gp_coll_fail(e->coll, "copying", error);
}

static void take_step(const execution_t *e, const gp_coll_step_t *step)
{
    switch (step->kind) {
    case GP_STEP_SEND:
    case GP_STEP_SEND_COPY:
        gp_coll_post(e->coll, GP_OP_SEND, step->peer, data_at(e, step->from, step->bytes),
                     step->kind == GP_STEP_SEND_COPY);
        break;
    case GP_STEP_RECEIVE:
        gp_coll_post(e->coll, GP_OP_RECV, step->peer, data_at(e, step->to, step->bytes), false);
        break;
    case GP_STEP_FENCE:
        gp_coll_wait(e->coll);
        break;
    case GP_STEP_COPY:
        copy(e, address_of(e, step->to), address_of(e, step->from), step->bytes);
        break;
    case GP_STEP_REDUCE:
        gp_arithmetic_apply(e->coll, &e->arithmetic, e->context, address_of(e, step->to),
                            address_of(e, step->from), address_of(e, step->right), step->bytes);
        break;
    }
}

void gp_execute(gp_coll_t *coll, gp_builder_t *build)
{
    const gp_operation_t *o = coll->operation;
    const bool reduces = gp_pattern_reduces(o->pattern);
    execution_t e = {.coll = coll,
                     .shape = {coll->rank, coll->size, o->root, gp_operation_is_in_place(o),
                               .share_ends = coll->share_ends}};
    if (reduces)
        prepare_reduction(&e, build);
    else
        build(&e.schedule, &e.shape);
    if (!reduces || gp_coll_is_sound(coll))
        for (size_t i = 0; i < e.schedule.count; i++)
            take_step(&e, &e.schedule.steps[i]);
    gp_coll_wait(coll);
    release(&e);
}
