#include "engine/control/endpoint.h"

#include "base/status.h"
#include "engine/core/job.h"

#include <stdlib.h>

enum { MOST_PER_PASS = 256 };

/* LAST is the writer's last message through MPI, so order is kept across the change. */
typedef struct greeting {
    enum { HELLO, LANE, LAST } step;
    uint64_t node;
    gp_ring_id_t lane;
} greeting_t;

typedef struct waiting {
    gp_list_t node;
    unsigned *unsent;
    size_t bytes;
    uint32_t port;
    char message[];
} waiting_t;

static gp_map_t by_rank;
static GP_LIST_DEFINE(readable);
static GP_LIST_DEFINE(behind);
static gp_greeter_t *send_greeting;

void gp_neighbours_open(gp_greeter_t *greeter)
{
    send_greeting = greeter;
}

gp_neighbour_t *gp_neighbour_sending(int rank)
{
    return gp_map_get(&by_rank, gp_key((uint64_t)rank, 0));
}

gp_neighbour_t *gp_neighbour_find(int rank)
{
    gp_neighbour_t *neighbour = gp_neighbour_sending(rank);
    return neighbour && neighbour->out.ring ? neighbour : NULL;
}

static void greet(int rank, greeting_t greeting)
{
    send_greeting(rank, &greeting, sizeof greeting);
}

static gp_neighbour_t *meet(int rank)
{
    gp_neighbour_t *neighbour = gp_neighbour_sending(rank);
    if (neighbour)
        return neighbour;
    neighbour = gp_alloc(sizeof *neighbour);
    neighbour->rank = rank;
    gp_list_init(&neighbour->backlog);
    gp_list_init(&neighbour->behind);
    gp_map_put(&by_rank, gp_key((uint64_t)rank, 0), neighbour);
    greet(rank, (greeting_t){.step = HELLO, .node = gp_engine.node.id});
    return neighbour;
}

bool gp_neighbour_wants_host_offers(int rank)
{
    const gp_neighbour_t *neighbour = gp_neighbour_find(rank);
    return neighbour && neighbour->wants_host_offers && gp_engine.settings.learn;
}

gp_neighbour_t *gp_neighbour_court(int rank)
{
    gp_neighbour_t *neighbour = meet(rank);
    return neighbour->out.ring ? neighbour : NULL;
}

void gp_neighbours_on_message(int rank, const void *message)
{
    const greeting_t *greeting = message;
    gp_lane_t out = {0};
    if (greeting->step == HELLO && greeting->node != gp_engine.node.id)
        return;
    gp_neighbour_t *neighbour = meet(rank);
    if (greeting->step == HELLO && gp_lane_create(&neighbour->in)) {
        greet(rank, (greeting_t){.step = LANE, .lane = neighbour->in.ring->id});
    } else if (greeting->step == LANE && gp_lane_attach(&out, &greeting->lane)) {
        greet(rank, (greeting_t){.step = LAST});
        neighbour->out = out;
    } else if (greeting->step == LAST) {
        gp_ring_stop_sharing(neighbour->in.ring);
        gp_list_append(&readable, &neighbour->reading);
    }
}

void gp_neighbour_on_host_offers(int rank, const void *message)
{
    (void)message;
    gp_neighbour_sending(rank)->wants_host_offers = true;
}

void gp_neighbour_on_small_offers(int rank, const void *message)
{
    gp_neighbour_sending(rank)->takes_small_offers = *(const gp_answer_t *)message;
}

void gp_neighbour_send(gp_neighbour_t *neighbour, uint32_t port, const void *message, size_t bytes,
                       unsigned *unsent)
{
    if (gp_list_empty(&neighbour->backlog) && gp_lane_write(&neighbour->out, port, message, bytes))
        return;
    waiting_t *waiting = gp_alloc(sizeof *waiting + bytes);
    *waiting = (waiting_t){.unsent = unsent, .bytes = bytes, .port = port};
    memcpy(waiting->message, message, bytes);
    gp_list_append(&neighbour->backlog, &waiting->node);
    gp_list_move_to(&behind, &neighbour->behind);
    if (unsent)
        ++*unsent;
}

bool gp_neighbours_any(void)
{
    return !gp_list_empty(&readable);
}

void gp_neighbours_receive(void (*dispatch)(int rank, uint32_t port, const void *message))
{
    GP_LIST_EACH (node, &readable) {
        gp_neighbour_t *neighbour = GP_OWNER(node, gp_neighbour_t, reading);
        const void *message;
        uint32_t port;
        for (int i = 0; i < MOST_PER_PASS && (message = gp_lane_peek(&neighbour->in, &port)); i++) {
            dispatch(neighbour->rank, port, message);
            gp_lane_drop(&neighbour->in);
        }
    }
}

static void catch_up(gp_neighbour_t *neighbour)
{
    GP_LIST_EACH (node, &neighbour->backlog) {
        waiting_t *waiting = GP_OWNER(node, waiting_t, node);
        if (!gp_lane_write(&neighbour->out, waiting->port, waiting->message, waiting->bytes))
            return;
        if (waiting->unsent)
            --*waiting->unsent;
        gp_list_remove(node);
        free(waiting);
    }
    gp_list_remove(&neighbour->behind);
}

bool gp_neighbours_progress(void)
{
    GP_LIST_EACH (node, &behind)
        catch_up(GP_OWNER(node, gp_neighbour_t, behind));
    return !gp_list_empty(&behind);
}

static void forget(void *data)
{
    gp_neighbour_t *neighbour = data;
    gp_ring_destroy(neighbour->in.ring);
    gp_ring_destroy(neighbour->out.ring);
    free(neighbour->staked);
    free(neighbour);
}

void gp_neighbours_close(void)
{
    gp_map_clear(&by_rank, forget);
    gp_list_init(&readable);
}
