/* Peer copies by kernel: many messages in one launch, or one from datatype to datatype. */
#include "base/status.h"
#include "cuda/launch.h"
#include "record/format.h"
#include "transport/peer/check.h"
#include "transport/peer/peer.h"

#include <stdlib.h>

/* This much keeps the GPU busy for longer than a launch takes, while more is being matched. */
enum { WORTH_A_LAUNCH = 24 << 20, FEWEST_FOR_THAT = 8 };

/* A kernel that takes longer to start has waited for the GPU's cores. */
enum { LONGEST_LAUNCH_NS = 50000 };

/* One signal is left for a collective, and one for a test of the path. */
enum { MOST_RUNNING = GP_SIGNALS - GP_COLLECTIVE_SIGNALS - 2 };

typedef struct batch {
    gp_list_t node, transfers;
    gp_launch_t launch;
    uint64_t count, bytes;
} batch_t;

static GP_LIST_DEFINE(pending);
static GP_LIST_DEFINE(running);
static unsigned running_count;
static uint64_t last_ended, last_wait, held_bytes;

void gp_peer_kernels_add(gp_transfer_t *transfer)
{
    gp_list_append(&pending, &transfer->node);
    held_bytes += gp_min(transfer->bytes, WORTH_A_LAUNCH / FEWEST_FOR_THAT);
    if (held_bytes >= WORTH_A_LAUNCH)
        gp_peer_kernels_flush();
}

uint64_t gp_peer_worth_holding(void)
{
    enum { PART = 4, LONGEST_HOLD_NS = 200000 };
    return last_wait > LONGEST_LAUNCH_NS ? gp_min(last_wait / PART, LONGEST_HOLD_NS) : 0;
}

static bool is_strided(const gp_transfer_t *transfer)
{
    return transfer->to_shape || transfer->from_shape;
}

static void take(batch_t *batch, gp_transfer_t *transfer)
{
    gp_list_move_to(&batch->transfers, &transfer->node);
    batch->count++;
    batch->bytes += transfer->bytes;
}

static CUresult launch(batch_t *batch, gp_transfer_t *first)
{
    if (is_strided(first)) {
        take(batch, first);
        return gp_launch_restride(first->context, gp_address(first->buffer.address),
                                  first->to_shape, gp_peer_state(first)->source, first->from_shape,
                                  first->bytes, &batch->launch);
    }
    gp_copy_job_t job;
    job.count = job.tiles = 0;
    GP_LIST_EACH (node, &pending) {
        gp_transfer_t *next = GP_OWNER(node, gp_transfer_t, node);
        if (next->context != first->context || is_strided(next) ||
            !gp_copy_job_add(&job, gp_address(next->buffer.address), gp_peer_state(next)->source,
                             next->bytes))
            break;
        take(batch, next);
    }
    return gp_launch_copies(first->context, &job, &batch->launch);
}

static void do_without_kernel(batch_t *batch, CUresult error)
{
    for (gp_transfer_t *transfer;
         (transfer = GP_LIST_FIRST(&batch->transfers, gp_transfer_t, node));) {
        gp_list_remove(&transfer->node);
        transfer->outcome.one_buffer = is_strided(transfer);
        if (is_strided(transfer))
            gp_peer_finish(transfer, error, GP_REASON_COPY_FAILED);
        else
            gp_peer_copy(transfer);
    }
    free(batch);
}

void gp_peer_kernels_flush(void)
{
    held_bytes = 0;
    for (gp_transfer_t *first;
         running_count < MOST_RUNNING && (first = GP_LIST_FIRST(&pending, gp_transfer_t, node));) {
        batch_t *batch = gp_alloc(sizeof *batch);
        gp_list_init(&batch->transfers);
        CUresult result = launch(batch, first);
        if (result != CUDA_SUCCESS) {
            do_without_kernel(batch, result);
            continue;
        }
        gp_list_append(&running, &batch->node);
        running_count++;
    }
}

/* It needs no close watch: what counts is how long the launch was seen not to have ended. */
static void notice_busy_cores(const gp_launch_t *ran)
{
    const uint64_t due = gp_max(ran->queued_ns, last_ended) + ran->gpu_ns;
    if (ran->unfinished_ns > due + LONGEST_LAUNCH_NS)
        gp_backoff_begin(&ran->context->cores_busy, ran->looked_ns, ran->unfinished_ns - due);
}

/* Time is shared by bytes, the wait too: a small message beside large ones adds nothing to it. */
static void finish(batch_t *batch, CUresult error)
{
    const gp_launch_t *ran = &batch->launch;
    uint64_t wall = ran->looked_ns - gp_min(gp_max(ran->queued_ns, last_ended), ran->looked_ns);
    uint64_t moving = ran->gpu_ns ? ran->gpu_ns : wall;
    last_wait = ran->watched ? wall - gp_min(wall, moving) : 0;
    notice_busy_cores(ran);
    last_ended = ran->looked_ns;
    for (gp_transfer_t *transfer;
         (transfer = GP_LIST_FIRST(&batch->transfers, gp_transfer_t, node));) {
        gp_outcome_t *outcome = &transfer->outcome;
        gp_list_remove(&transfer->node);
        transfer->began_ns = ran->queued_ns;
        transfer->ended_ns = ran->looked_ns;
        double share = (double)transfer->bytes / (double)batch->bytes;
        outcome->move_ns = 1 + (uint64_t)(share * (double)moving);
        outcome->cost_ns =
            ran->watched ? outcome->move_ns + (uint64_t)(share * (double)last_wait) : 0;
        outcome->timing = !ran->gpu_ns       ? GP_TIMING_INCLUDES_WAIT
                          : batch->count > 1 ? GP_TIMING_SHARED
                                             : GP_TIMING_WHOLE;
        outcome->flags |= is_strided(transfer) ? GP_FLAG_PACKED : 0;
        gp_peer_finish(transfer, error, GP_REASON_COPY_FAILED);
    }
}

bool gp_peer_kernels_progress(void)
{
    bool was_full = running_count == MOST_RUNNING;
    const gp_context_t *busy = NULL;
    GP_LIST_EACH (node, &running) {
        batch_t *batch = GP_OWNER(node, batch_t, node);
        CUresult result =
            batch->launch.context == busy ? CUDA_ERROR_NOT_READY : gp_launch_query(&batch->launch);
        if (result == CUDA_ERROR_NOT_READY) {
            const gp_launch_t *ran = &batch->launch;
            gp_peer_check_overdue(GP_OWNER(batch->transfers.next, gp_transfer_t, node),
                                  ran->looked_ns -
                                      gp_min(gp_max(ran->queued_ns, last_ended), ran->looked_ns));
            busy = ran->context;
            continue;
        }
        gp_list_remove(&batch->node);
        running_count--;
        finish(batch, result);
        free(batch);
    }
    if (was_full)
        gp_peer_kernels_flush();
    return running_count > 0;
}
