/* Reduce and allreduce, by halving the vector between ever farther partners and gathering it back.
 *
 * Every number is combined in one order, which depends on the number of ranks alone: first pairs
 * among the lowest ranks, until a power of two is left, and then ((0 1) (2 3)) and so on. One rank
 * computes each number, and the others get a copy. */
#include "cuda/scratch.h"
#include "engine/collective/algorithms.h"
#include "engine/collective/arithmetic.h"
#include "engine/progress/progress.h"
#include "engine/route/route.h"

#include <stdlib.h>

/* Bounds the working memory. */
enum { SEGMENT_BYTES = 64 << 20 };

typedef struct space {
    char *data;
    gp_scratch_t *scratch;
} space_t;

typedef struct range {
    size_t begin, end;
} range_t;

typedef struct reduction {
    gp_coll_t *coll;
    gp_arithmetic_t arithmetic;
    gp_buffer_t given, result; /* the second has no address on a rank that gets none */
    gp_context_t *copier;      /* if either is on a GPU */
    gp_context_t *context;     /* in which it works; NULL for the host */
    space_t sums, arriving;    /* the first only if `result` will not do */
    int participants, paired;  /* a power of two, and the ranks that are over it */
} reduction_t;

/* Pool and managed memory are copied aside, since they could leave only by staging. */
static bool can_work_in(const reduction_t *r, const gp_buffer_t *buffer)
{
    if (!buffer->address || (uintptr_t)buffer->address % r->arithmetic.width)
        return false;
    return r->context ? buffer->memory == GP_MEMORY_DEVICE && buffer->owner == r->context->handle
                      : !gp_memory_on_gpu(buffer->memory);
}

static bool take_space(const reduction_t *r, space_t *space, size_t bytes)
{
    gp_lock();
    space->scratch = r->context ? gp_scratch_take(r->context, bytes) : NULL;
    gp_unlock();
    space->data = space->scratch ? space->scratch->buffer.address
                  : r->context   ? NULL
                                 : malloc(bytes);
    return space->data != NULL;
}

static void give_space(space_t *space)
{
    if (!space->scratch)
        free(space->data);
    gp_scratch_give(space->scratch);
    *space = (space_t){0};
}

static bool take_spaces(reduction_t *r, size_t bytes)
{
    size_t numbers = bytes / r->arithmetic.width;
    size_t arriving =
        r->coll->rank < 2 * r->paired ? bytes : (numbers + 1) / 2 * r->arithmetic.width;
    if (take_space(r, &r->arriving, arriving) &&
        (can_work_in(r, &r->result) || take_space(r, &r->sums, bytes)))
        return true;
    give_space(&r->arriving);
    return false;
}

static void prepare(reduction_t *r, size_t bytes)
{
    const gp_buffer_t *buffers[] = {&r->given, &r->result};
    CUresult error = CUDA_SUCCESS;
    gp_lock();
    for (size_t i = 0; i < GP_COUNT(buffers) && error == CUDA_SUCCESS; i++)
        if (gp_memory_on_gpu(buffers[i]->memory))
            error = gp_context_for(buffers[i], &r->copier);
    if (error == CUDA_SUCCESS && r->copier)
        r->coll->receipt.gpu = gp_route_own_gpu(r->copier);
    gp_unlock();
    if (error != CUDA_SUCCESS) {
        gp_coll_fail(r->coll, "preparing the buffer's CUDA context", error);
        return;
    }
    r->context = r->copier;
    if (r->context && take_spaces(r, bytes))
        return;
    if (r->context)
        gp_coll_note_staged(r->coll, GP_REASON_NO_SCRATCH, CUDA_SUCCESS);
    r->context = NULL;
    if (!take_spaces(r, bytes))
        gp_coll_fail(r->coll, "allocating host memory", CUDA_ERROR_OUT_OF_MEMORY);
}

static void copy(const reduction_t *r, void *to, const void *from, size_t bytes)
{
    if (to == from)
        return;
    if (!r->copier) {
        memcpy(to, from, bytes);
        return;
    }
    gp_lock();
    CUresult error = gp_context_move(r->copier, to, from, bytes);
    gp_unlock();
    if (error != CUDA_SUCCESS)
        gp_coll_fail(r->coll, "copying", error);
}

static gp_data_block_t part_of(const char *vector, range_t range)
{
    return (gp_data_block_t){vector + range.begin, (MPI_Count)(range.end - range.begin), MPI_BYTE};
}

static int participant_of(const reduction_t *r, int rank)
{
    return rank < 2 * r->paired ? rank / 2 : rank - r->paired;
}

static int rank_of(const reduction_t *r, int participant)
{
    return participant < r->paired ? 2 * participant : participant + r->paired;
}

/* Waits for the other rank's numbers in `range`. The lower rank's are the left operands. */
static void combine(reduction_t *r, int other, char *sums, const char *mine, range_t range)
{
    size_t bytes = range.end - range.begin;
    const char *operands[] = {mine + range.begin, r->arriving.data};
    bool lower = r->coll->rank < other;
    gp_coll_receive(r->coll, other, part_of(r->arriving.data, (range_t){0, bytes}));
    gp_coll_wait(r->coll);
    gp_arithmetic_apply(r->coll, &r->arithmetic, r->context, sums + range.begin, operands[!lower],
                        operands[lower], bytes);
}

/* Afterwards `sums` is whole in `range` on every participant, or on the root's. Returns whether
 * that is so here, as far as the participants from `distance` on go. */
static bool halve(reduction_t *r, char *sums, const char *mine, range_t range, int distance,
                  int root)
{
    if (distance >= r->participants)
        return true;
    int participant = participant_of(r, r->coll->rank);
    int other = rank_of(r, participant ^ distance);
    size_t width = r->arithmetic.width;
    size_t middle = range.begin + (range.end - range.begin) / width / 2 * width;
    const range_t halves[] = {{range.begin, middle}, {middle, range.end}};
    range_t kept = halves[(participant & distance) != 0];
    range_t given = halves[(participant & distance) == 0];

    gp_coll_send(r->coll, other, part_of(mine, given));
    combine(r, other, sums, mine, kept);
    if (!halve(r, sums, sums, kept, 2 * distance, root))
        return false;

    bool gathers = root < 0 || !((participant ^ participant_of(r, root)) & distance);
    if (gathers)
        gp_coll_receive(r->coll, other, part_of(sums, given));
    if (root < 0 || !gathers)
        gp_coll_send(r->coll, other, part_of(sums, kept));
    gp_coll_wait(r->coll);
    return gathers;
}

/* `root` is negative if every rank gets the result. */
static void reduce_segment(reduction_t *r, size_t at, size_t bytes, int root)
{
    gp_coll_t *coll = r->coll;
    const range_t all = {0, bytes};
    char *sums = r->sums.data ? r->sums.data : r->result.address + at;
    const char *mine = r->given.address + at;
    if (!can_work_in(r, &r->given) || coll->size == 1) {
        copy(r, sums, mine, bytes);
        mine = sums;
    }
    bool in_pair = coll->rank < 2 * r->paired;
    int odd = coll->rank | 1;
    if (in_pair && coll->rank == odd) {
        gp_coll_send(coll, odd - 1, part_of(mine, all));
        gp_coll_wait(coll);
        if (root < 0 || root == odd)
            gp_coll_receive(coll, odd - 1, part_of(sums, all));
    } else {
        if (in_pair)
            combine(r, odd, sums, mine, all);
        halve(r, sums, in_pair ? sums : mine, all, 1, root);
        if (in_pair && (root < 0 || root == odd))
            gp_coll_send(coll, odd, part_of(sums, all));
    }
    gp_coll_wait(coll);
    if (r->result.address)
        copy(r, r->result.address + at, sums, bytes);
}

static void note_local_copy(const reduction_t *r)
{
    bool on_gpu = r->given.memory >= GP_MEMORY_DEVICE && r->given.memory != GP_MEMORY_MANAGED &&
                  r->result.memory == r->given.memory && r->result.ordinal == r->given.ordinal;
    gp_receipt_t part;
    gp_receipt_init(&part, GP_OP_RECV, r->coll->operation->call);
    part.peer = gp_engine.rank;
    part.path = on_gpu ? GP_PATH_PEER : GP_PATH_STAGED;
    part.link.class_ = on_gpu ? GP_LINK_SAME_GPU : GP_LINK_UNKNOWN;
    part.reason = on_gpu ? GP_REASON_SAME_GPU : GP_REASON_DEVICE_BUFFER;
    gp_coll_note(r->coll, &part);
}

void gp_reduce(gp_coll_t *coll)
{
    const gp_operation_t *o = coll->operation;
    const gp_descriptor_t *given = o->out.blocks ? &o->out : &o->in;
    size_t bytes = gp_descriptor_bytes(given);
    reduction_t r = {.coll = coll, .participants = 1};
    gp_arithmetic_find(o->op, given->type, &r.arithmetic);
    while (r.participants <= coll->size / 2)
        r.participants *= 2;
    r.paired = coll->size - r.participants;
    gp_buffer_classify(given->buffer, &r.given);
    if (o->in.blocks)
        gp_buffer_classify(o->in.buffer, &r.result);
    if (coll->size == 1)
        note_local_copy(&r);

    prepare(&r, gp_min(bytes, SEGMENT_BYTES));
    if (gp_coll_is_sound(coll))
        for (size_t at = 0; at < bytes; at += SEGMENT_BYTES)
            reduce_segment(&r, at, gp_min(bytes - at, SEGMENT_BYTES),
                           o->pattern == GP_PATTERN_REDUCE ? o->root : -1);
    give_space(&r.sums);
    give_space(&r.arriving);
}
