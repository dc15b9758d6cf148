#include "engine/pt2pt/unexpected.h"

#include "base/clock.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"

#include <stdlib.h>

/* Programs expect a small send to finish with no receive posted. */
#define PATIENCE (5 * GP_MILLISECOND)

enum { MOST_SPARE = 256 };

static GP_LIST_DEFINE(prefetch);
static GP_LIST_DEFINE(spares);
static size_t spare_count;

static void make_room(gp_unexpected_t *unexpected)
{
    size_t bytes = unexpected->header.bytes;
    unexpected->payload =
        bytes <= sizeof unexpected->short_payload ? unexpected->short_payload : malloc(bytes);
    if (!unexpected->payload)
        gp_die("out of memory: could not keep a message of %zu bytes", bytes);
}

static void keep_payload(gp_unexpected_t *unexpected, const void *payload, uint64_t copy_ns,
                         uint8_t flags)
{
    make_room(unexpected);
    memcpy(unexpected->payload, payload, unexpected->header.bytes);
    unexpected->transfer.outcome = (gp_outcome_t){.move_ns = copy_ns,
                                                  .path = GP_PATH_STAGED,
                                                  .reason = GP_REASON_SMALL_MESSAGE,
                                                  .timing = GP_TIMING_GPU_COPIES,
                                                  .flags = flags,
                                                  .link = {GP_LINK_MPI, 0}};
}

static gp_unexpected_t **place_of(int rank, uint32_t claim)
{
    gp_endpoint_t *sender = gp_endpoint_sending(rank);
    if (!sender->revocable)
        sender->revocable = gp_alloc(GP_CLAIMS * sizeof(gp_unexpected_t *));
    return &sender->revocable[claim % GP_CLAIMS];
}

gp_unexpected_t *gp_unexpected_create(int rank, const gp_header_t *header)
{
    gp_unexpected_t *unexpected = GP_LIST_FIRST(&spares, gp_unexpected_t, node);
    if (unexpected) {
        gp_list_remove(&unexpected->node);
        spare_count--;
        memset(unexpected, 0, offsetof(gp_unexpected_t, rts));
    } else {
        unexpected = gp_alloc(sizeof *unexpected);
    }
    unexpected->header = *header;
    unexpected->transfer.rank = rank;
    gp_list_init(&unexpected->prefetch);
    if (header->kind == GP_HEADER_EAGER)
        keep_payload(unexpected, header + 1, header->copy_ns, header->flags);
    else if (header->kind == GP_HEADER_RTS)
        memcpy(&unexpected->rts, header + 1, gp_rts_bytes((const gp_rts_t *)(header + 1)));
    else if (header->kind == GP_HEADER_OUTBOX)
        unexpected->place = *(const gp_outbox_place_t *)(header + 1);
    else if (header->kind == GP_HEADER_FAILED)
        unexpected->payload = gp_text_copy((const char *)(header + 1));
    if (header->claim)
        *place_of(rank, header->claim) = unexpected;
    if (header->prefetch) {
        unexpected->deadline = gp_now() + PATIENCE;
        gp_list_append(&prefetch, &unexpected->prefetch);
    }
    return unexpected;
}

void gp_unexpected_destroy(gp_unexpected_t *unexpected)
{
    gp_list_remove(&unexpected->prefetch);
    if (unexpected->payload != unexpected->short_payload)
        free(unexpected->payload);
    if (spare_count == MOST_SPARE) {
        free(unexpected);
        return;
    }
    gp_list_insert_after(&spares, &unexpected->node);
    spare_count++;
}

bool gp_unexpected_take_claim(gp_unexpected_t *unexpected)
{
    return gp_shm_queue_take_claim(&gp_endpoint_sending(unexpected->transfer.rank)->in,
                                   unexpected->header.claim);
}

void gp_unexpected_advise_sender(const gp_unexpected_t *unexpected, bool could)
{
    gp_endpoint_t *sender = gp_endpoint_find(unexpected->transfer.rank);
    gp_answer_t answer = could ? GP_YES : GP_NO;
    if (!sender || sender->told == GP_NO || sender->told == answer)
        return;
    sender->told = answer;
    gp_control_send(sender->rank, GP_MSG_SMALL_OFFERS, &answer, sizeof answer, NULL);
}

void gp_unexpected_stop_waiting(gp_unexpected_t *unexpected)
{
    gp_list_remove(&unexpected->prefetch);
}

gp_unexpected_t *gp_unexpected_revoked(int rank, const gp_revocation_t *revocation)
{
    gp_unexpected_t *unexpected = *place_of(rank, revocation->claim);
    keep_payload(unexpected, revocation + 1, revocation->copy_ns, revocation->flags);
    unexpected->transfer.outcome.error = revocation->error;
    return unexpected;
}

gp_unexpected_t *gp_unexpected_take_overdue(void)
{
    gp_unexpected_t *unexpected = GP_LIST_FIRST(&prefetch, gp_unexpected_t, prefetch);
    if (!unexpected || gp_now() <= unexpected->deadline)
        return NULL;
    gp_unexpected_stop_waiting(unexpected);
    make_room(unexpected);
    return unexpected;
}

void gp_unexpected_close(void)
{
    GP_LIST_EACH (node, &spares)
        free(GP_OWNER(node, gp_unexpected_t, node));
    gp_list_init(&spares);
}
