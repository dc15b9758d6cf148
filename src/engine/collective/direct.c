/* The lowest rank on each GPU works for every rank there. Processes that share a GPU therefore
 * never wait for a turn on it, and the others make no call to it at all. */
#include "engine/collective/direct.h"

#include "base/clock.h"
#include "engine/collective/arithmetic.h"
#include "engine/collective/jobs.h"
#include "engine/collective/small.h"
#include "engine/route/route.h"

#include <stdlib.h>

_Static_assert((int)GP_COMPACT_RANKS <= (int)GP_MOST_OPERANDS,
               "a kernel takes every rank's vector");

enum { OUT = GP_AREA_OUT, IN = GP_AREA_IN, NO_WORKER = -1, SHARE_ALIGNMENT = 256 };

typedef enum verdict { FINE, THROUGH_HOST, CANNOT } verdict_t;

/* One side of one rank's buffers. */
typedef struct remote {
    gp_transfer_t view; /* has no offer until it is planned */
    CUdeviceptr mapped;
} remote_t;

struct gp_direct {
    gp_coll_t *coll;
    enum { MAPPING, WORKING, CLOSING } stage;
    int rank, size;
    size_t block; /* a vector, or what one rank gives another */
    bool reduces, able;
    gp_jobs_t jobs;
    uint64_t began;
    int workers, first_worker;
    int worker_of[GP_COMPACT_RANKS];
    const gp_buffer_info_t *infos[GP_COMPACT_RANKS];
    remote_t remotes[][GP_SIDES];
};

static bool is_worker(const gp_direct_t *d, int rank)
{
    return d->worker_of[rank] == rank;
}

static bool has_side(const gp_direct_t *d, int rank, int side)
{
    return d->infos[rank]->sides[side].address != NULL;
}

static int any_side(const gp_direct_t *d, int rank)
{
    return has_side(d, rank, OUT) ? OUT : IN;
}

static bool share_a_gpu(const gp_direct_t *d, int a, int b)
{
    const gp_gpu_id_t *its = &d->infos[a]->sides[any_side(d, a)].gpu;
    return memcmp(&its->uuid, &d->infos[b]->sides[any_side(d, b)].gpu.uuid, sizeof its->uuid) == 0;
}

/* Every rank has the same buffer infos, and so gives the same answer. */
static bool choose_workers(gp_direct_t *d)
{
    for (int r = 0; r < d->size; r++) {
        if (!d->infos[r]->usable)
            return false;
        d->worker_of[r] = NO_WORKER;
        if (!has_side(d, r, any_side(d, r)))
            continue;
        for (d->worker_of[r] = 0; !share_a_gpu(d, d->worker_of[r], r);)
            d->worker_of[r]++;
        if (is_worker(d, r) && !d->workers++)
            d->first_worker = r;
    }
    /* Beyond that, the root's link would carry more than in a tree. */
    return d->workers && (d->coll->operation.pattern != GP_PATTERN_BROADCAST || d->coll->small ||
                          d->workers <= 2);
}

/* The transport that could map it, or NULL. */
static const gp_transport_ops_t *plan(gp_direct_t *d, int rank, int side)
{
    gp_transfer_t *view = &d->remotes[rank][side].view;
    if (!view->offer) {
        *view = (gp_transfer_t){.rank = d->infos[rank]->rank,
                                .buffer.memory = GP_MEMORY_DEVICE,
                                .context = d->jobs.context,
                                .bytes = d->block,
                                .same_node = true,
                                .offer = &d->infos[rank]->sides[side]};
        view->outcome = d->workers > 1 || is_worker(d, d->rank)
                            ? gp_route_plan(view, NULL)
                            : (gp_outcome_t){.path = GP_PATH_PEER,
                                             .reason = GP_REASON_SAME_GPU,
                                             .link = {GP_LINK_SAME_GPU, 0}};
    }
    const gp_transport_ops_t *transport = gp_transports[view->outcome.path];
    d->able &= transport && transport->map;
    return d->able ? transport : NULL;
}

/* Maps it when it is first needed. Means nothing unless `able` is still set. */
static uint64_t address_of(gp_direct_t *d, int rank, int side)
{
    remote_t *remote = &d->remotes[rank][side];
    const gp_transport_ops_t *transport = remote->mapped ? NULL : plan(d, rank, side);
    if (transport) {
        remote->mapped =
            transport->map(&remote->view, d->reduces && side == IN ? GP_MAP_READS_AND_WRITES
                                                                   : GP_MAP_KERNEL_READS);
        d->able = remote->mapped != 0;
        if (!d->able)
            gp_route_failed(&remote->view);
    }
    return remote->mapped;
}

static void unmap_all(gp_direct_t *d)
{
    for (int i = 0; i < d->size * GP_SIDES; i++) {
        remote_t *remote = &d->remotes[i / GP_SIDES][i % GP_SIDES];
        if (remote->mapped)
            gp_transports[remote->view.outcome.path]->unmap(&remote->view);
        remote->mapped = 0;
    }
}

/* `next` is where the last search among that sender's blocks ended. */
static const gp_info_block_t *next_sent(const gp_buffer_info_t *sender, int to, uint32_t *next)
{
    while (*next < sender->count) {
        const gp_info_block_t *block = &sender->blocks[(*next)++];
        if (block->is_sent && block->peer == to)
            return block;
    }
    return NULL;
}

/* Where two ranks' sizes differ, the messages will say so. */
static void add_copies(gp_direct_t *d, int to)
{
    uint32_t next[GP_COMPACT_RANKS] = {0};
    for (uint32_t i = 0; i < d->infos[to]->count && d->able; i++) {
        const gp_info_block_t *block = &d->infos[to]->blocks[i];
        if (block->is_sent)
            continue;
        const gp_info_block_t *sent = next_sent(d->infos[block->peer], to, &next[block->peer]);
        d->able = sent && sent->bytes == block->bytes;
        if (d->able)
            gp_jobs_add_copy(&d->jobs, address_of(d, to, block->side) + block->offset,
                             address_of(d, block->peer, sent->side) + sent->offset, block->bytes);
    }
}

static bool is_reduce_scatter(const gp_direct_t *d)
{
    return d->coll->shape.share_ends != NULL;
}

/* Where a worker's part of the vector begins, or in a reduce-scatter any rank's. A rank after the
 * last gives its end. */
static size_t share_start(const gp_direct_t *d, int worker)
{
    size_t before = 0;
    if (is_reduce_scatter(d))
        return worker ? d->coll->shape.share_ends[worker - 1] : 0;
    for (int r = 0; r < worker; r++)
        before += is_worker(d, r);
    return before == (size_t)d->workers
               ? d->block
               : d->block / SHARE_ALIGNMENT * before / (size_t)d->workers * SHARE_ALIGNMENT;
}

static size_t share_of(const gp_direct_t *d, int rank)
{
    return share_start(d, rank + 1) - share_start(d, rank);
}

/* How many ranks' vectors, from the first, make that rank's result in a scan. */
static int prefix_of(const gp_direct_t *d, int rank)
{
    return rank + (d->coll->operation.pattern == GP_PATTERN_SCAN);
}

static bool scans(const gp_direct_t *d)
{
    return d->coll->operation.pattern >= GP_PATTERN_SCAN;
}

static void describe_share(gp_direct_t *d, int owner, gp_gather_job_t *job)
{
    gp_gather_part_t *part = job->parts;
    part->offset = share_start(d, owner);
    part->participants = (uint8_t)(1U << (31 - __builtin_clz((unsigned)d->size)));
    job->paired = (uint8_t)(d->size - part->participants);
    for (int r = 0; r < d->size; r++) {
        job->operands[r] = address_of(d, r, any_side(d, r));
        if (is_reduce_scatter(d) ? r != owner : !has_side(d, r, IN))
            continue;
        job->results[part->result_count++] =
            address_of(d, r, IN) + (is_reduce_scatter(d) ? 0 : part->offset);
        job->writes_afar |= d->worker_of[r] != d->rank;
    }
}

static void describe_prefix(gp_direct_t *d, int owner, gp_gather_job_t *job)
{
    job->parts->participants = (uint8_t)prefix_of(d, owner);
    job->scans = true;
    for (int r = 0; r < prefix_of(d, owner); r++)
        job->operands[r] = address_of(d, r, OUT);
    job->results[job->parts->result_count++] = address_of(d, owner, IN);
}

static void add_reduction(gp_direct_t *d, int owner)
{
    const size_t bytes = !scans(d) ? share_of(d, owner) : prefix_of(d, owner) ? d->block : 0;
    gp_arithmetic_t arithmetic;
    if (!bytes)
        return;
    gp_arithmetic_find(d->coll->operation.op, d->coll->operation.out.type, &arithmetic);
    gp_gather_job_t job = {.number = (uint8_t)arithmetic.number,
                           .operation = (uint8_t)arithmetic.operation,
                           .part_count = 1,
                           .parts[0].count = bytes / arithmetic.width};
    (scans(d) ? describe_prefix : describe_share)(d, owner, &job);
    gp_jobs_add_reduction(&d->jobs, &job, arithmetic.width);
}

static size_t bytes_reduced_from(const gp_direct_t *d, int other)
{
    const bool gets_all = has_side(d, d->rank, IN) && !is_reduce_scatter(d);
    return scans(d) ? (other < prefix_of(d, d->rank) ? d->block : 0)
                    : share_of(d, d->rank) + (gets_all ? share_of(d, other) : 0);
}

/* Whether this rank has to do with the other, and what it gets from that one. */
static bool deals_with(const gp_direct_t *d, int other, size_t *bytes)
{
    const gp_buffer_info_t *own = d->infos[d->rank];
    bool deals = d->reduces;
    *bytes = d->reduces ? bytes_reduced_from(d, other) : 0;
    for (const gp_info_block_t *block = own->blocks; block < own->blocks + own->count; block++) {
        deals |= block->peer == other;
        *bytes += block->peer == other && !block->is_sent ? block->bytes : 0;
    }
    return deals && has_side(d, other, any_side(d, other));
}

/* What crossed each link goes into the totals, as messages would have. */
static void record(const gp_direct_t *d, verdict_t verdict)
{
    gp_coll_t *coll = d->coll;
    const uint64_t elapsed = gp_now() - d->began;
    for (int r = 0; r < d->size; r++) {
        gp_receipt_t part;
        size_t bytes;
        if (!deals_with(d, r, &bytes))
            continue;
        const gp_transfer_t *view = &d->remotes[r][any_side(d, r)].view;
        gp_receipt_init(&part, GP_OP_RECV, coll->operation.call);
        part.bytes = bytes;
        part.start_ns = d->began - gp_engine.started_ns;
        part.move_ns = elapsed;
        part.site = coll->receipt.site;
        part.peer = view->rank;
        part.memory = part.peer_memory = GP_MEMORY_DEVICE;
        part.gpu = gp_route_own_gpu(d->jobs.context);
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
        if (part.bytes && r != d->rank)
            gp_receipt_close((gp_receipt_handle_t){0}, &part);
    }
}

static void begin_work(gp_direct_t *d)
{
    d->stage = WORKING;
    d->began = gp_now();
}

/* A lone worker votes alone, since nothing can go wrong elsewhere. */
static void end_work(gp_direct_t *d)
{
    /* Only a blocking call has watched its kernels all the while. */
    const bool watched = d->coll->operation.form == GP_FORM_BLOCKING;
    if (d->coll->small && d->jobs.launched)
        gp_small_learn(d->block, (watched ? gp_now() : d->jobs.busy_until) - d->began);
    unmap_all(d);
    if (d->jobs.refusal != CUDA_SUCCESS)
        gp_coll_note_no_kernel(d->coll, d->jobs.refusal);
    if (d->jobs.error != CUDA_SUCCESS)
        gp_coll_fail(d->coll, d->reduces ? "reducing" : "copying", d->jobs.error);
    d->stage = CLOSING;
    gp_coll_vote(d->coll,
                 !d->able                          ? CANNOT
                 : d->jobs.refusal != CUDA_SUCCESS ? THROUGH_HOST
                                                   : FINE,
                 d->workers > 1 ? GP_EVERY_RANK : d->first_worker);
}

gp_direct_t *gp_direct_start(gp_coll_t *coll, const gp_buffer_info_t *own, gp_context_t *context)
{
    if (!own->usable)
        return NULL;
    gp_direct_t *d = gp_alloc(sizeof *d + (size_t)coll->comm->size * sizeof *d->remotes);
    d->coll = coll;
    d->rank = coll->comm->rank;
    d->size = coll->comm->size;
    d->reduces = gp_pattern_reduces(coll->operation.pattern);
    d->block =
        gp_max((d->reduces ? gp_vector_bytes : gp_operation_block_bytes)(&coll->operation), 1);
    coll->receipt.algorithm = GP_ALGORITHM_DIRECT;
    d->able = true;
    d->jobs.context = context;
    for (int r = 0; r < d->size; r++)
        d->infos[r] = r == d->rank ? own : gp_agreement_info(coll->agreement, r);
    if (!choose_workers(d)) {
        free(d);
        return NULL;
    }
    for (int r = 0; r < d->size; r++) {
        if (deals_with(d, r, &(size_t){0})) /* for the receipt */
            plan(d, r, any_side(d, r));
        if (d->worker_of[r] == d->rank)
            (d->reduces ? add_reduction : add_copies)(d, r);
    }
    /* Nothing may be written unless every worker can do its part. */
    if (d->workers > 1)
        gp_coll_vote(coll, d->able ? FINE : CANNOT, GP_EVERY_RANK);
    else
        begin_work(d);
    return d;
}

gp_coll_status_t gp_direct_advance(gp_direct_t *d)
{
    unsigned verdict = FINE;
    if (d->stage == MAPPING) {
        if (!gp_coll_has_voted(d->coll, &verdict))
            return GP_COLL_WAITS;
        if (verdict == FINE)
            begin_work(d);
    }
    if (d->stage == WORKING) {
        if (d->able && !gp_jobs_advance(&d->jobs))
            return GP_COLL_MOVES;
        end_work(d);
    }
    if (d->stage == CLOSING && !gp_coll_has_voted(d->coll, &verdict))
        return GP_COLL_WAITS;
    if (verdict != CANNOT && d->coll->error.code == MPI_SUCCESS)
        record(d, verdict);
    unmap_all(d);
    gp_jobs_free(&d->jobs);
    free(d);
    return verdict == CANNOT ? GP_COLL_CANNOT : GP_COLL_ENDED;
}
