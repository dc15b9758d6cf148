#include "engine/pt2pt/rndv_send.h"

#include "base/clock.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/pt2pt/outcome.h"
#include "engine/pt2pt/payload.h"
#include "engine/route/costs.h"
#include "transport/memory/pattern.h"

#include <stdlib.h>

/* By whether the program is waiting for it. A few inline sends would cost as much. */
static const uint64_t patience_ns[] = {250000, 25000};
static gp_list_t staked[2] = {{&staked[0], &staked[0]}, {&staked[1], &staked[1]}};

/* Pool or VMM memory on its way to scratch, which the receiver can map. */
typedef struct aside {
    gp_list_t node;
    gp_request_t *request;
    struct gp_arrival *arrival;
    gp_event_t *copied;
    uint64_t began;
} aside_t;

static GP_LIST_DEFINE(asides);
static uint64_t last_aside_ended;

void gp_offer_describe(gp_transfer_t *transfer, gp_offer_t *offer)
{
    *offer = (gp_offer_t){.sender = transfer,
                          .address = transfer->buffer.address,
                          .node = gp_engine.node.id,
                          .machine = gp_engine.node.machine,
                          .memory = transfer->buffer.memory,
                          .preferred = (uint8_t)gp_engine.settings.path};
    if (transfer->context)
        offer->gpu = transfer->context->gpu;
    if (transfer->context && transfer->rank != gp_engine.rank && offer->preferred != GP_PATH_STAGED)
        offer->beacon = gp_beacon_offer(transfer->context, &gp_engine.settings);
    for (int path = 0; path < GP_PATH_COUNT; path++)
        if (gp_transports[path])
            gp_transports[path]->offer(transfer, offer);
}

bool gp_offer_in_place(gp_request_t *request, gp_offered_t *offered)
{
    gp_transfer_t *transfer = &request->transfer;
    const gp_export_t *allocation = &offered->offer.allocation;
    transfer->rank = request->receipt.peer;
    offered->strided = request->view.spread.layout != NULL;
    if (request->from_copy || transfer->buffer.memory != GP_MEMORY_DEVICE ||
        gp_engine.settings.path == GP_PATH_STAGED || !gp_engine.settings.batch)
        return false;
    if (offered->strided &&
        !gp_view_shape(&request->view, &offered->shape, &transfer->buffer.address))
        return false;
    gp_offer_describe(transfer, &offered->offer);
    return transfer->rank == gp_engine.rank ||
           (allocation->error == CUDA_SUCCESS &&
            gp_address(transfer->buffer.address) - allocation->base < allocation->bytes &&
            (!offered->strided || gp_address(transfer->buffer.address) + offered->shape.span <=
                                      allocation->base + allocation->bytes));
}

static bool pack(gp_request_t *request)
{
    gp_buffer_t *packed = &request->transfer.buffer;
    return gp_request_make_room(request, request->view.bytes, true, packed) &&
           gp_request_move(request, GP_PACK, packed, request->view.bytes);
}

bool gp_offer_somehow(gp_request_t *request, gp_offered_t *offered)
{
    bool strided = request->view.spread.layout != NULL;
    bool near = gp_neighbour_court(request->receipt.peer) != NULL;
    if (strided && near && gp_offer_in_place(request, offered))
        return true;
    if ((strided || request->from_copy) && !pack(request))
        return false;
    request->transfer.rank = request->receipt.peer;
    offered->strided = false;
    gp_offer_describe(&request->transfer, &offered->offer);
    return true;
}

void gp_offer_await(gp_request_t *request, bool blocking)
{
    request->unfinished++;
    gp_engine.awaited++;
    if (request->stake)
        gp_list_append(&staked[blocking], &request->transfer.node);
}

static void end(gp_request_t *request, uint64_t cost_ns)
{
    gp_request_free_room(request);
    request->ended_ns = gp_now();
    request->unfinished--;
    gp_engine.awaited--;
    if (request->account)
        request->account->last_ended = request->ended_ns;
    if (request->account && cost_ns)
        gp_meter_add(&request->account->meter, GP_WAY_PEER, cost_ns,
                     gp_engine.started_ns + request->receipt.start_ns, request->ended_ns);
}

void gp_offer_on_result(int rank, const void *message)
{
    const gp_result_t *result = message;
    (void)rank;
    gp_request_t *request = GP_OWNER(result->sender, gp_request_t, transfer);
    if (request->stake)
        gp_list_remove(&request->transfer.node);
    gp_request_set_outcome(request, &result->outcome);
    if (result->outcome.link.class_ == GP_LINK_NIC)
        request->receipt.link.nvlinks = result->outcome.sender_nic;
    if (result->bytes < request->view.bytes)
        request->receipt.state = GP_STATE_TRUNCATED;
    request->receipt.bytes = result->bytes;
    request->receipt.peer_memory = result->memory;
    request->receipt.peer_gpu = result->gpu;
    if (!request->view.by_gpu && !gp_memory_on_gpu(result->memory))
        gp_neighbour_find(request->transfer.rank)->wants_host_offers = false;
    end(request, result->outcome.cost_ns);
    if (request->stake)
        gp_neighbour_find(request->transfer.rank)->last_taken = request->ended_ns;
}

static void withdraw(gp_request_t *request, uint64_t waited)
{
    static struct {
        gp_withdrawal_t head;
        char payload[GP_EAGER_MAX];
    } message;
    gp_buffer_t payload = gp_host_buffer(message.payload);
    gp_request_set_path(request, GP_PATH_STAGED, GP_REASON_SMALL_MESSAGE);
    bool read = gp_request_move(request, GP_PACK, &payload, request->view.bytes);
    message.head = (gp_withdrawal_t){.copy_ns = request->receipt.move_ns,
                                     .stake = request->stake,
                                     .error = read ? CUDA_SUCCESS : request->receipt.detail,
                                     .flags = gp_view_flags(&request->view)};
    gp_control_send(request->transfer.rank, GP_PORT_WITHDRAWAL, &message,
                    sizeof message.head + request->view.bytes, &request->unfinished);
    end(request, waited + 2 * request->receipt.move_ns);
}

/* One at a time, so that a receiver who has just come can take the rest. One that is working
 * through a long queue is given longer. */
static void withdraw_overdue(gp_list_t *list, uint64_t patience)
{
    enum { TIMES_WHILE_BUSY = 100 };
    for (gp_transfer_t *transfer; (transfer = GP_LIST_FIRST(list, gp_transfer_t, node));) {
        gp_request_t *request = GP_OWNER(transfer, gp_request_t, transfer);
        gp_neighbour_t *receiver = gp_neighbour_find(transfer->rank);
        uint64_t posted = gp_engine.started_ns + request->receipt.start_ns;
        uint64_t now = gp_now();
        if (now - gp_max(posted, receiver->last_taken) < patience &&
            now - posted < TIMES_WHILE_BUSY * patience)
            return;
        gp_list_remove(&transfer->node);
        if (gp_lane_take_stake(&receiver->out, request->stake)) {
            withdraw(request, gp_min(patience, now - gp_max(posted, request->account->last_ended)));
            return;
        }
        receiver->last_taken = now;
    }
}

static void offer_again(gp_request_t *request, struct gp_arrival *arrival, uint64_t copy_ns)
{
    gp_repacked_t answer = {.arrival = arrival,
                            .copy_ns = copy_ns,
                            .error = request->error.code == MPI_SUCCESS ? CUDA_SUCCESS
                                     : request->receipt.detail          ? request->receipt.detail
                                                                        : CUDA_ERROR_OUT_OF_MEMORY,
                            .flags = gp_view_flags(&request->view)};
    answer.offer.sender = &request->transfer;
    if (!answer.error)
        gp_offer_describe(&request->transfer, &answer.offer);
    gp_control_send(request->transfer.rank, GP_PORT_REPACKED, &answer, sizeof answer, NULL);
}

/* False if the buffer must be staged from where it is. */
static bool start_copying_aside(gp_request_t *request, struct gp_arrival *arrival)
{
    gp_context_t *context = request->transfer.context;
    aside_t aside = {.request = request, .arrival = arrival, .began = gp_now()};
    request->scratch = gp_scratch_take(context, request->view.bytes);
    if (!request->scratch ||
        gp_context_copy(context, GP_STREAM_PEER, request->scratch->buffer.address,
                        request->view.buffer.address, request->view.bytes,
                        &aside.copied) != CUDA_SUCCESS)
        return false;
    aside_t *kept = memcpy(gp_alloc(sizeof aside), &aside, sizeof aside);
    gp_list_append(&asides, &kept->node);
    return true;
}

void gp_offer_on_repack(int rank, const void *message)
{
    const gp_repack_t *repack = message;
    (void)rank;
    gp_request_t *request = GP_OWNER(repack->sender, gp_request_t, transfer);
    if (request->view.spread.layout)
        pack(request);
    else if (start_copying_aside(request, repack->arrival))
        return;
    offer_again(request, repack->arrival, request->receipt.move_ns);
}

static void finish_asides(void)
{
    GP_LIST_EACH (node, &asides) {
        aside_t *aside = GP_OWNER(node, aside_t, node);
        CUresult result = gp_event_query(aside->copied);
        if (result == CUDA_ERROR_NOT_READY)
            return;
        uint64_t began = gp_max(aside->began, last_aside_ended);
        last_aside_ended = gp_now();
        if (result == CUDA_SUCCESS)
            aside->request->transfer.buffer = aside->request->scratch->buffer;
        offer_again(aside->request, aside->arrival, last_aside_ended - began);
        gp_event_release(aside->copied);
        gp_list_remove(node);
        free(aside);
    }
}

bool gp_offers_progress(void)
{
    finish_asides();
    for (size_t i = 0; i < GP_COUNT(staked); i++)
        withdraw_overdue(&staked[i], patience_ns[i]);
    return !gp_list_empty(&asides) || !gp_list_empty(&staked[0]) || !gp_list_empty(&staked[1]);
}
