#include "engine/control/endpoint.h"

#include "base/status.h"
#include "engine/core/job.h"

#include <stdlib.h>

enum { MOST_PER_PASS = 256 };

/* LAST is the writer's last message through MPI, so order is kept across the change. */
typedef struct greeting {
    enum { HELLO, QUEUE, LAST } step;
    uint64_t node;
    gp_ring_id_t queue;
} greeting_t;

typedef struct waiting {
    gp_list_t node;
    unsigned *unsent;
    size_t bytes;
    uint32_t id;
    char message[];
} waiting_t;

static gp_map_t by_rank;
static GP_LIST_DEFINE(readable);
static GP_LIST_DEFINE(behind);
static gp_greeter_t *send_greeting;

void gp_endpoints_open(gp_greeter_t *greeter)
{
    send_greeting = greeter;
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
    send_greeting(rank, &greeting, sizeof greeting);
}

static gp_endpoint_t *meet(int rank)
{
    gp_endpoint_t *endpoint = gp_endpoint_sending(rank);
    if (endpoint)
        return endpoint;
    endpoint = gp_alloc(sizeof *endpoint);
    endpoint->rank = rank;
    gp_list_init(&endpoint->backlog);
    gp_list_init(&endpoint->behind);
    gp_map_put(&by_rank, gp_key((uint64_t)rank, 0), endpoint);
    greet(rank, (greeting_t){.step = HELLO, .node = gp_engine.node.id});
    return endpoint;
}

bool gp_endpoint_wants_host_offers(int rank)
{
    const gp_endpoint_t *endpoint = gp_endpoint_find(rank);
    return endpoint && endpoint->wants_host_offers && gp_engine.settings.learn;
}

gp_endpoint_t *gp_endpoint_connect(int rank)
{
    gp_endpoint_t *endpoint = meet(rank);
    return endpoint->out.ring ? endpoint : NULL;
}

void gp_endpoints_on_message(int rank, const void *message)
{
    const greeting_t *greeting = message;
    gp_shm_queue_t out = {0};
    if (greeting->step == HELLO && greeting->node != gp_engine.node.id)
        return;
    gp_endpoint_t *endpoint = meet(rank);
    if (greeting->step == HELLO && gp_shm_queue_create(&endpoint->in)) {
        greet(rank, (greeting_t){.step = QUEUE, .queue = endpoint->in.ring->id});
    } else if (greeting->step == QUEUE && gp_shm_queue_attach(&out, &greeting->queue)) {
        greet(rank, (greeting_t){.step = LAST});
        endpoint->out = out;
    } else if (greeting->step == LAST) {
        gp_ring_stop_sharing(endpoint->in.ring);
        gp_list_append(&readable, &endpoint->reading);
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

void gp_endpoint_send(gp_endpoint_t *endpoint, uint32_t id, const void *message, size_t bytes,
                      unsigned *unsent)
{
    if (gp_list_empty(&endpoint->backlog) && gp_shm_queue_write(&endpoint->out, id, message, bytes))
        return;
    waiting_t *waiting = gp_alloc(sizeof *waiting + bytes);
    *waiting = (waiting_t){.unsent = unsent, .bytes = bytes, .id = id};
    memcpy(waiting->message, message, bytes);
    gp_list_append(&endpoint->backlog, &waiting->node);
    gp_list_move_to(&behind, &endpoint->behind);
    if (unsent)
        ++*unsent;
}

bool gp_endpoints_any(void)
{
    return !gp_list_empty(&readable);
}

void gp_endpoints_receive(void (*dispatch)(int rank, uint32_t id, const void *message))
{
    GP_LIST_EACH (node, &readable) {
        gp_endpoint_t *endpoint = GP_OWNER(node, gp_endpoint_t, reading);
        const void *message;
        uint32_t id;
        for (int i = 0; i < MOST_PER_PASS && (message = gp_shm_queue_peek(&endpoint->in, &id));
             i++) {
            dispatch(endpoint->rank, id, message);
            gp_shm_queue_drop(&endpoint->in);
        }
    }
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
    gp_list_init(&readable);
}
