#include "engine/route.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/status.h"
#include "engine/state.h"
#include "plan/plan.h"

#include <stdlib.h>

/* Trying a broken path for every message is slow, but so is giving it up for the rest of a week
 * over one passing fault. The pause doubles with each failure, up to a limit. */
#define FIRST_PAUSE   (10 * GP_SECOND)
#define LONGEST_PAUSE (3600 * GP_SECOND)

/* Between one GPU of another rank and one context here. */
typedef struct route {
    gp_answer_t peer_access;
    gp_reason_t failure;
    CUresult error;
    uint64_t pause, retry_at;
} route_t;

static gp_topo_t *topo;
static gp_map_t routes;

static const gp_topo_t *topology(void)
{
    if (!topo && gp_topo_discover(&topo) != GPUPATH_OK) {
        gp_log("receipts will name no links: %s", gp_cause());
        topo = gp_alloc(sizeof *topo);
    }
    return topo;
}

uint8_t gp_route_gpu_number(const gp_gpu_id_t *gpu)
{
    int number = gp_topo_find_gpu(topology(), gpu->bus_id);
    return number == GP_NONE ? GP_NO_GPU : (uint8_t)number;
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

gp_outcome_t gp_route_plan(const gp_transfer_t *transfer, gp_memory_t sender_memory)
{
    static const gp_topo_t no_machine;
    const gp_offer_t *offer = transfer->offer;
    const gp_topo_t *machine = &no_machine;
    const route_t *route = NULL;
    gp_plan_request_t request = {
        .from = {sender_memory, GP_NONE},
        .to = {transfer->context ? transfer->buffer.memory : GP_MEMORY_PAGEABLE, GP_NONE},
        .bytes = transfer->bytes,
        .same_node = transfer->same_node,
        .same_process = transfer->rank == gp_engine.rank,
        .gdr_failure = GP_REASON_NO_GDR,
        .preferred = preference(offer->preferred),
        .reach = (gp_link_class_t)gp_engine.settings.peer_reach,
        .eager_limit = 0, /* the sender has decided that */
    };
    if (transfer->context && transfer->same_node) {
        const gp_gpu_id_t *mine = &transfer->context->gpu;
        machine = topology();
        route = route_of(transfer);
        request.from.gpu = gp_topo_find_gpu(machine, offer->gpu.bus_id);
        request.to.gpu = gp_topo_find_gpu(machine, mine->bus_id);
        request.same_device = memcmp(&mine->uuid, &offer->gpu.uuid, sizeof mine->uuid) == 0;
        request.peer_access = route->peer_access;
        if (route->failure && gp_now() < route->retry_at)
            request.peer_failure = route->failure;
    }
    gp_plan_t plan = gp_plan_choose(machine, &request);
    gp_outcome_t outcome = {
        .path = plan.path, .reason = plan.reasons[plan.path], .link = plan.link};
    if (route && outcome.reason == route->failure)
        outcome.detail = (uint16_t)route->error;
    return outcome;
}

void gp_route_failed(const gp_transfer_t *transfer)
{
    route_t *route = route_of(transfer);
    uint64_t now = gp_now();
    /* An export fails for one allocation, not for the route; and one fault can fail many copies. */
    if (transfer->outcome.reason == GP_REASON_EXPORT_FAILED || now < route->retry_at)
        return;
    route->failure = transfer->outcome.reason;
    route->error = transfer->outcome.error;
    route->pause = route->pause ? gp_min(2 * route->pause, LONGEST_PAUSE) : FIRST_PAUSE;
    route->retry_at = now + route->pause;
}

void gp_routes_close(void)
{
    gp_map_clear(&routes, free);
    gp_topo_destroy(topo);
    topo = NULL;
}
