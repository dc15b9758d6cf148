#include "engine/control/control.h"

#include "base/list.h"
#include "base/status.h"
#include "engine/control/endpoint.h"
#include "engine/core/job.h"

#include <stdlib.h>

/* Long messages are split to fit every MPI's eager limit. A rendezvous would hold up the one posted
 * receive, and with it every other rank's messages, until its sender came back to MPI. */
enum { PIECE_BYTES = 3968, MOST_PER_PASS = 64 };
enum { LATELY = 4096, QUIET_PASSES = 8 };

typedef struct piece {
    uint32_t id, total_bytes;
    uint64_t offset;
    char data[PIECE_BYTES];
} piece_t;

typedef struct outgoing {
    gp_list_t node;
    MPI_Request request;
    unsigned *unsent;
    piece_t piece; /* allocated only as far as it is used */
} outgoing_t;

/* Pieces for one rank that MPI has not yet taken. */
typedef struct backlog {
    gp_list_t node, pieces;
    int rank;
} backlog_t;

struct gp_bulk {
    MPI_Request request;
};

static _Alignas(max_align_t) piece_t inbox;
static MPI_Request inbox_request;
static uint64_t passes_since_mail;
static gp_handler_t *handlers[GP_MSG_IDS];
static gp_traffic_t traffic;
static gp_map_t partial_by_rank, backlog_by_rank;
static GP_LIST_DEFINE(backlogs);

static bool finished(MPI_Request *request)
{
    int done;
    PMPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void add_to_backlog(int rank, outgoing_t *out)
{
    backlog_t *backlog = gp_map_get(&backlog_by_rank, gp_key((uint64_t)rank, 0));
    if (!backlog) {
        backlog = gp_alloc(sizeof *backlog);
        backlog->rank = rank;
        gp_list_init(&backlog->pieces);
        gp_list_append(&backlogs, &backlog->node);
        gp_map_put(&backlog_by_rank, gp_key((uint64_t)rank, 0), backlog);
    }
    gp_list_append(&backlog->pieces, &out->node);
    if (out->unsent)
        ++*out->unsent;
}

void gp_control_send(int rank, int id, const void *message, size_t bytes, unsigned *unsent)
{
    gp_endpoint_t *endpoint = gp_endpoint_find(rank);
    if (endpoint) {
        traffic.sent++;
        gp_endpoint_send(endpoint, (uint32_t)id, message, bytes, unsent);
        return;
    }
    for (size_t offset = 0; offset < bytes; offset += PIECE_BYTES) {
        size_t length = gp_min(bytes - offset, PIECE_BYTES);
        outgoing_t *out = gp_alloc(offsetof(outgoing_t, piece.data) + length);
        out->unsent = unsent;
        traffic.sent++;
        out->piece.id = (uint32_t)id;
        out->piece.total_bytes = (uint32_t)bytes;
        out->piece.offset = offset;
        memcpy(out->piece.data, (const char *)message + offset, length);
        PMPI_Isend(&out->piece, (int)(offsetof(piece_t, data) + length), MPI_BYTE, rank,
                   GP_TAG_CONTROL, gp_engine.comm, &out->request);
        if (finished(&out->request))
            free(out);
        else
            add_to_backlog(rank, out);
    }
}

static void flush(backlog_t *backlog)
{
    GP_LIST_EACH (node, &backlog->pieces) {
        outgoing_t *out = GP_OWNER(node, outgoing_t, node);
        if (!finished(&out->request))
            return;
        if (out->unsent)
            --*out->unsent;
        gp_list_remove(node);
        free(out);
    }
    gp_map_remove(&backlog_by_rank, gp_key((uint64_t)backlog->rank, 0));
    gp_list_remove(&backlog->node);
    free(backlog);
}

static void dispatch(int rank, uint32_t id, const void *message)
{
    handlers[id](rank, message);
}

static void dispatch_from_queue(int rank, uint32_t id, const void *message)
{
    traffic.received++;
    dispatch(rank, id, message);
}

static void reassemble(int rank, const piece_t *piece)
{
    gp_key_t key = gp_key((uint64_t)rank, 0);
    if (piece->offset == 0)
        gp_map_put(&partial_by_rank, key, gp_alloc(piece->total_bytes));
    char *whole = gp_map_get(&partial_by_rank, key);
    size_t left = piece->total_bytes - piece->offset;
    memcpy(whole + piece->offset, piece->data, gp_min(left, PIECE_BYTES));
    if (left <= PIECE_BYTES) {
        gp_map_remove(&partial_by_rank, key);
        dispatch(rank, piece->id, whole);
        free(whole);
    }
}

static void receive_from_mpi(void)
{
    for (int i = 0; i < MOST_PER_PASS; i++) {
        int arrived;
        MPI_Status status;
        PMPI_Test(&inbox_request, &arrived, &status);
        if (!arrived)
            return;
        passes_since_mail = 0;
        traffic.received++;
        if (inbox.total_bytes <= PIECE_BYTES)
            dispatch(status.MPI_SOURCE, inbox.id, inbox.data);
        else
            reassemble(status.MPI_SOURCE, &inbox);
        PMPI_Start(&inbox_request);
    }
}

void gp_control_receive(bool again_soon)
{
    /* MPI can run the program's error handler from in here, and that can call MPI. */
    static bool receiving;
    if (receiving)
        return;
    receiving = true;
    gp_endpoints_receive(dispatch_from_queue);
    /* Asking MPI costs more than the rest of a pass. */
    if (++passes_since_mail < LATELY || !again_soon || !gp_endpoints_any() ||
        passes_since_mail % QUIET_PASSES == 0)
        receive_from_mpi();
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

void gp_control_progress_one_sided(void)
{
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transport_is(path, GP_ONE_SIDED))
            gp_transports[path]->progress();
}

gp_traffic_t gp_control_traffic(void)
{
    return traffic;
}

bool gp_control_progress(void)
{
    bool busy = gp_endpoints_progress();
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path])
            busy |= gp_transports[path]->progress();
    GP_LIST_EACH (node, &backlogs)
        flush(GP_OWNER(node, backlog_t, node));
    return busy || !gp_list_empty(&backlogs);
}

static void transport_send(int rank, gp_path_t transport, const void *message, size_t bytes)
{
    gp_control_send(rank, (int)transport, message, bytes, NULL);
}

static gp_bulk_t *bulk_send(int rank, const void *data, size_t bytes)
{
    gp_bulk_t *bulk = gp_alloc(sizeof *bulk);
    PMPI_Isend(data, (int)bytes, MPI_BYTE, rank, GP_TAG_BULK, gp_engine.comm, &bulk->request);
    return bulk;
}

static gp_bulk_t *bulk_receive(int rank, void *data, size_t bytes)
{
    gp_bulk_t *bulk = gp_alloc(sizeof *bulk);
    PMPI_Irecv(data, (int)bytes, MPI_BYTE, rank, GP_TAG_BULK, gp_engine.comm, &bulk->request);
    return bulk;
}

static bool bulk_finished(gp_bulk_t *bulk)
{
    if (!finished(&bulk->request))
        return false;
    free(bulk);
    return true;
}

static gp_channel_t channel = {.send = transport_send,
                               .bulk_send = bulk_send,
                               .bulk_receive = bulk_receive,
                               .bulk_finished = bulk_finished};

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

void gp_control_open(gp_choose_nic_t *choose_nic)
{
    channel.rank = gp_engine.rank;
    channel.ranks = gp_engine.ranks;
    channel.choose_nic = choose_nic;
    for (int path = 0; path < GP_PATH_COUNT; path++) {
        if (gp_transports[path]) {
            gp_transports[path]->open(&channel, &gp_engine.settings);
            gp_control_listen(path, gp_transports[path]->deliver);
        }
    }
    gp_endpoints_open(send_greeting);
    gp_control_listen(GP_MSG_CONNECT, gp_endpoints_on_message);
    gp_control_listen(GP_MSG_HOST_OFFERS, gp_endpoint_on_host_offers);
    gp_control_listen(GP_MSG_SMALL_OFFERS, gp_endpoint_on_small_offers);
    PMPI_Recv_init(&inbox, sizeof inbox, MPI_BYTE, MPI_ANY_SOURCE, GP_TAG_CONTROL, gp_engine.comm,
                   &inbox_request);
    PMPI_Start(&inbox_request);
}

void gp_control_close(void)
{
    PMPI_Cancel(&inbox_request);
    PMPI_Wait(&inbox_request, MPI_STATUS_IGNORE);
    PMPI_Request_free(&inbox_request);
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path])
            gp_transports[path]->close();
    gp_endpoints_close();
    gp_map_clear(&partial_by_rank, free);
    gp_map_clear(&backlog_by_rank, NULL);
}
