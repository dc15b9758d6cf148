/* Collectives among a few ranks of one node, by one kernel on each GPU over all their buffers.
 *
 * The lowest rank on each GPU works for every rank there. Processes that share a GPU therefore
 * never wait for a turn on it, and the others make no call to it at all. */
#include "base/clock.h"
#include "cuda/launch.h"
#include "engine/collective/algorithms.h"
#include "engine/collective/arithmetic.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/rndv_send.h"
#include "engine/route/route.h"

#include <stdlib.h>

enum { OUT, IN, SIDES, LONGEST_COPY = 1 << 30, SHARE_ALIGNMENT = 256 };

typedef enum verdict { FINE, THROUGH_HOST, CANNOT, FAILED } verdict_t;

/* What a rank tells the others. A side that it lacks has no address. */
typedef struct buffer_info {
    gp_offer_t sides[SIDES];
    int rank; /* in MPI_COMM_WORLD */
    bool usable;
} buffer_info_t;

/* A program mostly calls with the same buffers again, so the buffer infos are kept. */
typedef struct gp_buffer_infos {
    /* Of this call. */
    buffer_info_t mine;
    gp_context_t *context;
    buffer_info_t all[];
} buffer_infos_t;

typedef struct direct {
    gp_coll_t *coll;
    gp_arithmetic_t arithmetic;
    gp_context_t *context;
    size_t block; /* a vector, or what one rank gives another */
    bool reduces;
    const buffer_info_t *buffer_infos;
    int worker_of[GP_MOST_OPERANDS], workers;
    gp_transfer_t views[GP_MOST_OPERANDS][SIDES];
    CUdeviceptr mapped[GP_MOST_OPERANDS][SIDES]; /* 0 for a view that is not */
} direct_t;

static bool is_worker(const direct_t *d, int rank)
{
    return d->worker_of[rank] == rank;
}

static bool is_reduce_scatter(const direct_t *d)
{
    return d->coll->share_ends != NULL;
}

static bool gives(const direct_t *d, int from)
{
    const gp_operation_t *o = d->coll->operation;
    return !gp_pattern_is_from_root(o->pattern) || from == o->root;
}

/* Every rank gives the same answer. */
static bool applies(const gp_operation_t *o, const gp_comm_t *comm)
{
    return comm->size >= 2 && comm->size <= GP_MOST_OPERANDS && !o->in.counts.at &&
           o->pattern != GP_PATTERN_SCAN && o->pattern != GP_PATTERN_EXSCAN;
}

/* In place, these would overwrite what other workers have yet to read. */
static bool overwrites(const gp_operation_t *o)
{
    return (o->pattern == GP_PATTERN_ALLTOALL || o->pattern == GP_PATTERN_REDUCE_SCATTER) &&
           !o->out.blocks;
}

/* It must be plain device memory in one run, aligned for its numbers, and in the other's context.
 */
static bool describe_side(const gp_operation_t *o, const gp_descriptor_t *side,
                          buffer_infos_t *buffer_infos, gp_offer_t *offer)
{
    gp_view_t view;
    if (!side->blocks || !side->count)
        return true;
    if (!gp_view_of(side->buffer, side->count * side->blocks, side->type, &view) || !view.by_gpu ||
        view.spread.layout || view.buffer.memory != GP_MEMORY_DEVICE ||
        (gp_pattern_reduces(o->pattern) &&
         (uintptr_t)view.buffer.address % gp_min(gp_type_plain_size(side->type), sizeof(double))))
        return false;
    gp_transfer_t own = {.rank = GP_NO_RANK, .buffer = view.buffer};
    gp_lock();
    bool usable = gp_context_for(&own.buffer, &own.context) == CUDA_SUCCESS &&
                  (!buffer_infos->context || buffer_infos->context == own.context) &&
                  gp_launch_is_possible(own.context);
    if (usable)
        gp_offer_describe(&own, offer);
    gp_unlock();
    buffer_infos->context = own.context;
    offer->sender = NULL;
    return usable && offer->allocation.error == CUDA_SUCCESS;
}

static bool is_same_side(const gp_offer_t *a, const gp_offer_t *b)
{
    return a->address == b->address && a->allocation.id == b->allocation.id &&
           a->preferred == b->preferred &&
           a->test_pattern.allocation.id == b->test_pattern.allocation.id &&
           a->test_pattern.allocation.error == b->test_pattern.allocation.error;
}

bool gp_direct_prepare(const gp_operation_t *o, gp_comm_t *comm, bool on_gpu)
{
    if (!applies(o, comm))
        return false;
    if (!comm->buffer_infos)
        comm->buffer_infos =
            gp_alloc(sizeof(buffer_infos_t) + (size_t)comm->size * sizeof(buffer_info_t));
    buffer_infos_t *buffer_infos = comm->buffer_infos;
    buffer_info_t *mine = &buffer_infos->mine;
    const buffer_info_t *known = &buffer_infos->all[comm->rank];
    *mine = (buffer_info_t){.rank = gp_engine.rank};
    buffer_infos->context = NULL;
    mine->usable = on_gpu && !overwrites(o) && gp_engine.settings.path != GP_PATH_STAGED &&
                   gp_engine.settings.batch &&
                   describe_side(o, &o->out, buffer_infos, &mine->sides[OUT]) &&
                   describe_side(o, &o->in, buffer_infos, &mine->sides[IN]);
    return mine->usable != known->usable || !is_same_side(&mine->sides[OUT], &known->sides[OUT]) ||
           !is_same_side(&mine->sides[IN], &known->sides[IN]);
}

static const gp_offer_t *any_side(const buffer_info_t *buffer_info)
{
    return &buffer_info->sides[buffer_info->sides[OUT].address ? OUT : IN];
}

/* Every rank has the same buffer infos, and so gives the same answer. */
static bool choose_workers(direct_t *d)
{
    for (int r = 0; r < d->coll->size; r++) {
        const gp_offer_t *its = any_side(&d->buffer_infos[r]);
        if (!d->buffer_infos[r].usable || its->node != any_side(d->buffer_infos)->node)
            return false;
        d->worker_of[r] = 0;
        while (memcmp(&any_side(&d->buffer_infos[d->worker_of[r]])->gpu.uuid, &its->gpu.uuid,
                      sizeof its->gpu.uuid) != 0)
            d->worker_of[r]++;
        d->workers += is_worker(d, r);
    }
    /* Beyond that, the root's link would carry more than in a tree. */
    return d->coll->operation->pattern != GP_PATTERN_BROADCAST || d->workers <= 2;
}

/* In a gather or a scatter, only the root has to do with every rank. */
static bool deals_with(const direct_t *d, int other)
{
    const gp_operation_t *o = d->coll->operation;
    return (o->pattern != GP_PATTERN_GATHER && o->pattern != GP_PATTERN_SCATTER) ||
           d->coll->rank == o->root || other == o->root;
}

static bool is_needed(const direct_t *d, int rank, int side)
{
    const gp_offer_t *sides = d->buffer_infos[rank].sides;
    const gp_operation_t *o = d->coll->operation;
    if (o->pattern == GP_PATTERN_GATHER && d->worker_of[o->root] != d->coll->rank)
        return false;
    return sides[side].address && is_worker(d, d->coll->rank) &&
           (side == OUT || d->worker_of[rank] == d->coll->rank ||
            (d->reduces && !is_reduce_scatter(d)) || (!sides[OUT].address && gives(d, rank)));
}

/* Every rank plans, for its receipt. A worker also maps what it needs. */
static bool reach(direct_t *d, int rank, int side)
{
    gp_transfer_t *view = &d->views[rank][side];
    *view = (gp_transfer_t){.rank = d->buffer_infos[rank].rank,
                            .buffer.memory = GP_MEMORY_DEVICE,
                            .context = d->context,
                            .bytes = d->block,
                            .same_node = true,
                            .offer = &d->buffer_infos[rank].sides[side]};
    d->mapped[rank][side] = 0;
    if (!view->offer->address)
        return true;
    if (d->workers == 1 && !is_worker(d, d->coll->rank)) {
        view->outcome = (gp_outcome_t){
            .path = GP_PATH_PEER, .reason = GP_REASON_SAME_GPU, .link = {GP_LINK_SAME_GPU, 0}};
        return true;
    }
    view->outcome = gp_route_plan(view, NULL);
    const gp_transport_ops_t *transport = gp_transports[view->outcome.path];
    if (!transport || !transport->map)
        return false;
    if (!is_needed(d, rank, side))
        return true;
    d->mapped[rank][side] = transport->map(view, d->reduces && side == IN ? GP_MAP_READS_AND_WRITES
                                                                          : GP_MAP_KERNEL_READS);
    if (!d->mapped[rank][side])
        gp_route_failed(view);
    return d->mapped[rank][side] != 0;
}

static void unmap(direct_t *d, int rank, int side)
{
    gp_transfer_t *view = &d->views[rank][side];
    if (d->mapped[rank][side])
        gp_transports[view->outcome.path]->unmap(view);
}

static uint64_t address_of(const direct_t *d, int rank, int side)
{
    return d->mapped[rank][d->buffer_infos[rank].sides[side].address ? side : IN];
}

static CUresult await(gp_launch_t *launch)
{
    CUresult result;
    while ((result = gp_launch_query(launch)) == CUDA_ERROR_NOT_READY)
        continue;
    return result;
}

static CUresult run_copies(const direct_t *d, gp_copy_job_t *job)
{
    gp_launch_t launch;
    CUresult result = CUDA_SUCCESS;
    if (job->count && gp_launch_copies(d->context, job, &launch) == CUDA_SUCCESS)
        result = await(&launch);
    else
        for (const gp_copy_t *copy = job->copies;
             copy < job->copies + job->count && result == CUDA_SUCCESS; copy++)
            result = gp_context_move(d->context, gp_pointer(copy->to), gp_pointer(copy->from),
                                     copy->bytes);
    job->count = job->tiles = 0;
    return result;
}

static CUresult add_block(const direct_t *d, gp_copy_job_t *job, int to, int from)
{
    gp_pattern_t pattern = d->coll->operation->pattern;
    bool in_place = !d->buffer_infos[from].sides[OUT].address;
    bool one_for_each = pattern == GP_PATTERN_ALLTOALL || pattern == GP_PATTERN_SCATTER;
    uint64_t source = address_of(d, from, OUT) + d->block * (uint64_t)(one_for_each ? to
                                                                       : in_place   ? from
                                                                                    : 0);
    uint64_t target =
        address_of(d, to, IN) + (gp_pattern_is_from_root(pattern) ? 0 : d->block * (uint64_t)from);
    CUresult result = CUDA_SUCCESS;
    for (size_t at = 0; target != source && at < d->block && result == CUDA_SUCCESS;
         at += LONGEST_COPY) {
        if (job->count == GP_MANY_COPIES)
            result = run_copies(d, job);
        gp_copy_job_add(job, target + at, source + at, gp_min(d->block - at, LONGEST_COPY));
    }
    return result;
}

/* Each worker begins with a different source. */
static CUresult exchange(const direct_t *d)
{
    const int me = d->coll->rank, size = d->coll->size;
    CUresult result = CUDA_SUCCESS;
    gp_copy_job_t job;
    job.count = job.tiles = 0;
    for (int step = 0; step < size; step++)
        for (int to = 0, from = (me + step) % size; to < size && result == CUDA_SUCCESS; to++)
            if (d->worker_of[to] == me && d->buffer_infos[to].sides[IN].address && gives(d, from))
                result = add_block(d, &job, to, from);
    return result == CUDA_SUCCESS ? run_copies(d, &job) : result;
}

/* Where a worker's part of the vector begins, or in a reduce-scatter any rank's. A rank after the
 * last gives its end. */
static size_t share_start(const direct_t *d, int worker)
{
    size_t before = 0;
    if (is_reduce_scatter(d))
        return worker ? d->coll->share_ends[worker - 1] : 0;
    for (int r = 0; r < worker; r++)
        before += is_worker(d, r);
    return before == (size_t)d->workers
               ? d->block
               : d->block / SHARE_ALIGNMENT * before / (size_t)d->workers * SHARE_ALIGNMENT;
}

static size_t share_of(const direct_t *d, int rank)
{
    return share_start(d, rank + 1) - share_start(d, rank);
}

static CUresult reduce_on_host(const direct_t *d, const gp_gather_job_t *job)
{
    enum { PIECE = 1 << 20 };
    const size_t bytes = job->count * d->arithmetic.width;
    char *pieces = malloc((size_t)d->coll->size * PIECE);
    CUresult result = pieces ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t at = 0; at < bytes && result == CUDA_SUCCESS; at += PIECE) {
        size_t length = gp_min(bytes - at, PIECE);
        gp_gather_job_t here = *job;
        here.count = length / d->arithmetic.width;
        here.results[0] = gp_address(pieces);
        here.result_count = 1;
        for (int r = 0; r < d->coll->size && result == CUDA_SUCCESS; r++) {
            here.operands[r] = gp_address(pieces) + (uint64_t)r * PIECE;
            result = gp_context_move(d->context, gp_pointer(here.operands[r]),
                                     gp_pointer(job->operands[r] + at), length);
        }
        if (result == CUDA_SUCCESS)
            gp_gather_body(&here, 0, 1);
        for (uint32_t r = 0; r < job->result_count && result == CUDA_SUCCESS; r++)
            result = gp_context_move(d->context, gp_pointer(job->results[r] + at), pieces, length);
    }
    free(pieces);
    return result;
}

static CUresult reduce_share(const direct_t *d, int owner, verdict_t *verdict)
{
    const int size = d->coll->size;
    const size_t start = share_start(d, owner);
    gp_launch_t launch;
    gp_gather_job_t job = {.count = share_of(d, owner) / d->arithmetic.width,
                           .number = d->arithmetic.number,
                           .operation = d->arithmetic.operation,
                           .participants = 1U << (31 - __builtin_clz((unsigned)size))};
    job.paired = (uint32_t)size - job.participants;
    for (int r = 0; r < size; r++) {
        job.operands[r] = address_of(d, r, OUT) + start;
        if (is_reduce_scatter(d) ? r == owner : d->buffer_infos[r].sides[IN].address != NULL)
            job.results[job.result_count++] =
                address_of(d, r, IN) + (is_reduce_scatter(d) ? 0 : start);
    }
    if (!job.count)
        return CUDA_SUCCESS;
    CUresult refusal = gp_launch_gather(d->context, &job, &launch);
    if (refusal == CUDA_SUCCESS)
        return await(&launch);
    gp_coll_note_staged(d->coll, GP_REASON_NO_KERNEL, refusal);
    *verdict = THROUGH_HOST;
    return reduce_on_host(d, &job);
}

static CUresult reduce(const direct_t *d, verdict_t *verdict)
{
    CUresult result = CUDA_SUCCESS;
    for (int r = 0; r < d->coll->size && result == CUDA_SUCCESS; r++)
        if (d->worker_of[r] == d->coll->rank)
            result = reduce_share(d, r, verdict);
    return result;
}

static size_t bytes_from(const direct_t *d, int from)
{
    bool gets = d->buffer_infos[d->coll->rank].sides[IN].address;
    if (d->reduces)
        return share_of(d, d->coll->rank) + (gets && !is_reduce_scatter(d) ? share_of(d, from) : 0);
    return gets && gives(d, from) ? d->block : 0;
}

/* What crossed each link goes into the totals, as messages would have. */
static void record(const direct_t *d, verdict_t verdict, uint64_t began)
{
    gp_coll_t *coll = d->coll;
    uint64_t elapsed = gp_now() - began;
    for (int r = 0; r < coll->size; r++) {
        if (!deals_with(d, r))
            continue;
        const gp_transfer_t *view =
            &d->views[r][any_side(&d->buffer_infos[r]) - d->buffer_infos[r].sides];
        gp_receipt_t part;
        gp_receipt_init(&part, GP_OP_RECV, coll->operation->call);
        part.bytes = bytes_from(d, r);
        part.start_ns = began - gp_engine.started_ns;
        part.move_ns = elapsed;
        part.site = coll->receipt.site;
        part.peer = view->rank;
        part.memory = part.peer_memory = GP_MEMORY_DEVICE;
        part.gpu = gp_route_own_gpu(d->context);
        part.peer_gpu = gp_route_gpu_number(&view->offer->gpu);
        part.path = view->outcome.path;
        part.link = view->outcome.link;
        part.reason = view->outcome.reason;
        part.timing = GP_TIMING_INCLUDES_WAIT;
        part.flags = GP_FLAG_IN_COLLECTIVE;
        part.state = GP_STATE_DONE;
        if (verdict == THROUGH_HOST) {
            part.path = GP_PATH_STAGED;
            part.link = (gp_link_t){GP_LINK_UNKNOWN, 0};
            part.reason = GP_REASON_NO_KERNEL;
        }
        gp_receipt_add_delay(&part, GP_DELAY_SETUP, view->setup_ns);
        gp_coll_note(coll, &part);
        if (part.bytes && r != coll->rank)
            gp_receipt_close((gp_receipt_handle_t){0}, &part);
    }
}

/* A lone worker is rank 0, and then nothing can go wrong elsewhere. */
static verdict_t agree(const direct_t *d, verdict_t mine)
{
    MPI_Comm comm = d->coll->operation->comm;
    int worst = mine;
    int code = d->workers == 1 ? PMPI_Bcast(&worst, 1, MPI_INT, 0, comm)
                               : PMPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_INT, MPI_MAX, comm);
    return code == MPI_SUCCESS ? (verdict_t)worst : FAILED;
}

static verdict_t work(direct_t *d)
{
    gp_coll_t *coll = d->coll;
    int reached = 0;
    bool able = true;
    gp_lock();
    for (; able && reached < coll->size * SIDES; reached++)
        able = reach(d, reached / SIDES, reached % SIDES);
    gp_unlock();
    /* Nothing may be written unless every worker can do its part. */
    verdict_t verdict = able ? FINE : CANNOT;
    if (d->workers > 1)
        verdict = agree(d, verdict);
    bool settled = d->workers > 1 && verdict != FINE;

    uint64_t began = gp_now();
    gp_lock();
    CUresult result = verdict != FINE || !is_worker(d, coll->rank) ? CUDA_SUCCESS
                      : d->reduces                                 ? reduce(d, &verdict)
                                                                   : exchange(d);
    while (reached--)
        unmap(d, reached / SIDES, reached % SIDES);
    gp_unlock();
    if (result != CUDA_SUCCESS)
        gp_coll_fail(coll, d->reduces ? "reducing" : "copying", result);
    if (!settled)
        verdict = agree(d, result == CUDA_SUCCESS ? verdict : FAILED);
    gp_lock();
    if (verdict < CANNOT)
        record(d, verdict, began);
    gp_unlock();
    return verdict;
}

bool gp_direct(gp_coll_t *coll, bool any_changed)
{
    const gp_operation_t *o = coll->operation;
    buffer_infos_t *buffer_infos = coll->comm->buffer_infos;
    if (!applies(o, coll->comm) ||
        (any_changed &&
         PMPI_Allgather(&buffer_infos->mine, sizeof(buffer_info_t), MPI_BYTE, buffer_infos->all,
                        sizeof(buffer_info_t), MPI_BYTE, o->comm) != MPI_SUCCESS))
        return false;
    direct_t d;
    d.coll = coll;
    d.context = buffer_infos->context;
    d.block = gp_operation_block_bytes(o);
    d.reduces = gp_pattern_reduces(o->pattern);
    d.buffer_infos = buffer_infos->all;
    d.workers = 0;
    if (d.reduces)
        gp_arithmetic_find(o->op, o->out.type, &d.arithmetic);
    if (!choose_workers(&d))
        return false;
    verdict_t verdict = work(&d);
    coll->agreed = verdict < CANNOT;
    return verdict != CANNOT;
}
