#include "plan/plan.h"

#include "base/status.h"
#include "topology/cards.h"

/* A NIC hands the CPU the shortest reads, inside its note that they have ended. */
enum { SHORTEST_READ = 1024 };

gp_plan_request_t gp_plan_request(const gp_settings_t *settings, int from_gpu, int to_gpu,
                                  uint64_t bytes)
{
    return (gp_plan_request_t){
        .from = {GP_MEMORY_DEVICE, from_gpu},
        .to = {GP_MEMORY_DEVICE, to_gpu},
        .bytes = bytes,
        .same_node = true,
        .same_device = from_gpu == to_gpu && from_gpu != GP_NONE,
        .preferred = (gp_path_t)settings->path,
        .reach = (gp_link_class_t)settings->peer_reach,
        .gdr_reach = (gp_link_class_t)settings->gdr_reach,
        .eager_limit = settings->eager,
    };
}

/* Root complexes forward peer traffic slowly, but AMD's keep up with one pair of GPUs. */
gp_link_class_t gp_plan_peer_reach(const gp_topo_t *topo, gp_link_class_t setting)
{
    if (setting != GP_LINK_UNKNOWN)
        return setting;
    return topo->cpu_maker == GP_CPU_AMD && topo->gpu_count <= 2 ? GP_LINK_SYS : GP_LINK_PXB;
}

/* Over C2C, any NIC of the GPU's own CPU reaches its memory at full speed. */
gp_link_class_t gp_plan_gdr_reach(const gp_gpu_t *gpu, gp_link_class_t setting)
{
    if (setting != GP_LINK_UNKNOWN)
        return setting;
    return gp_gpu_has_c2c(gpu) ? GP_LINK_NODE : GP_LINK_PXB;
}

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

static gp_reason_t machine_against_peer(const gp_topo_t *topo, const gp_plan_request_t *r,
                                        gp_link_t link)
{
    if (r->same_device)
        return GP_REASON_NONE;
    if (link.class_ == GP_LINK_SAME_GPU)
        return GP_REASON_MIG;
    gp_answer_t access = r->peer_access;
    if (access == GP_UNKNOWN && r->from.gpu != GP_NONE && r->to.gpu != GP_NONE)
        access = gp_topo_peer_access(topo, r->to.gpu, r->from.gpu);
    if (access == GP_NO)
        return GP_REASON_NO_PEER_ACCESS;
    return link.class_ > gp_plan_peer_reach(topo, r->reach) && r->preferred != GP_PATH_PEER
               ? GP_REASON_TOO_FAR
               : GP_REASON_NONE;
}

static gp_reason_t cost_against(const gp_plan_request_t *r, gp_path_t path)
{
    if (!r->costs || r->preferred == path || gp_candidates[gp_costs_pick(r->costs)].path == path)
        return GP_REASON_NONE;
    return r->costs->on_trial ? GP_REASON_TRIAL : GP_REASON_MEASURED;
}

static gp_reason_t against_peer(const gp_topo_t *topo, const gp_plan_request_t *r, gp_link_t link)
{
    if (!r->same_node)
        return r->same_machine ? GP_REASON_OTHER_NAMESPACE : GP_REASON_OTHER_NODE;
    /* Between contexts without peer access the driver would stage, and not say so. */
    gp_reason_t reason = r->same_process && !r->same_device ? GP_REASON_SAME_PROCESS
                                                            : machine_against_peer(topo, r, link);
    if (!reason)
        reason = r->failure;
    return reason ? reason : cost_against(r, GP_PATH_PEER);
}

static gp_reason_t for_peer(const gp_topo_t *topo, const gp_plan_request_t *r, gp_link_t link)
{
    if (!r->same_process && (r->shared ? r->shared == GP_NO : r->from.memory != GP_MEMORY_DEVICE))
        return r->from.memory == GP_MEMORY_DEVICE ? GP_REASON_FLEETING : GP_REASON_COPIED_ASIDE;
    switch (link.class_) {
    case GP_LINK_SAME_GPU:
        return GP_REASON_SAME_GPU;
    case GP_LINK_NVLINK:
        return GP_REASON_NVLINK;
    case GP_LINK_UNKNOWN:
        return GP_REASON_PEER_ACCESS;
    default:
        return link.class_ > gp_plan_peer_reach(topo, r->reach) ? GP_REASON_REQUESTED
                                                                : GP_REASON_PCIE;
    }
}

static bool reads_slowly(const gp_topo_t *topo, int gpu)
{
    int capability = topo->gpus[gpu].capability;
    for (int other = 0; other < topo->gpu_count; other++)
        if (other != gpu && gp_topo_nvlinks(topo, gpu, other) != 0)
            return false;
    return capability && capability < 80 && topo->gpu_count > 1;
}

/* What makes a possible gdr slower than staging, at one end. */
static gp_reason_t gdr_is_slow(const gp_topo_t *topo, const gp_plan_request_t *r, bool sending)
{
    int gpu = sending ? r->from.gpu : r->to.gpu;
    int nic = gp_device_of_nic(topo, topo->gpus[gpu].nic);
    if (gp_topo_pcie_class(topo, gpu, nic) > gp_plan_gdr_reach(&topo->gpus[gpu], r->gdr_reach))
        return GP_REASON_NIC_TOO_FAR;
    return sending && reads_slowly(topo, gpu) ? GP_REASON_SLOW_GDR_READ : GP_REASON_NONE;
}

gp_reason_t gp_plan_against_gdr(const gp_topo_t *topo, const gp_plan_request_t *request,
                                bool sending)
{
    int index = sending ? request->from.gpu : request->to.gpu;
    const gp_gpu_t *gpu = index == GP_NONE ? NULL : &topo->gpus[index];
    if (gpu && gpu->rdma == GP_NO)
        return GP_REASON_GPU_WITHOUT_GDR;
    if (!gpu || gpu->nic == GP_NONE)
        return GP_REASON_NO_NIC;
    if (topo->nics[gpu->nic].rdma == GP_NO)
        return GP_REASON_NO_PEER_MEMORY;
    return request->preferred == GP_PATH_GDR ? GP_REASON_NONE : gdr_is_slow(topo, request, sending);
}

static gp_reason_t against_gdr(const gp_topo_t *topo, const gp_plan_request_t *r)
{
    gp_reason_t reason = r->same_node ? GP_REASON_SAME_NODE : gp_plan_against_gdr(topo, r, false);
    if (!reason && !r->sender_unknown)
        reason = gp_plan_against_gdr(topo, r, true);
    if (!reason && r->bytes < SHORTEST_READ)
        reason = GP_REASON_SMALL_MESSAGE;
    return reason ? reason : r->failure;
}

static gp_link_t link_between(const gp_topo_t *topo, const gp_plan_request_t *r)
{
    if (!r->same_node)
        return (gp_link_t){GP_LINK_UNKNOWN, 0};
    if (r->same_device)
        return (gp_link_t){GP_LINK_SAME_GPU, 0};
    return gp_topo_link(topo, r->from.gpu, r->to.gpu);
}

static gp_reason_t for_gdr(const gp_topo_t *topo, const gp_plan_request_t *r)
{
    if (gdr_is_slow(topo, r, false) || (!r->sender_unknown && gdr_is_slow(topo, r, true)))
        return GP_REASON_REQUESTED;
    /* The pages of other memory can change under an address and an id that stay the same. */
    return r->from.memory == GP_MEMORY_DEVICE && r->to.memory == GP_MEMORY_DEVICE
               ? GP_REASON_NIC_NEAR
               : GP_REASON_COPIED_ASIDE;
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
    gp_reason_t not_peer = reason ? reason : against_peer(topo, request, plan.link);
    gp_reason_t not_gdr = reason ? reason : against_gdr(topo, request);
    plan.reasons[GP_PATH_PEER] = not_peer;
    plan.reasons[GP_PATH_GDR] = not_gdr;
    if (!not_peer) {
        plan.path = GP_PATH_PEER;
        plan.reasons[GP_PATH_PEER] = for_peer(topo, request, plan.link);
        plan.reasons[GP_PATH_STAGED] = GP_REASON_PEER_FASTER;
    } else if (!not_gdr) {
        plan.path = GP_PATH_GDR;
        plan.reasons[GP_PATH_GDR] = for_gdr(topo, request);
        plan.reasons[GP_PATH_STAGED] = GP_REASON_GDR_FASTER;
    } else {
        /* Staging always works, so the reason for it is whatever stood against the faster path. */
        plan.path = GP_PATH_STAGED;
        plan.reasons[GP_PATH_STAGED] =
            request->same_node || request->same_machine ? not_peer : not_gdr;
    }
    return plan;
}

gp_plan_request_t gp_plan_request_between(const gp_settings_t *settings, gp_plan_end_t from,
                                          gp_plan_end_t to, bool same_node, uint64_t bytes)
{
    gp_plan_request_t request = gp_plan_request(settings, from.gpu, to.gpu, bytes);
    request.from = from;
    request.to = to;
    request.same_node = same_node;
    request.same_device &= same_node;
    return request;
}

#define ADVISE(advice, ...) gp_text_append((advice)->text, sizeof(advice)->text, __VA_ARGS__)

/* By the scheduler or a container, so that it is on the bus but NVML gives it no UUID. */
static bool is_hidden(const gp_topo_t *topo, int gpu)
{
    return topo->origin == GP_ORIGIN_LIVE && !*topo->nvml_problem && !*topo->gpus[gpu].uuid;
}

/* Names GPUs between which the request would take the path, keeping the sender's if it can. */
static bool advise_other_gpus(const gp_topo_t *topo, gp_plan_request_t r, gp_path_t path,
                              gp_fix_t *advice)
{
    int first = r.from.gpu == GP_NONE ? 0 : r.from.gpu;
    for (int i = 0; i < topo->gpu_count * topo->gpu_count; i++) {
        r.from.gpu = (first + i / topo->gpu_count) % topo->gpu_count;
        r.to.gpu = i % topo->gpu_count;
        if ((r.from.gpu == r.to.gpu) == r.same_node || is_hidden(topo, r.from.gpu) ||
            is_hidden(topo, r.to.gpu) || gp_plan_choose(topo, &r).path != path)
            continue;
        if (r.same_node)
            ADVISE(advice, "use a pair such as GPU%d and GPU%d", r.from.gpu, r.to.gpu);
        else
            ADVISE(advice, "use a GPU such as GPU%d on each node", r.from.gpu);
        return true;
    }
    return false;
}

static void advise_on_peer_access(const gp_topo_t *topo, const gp_plan_request_t *r,
                                  gp_fix_t *advice)
{
    const gp_gpu_t *gpu = &topo->gpus[r->from.gpu];
    bool geforce = gp_card_is_geforce(gpu) || gp_card_is_geforce(&topo->gpus[r->to.gpu]);
    bool bridge = !gpu->capability || gp_card_nvlink(gpu->capability).most;
    /* Fabric Manager refuses to start on a machine without NVSwitches. */
    if (link_between(topo, r).class_ == GP_LINK_NVLINK)
        ADVISE(advice, "%slook for Xid errors in the kernel's log",
               gp_topo_switch_links(topo, r->from.gpu)
                   ? "check that nvidia-fabricmanager runs, and "
                   : "");
    else if (!advise_other_gpus(topo, *r, GP_PATH_PEER, advice))
        ADVISE(advice, "%s%s",
               geforce && bridge ? "fit an NVLink bridge if the cards take one, or " : "",
               geforce ? "use data-centre or workstation cards"
                       : "use cards, a board and a hypervisor that allow peer access; no setting "
                         "gives it");
}

static void advise_on_reach(const gp_topo_t *topo, gp_plan_request_t r, gp_path_t path,
                            gp_fix_t *advice)
{
    bool peer = path == GP_PATH_PEER;
    gp_link_class_t *reach = peer ? &r.reach : &r.gdr_reach;
    if (advise_other_gpus(topo, r, path, advice))
        ADVISE(advice, ", or ");
    for (*reach = GP_LINK_PIX; *reach <= GP_LINK_SYS; ++*reach)
        if (gp_plan_choose(topo, &r).path == path)
            break;
    /* Where no reach will do, another rule stands behind it, which only a preference lifts. */
    if (*reach > GP_LINK_SYS)
        ADVISE(advice, "set GPUPATH_PATH=%s and compare", gp_path_name(path));
    else
        ADVISE(advice, "set GPUPATH_%s_REACH=%s and compare", peer ? "PEER" : "GDR",
               gp_link_name((gp_link_t){(uint8_t)*reach, 0}).text);
    if (peer && gp_topo_peer_access(topo, r.from.gpu, r.to.gpu) == GP_UNKNOWN)
        ADVISE(advice, ", if `nvidia-smi topo -p2p r` shows peer access");
}

static void advise_on_machine(const gp_topo_t *topo, const gp_plan_request_t *r, gp_path_t path,
                              gp_reason_t reason, gp_fix_t *advice)
{
    /* One end's distance must not hide what rules the path out at the other. */
    gp_plan_request_t forced = *r;
    forced.preferred = path;
    gp_plan_t even_so = gp_plan_choose(topo, &forced);
    reason = even_so.path == path ? reason : even_so.reasons[path];
    bool placed = r->from.gpu != GP_NONE && r->to.gpu != GP_NONE;
    bool of_one_end = reason == GP_REASON_GPU_WITHOUT_GDR || reason == GP_REASON_NO_NIC;
    if (placed && reason == GP_REASON_NO_PEER_ACCESS)
        advise_on_peer_access(topo, r, advice);
    else if (placed && (reason == GP_REASON_TOO_FAR || reason == GP_REASON_NIC_TOO_FAR))
        advise_on_reach(topo, *r, path, advice);
    else if (!of_one_end || !advise_other_gpus(topo, *r, path, advice))
        ADVISE(
            advice, "%s",
            reason == GP_REASON_NO_NIC && topo->nic_count
                ? "the way from the GPU to the NICs is unknown; the output of `nvidia-smi topo -m` "
                  "would show it"
                : gp_reason_info(reason)->fix);
}

/* If the reason lies in the message or in GPUPATH_PATH, says so and changes the request to match.
 */
static bool advise_on_message(const gp_topo_t *topo, gp_plan_request_t *r, gp_path_t path,
                              gp_reason_t reason, gp_fix_t *advice)
{
    bool on_host = reason == GP_REASON_HOST_SENDER || reason == GP_REASON_HOST_RECEIVER ||
                   reason == GP_REASON_HOST_BUFFER;
    if (on_host && topo->gpu_count) {
        int gpu = gp_memory_on_gpu(r->from.memory) ? r->from.gpu
                  : gp_memory_on_gpu(r->to.memory) ? r->to.gpu
                                                   : 0;
        r->from = r->to = (gp_plan_end_t){GP_MEMORY_DEVICE, gpu};
        r->same_device = r->same_node;
        ADVISE(advice, "keep both buffers in GPU memory");
    } else if (reason == GP_REASON_SMALL_MESSAGE) {
        bool too_short = path == GP_PATH_GDR && r->bytes < SHORTEST_READ;
        r->bytes = gp_max(r->eager_limit + 1, path == GP_PATH_GDR ? SHORTEST_READ : 0);
        ADVISE(advice, "send at least %llu bytes%s", (unsigned long long)r->bytes,
               too_short ? "" : ", or lower GPUPATH_EAGER");
    } else if (reason == GP_REASON_REQUESTED) {
        r->preferred = GP_PATH_NONE;
        ADVISE(advice, "unset GPUPATH_PATH");
    } else {
        return false;
    }
    return true;
}

gp_fix_t gp_plan_advise(const gp_topo_t *topo, const gp_plan_request_t *request, gp_path_t path)
{
    gp_fix_t advice = {""};
    gp_plan_request_t changed = *request;
    /* One obstacle hides the next, so the request is planned again after each change. */
    for (gp_plan_t plan; (plan = gp_plan_choose(topo, &changed)).path != path;) {
        gp_reason_t reason = plan.reasons[path];
        ADVISE(&advice, "%s", *advice.text ? "; also " : "");
        if (path != GP_PATH_STAGED && advise_on_message(topo, &changed, path, reason, &advice))
            continue;
        if (!gp_reason_info(reason)->fix)
            return (gp_fix_t){"none is needed"};
        advise_on_machine(topo, &changed, path, reason, &advice);
        break;
    }
    return advice;
}
