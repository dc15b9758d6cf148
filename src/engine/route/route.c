#include "engine/route/route.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/stack.h"
#include "base/status.h"
#include "engine/core/job.h"
#include "engine/route/nics.h"
#include "engine/trace/metadata.h"
#include "plan/plan.h"

#include <stdlib.h>

/* Trying a broken path for every message is slow, but so is giving it up for the rest of a week
 * over one passing fault. The pause doubles with each failure, up to a limit. */
#define FIRST_PAUSE   (10 * GP_SECOND)
#define LONGEST_PAUSE (3600 * GP_SECOND)

_Static_assert((int)GP_CANDIDATES <= GP_RECEIPT_COSTS, "a receipt must hold every cost");

/* Between one GPU of another rank and one context here. */
typedef struct route {
    gp_answer_t peer_access;
    gp_outcome_t fallback; /* from the direct path's last failure */
    uint64_t pause, retry_at;
} route_t;

static gp_topo_t *topo;
static gp_map_t routes;

static void discover(void *unused)
{
    (void)unused;
    if (gp_topo_discover(&topo) == GPUPATH_OK) {
        gp_metadata_machine(topo);
    } else {
        gp_log("receipts will name no links: %s", gp_cause());
        topo = gp_alloc(sizeof *topo);
    }
}

static gp_topo_t *topology(void)
{
    if (!topo)
        gp_call_on_large_stack(discover, NULL);
    return topo;
}

gp_topo_t *gp_route_machine(void)
{
    return topo;
}

uint8_t gp_route_gpu_number(const gp_gpu_id_t *gpu)
{
    int number = gp_topo_find_gpu(topology(), gpu->bus_id);
    return number == GP_NONE ? GP_NO_GPU : (uint8_t)number;
}

typedef struct own_gpu {
    gp_gpu_id_t id;
    gp_answer_t mps;
    uint8_t number;
} own_gpu_t;

static void enter_gpu(void *argument)
{
    own_gpu_t *gpu = argument;
    gpu->number = gp_route_gpu_number(&gpu->id);
    gp_metadata_gpu(topo, gpu->number, &gpu->id, gpu->mps);
}

uint8_t gp_route_own_gpu(gp_context_t *context)
{
    if (!context->numbered) {
        own_gpu_t gpu = {.id = context->gpu, .mps = context->mps};
        gp_call_on_large_stack(enter_gpu, &gpu);
        context->number = gpu.number;
        context->numbered = true;
    }
    return context->number;
}

uint8_t gp_route_device_number(int ordinal)
{
    static unsigned numbers[GP_MAX_GPUS]; /* plus one */
    own_gpu_t gpu;
    CUdevice device;
    if (ordinal < 0 || ordinal >= GP_MAX_GPUS)
        return GP_NO_GPU;
    if (!numbers[ordinal] && gp_cu.device_get(&device, ordinal) == CUDA_SUCCESS &&
        gp_device_identify(device, &gpu.id) == CUDA_SUCCESS) {
        gpu.mps = gp_device_under_mps(device);
        gp_call_on_large_stack(enter_gpu, &gpu);
        numbers[ordinal] = gpu.number + 1U;
    }
    return numbers[ordinal] ? (uint8_t)(numbers[ordinal] - 1) : GP_NO_GPU;
}

gp_link_t gp_route_nic_named(const char *device, uint8_t gpu)
{
    for (int nic = 0; nic < topology()->nic_count && nic <= UINT8_MAX; nic++) {
        if (strcmp(topo->nics[nic].device, device) != 0)
            continue;
        if (!gp_facts_find(gp_writer_facts(gp_engine.writer), GP_FACT_NIC, (uint64_t)nic))
            gp_writer_add_fact(gp_engine.writer,
                               &(gp_fact_t){.kind = GP_FACT_NIC, .key = (uint64_t)nic, .a = gpu},
                               device);
        return (gp_link_t){GP_LINK_NIC, (uint8_t)nic};
    }
    return (gp_link_t){0};
}

typedef struct nic_question {
    int gpu;
    bool answer;
} nic_question_t;

static void look_for_nic(void *argument)
{
    nic_question_t *question = argument;
    question->answer = gp_nics_any_works(topo, question->gpu);
}

bool gp_route_has_nic(uint8_t gpu)
{
    static gp_answer_t answers[GP_NO_GPU + 1];
    if (!answers[gpu]) {
        nic_question_t question = {.gpu = gpu < topology()->gpu_count ? gpu : GP_NONE};
        gp_call_on_large_stack(look_for_nic, &question);
        answers[gpu] = question.answer ? GP_YES : GP_NO;
    }
    return answers[gpu] == GP_YES;
}

static route_t *route_of(const gp_transfer_t *transfer)
{
    uint64_t uuid[2];
    memcpy(uuid, &transfer->offer->gpu.uuid, sizeof uuid);
    gp_key_t key = gp_key(transfer->context->id << 32 | (uint32_t)transfer->rank,
                          gp_hash_pair(uuid[0], uuid[1]));
    route_t *route = gp_map_get(&routes, key);
    if (!route) {
        route = gp_alloc(sizeof *route);
        if (transfer->same_node)
            route->peer_access = gp_context_can_reach(transfer->context, &transfer->offer->gpu);
        gp_map_put(&routes, key, route);
    }
    return route;
}

/* Either side may ask for staging, since the sender then offers nothing else. */
static gp_path_t preference(gp_path_t senders)
{
    gp_path_t mine = (gp_path_t)gp_engine.settings.path;
    return senders == GP_PATH_STAGED || mine == GP_PATH_NONE ? senders : mine;
}

static void settle_nic(void *argument)
{
    const gp_context_t *context = argument;
    gp_nics_settle(topo, gp_topo_find_gpu(topo, context->gpu.bus_id), context);
}

/* The GPU of a buffer here, with its NIC chosen. */
static int settled_gpu(gp_context_t *context)
{
    int gpu = gp_topo_find_gpu(topology(), context->gpu.bus_id);
    if (gpu != GP_NONE && !gp_nics_is_settled(gpu))
        gp_call_on_large_stack(settle_nic, context);
    return gpu;
}

gp_reason_t gp_route_nic(const gp_transfer_t *transfer, bool sending, gp_path_t preferred,
                         gp_nic_id_t *nic)
{
    int gpu = settled_gpu(transfer->context);
    gp_plan_request_t request = gp_plan_request(&gp_engine.settings, gpu, gpu, 0);
    request.preferred = preferred;
    gp_reason_t reason = gp_plan_against_gdr(topo, &request, sending);
    if (reason)
        return reason;
    *nic = gp_nics_id(gpu);
    request.preferred = GP_PATH_NONE;
    nic->forced = gp_plan_against_gdr(topo, &request, sending) != GP_REASON_NONE;
    return GP_REASON_NONE;
}

/* Whether they chose the path, or bear it out against another that was measured. */
static bool costs_explain(const gp_costs_t *costs, const gp_outcome_t *outcome)
{
    int measured = 0;
    for (int candidate = 0; candidate < GP_CANDIDATES; candidate++)
        measured += costs->measured[candidate];
    return outcome->reason == GP_REASON_MEASURED || outcome->reason == GP_REASON_TRIAL ||
           (measured > 1 && outcome->path != GP_PATH_STAGED);
}

gp_outcome_t gp_route_plan(gp_transfer_t *transfer, const gp_costs_t *costs)
{
    static const gp_topo_t no_machine;
    const gp_offer_t *offer = transfer->offer;
    const route_t *route = transfer->context ? route_of(transfer) : NULL;
    gp_plan_request_t request =
        gp_plan_request(&gp_engine.settings, GP_NONE, GP_NONE, transfer->bytes);
    request.from.memory = offer->memory;
    request.shared = offer->unshared ? GP_NO : GP_YES;
    request.to.memory = route ? transfer->buffer.memory : GP_MEMORY_PAGEABLE;
    request.same_node = transfer->same_node;
    request.same_machine = offer->machine == gp_engine.node.machine;
    request.same_process = transfer->rank == gp_engine.rank;
    request.sender_unknown = !transfer->same_node;
    request.preferred = transfer->preferred = preference(offer->preferred);
    request.costs = costs;
    request.eager_limit = 0; /* the sender has decided that */
    if (route && transfer->same_node) {
        const gp_gpu_id_t *mine = &transfer->context->gpu;
        request.from.gpu = gp_topo_find_gpu(topology(), offer->gpu.bus_id);
        request.to.gpu = gp_topo_find_gpu(topo, mine->bus_id);
        request.same_device = memcmp(&mine->uuid, &offer->gpu.uuid, sizeof mine->uuid) == 0;
        request.peer_access = route->peer_access;
    } else if (route) {
        request.to.gpu = settled_gpu(transfer->context);
    }
    if (route && route->fallback.reason && gp_now() < route->retry_at)
        request.failure = route->fallback.reason;

    gp_plan_t plan = gp_plan_choose(route ? topo : &no_machine, &request);
    gp_reason_t reason = plan.reasons[plan.path];
    if (route && reason == request.failure)
        return route->fallback;
    gp_outcome_t outcome = {.path = plan.path, .reason = reason, .link = plan.link};
    if (costs && costs_explain(costs, &outcome))
        for (int candidate = 0; candidate < GP_CANDIDATES; candidate++)
            outcome.costs[candidate] = gp_cost_encode(costs->ns[candidate]);
    return outcome;
}

gp_outcome_t gp_route_failed(const gp_transfer_t *transfer)
{
    const gp_outcome_t *failed = &transfer->outcome;
    const gp_outcome_t fallback = {
        .path = GP_PATH_STAGED,
        .reason = failed->reason,
        .flags = failed->flags,
        .cause = failed->error == GP_NO_DRIVER_ERROR ? 0 : (uint16_t)failed->error};
    route_t *route = route_of(transfer);
    uint64_t now = gp_now();
    const bool lasts = !failed->one_buffer && failed->reason != GP_REASON_GPU_BUSY;
    if (lasts && now >= route->retry_at) { /* one fault can fail many copies */
        bool again = route->pause && now < route->retry_at + LONGEST_PAUSE;
        route->fallback = fallback;
        route->pause = again ? gp_min(2 * route->pause, LONGEST_PAUSE) : FIRST_PAUSE;
        route->retry_at = now + route->pause;
    }
    return fallback;
}

void gp_routes_close(void)
{
    gp_map_clear(&routes, free);
    gp_nics_close();
    gp_topo_destroy(topo);
    topo = NULL;
}
