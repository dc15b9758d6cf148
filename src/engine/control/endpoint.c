#include "engine/control/endpoint.h"

#include "base/status.h"
#include "engine/core/job.h"
#include "transport/socket.h"

#include <stdlib.h>

enum { MOST_PER_PASS = 256 };

/* QUEUE precedes a rank's first RTS, so every answer comes by a queue that its helper thread can
 * read. FIRST begins a queue, and says how many messages went through MPI before it. It repeats a
 * QUEUE that is among those, so that a rank's answers never change from MPI to a queue midway:
 * staged chunks would be taken out of order. */
typedef struct greeting {
    enum { QUEUE, FIRST } step;
    uint32_t sent_by_wire;
    uint64_t socket;
    gp_ring_id_t queue;
} greeting_t;

typedef struct waiting {
    gp_list_t node;
    unsigned *unsent;
    size_t bytes;
    uint32_t id;
    _Alignas(max_align_t) char message[];
} waiting_t;

static gp_map_t by_rank;
GP_LIST_DEFINE(gp_readable_endpoints);
static GP_LIST_DEFINE(behind);
static gp_endpoint_hooks_t hooks;

void gp_endpoints_open(gp_endpoint_hooks_t given)
{
    hooks = given;
}

gp_endpoint_t *gp_endpoint_sending(int rank)
{
    return gp_map_get(&by_rank, gp_key((uint64_t)rank, 0));
}

gp_endpoint_t *gp_endpoint_find(int rank)
{
    gp_endpoint_t *endpoint = gp_endpoint_sending(rank);
    return endpoint && endpoint->out.ring ? endpoint : NULL;
}

static void greet(int rank, greeting_t greeting)
{
    hooks.greet(rank, &greeting, sizeof greeting);
}

static gp_endpoint_t *create(int rank)
{
    gp_endpoint_t *endpoint = gp_alloc(sizeof *endpoint);
    endpoint->rank = rank;
    gp_list_init(&endpoint->backlog);
    gp_list_init(&endpoint->unhandled);
    gp_list_init(&endpoint->behind);
    gp_map_put(&by_rank, gp_key((uint64_t)rank, 0), endpoint);
    hooks.start_helper();
    return endpoint;
}

static greeting_t own_queue(const gp_endpoint_t *endpoint)
{
    return (greeting_t){.step = QUEUE,
                        .socket = gp_socket_name(),
                        .queue =
                            endpoint->in.ring ? endpoint->in.ring->id : (gp_ring_id_t){.fd = -1}};
}

static void offer_queue(gp_endpoint_t *endpoint)
{
    if (gp_shm_queue_create(&endpoint->in))
        gp_list_append(&gp_readable_endpoints, &endpoint->reading);
    greet(endpoint->rank, own_queue(endpoint));
}

static void attach_queue(gp_endpoint_t *endpoint, const greeting_t *offered)
{
    const int rank = endpoint->rank;
    gp_socket_meet(rank, offered->socket);
    if (offered->queue.fd < 0 || endpoint->tried_to_attach)
        return;
    endpoint->tried_to_attach = true;
    if (!gp_shm_queue_attach(&endpoint->out, &offered->queue, rank))
        return;
    endpoint->doorbell.works = gp_socket_reaches(rank);
    greeting_t first = own_queue(endpoint);
    first.step = FIRST;
    first.sent_by_wire = gp_wire_sent_to(rank);
    greet(rank, first);
}

bool gp_endpoint_wants_host_offers(int rank)
{
    const gp_endpoint_t *endpoint = gp_endpoint_find(rank);
    return endpoint && endpoint->wants_host_offers && gp_engine.settings.learn;
}

gp_endpoint_t *gp_endpoint_connect(int rank)
{
    gp_endpoint_t *endpoint = gp_endpoint_sending(rank);
    if (!endpoint && gp_engine.nodes[rank] == gp_engine.node.id)
        offer_queue(endpoint = create(rank));
    return endpoint && endpoint->out.ring ? endpoint : NULL;
}

void gp_endpoints_on_message(int rank, const void *message)
{
    const greeting_t *greeting = message;
    gp_endpoint_t *endpoint = gp_endpoint_sending(rank);
    if (greeting->step == FIRST) {
        gp_ring_stop_sharing(endpoint->in.ring);
        endpoint->sent_by_wire = greeting->sent_by_wire;
        endpoint->awaits_wire = true;
    }
    if (endpoint) {
        attach_queue(endpoint, greeting);
    } else {
        attach_queue(endpoint = create(rank), greeting);
        offer_queue(endpoint);
    }
}

void gp_endpoint_on_host_offers(int rank, const void *message)
{
    (void)message;
    gp_endpoint_sending(rank)->wants_host_offers = true;
}

void gp_endpoint_on_small_offers(int rank, const void *message)
{
    gp_endpoint_sending(rank)->takes_small_offers = *(const gp_answer_t *)message;
}

static void keep(gp_list_t *list, uint32_t id, const void *message, size_t bytes, unsigned *unsent)
{
    waiting_t *waiting = gp_alloc(sizeof *waiting + bytes);
    *waiting = (waiting_t){.unsent = unsent, .bytes = bytes, .id = id};
    memcpy(waiting->message, message, bytes);
    gp_list_append(list, &waiting->node);
    if (unsent)
        ++*unsent;
}

void gp_endpoint_send(gp_endpoint_t *endpoint, uint32_t id, const void *message, size_t bytes,
                      unsigned *unsent)
{
    if (gp_list_empty(&endpoint->backlog)) {
        if (gp_shm_queue_write(&endpoint->out, id, message, bytes))
            return;
        gp_list_append(&behind, &endpoint->behind);
        gp_shm_queue_show_backlog(&endpoint->out, true);
        gp_counters.helpable++;
    }
    keep(&endpoint->backlog, id, message, bytes, unsent);
}

bool gp_endpoints_any(void)
{
    return !gp_list_empty(&gp_readable_endpoints);
}

static bool may_handle_any(gp_endpoint_t *endpoint)
{
    if (endpoint->awaits_wire)
        endpoint->awaits_wire = gp_wire_received_from(endpoint->rank) != endpoint->sent_by_wire;
    return !gp_engine.helping && !endpoint->awaits_wire;
}

static void receive_from(gp_endpoint_t *endpoint, gp_dispatch_t *dispatch)
{
    const void *message;
    uint32_t id;
    size_t bytes;
    GP_LIST_EACH (node, &endpoint->unhandled) {
        waiting_t *waiting = GP_OWNER(node, waiting_t, node);
        if (!may_handle_any(endpoint))
            break;
        gp_list_remove(node);
        dispatch(endpoint->rank, waiting->id, waiting->message);
        free(waiting);
    }
    for (int i = 0; i < MOST_PER_PASS && (message = gp_shm_queue_peek(&endpoint->in, &id, &bytes));
         i++) {
        if (hooks.may_overtake >> id & 1 || may_handle_any(endpoint))
            dispatch(endpoint->rank, id, message);
        else
            keep(&endpoint->unhandled, id, message, bytes, NULL);
        gp_shm_queue_drop(&endpoint->in);
    }
}

void gp_endpoints_show_pass(bool begins)
{
    GP_LIST_EACH (node, &gp_readable_endpoints)
        gp_shm_queue_show_pass(&GP_OWNER(node, gp_endpoint_t, reading)->in, begins);
}

void gp_endpoints_receive(gp_dispatch_t *dispatch)
{
    GP_LIST_EACH (node, &gp_readable_endpoints)
        receive_from(GP_OWNER(node, gp_endpoint_t, reading), dispatch);
}

static void catch_up(gp_endpoint_t *endpoint)
{
    GP_LIST_EACH (node, &endpoint->backlog) {
        waiting_t *waiting = GP_OWNER(node, waiting_t, node);
        if (!gp_shm_queue_write(&endpoint->out, waiting->id, waiting->message, waiting->bytes))
            return;
        if (waiting->unsent)
            --*waiting->unsent;
        gp_list_remove(node);
        free(waiting);
    }
    gp_list_remove(&endpoint->behind);
    gp_shm_queue_show_backlog(&endpoint->out, false);
    gp_counters.helpable--;
}

bool gp_endpoints_progress(void)
{
    GP_LIST_EACH (node, &behind)
        catch_up(GP_OWNER(node, gp_endpoint_t, behind));
    return !gp_list_empty(&behind);
}

static void forget(void *data)
{
    gp_endpoint_t *endpoint = data;
    gp_ring_destroy(endpoint->in.ring);
    gp_ring_destroy(endpoint->out.ring);
    free(endpoint->revocable);
    free(endpoint);
}

void gp_endpoints_close(void)
{
    gp_map_clear(&by_rank, forget);
    gp_list_init(&gp_readable_endpoints);
}
