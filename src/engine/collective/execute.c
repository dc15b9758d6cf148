#include "engine/collective/execute.h"

#include "cuda/scratch.h"
#include "engine/calls/post.h"
#include "engine/collective/arithmetic.h"
#include "engine/collective/methods.h"
#include "engine/pt2pt/complete.h"
#include "engine/route/route.h"

#include <stdlib.h>

/* Bounds the working memory. */
enum { SEGMENT_BYTES = 64 << 20 };

typedef struct gp_execution {
    gp_coll_t *coll;
    enum { PREPARING, STEPPING, CLOSING } stage;
    size_t next_step;
    gp_request_t **posted;
    size_t posted_count, retired;
    bool copying;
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

/* Pool and managed memory are copied aside, since they could leave only by staging. So are
 * padded pairs, whose padding is not gpupath's to read. */
static bool can_work_in(const execution_t *e, const gp_buffer_t *buffer)
{
    if (!buffer->address || e->coll->padded || (uintptr_t)buffer->address % e->arithmetic.alignment)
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
    e->scratch[area] = e->context ? gp_scratch_take(e->context, bytes) : NULL;
    e->areas[area] = e->scratch[area] ? e->scratch[area]->buffer.address
                     : e->context     ? NULL
                     : e->coll->small ? gp_alloc(bytes)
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
    for (size_t i = 0; i < GP_COUNT(buffers) && error == CUDA_SUCCESS; i++)
        if (gp_memory_on_gpu(buffers[i]->memory))
            error = gp_context_for(buffers[i], &e->copier);
    if (error == CUDA_SUCCESS && e->copier)
        e->coll->receipt.gpu = gp_route_own_gpu(e->copier);
    if (error != CUDA_SUCCESS)
        gp_coll_fail(e->coll, "preparing the buffer's CUDA context", error);
    return error == CUDA_SUCCESS;
}

static void note_local_copy(const execution_t *e)
{
    bool on_gpu = e->given.memory >= GP_MEMORY_DEVICE && e->given.memory != GP_MEMORY_MANAGED &&
                  e->result.memory == e->given.memory && e->result.ordinal == e->given.ordinal;
    gp_receipt_t part;
    gp_receipt_init(&part, GP_OP_RECV, e->coll->operation.call);
    part.peer = gp_engine.rank;
    part.path = on_gpu ? GP_PATH_PEER : GP_PATH_STAGED;
    part.link.class_ = on_gpu ? GP_LINK_SAME_GPU : GP_LINK_UNKNOWN;
    part.reason = on_gpu ? GP_REASON_SAME_GPU : GP_REASON_DEVICE_BUFFER;
    gp_coll_note(e->coll, &part);
}

static void prepare_reduction(execution_t *e, gp_builder_t *build)
{
    const gp_operation_t *o = &e->coll->operation;
    const gp_descriptor_t *given = o->out.blocks ? &o->out : &o->in;
    gp_arithmetic_find(o->op, given->type, &e->arithmetic);
    e->shape.bytes = gp_vector_bytes(o);
    e->shape.width = e->arithmetic.width;
    e->shape.segment = SEGMENT_BYTES;
    gp_buffer_classify(given->buffer, &e->given);
    if (gp_descriptor_bytes(&o->in) && (o->pattern != GP_PATTERN_EXSCAN || e->shape.rank))
        gp_buffer_classify(o->in.buffer, &e->result);
    e->areas[GP_AREA_OUT] = e->given.address;
    e->areas[GP_AREA_IN] = e->result.address;
    if (e->shape.ranks == 1 && e->result.address)
        note_local_copy(e);
    const bool on_gpu = find_copier(e) && e->copier;
    if (on_gpu && !e->coll->small && build_for(e, build, e->copier))
        return;
    if (on_gpu)
        gp_coll_note_staged(e->coll,
                            e->coll->small ? GP_REASON_SMALL_COLLECTIVE : GP_REASON_NO_SCRATCH,
                            CUDA_SUCCESS);
    if (!build_for(e, build, NULL))
        gp_coll_fail(e->coll, "allocating host memory", CUDA_ERROR_OUT_OF_MEMORY);
}

static char *address_of(const execution_t *e, gp_operand_t place)
{
    return gp_displaced(e->areas[place.area], (int64_t)place.at);
}

static gp_request_t *post_message(const execution_t *e, const gp_coll_step_t *step,
                                  gp_data_block_t block, const gp_view_t *view)
{
    const gp_coll_t *coll = e->coll;
    const gp_message_t message = {coll->operation.call,
                                  coll->operation.caller,
                                  block.buffer,
                                  (gp_count_t)block.count,
                                  block.type,
                                  gp_comm_world_rank(coll->comm, step->peer),
                                  coll->tag,
                                  gp_engine.comm};
    gp_request_t *request =
        gp_post_start(step->kind == GP_STEP_RECEIVE ? GP_OP_RECV : GP_OP_SEND,
                      &(gp_checked_t){.message = &message,
                                      .comm = gp_comm_private(),
                                      .view = *view,
                                      .from_copy = step->kind == GP_STEP_SEND_COPY && block.count});
    if (!request->unposted)
        return request;
    gp_coll_keep_error(e->coll, gp_request_retire(request));
    return NULL;
}

/* Padded pairs go as their datatype, so that the padding is left alone. */
static gp_data_block_t numbers_at(const execution_t *e, gp_operand_t place, size_t bytes)
{
    const bool padded = e->coll->padded;
    return (gp_data_block_t){address_of(e, place),
                             (MPI_Count)(padded ? bytes / e->arithmetic.width : bytes),
                             padded ? e->coll->operation.out.type : MPI_BYTE};
}

static bool view_numbers(const execution_t *e, gp_data_block_t block, gp_view_t *view)
{
    if (!e->coll->padded)
        return gp_view_of(block.buffer, block.count, MPI_BYTE, view);
    view->derived = false;
    gp_view_of_spread(&(gp_spread_t){.layout = e->coll->padded,
                                     .base = (char *)block.buffer,
                                     .count = (uint64_t)block.count},
                      view);
    return true;
}

/* An empty block is skipped. If one cannot be posted, an empty message keeps the other rank in
 * step. */
static void post(execution_t *e, const gp_coll_step_t *step)
{
    const gp_operand_t place = step->kind == GP_STEP_RECEIVE ? step->to : step->from;
    const bool reduces = gp_pattern_reduces(e->coll->operation.pattern);
    const gp_data_block_t block =
        reduces ? numbers_at(e, place, step->bytes) : gp_coll_block(e->coll, place);
    gp_request_t *request = NULL;
    gp_view_t view;
    if (!gp_data_block_bytes(block))
        return;
    if (reduces ? view_numbers(e, block, &view) : gp_coll_view(e->coll, place, &view))
        request = post_message(e, step, block, &view);
    else
        gp_coll_keep_error(e->coll, gp_error_of(MPI_ERR_TYPE, MPI_COMM_NULL,
                                                e->coll->operation.name, GP_UNREADABLE_TYPE));
    if (!request && gp_view_of(block.buffer, 0, MPI_BYTE, &view))
        request = post_message(e, step, (gp_data_block_t){block.buffer, 0, MPI_BYTE}, &view);
    if (!request)
        gp_die("%s: MPI refused one of its messages", e->coll->operation.name);
    e->posted[e->posted_count++] = request;
}

/* Whether all that were posted have ended. */
static bool is_fenced(execution_t *e)
{
    for (; e->retired < e->posted_count; e->retired++) {
        gp_request_t *request = e->posted[e->retired];
        if (!gp_request_poll(request))
            return false;
        gp_coll_note(e->coll, &request->receipt);
        gp_coll_keep_error(e->coll, gp_request_retire(request));
    }
    e->retired = e->posted_count = 0;
    return true;
}

static bool is_on_gpu(const execution_t *e, gp_area_t area)
{
    return area >= GP_AREA_SUMS
               ? e->context != NULL
               : gp_memory_on_gpu((area == GP_AREA_OUT ? &e->given : &e->result)->memory);
}

/* Reading and writing have quicker ways for short copies, which need no turn on a shared GPU. */
static void copy(const execution_t *e, const gp_coll_step_t *step)
{
    char *to = address_of(e, step->to);
    const char *from = address_of(e, step->from);
    const bool to_gpu = is_on_gpu(e, step->to.area), from_gpu = is_on_gpu(e, step->from.area);
    if (to == from || e->coll->error.code != MPI_SUCCESS)
        return;
    if (!to_gpu && !from_gpu) {
        memcpy(to, from, step->bytes);
        return;
    }
    const CUresult error = (!to_gpu     ? gp_context_read
                            : !from_gpu ? gp_context_write
                                        : gp_context_move)(e->copier, to, from, step->bytes);
    if (error != CUDA_SUCCESS)
        gp_coll_fail(e->coll, "copying", error);
}

static bool copy_by_message(execution_t *e, const gp_coll_step_t *step)
{
    if (!e->copying && address_of(e, step->to) != address_of(e, step->from)) {
        post(e, &(gp_coll_step_t){GP_STEP_RECEIVE, e->shape.rank, .to = step->to,
                                  .bytes = step->bytes});
        post(e, &(gp_coll_step_t){GP_STEP_SEND, e->shape.rank, .from = step->from,
                                  .bytes = step->bytes});
    }
    e->copying = !is_fenced(e);
    return !e->copying;
}

/* False for one that must wait. */
static bool take_step(execution_t *e, const gp_coll_step_t *step)
{
    switch (step->kind) {
    case GP_STEP_SEND:
    case GP_STEP_SEND_COPY:
    case GP_STEP_RECEIVE:
        post(e, step);
        break;
    case GP_STEP_FENCE:
        return is_fenced(e);
    case GP_STEP_COPY:
        if (e->coll->padded)
            return copy_by_message(e, step);
        copy(e, step);
        break;
    case GP_STEP_REDUCE:
        gp_arithmetic_apply(e->coll, &e->arithmetic, e->context, address_of(e, step->to),
                            address_of(e, step->from), address_of(e, step->right), step->bytes);
        break;
    }
    return true;
}

/* NULL where it would change nothing: on one node, or with one rank on each. */
static const gp_node_map_t *nodes_of(const gp_coll_t *coll)
{
    const gp_node_map_t *map = gp_coll_node_map(coll);
    return map->count > 1 && map->count < coll->comm->size ? map : NULL;
}

gp_execution_t *gp_execution_start(gp_coll_t *coll)
{
    const gp_methods_t *methods = &gp_methods[coll->operation.pattern];
    gp_builder_t *build = methods->by_messages;
    const bool reduces = gp_pattern_reduces(coll->operation.pattern);
    execution_t *e = gp_alloc(sizeof *e);
    e->coll = coll;
    e->shape = coll->shape;
    e->shape.nodes = methods->knows_nodes ? nodes_of(coll) : NULL;
    coll->receipt.algorithm = e->shape.nodes ? GP_ALGORITHM_HIERARCHICAL : methods->algorithm;
    if (reduces)
        prepare_reduction(e, build);
    else
        build(&e->schedule, &e->shape);
    e->posted = gp_alloc((e->schedule.count + 2) * sizeof(gp_request_t *));
    /* A rank without working memory could not keep in step. */
    e->stage = reduces && !coll->small ? PREPARING : STEPPING;
    if (e->stage == PREPARING)
        gp_coll_vote(coll, 0, GP_EVERY_RANK);
    return e;
}

/* A rank that failed has passed on wrong data, so every rank must hear of it. */
gp_coll_status_t gp_execution_advance(gp_execution_t *e)
{
    if (e->stage == PREPARING) {
        if (!gp_coll_has_voted(e->coll, NULL))
            return GP_COLL_WAITS;
        e->stage = e->coll->error.code == MPI_SUCCESS ? STEPPING : PREPARING;
    }
    if (e->stage == STEPPING) {
        while (e->next_step < e->schedule.count && take_step(e, &e->schedule.steps[e->next_step]))
            e->next_step++;
        if (e->next_step < e->schedule.count || !is_fenced(e))
            return GP_COLL_WAITS;
        gp_coll_vote(e->coll, 0, GP_EVERY_RANK);
        e->stage = CLOSING;
    }
    if (e->stage == CLOSING && !gp_coll_has_voted(e->coll, NULL))
        return GP_COLL_WAITS;
    release(e);
    free(e->posted);
    free(e);
    return GP_COLL_ENDED;
}
