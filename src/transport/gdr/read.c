/* The receiver's part: one UCX get for each message, and the proof of how it ran. */
#include "base/clock.h"
#include "base/map.h"
#include "base/safe_text.h"
#include "base/status.h"
#include "base/traps.h"
#include "record/format.h"
#include "transport/gdr/gdr.h"
#include "transport/gdr/proof.h"

#include <stdlib.h>
#include <string.h>

/* A read that nobody looked at for this long may have ended long ago. */
#define STALL (2 * GP_MILLISECOND)
#define TICK  (100 * GP_MILLISECOND)
/* Slower than any fabric, so that a large read is not taken for a stuck one. */
enum { BYTES_PER_TICK = 1 << 20 };

/* An endpoint, from one of this rank's NICs to one of another rank's. */
typedef struct connection {
    gp_list_t node;           /* in `active`, while it has reads */
    gp_list_t waiting, reads; /* for it to connect, and under way */
    gp_key_t key;
    gp_rail_t *rail;
    int rank;
    ucp_ep_h endpoint;          /* NULL once it is given up */
    void *connecting, *closing; /* requests */
    bool broken;
    /* Until one read is proven, the others wait; and if it fails, those begun by then do too. */
    bool proven;
    gp_reason_t failure;
    uint64_t failed_at;
    uint64_t bytes, idle_from;
    /* Time counts against it only while the sender answers: a connection needs both ranks in MPI.
     */
    uint64_t ticks, ticked_at;
    bool pinged;
} connection_t;

typedef struct gp_read {
    gp_list_t node;
    gp_transfer_t *transfer;
    gp_registration_t *target, *loan;
    void *packed_key;
    ucp_rkey_h key;
    void *request;
    uint64_t started, began; /* asked for, and posted */
} read_t;

static gp_map_t connections;
static GP_LIST_DEFINE(active);
static size_t asked;
static uint64_t last_looked, last_stall;

static void finish(read_t *read, gp_reason_t failure)
{
    gp_transfer_t *transfer = read->transfer;
    if (read->request)
        gp_ucp.request_free(read->request);
    if (read->key)
        gp_ucp.rkey_destroy(read->key);
    if (read->loan)
        gp_gdr_tell(transfer->rank, &(gp_gdr_message_t){.type = GP_GDR_RETURN, .loan = read->loan});
    if (read->target)
        gp_registration_release(read->target);
    free(read->packed_key);
    free(read);
    if (failure) {
        transfer->outcome.reason = failure;
        transfer->outcome.error = GP_NO_DRIVER_ERROR;
    }
    transfer->finished(transfer);
}

void gp_gdr_read(gp_transfer_t *transfer)
{
    GP_HOLD_TRAPS;
    gp_rail_t *rail;
    read_t *read = gp_alloc(sizeof *read);
    read->transfer = transfer;
    read->started = gp_now();
    gp_reason_t failure = gp_rail_for(transfer, false, transfer->preferred, &rail);
    if (!failure && !(read->target = gp_registration_acquire(rail, transfer, transfer->bytes))) {
        failure = GP_REASON_REGISTRATION_REFUSED;
        transfer->outcome.one_buffer = rail->has_registered;
    }
    if (failure) {
        finish(read, failure);
        return;
    }
    asked++;
    gp_gdr_tell(transfer->rank, &(gp_gdr_message_t){.type = GP_GDR_ASK,
                                                    .sender = transfer->offer->sender,
                                                    .read = read,
                                                    .bytes = transfer->bytes,
                                                    .preferred = (uint8_t)transfer->preferred});
}

static void on_broken(void *data, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint, (void)status;
    ((connection_t *)data)->broken = true;
}

/* Closing by force ends its reads, but they are finished only when UCX says so: until then the NIC
 * may still write. Their keys therefore outlive the endpoint, which destroying a key does not
 * touch. */
static void give_up(connection_t *connection)
{
    const ucp_request_param_t by_force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                          .flags = UCP_EP_CLOSE_FLAG_FORCE};
    if (!connection->endpoint)
        return;
    void *request = gp_ucp.ep_close_nbx(connection->endpoint, &by_force);
    connection->closing = UCS_PTR_IS_PTR(request) ? request : NULL;
    connection->endpoint = NULL;
    gp_map_remove(&connections, connection->key);
    gp_list_move_to(&active, &connection->node);
}

static connection_t *connect_to(int rank, gp_rail_t *rail, const gp_gdr_message_t *answer)
{
    gp_key_t key = gp_key((uint64_t)rank, (uint64_t)rail->nic.number << 8 | answer->nic);
    connection_t *connection = gp_map_get(&connections, key);
    if (connection && !connection->broken)
        return connection;
    if (connection)
        give_up(connection);
    connection = gp_alloc(sizeof *connection);
    const ucp_ep_params_t wanted = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const void *)((const char *)(answer + 1) + answer->key_bytes),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_broken, connection}};
    if (gp_ucp.ep_create(rail->worker, &wanted, &connection->endpoint) != UCS_OK) {
        free(connection);
        return NULL;
    }
    connection->key = key;
    connection->rail = rail;
    connection->rank = rank;
    gp_list_init(&connection->node);
    gp_list_init(&connection->waiting);
    gp_list_init(&connection->reads);
    /* No read is queued until this ends: UCX cannot safely take back one that is. */
    void *flush = gp_ucp.ep_flush_nbx(connection->endpoint, &(ucp_request_param_t){0});
    connection->connecting = UCS_PTR_IS_PTR(flush) ? flush : NULL;
    connection->broken |= UCS_PTR_IS_ERR(flush);
    gp_map_put(&connections, key, connection);
    return connection;
}

static gp_reason_t post(connection_t *connection, read_t *read)
{
    const gp_transfer_t *transfer = read->transfer;
    /* Without a request there would be nothing to ask for the evidence. */
    const ucp_request_param_t wanted = {.op_attr_mask = UCP_OP_ATTR_FLAG_NO_IMM_CMPL |
                                                        UCP_OP_ATTR_FIELD_MEMORY_TYPE |
                                                        UCP_OP_ATTR_FIELD_MEMH,
                                        .memory_type = UCS_MEMORY_TYPE_CUDA,
                                        .memh = read->target->memory};
    if (!connection->endpoint)
        return GP_REASON_NIC_UNREACHABLE;
    if (read->started <= connection->failed_at)
        return connection->failure;
    if (gp_context_enter(transfer->context) != CUDA_SUCCESS)
        return GP_REASON_RDMA_FAILED;
    void *request = UCS_STATUS_PTR(UCS_ERR_UNREACHABLE); /* NOLINT(performance-no-int-to-ptr) */
    read->began = gp_now();
    if (gp_ucp.ep_rkey_unpack(connection->endpoint, read->packed_key, &read->key) == UCS_OK)
        request = gp_ucp.get_nbx(connection->endpoint, transfer->buffer.address, transfer->bytes,
                                 (uintptr_t)transfer->offer->address, read->key, &wanted);
    else
        read->key = NULL;
    gp_context_leave();
    if (!UCS_PTR_IS_PTR(request))
        return UCS_PTR_STATUS(request) == UCS_OK || UCS_PTR_STATUS(request) == UCS_ERR_CANCELED
                   ? GP_REASON_UNPROVEN
                   : GP_REASON_RDMA_FAILED;
    read->request = request;
    gp_list_append(&connection->reads, &read->node);
    connection->bytes += transfer->bytes;
    return GP_REASON_NONE;
}

static void conclude(connection_t *connection, read_t *read, gp_reason_t failure)
{
    connection->proven = !failure;
    if (failure && read->started > connection->failed_at) {
        connection->failure = failure;
        connection->failed_at = gp_now();
    }
    finish(read, failure);
}

static void post_waiting(connection_t *connection)
{
    GP_LIST_EACH (node, &connection->waiting) {
        if (!connection->proven && !gp_list_empty(&connection->reads))
            return;
        read_t *read = GP_OWNER(node, read_t, node);
        gp_list_remove(node);
        gp_reason_t failure = post(connection, read);
        if (failure)
            conclude(connection, read, failure);
    }
}

void gp_gdr_on_answer(const gp_gdr_message_t *answer)
{
    read_t *read = answer->read;
    gp_outcome_t *outcome = &read->transfer->outcome;
    asked--;
    read->loan = answer->loan;
    if (answer->refusal) {
        outcome->flags |= GP_FLAG_AT_SENDER;
        outcome->one_buffer = answer->one_buffer;
        finish(read, answer->refusal);
        return;
    }
    connection_t *connection = connect_to(read->transfer->rank, read->target->rail, answer);
    if (!connection || read->started <= connection->failed_at) {
        finish(read, connection ? connection->failure : GP_REASON_NIC_UNREACHABLE);
        return;
    }
    outcome->link = (gp_link_t){GP_LINK_NIC, read->target->rail->nic.number};
    outcome->sender_nic = answer->nic;
    if (answer->forced)
        outcome->reason = GP_REASON_REQUESTED;
    read->packed_key = memcpy(gp_alloc(answer->key_bytes), answer + 1, answer->key_bytes);
    if (gp_list_empty(&active))
        last_looked = gp_now();
    if (gp_list_empty(&connection->node)) {
        connection->ticks = 0;
        connection->ticked_at = gp_now();
        gp_list_append(&active, &connection->node);
    }
    gp_list_append(&connection->waiting, &read->node);
    if (!connection->connecting && !connection->broken)
        post_waiting(connection);
}

static gp_reason_t judge(const connection_t *connection, const read_t *read, ucs_status_t status)
{
    char text[512] = "";
    ucp_request_attr_t evidence = {.field_mask = UCP_REQUEST_ATTR_FIELD_INFO_STRING |
                                                 UCP_REQUEST_ATTR_FIELD_INFO_STRING_SIZE,
                                   .debug_string = text,
                                   .debug_string_size = sizeof text};
    const char *port = read->target->rail->nic.port;
    bool lost = !connection->endpoint || connection->broken;
    /* With emulation turned off, UCX cancels a read that it has no other way to do. */
    if (status == UCS_ERR_CANCELED && !lost)
        return GP_REASON_UNPROVEN;
    if (status != UCS_OK || !connection->endpoint) /* the evidence went with the endpoint */
        return GP_REASON_RDMA_FAILED;
    if (gp_ucp.request_query(read->request, &evidence) != UCS_OK || !gp_gdr_is_proof(text, port)) {
        static bool said;
        gp_text_make_printable(text);
        if (!said)
            gp_log("staging, since this is no proof of GPUDirect RDMA on %s: \"%s\"", port, text);
        said = true;
        return GP_REASON_UNPROVEN;
    }
    return GP_REASON_NONE;
}

/* Reads of one connection share the wire, so each is charged from the end of the one before, and
 * those that end together split their time by bytes. */
static void finish_together(connection_t *connection, gp_list_t *ended, uint64_t bytes)
{
    uint64_t began = gp_max(GP_OWNER(ended->next, read_t, node)->began, connection->idle_from);
    connection->idle_from = gp_now();
    connection->bytes -= bytes;
    connection->ticks = 0;
    const gp_context_t *flushed = NULL;
    GP_LIST_EACH (node, ended) {
        read_t *read = GP_OWNER(node, read_t, node);
        gp_transfer_t *transfer = read->transfer;
        gp_reason_t failure = judge(connection, read, gp_ucp.request_check_status(read->request));
        if (!failure && transfer->context != flushed &&
            gp_context_flush_rdma(transfer->context) != CUDA_SUCCESS)
            failure = GP_REASON_RDMA_FAILED;
        flushed = failure ? flushed : transfer->context;
        transfer->outcome.move_ns = 1 + (uint64_t)((double)(connection->idle_from - began) *
                                                   (double)transfer->bytes / (double)bytes);
        transfer->outcome.timing = last_stall > read->began   ? GP_TIMING_INCLUDES_WAIT
                                   : transfer->bytes == bytes ? GP_TIMING_WHOLE
                                                              : GP_TIMING_SHARED;
        conclude(connection, read, failure);
    }
}

/* An endpoint that is still connecting is left to UCX: closing it then trips UCX's own assertions.
 */
static void time_out(connection_t *connection)
{
    if (!connection->connecting) {
        give_up(connection);
        return;
    }
    GP_LIST_EACH (node, &connection->waiting) {
        gp_list_remove(node);
        conclude(connection, GP_OWNER(node, read_t, node), GP_REASON_NIC_UNREACHABLE);
    }
}

static void watch(connection_t *connection)
{
    uint64_t patience = gp_gdr.channel->finishing && connection->connecting
                            ? 0
                            : gp_gdr.settings->gdr_timeout * (GP_SECOND / TICK);
    if (connection->ticks > patience + connection->bytes / BYTES_PER_TICK) {
        time_out(connection);
    } else if (connection->endpoint && !connection->pinged &&
               last_looked > connection->ticked_at + TICK) {
        connection->pinged = true;
        gp_gdr_tell(connection->rank, &(gp_gdr_message_t){.type = GP_GDR_PING});
    }
}

void gp_gdr_on_pong(int rank)
{
    GP_LIST_EACH (node, &active) {
        connection_t *connection = GP_OWNER(node, connection_t, node);
        if (connection->rank == rank && connection->pinged) {
            connection->pinged = false;
            connection->ticks++;
            connection->ticked_at = gp_now();
        }
    }
}

static void tend(connection_t *connection)
{
    GP_LIST_DEFINE(ended);
    uint64_t bytes = 0;
    for (read_t *read; (read = GP_LIST_FIRST(&connection->reads, read_t, node)) &&
                       gp_ucp.request_check_status(read->request) != UCS_INPROGRESS;) {
        gp_list_move_to(&ended, &read->node);
        bytes += read->transfer->bytes;
    }
    if (bytes)
        finish_together(connection, &ended, bytes);
    ucs_status_t status =
        connection->connecting ? gp_ucp.request_check_status(connection->connecting) : UCS_OK;
    if (connection->connecting && (status != UCS_INPROGRESS || !connection->endpoint)) {
        gp_ucp.request_free(connection->connecting);
        connection->connecting = NULL;
        connection->broken |= status != UCS_OK;
        connection->ticks = 0;
    }
    if (connection->broken)
        give_up(connection);
    if (!connection->connecting)
        post_waiting(connection);
    if (!gp_list_empty(&connection->waiting) || !gp_list_empty(&connection->reads)) {
        watch(connection);
        return;
    }
    if (connection->closing && gp_ucp.request_check_status(connection->closing) == UCS_INPROGRESS)
        return;
    if (connection->closing)
        gp_ucp.request_free(connection->closing);
    connection->pinged = false;
    gp_list_remove(&connection->node);
    if (!connection->endpoint)
        free(connection);
}

bool gp_gdr_read_progress(void)
{
    if (gp_list_empty(&active))
        return asked > 0;
    GP_HOLD_TRAPS;
    uint64_t now = gp_now();
    last_stall = now - last_looked > STALL ? now : last_stall;
    gp_rails_progress();
    last_looked = gp_now();
    GP_LIST_EACH (node, &active)
        tend(GP_OWNER(node, connection_t, node));
    return asked > 0 || !gp_list_empty(&active);
}

/* The job is quiet by now, and the other end may be gone, so nothing is flushed. */
void gp_gdr_read_close(void)
{
    static GP_LIST_DEFINE(left_to_ucx); /* which may still call on_broken */
    size_t cursor = 0;
    for (connection_t *connection; (connection = gp_map_next(&connections, &cursor));) {
        bool stuck = connection->connecting && !connection->broken &&
                     gp_ucp.request_check_status(connection->connecting) == UCS_INPROGRESS;
        connection->rail->stuck |= stuck;
        gp_list_move_to(stuck ? &left_to_ucx : &active, &connection->node);
    }
    GP_LIST_EACH (node, &active)
        GP_OWNER(node, connection_t, node)->broken = true;
    for (uint64_t deadline = gp_now() + GP_SECOND; gp_gdr_read_progress() && gp_now() < deadline;)
        continue;
    gp_map_clear(&connections, NULL);
}
