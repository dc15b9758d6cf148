#include "engine/control/control.h"

#include "base/status.h"
#include "engine/control/doorbell.h"
#include "engine/control/endpoint.h"
#include "engine/control/wire.h"
#include "engine/core/job.h"

enum { LATELY = 4096, QUIET_PASSES = 8 };

static uint64_t passes_since_mail;
static gp_handler_t *handlers[GP_MSG_IDS];
static gp_traffic_t traffic;

void gp_control_send(int rank, int id, const void *message, size_t bytes, unsigned *unsent)
{
    gp_endpoint_t *endpoint = gp_endpoint_find(rank);
    traffic.sent++;
    if (endpoint)
        gp_endpoint_send(endpoint, (uint32_t)id, message, bytes, unsent);
    else
        gp_wire_send(rank, (uint32_t)id, message, bytes, unsent);
}

static void dispatch(int rank, uint32_t id, const void *message)
{
    traffic.received++;
    handlers[id](rank, message);
}

/* Their handlers call no MPI, and each answers a message that has been handled, so they may
 * overtake the others. */
static uint32_t ids_that_may_overtake(void)
{
    uint32_t ids =
        1U << GP_MSG_CONNECT | 1U << GP_MSG_REPACK | 1U << GP_MSG_REPACKED | 1U << GP_MSG_ROLL_CALL;
    for (int path = 0; path < GP_PATH_COUNT; path++)
        ids |= (uint32_t)gp_transport_is(path, GP_WITHIN_NODE) << path;
    return ids;
}

void gp_control_receive(bool again_soon)
{
    /* MPI can run the program's error handler from in here, and that can call MPI. */
    static bool receiving;
    if (receiving)
        return;
    receiving = true;
    gp_endpoints_receive(dispatch);
    /* Asking MPI costs more than the rest of a pass. */
    if (!gp_engine.helping &&
        (++passes_since_mail < LATELY || !again_soon || !gp_endpoints_any() ||
         passes_since_mail % QUIET_PASSES == 0) &&
        gp_wire_receive(dispatch))
        passes_since_mail = 0;
    receiving = false;
}

void gp_control_flush(void)
{
    gp_engine.unflushed = false;
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path] && gp_transports[path]->flush)
            gp_transports[path]->flush();
}

uint64_t gp_control_worth_holding(void)
{
    uint64_t longest = 0;
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path] && gp_transports[path]->worth_holding)
            longest = gp_max(longest, gp_transports[path]->worth_holding());
    return longest;
}

gp_traffic_t gp_control_traffic(void)
{
    return traffic;
}

bool gp_control_progress(void)
{
    bool busy = gp_endpoints_progress();
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_engine.helping ? gp_transport_is(path, GP_WITHIN_NODE) : gp_transports[path] != NULL)
            busy |= gp_transports[path]->progress();
    gp_doorbells_progress();
    return gp_wire_progress() || busy;
}

void gp_control_tend(void)
{
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path] && gp_transports[path]->tend)
            gp_transports[path]->tend();
}

static void transport_send(int rank, gp_path_t transport, const void *message, size_t bytes)
{
    gp_control_send(rank, (int)transport, message, bytes, NULL);
}

static gp_channel_t channel = {.helping = &gp_engine.helping,
                               .send = transport_send,
                               .bulk_send = gp_wire_bulk_send,
                               .bulk_receive = gp_wire_bulk_receive,
                               .bulk_finished = gp_wire_bulk_finished};

bool gp_control_is_finishing(void)
{
    return channel.finishing;
}

void gp_control_finish(void)
{
    channel.finishing = true;
}

void gp_control_listen(int id, gp_handler_t *handler)
{
    handlers[id] = handler;
}

static void send_greeting(int rank, const void *message, size_t bytes)
{
    gp_control_send(rank, GP_MSG_CONNECT, message, bytes, NULL);
}

void gp_control_open(gp_choose_nic_t *choose_nic, void (*start_helper)(void))
{
    _Static_assert(GP_MSG_IDS <= 32, "a word must have a bit for each");
    channel.rank = gp_engine.rank;
    channel.ranks = gp_engine.ranks;
    channel.choose_nic = choose_nic;
    channel.start_helper = start_helper;
    for (int path = 0; path < GP_PATH_COUNT; path++) {
        if (gp_transports[path]) {
            gp_transports[path]->open(&channel, &gp_engine.settings);
            gp_control_listen(path, gp_transports[path]->deliver);
        }
    }
    gp_rings_open();
    gp_endpoints_open((gp_endpoint_hooks_t){send_greeting, start_helper, ids_that_may_overtake()});
    gp_control_listen(GP_MSG_CONNECT, gp_endpoints_on_message);
    gp_control_listen(GP_MSG_HOST_OFFERS, gp_endpoint_on_host_offers);
    gp_control_listen(GP_MSG_SMALL_OFFERS, gp_endpoint_on_small_offers);
    gp_wire_open();
}

void gp_control_close(void)
{
    gp_wire_close();
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path])
            gp_transports[path]->close();
    gp_endpoints_close();
}
