#include "findings/rank.h"

#include "base/status.h"
#include "plan/estimate.h"

#include <stdlib.h>

const gp_gpu_t *gp_rank_gpu(const gp_rank_t *rank, unsigned gpu)
{
    return rank->topo && gpu < (unsigned)rank->topo->gpu_count ? &rank->topo->gpus[gpu] : NULL;
}

bool gp_receipt_is_local(const gp_receipt_t *receipt)
{
    return receipt->path == GP_PATH_PEER || receipt->link.class_ == GP_LINK_SHM ||
           receipt->flags & GP_FLAG_NO_RING;
}

static gp_rate_t estimate(gp_rank_t *rank, const gp_receipt_t *r, gp_path_t path)
{
    bool local = gp_receipt_is_local(r);
    gp_plan_end_t here = {r->memory, r->gpu};
    gp_plan_end_t there = {r->peer_memory, local ? r->peer_gpu : r->gpu};
    if (path != GP_PATH_STAGED)
        here.memory = there.memory = GP_MEMORY_DEVICE;
    if (!rank->topo || (gp_memory_on_gpu(here.memory) && !gp_rank_gpu(rank, (unsigned)here.gpu)) ||
        (gp_memory_on_gpu(there.memory) && !gp_rank_gpu(rank, (unsigned)there.gpu)))
        return (gp_rate_t){0};
    if (path == GP_PATH_GDR) {
        int *nic = &rank->topo->gpus[r->gpu].nic;
        if (r->link.class_ == GP_LINK_NIC && r->link.number < rank->topo->nic_count)
            *nic = r->link.number;
        if (*nic == GP_NONE)
            return (gp_rate_t){0};
    }
    bool sending = r->op == GP_OP_SEND;
    gp_plan_request_t request = {.from = sending ? here : there,
                                 .to = sending ? there : here,
                                 .bytes = 1,
                                 .same_node = local};
    gp_estimate_t found = gp_estimate_path(rank->topo, &request, path, false);
    free(found.hops);
    return (gp_rate_t){found.low, found.high};
}

static gp_rate_t rate_by(gp_rank_t *rank, const gp_receipt_t *r, gp_path_t path)
{
    gp_key_t key = gp_key(
        (uint64_t)r->gpu << 32 | (uint32_t)(r->peer_gpu << 16 | r->memory << 8 | r->peer_memory),
        (uint64_t)path << 32 | (uint32_t)(r->op << 17 | (gp_receipt_is_local(r) ? 1 << 16 : 0) |
                                          r->link.class_ << 8 | r->link.number));
    gp_rate_t *rate = gp_map_get(&rank->rates, key);
    if (!rate) {
        *(rate = gp_alloc(sizeof *rate)) = estimate(rank, r, path);
        gp_map_put(&rank->rates, key, rate);
    }
    return *rate;
}

gp_rate_t gp_rank_expects(gp_rank_t *rank, const gp_receipt_t *receipt)
{
    /* What MPI carried in one piece may have gone anywhere. */
    bool placed = receipt->path == GP_PATH_PEER || receipt->path == GP_PATH_GDR ||
                  (receipt->path == GP_PATH_STAGED && receipt->timing != GP_TIMING_GPU_COPIES &&
                   receipt->link.class_ != GP_LINK_UNKNOWN);
    return placed && receipt->op != GP_OP_COLLECTIVE ? rate_by(rank, receipt, receipt->path)
                                                     : (gp_rate_t){0};
}

double gp_rank_at_best(gp_rank_t *rank, const gp_receipt_t *receipt)
{
    enum { WITHIN_A_GPU = 1000, A_NIC_OF_200_GIGABITS = 24 };
    bool local = gp_receipt_is_local(receipt);
    if (local && receipt->gpu == receipt->peer_gpu)
        return WITHIN_A_GPU;
    double best = rate_by(rank, receipt, local ? GP_PATH_PEER : GP_PATH_GDR).high;
    return best > 0 ? best : A_NIC_OF_200_GIGABITS;
}

void gp_rank_clear(gp_rank_t *rank)
{
    gp_map_clear(&rank->rates, free);
}
