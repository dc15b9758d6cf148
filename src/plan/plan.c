#include "plan/plan.h"

bool gp_plan_is_eager(uint64_t bytes, gp_path_t preferred, uint64_t eager_limit)
{
    return bytes <= eager_limit && preferred != GP_PATH_PEER;
}

/* Why only MPI has work to do, if so. */
static gp_reason_t left_to_mpi(const gp_plan_request_t *r)
{
    if (r->bytes == 0)
        return GP_REASON_EMPTY;
    if (!gp_memory_on_gpu(r->from.memory) && !gp_memory_on_gpu(r->to.memory))
        return GP_REASON_HOST_BUFFER;
    return GP_REASON_NONE;
}

/* What rules out both direct paths, wherever the ranks are. */
static gp_reason_t must_pass_host(const gp_plan_request_t *r)
{
    if (!gp_memory_on_gpu(r->from.memory))
        return GP_REASON_HOST_SENDER;
    if (gp_plan_is_eager(r->bytes, r->preferred, r->eager_limit))
        return GP_REASON_SMALL_MESSAGE;
    if (!gp_memory_on_gpu(r->to.memory))
        return GP_REASON_HOST_RECEIVER;
    return r->preferred == GP_PATH_STAGED ? GP_REASON_REQUESTED : GP_REASON_NONE;
}

static gp_reason_t memory_against_peer(const gp_plan_request_t *r)
{
    /* Managed pages may be on the host, where a "peer" receipt would be false. */
    if (r->from.memory == GP_MEMORY_MANAGED || r->to.memory == GP_MEMORY_MANAGED)
        return GP_REASON_MANAGED_MEMORY;
    /* Between contexts without peer access the driver would stage, and not say so. */
    if (r->same_process)
        return r->same_device ? GP_REASON_NONE : GP_REASON_SAME_PROCESS;
    if (r->from.memory == GP_MEMORY_POOL)
        return GP_REASON_POOL_MEMORY;
    return r->from.memory == GP_MEMORY_VMM ? GP_REASON_VMM_MEMORY : GP_REASON_NONE;
}

static gp_reason_t machine_against_peer(const gp_topo_t *topo, const gp_plan_request_t *r,
                                        gp_link_t link)
{
    if (r->same_device)
        return GP_REASON_NONE;
    if (link.class_ == GP_LINK_SAME_GPU)
        return GP_REASON_MIG;
    gp_answer_t access = r->peer_access;
    if (access == GP_UNKNOWN && r->from.gpu != GP_NONE && r->to.gpu != GP_NONE)
        access = topo->gpus[r->to.gpu].peer_access[r->from.gpu];
    if (access == GP_NO)
        return GP_REASON_NO_PEER_ACCESS;
    return link.class_ > r->reach && r->preferred != GP_PATH_PEER ? GP_REASON_TOO_FAR
                                                                  : GP_REASON_NONE;
}

static gp_reason_t against_peer(const gp_topo_t *topo, const gp_plan_request_t *r, gp_link_t link)
{
    if (!r->same_node)
        return GP_REASON_OTHER_NODE;
    gp_reason_t reason = memory_against_peer(r);
    if (!reason)
        reason = machine_against_peer(topo, r, link);
    return reason ? reason : r->peer_failure;
}

static gp_reason_t for_peer(const gp_plan_request_t *r, gp_link_t link)
{
    switch (link.class_) {
    case GP_LINK_SAME_GPU:
        return GP_REASON_SAME_GPU;
    case GP_LINK_NVLINK:
        return GP_REASON_NVLINK;
    case GP_LINK_UNKNOWN:
        return GP_REASON_PEER_ACCESS;
    default:
        return link.class_ > r->reach ? GP_REASON_REQUESTED : GP_REASON_PCIE;
    }
}

static gp_link_t link_between(const gp_topo_t *topo, const gp_plan_request_t *r)
{
    if (!r->same_node)
        return (gp_link_t){GP_LINK_UNKNOWN, 0};
    if (r->same_device)
        return (gp_link_t){GP_LINK_SAME_GPU, 0};
    return gp_topo_gpu_link(topo, r->from.gpu, r->to.gpu);
}

gp_plan_t gp_plan_choose(const gp_topo_t *topo, const gp_plan_request_t *request)
{
    gp_plan_t plan = {.path = GP_PATH_HOST, .link = link_between(topo, request)};
    gp_reason_t reason = left_to_mpi(request);
    if (reason) {
        for (int path = GP_PATH_HOST; path < GP_PATH_COUNT; path++)
            plan.reasons[path] = reason;
        return plan;
    }
    plan.reasons[GP_PATH_HOST] = GP_REASON_DEVICE_BUFFER;

    reason = must_pass_host(request);
    plan.reasons[GP_PATH_GDR] = reason               ? reason
                                : request->same_node ? GP_REASON_SAME_NODE
                                                     : GP_REASON_NO_GDR;
    if (!reason)
        reason = against_peer(topo, request, plan.link);
    /* Staging always works, so the reason for it is whatever stood against the faster path. */
    plan.path = reason ? GP_PATH_STAGED : GP_PATH_PEER;
    plan.reasons[GP_PATH_PEER] = reason ? reason : for_peer(request, plan.link);
    plan.reasons[GP_PATH_STAGED] = reason ? reason : GP_REASON_PEER_FASTER;
    return plan;
}
