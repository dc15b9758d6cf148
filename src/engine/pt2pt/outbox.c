#include "engine/pt2pt/outbox.h"

#include "cuda/launch.h"
#include "cuda/stall.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/pt2pt/outcome.h"
#include "engine/pt2pt/payload.h"
#include "engine/pt2pt/rndv_send.h"
#include "engine/route/route.h"

#include <stdlib.h>

typedef struct reader {
    int rank;
    gp_outcome_t outcome; /* it has no path until that rank has mapped the outbox */
} reader_t;

struct gp_outbox {
    gp_list_t node;
    gp_scratch_t *scratch;
    gp_transfer_t transfer;
    unsigned unread[2];
    gp_map_t readers;
};

/* Another rank's outbox. */
typedef struct inbox {
    gp_list_t node;
    gp_outbox_t *outbox;
    gp_offer_t offer;
    gp_transfer_t transfer;
    CUdeviceptr address; /* 0 unless it is mapped */
    gp_backoff_t failing;
} inbox_t;

typedef struct news {
    enum { OFFERED, MAPPED, READ, GONE } kind;
    gp_outbox_place_t place;
    union {
        gp_offer_t offer;
        gp_outcome_t outcome;
    };
} news_t;

static GP_LIST_DEFINE(outboxes);
static GP_LIST_DEFINE(inboxes);
static gp_map_t inbox_by_key;

static gp_key_t key_of(int rank, const gp_outbox_t *outbox)
{
    return gp_key((uint64_t)rank, (uintptr_t)outbox);
}

static void tell(int rank, const news_t *news, size_t detail_bytes)
{
    gp_control_send(rank, GP_MSG_OUTBOX, news, offsetof(news_t, offer) + detail_bytes, NULL);
}

static unsigned *unread_at(gp_outbox_place_t place)
{
    return &place.outbox->unread[place.offset >= place.outbox->transfer.bytes / 2];
}

gp_outbox_t *gp_outbox_create(gp_context_t *context, size_t half_bytes)
{
    enum { PARTS_OF_SCRATCH = 4 };
    const bool fits = 2 * half_bytes <= gp_engine.settings.scratch / PARTS_OF_SCRATCH;
    gp_scratch_t *scratch = fits ? gp_scratch_take(context, 2 * half_bytes) : NULL;
    if (!scratch)
        return NULL;
    gp_outbox_t *outbox = gp_alloc(sizeof *outbox);
    outbox->scratch = scratch;
    outbox->transfer =
        (gp_transfer_t){.buffer = scratch->buffer, .context = context, .bytes = 2 * half_bytes};
    gp_list_append(&outboxes, &outbox->node);
    return outbox;
}

void gp_outbox_offer(gp_outbox_t *outbox, int rank)
{
    if (gp_map_get(&outbox->readers, key_of(rank, outbox)))
        return;
    news_t news = {OFFERED, {outbox, 0}, {{0}}};
    reader_t *reader = gp_alloc(sizeof *reader);
    reader->rank = outbox->transfer.rank = rank;
    gp_map_put(&outbox->readers, key_of(rank, outbox), reader);
    gp_endpoint_connect(rank);
    gp_offer_describe(&outbox->transfer, &news.offer);
    tell(rank, &news, sizeof news.offer);
}

static void unmap(inbox_t *inbox)
{
    if (inbox->address)
        gp_transports[inbox->transfer.outcome.path]->unmap(&inbox->transfer);
    inbox->address = 0;
}

static void map(inbox_t *inbox, gp_context_t *context)
{
    gp_transfer_t *transfer = &inbox->transfer;
    const bool was_mapped = inbox->address;
    unmap(inbox);
    transfer->context = context;
    transfer->outcome = gp_route_plan(transfer, NULL);
    const gp_transport_ops_t *transport = gp_transports[transfer->outcome.path];
    gp_kernels_wish(context);
    if (transport && transport->map)
        inbox->address = transport->map(
            transfer, gp_launch_is_possible(context) ? GP_MAP_KERNEL_READS : GP_MAP_READS);
    if (!inbox->address)
        gp_backoff_begin(&inbox->failing, gp_now(), GP_MILLISECOND);
    transfer->outcome.timing = GP_TIMING_INCLUDES_WAIT;
    news_t news = {.kind = MAPPED, .place.outbox = inbox->outbox};
    news.outcome = inbox->address ? transfer->outcome : (gp_outcome_t){0};
    if (inbox->address || was_mapped)
        tell(transfer->rank, &news, sizeof news.outcome);
}

static bool is_mapped(const inbox_t *inbox, const gp_context_t *wanted)
{
    return inbox->address &&
           (inbox->transfer.context == wanted || gp_context_alive(inbox->transfer.context));
}

void gp_outboxes_map(gp_context_t *context)
{
    GP_LIST_EACH (node, &inboxes) {
        inbox_t *inbox = GP_OWNER(node, inbox_t, node);
        if (!is_mapped(inbox, context) && !gp_backoff_lasts(&inbox->failing) &&
            gp_launch_is_possible(context) && !gp_gpu_is_stalled())
            map(inbox, context);
    }
}

bool gp_outbox_find_half(const gp_outbox_t *outbox, size_t *offset)
{
    *offset = outbox->unread[0] ? outbox->transfer.bytes / 2 : 0;
    return !outbox->unread[0] || !outbox->unread[1];
}

void gp_outbox_assign(gp_outbox_t *outbox, size_t offset, gp_letter_t *letter)
{
    const reader_t *reader = gp_map_get(&outbox->readers, key_of(letter->rank, outbox));
    if (!reader || !reader->outcome.path)
        return;
    letter->place = (gp_outbox_place_t){outbox, offset};
    letter->address = gp_address(outbox->scratch->buffer.address) + offset;
    letter->outcome = reader->outcome;
    ++*unread_at(letter->place);
}

void gp_outbox_withdraw(gp_letter_t *letter)
{
    if (letter->place.outbox)
        --*unread_at(letter->place);
    letter->place.outbox = NULL;
}

/* After a device reset, the receive's context serves, or else a new one on the same GPU. */
static void map_anew(inbox_t *inbox, gp_context_t *context)
{
    const gp_buffer_t any = {.memory = GP_MEMORY_POOL, .ordinal = inbox->transfer.context->device};
    const CUresult result = context ? CUDA_SUCCESS : gp_context_for(&any, &context);
    if (result == CUDA_SUCCESS) {
        map(inbox, context);
    } else {
        unmap(inbox);
        inbox->transfer.outcome.error = result;
    }
}

/* Whatever the receive's memory, the message comes to this rank's GPU first, if there is room. */
static void copy_now(gp_request_t *receive, const inbox_t *inbox, size_t offset, size_t bytes)
{
    gp_context_t *context = inbox->transfer.context;
    gp_scratch_t *scratch = gp_queues_are_held() ? NULL : gp_scratch_take(context, bytes);
    gp_buffer_t packed = {.address = gp_pointer(inbox->address + offset)};
    CUresult result = CUDA_SUCCESS;
    if (scratch) {
        result = gp_context_move(context, scratch->buffer.address, packed.address, bytes);
        packed = scratch->buffer;
    }
    const char *on_gpu = packed.address;
    if (result == CUDA_SUCCESS && (!scratch || receive->transfer.context != context) &&
        gp_request_make_temporary(receive, bytes, false, &packed))
        result = gp_context_move(context, packed.address, on_gpu, bytes);
    if (result != CUDA_SUCCESS)
        gp_request_fail_cuda(receive, "reading the sender's outbox", result);
    else if (packed.address && gp_request_read_host_type(receive))
        gp_request_move(receive, GP_UNPACK, &packed, bytes);
    gp_scratch_give(scratch);
}

void gp_outbox_take(gp_request_t *receive, const gp_unexpected_t *unexpected, size_t bytes)
{
    gp_letter_t letter = {.place = unexpected->place, .rank = unexpected->transfer.rank};
    inbox_t *inbox = gp_map_get(&inbox_by_key, key_of(letter.rank, letter.place.outbox));
    const gp_context_t *reader = receive->letter ? receive->letter->reader : NULL;
    if (!is_mapped(inbox, reader))
        map_anew(inbox, receive->transfer.context);
    if (inbox->address)
        gp_request_set_outcome(receive, &inbox->transfer.outcome);
    if (!inbox->address) {
        gp_request_fail_cuda(receive, "mapping the sender's outbox again",
                             inbox->transfer.outcome.error);
    } else if (reader && reader == inbox->transfer.context) {
        receive->letter->place = letter.place;
        receive->letter->rank = letter.rank;
        receive->letter->address = inbox->address + letter.place.offset;
        return;
    } else if (bytes) {
        copy_now(receive, inbox, letter.place.offset, bytes);
    }
    gp_outbox_release(&letter);
}

void gp_outbox_release(gp_letter_t *letter)
{
    if (letter->place.outbox)
        tell(letter->rank, &(news_t){.kind = READ, .place = letter->place}, 0);
    letter->place.outbox = NULL;
}

static void add_inbox(int rank, const news_t *news)
{
    inbox_t *inbox = gp_alloc(sizeof *inbox);
    inbox->outbox = news->place.outbox;
    inbox->offer = news->offer;
    inbox->transfer = (gp_transfer_t){.rank = rank,
                                      .buffer.memory = GP_MEMORY_DEVICE,
                                      .bytes = 1,
                                      .same_node = true,
                                      .offer = &inbox->offer};
    gp_list_append(&inboxes, &inbox->node);
    gp_map_put(&inbox_by_key, key_of(rank, inbox->outbox), inbox);
}

static void destroy_inbox(void *data)
{
    inbox_t *inbox = data;
    unmap(inbox);
    gp_list_remove(&inbox->node);
    free(inbox);
}

void gp_outbox_on_message(int rank, const void *message)
{
    const news_t *news = message;
    const gp_key_t key = key_of(rank, news->place.outbox);
    reader_t *reader;
    switch (news->kind) {
    case OFFERED:
        add_inbox(rank, news);
        break;
    case MAPPED:
        reader = gp_map_get(&news->place.outbox->readers, key);
        if (reader)
            reader->outcome = news->outcome;
        break;
    case READ:
        --*unread_at(news->place);
        break;
    case GONE:
        destroy_inbox(gp_map_get(&inbox_by_key, key));
        gp_map_remove(&inbox_by_key, key);
    }
}

void gp_outboxes_sweep(void)
{
    GP_LIST_EACH (node, &outboxes) {
        gp_outbox_t *outbox = GP_OWNER(node, gp_outbox_t, node);
        size_t cursor = 0;
        if (!outbox->readers.count || outbox->unread[0] || outbox->unread[1] ||
            gp_control_is_finishing() || gp_context_alive(outbox->transfer.context))
            continue;
        for (const reader_t *reader; (reader = gp_map_next(&outbox->readers, &cursor));)
            tell(reader->rank, &(news_t){.kind = GONE, .place.outbox = outbox}, 0);
        gp_map_clear(&outbox->readers, free);
    }
}

void gp_outboxes_close(void)
{
    gp_map_clear(&inbox_by_key, destroy_inbox);
    GP_LIST_EACH (node, &outboxes) {
        gp_outbox_t *outbox = GP_OWNER(node, gp_outbox_t, node);
        gp_scratch_give(outbox->scratch);
        gp_map_clear(&outbox->readers, free);
        free(outbox);
    }
    gp_list_init(&outboxes);
}
