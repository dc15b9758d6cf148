#include "engine/control/wire.h"

#include "base/list.h"
#include "base/status.h"
#include "engine/core/job.h"

#include <stdlib.h>

/* Long messages are split to fit every MPI's eager limit. A rendezvous would hold up the one posted
 * receive, and with it every other rank's messages, until its sender came back to MPI. */
enum { PIECE_BYTES = 3968, MOST_PER_PASS = 64 };

/* One send or receive of MPI's. */
struct gp_bulk {
    gp_list_t node; /* in `unposted` */
    MPI_Request request;
    void *data;
    int bytes, rank, tag;
    bool receives;
};

typedef struct piece {
    uint32_t id, total_bytes;
    uint64_t offset;
    char data[PIECE_BYTES];
} piece_t;

typedef struct outgoing {
    gp_list_t node;
    gp_bulk_t send;
    unsigned *unsent;
    piece_t piece; /* allocated only as far as it is used */
} outgoing_t;

/* Pieces for one rank that MPI has not yet taken. */
typedef struct backlog {
    gp_list_t node, pieces;
    int rank;
} backlog_t;

static _Alignas(max_align_t) piece_t inbox;
static MPI_Request inbox_request;
static gp_map_t partial_by_rank, backlog_by_rank;
static GP_LIST_DEFINE(backlogs);
static GP_LIST_DEFINE(unposted);
static struct count {
    uint32_t sent, received;
} * counts; /* by rank */

void gp_wire_open(void)
{
    counts = gp_alloc((size_t)gp_engine.ranks * sizeof *counts);
    PMPI_Recv_init(&inbox, sizeof inbox, MPI_BYTE, MPI_ANY_SOURCE, GP_TAG_CONTROL, gp_engine.comm,
                   &inbox_request);
    PMPI_Start(&inbox_request);
}

void gp_wire_close(void)
{
    PMPI_Cancel(&inbox_request);
    PMPI_Wait(&inbox_request, MPI_STATUS_IGNORE);
    PMPI_Request_free(&inbox_request);
    gp_map_clear(&partial_by_rank, free);
    gp_map_clear(&backlog_by_rank, NULL);
    free(counts);
}

static void post_all(void)
{
    for (gp_bulk_t *b; !gp_engine.helping && (b = GP_LIST_FIRST(&unposted, gp_bulk_t, node));) {
        gp_list_remove(&b->node);
        if (b->receives)
            PMPI_Irecv(b->data, b->bytes, MPI_BYTE, b->rank, b->tag, gp_engine.comm, &b->request);
        else
            PMPI_Isend(b->data, b->bytes, MPI_BYTE, b->rank, b->tag, gp_engine.comm, &b->request);
    }
}

static gp_bulk_t *post(gp_bulk_t *room, gp_bulk_t bulk)
{
    *room = bulk;
    gp_list_append(&unposted, &room->node);
    post_all();
    return room;
}

static bool finished(gp_bulk_t *bulk)
{
    int done = 0;
    post_all();
    if (!gp_engine.helping)
        PMPI_Test(&bulk->request, &done, MPI_STATUS_IGNORE);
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

void gp_wire_send(int rank, uint32_t id, const void *message, size_t bytes, unsigned *unsent)
{
    counts[rank].sent++;
    for (size_t offset = 0; offset < bytes; offset += PIECE_BYTES) {
        size_t length = gp_min(bytes - offset, PIECE_BYTES);
        outgoing_t *out = gp_alloc(offsetof(outgoing_t, piece.data) + length);
        out->unsent = unsent;
        out->piece.id = id;
        out->piece.total_bytes = (uint32_t)bytes;
        out->piece.offset = offset;
        memcpy(out->piece.data, (const char *)message + offset, length);
        post(&out->send, (gp_bulk_t){.data = &out->piece,
                                     .bytes = (int)(offsetof(piece_t, data) + length),
                                     .rank = rank,
                                     .tag = GP_TAG_CONTROL});
        if (finished(&out->send))
            free(out);
        else
            add_to_backlog(rank, out);
    }
}

static void flush(backlog_t *backlog)
{
    GP_LIST_EACH (node, &backlog->pieces) {
        outgoing_t *out = GP_OWNER(node, outgoing_t, node);
        if (!finished(&out->send))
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

bool gp_wire_progress(void)
{
    GP_LIST_EACH (node, &backlogs)
        flush(GP_OWNER(node, backlog_t, node));
    return !gp_list_empty(&backlogs);
}

static void deliver(gp_dispatch_t *dispatch, int rank, const void *message)
{
    dispatch(rank, inbox.id, message);
    counts[rank].received++;
}

static void reassemble(gp_dispatch_t *dispatch, int rank)
{
    gp_key_t key = gp_key((uint64_t)rank, 0);
    if (inbox.offset == 0)
        gp_map_put(&partial_by_rank, key, gp_alloc(inbox.total_bytes));
    char *whole = gp_map_get(&partial_by_rank, key);
    size_t left = inbox.total_bytes - inbox.offset;
    memcpy(whole + inbox.offset, inbox.data, gp_min(left, PIECE_BYTES));
    if (left <= PIECE_BYTES) {
        gp_map_remove(&partial_by_rank, key);
        deliver(dispatch, rank, whole);
        free(whole);
    }
}

bool gp_wire_receive(gp_dispatch_t *dispatch)
{
    for (int i = 0; i < MOST_PER_PASS; i++) {
        int arrived;
        MPI_Status status;
        PMPI_Test(&inbox_request, &arrived, &status);
        if (!arrived)
            return i > 0;
        if (inbox.total_bytes <= PIECE_BYTES)
            deliver(dispatch, status.MPI_SOURCE, inbox.data);
        else
            reassemble(dispatch, status.MPI_SOURCE);
        PMPI_Start(&inbox_request);
    }
    return true;
}

uint32_t gp_wire_sent_to(int rank)
{
    return counts[rank].sent;
}

uint32_t gp_wire_received_from(int rank)
{
    return counts[rank].received;
}

gp_bulk_t *gp_wire_bulk_send(int rank, const void *data, size_t bytes)
{
    return post(
        gp_alloc(sizeof(gp_bulk_t)),
        (gp_bulk_t){.data = (void *)data, .bytes = (int)bytes, .rank = rank, .tag = GP_TAG_BULK});
}

gp_bulk_t *gp_wire_bulk_receive(int rank, void *data, size_t bytes)
{
    return post(
        gp_alloc(sizeof(gp_bulk_t)),
        (gp_bulk_t){
            .data = data, .bytes = (int)bytes, .rank = rank, .tag = GP_TAG_BULK, .receives = true});
}

bool gp_wire_bulk_finished(gp_bulk_t *bulk)
{
    if (!finished(bulk))
        return false;
    free(bulk);
    return true;
}
