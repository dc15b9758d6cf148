#include "engine/pt2pt/unexpected.h"

#include "base/clock.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"

#include <stdlib.h>

/* Programs expect a small send to finish with no receive posted. */
#define PATIENCE (5 * GP_MILLISECOND)

enum { MOST_SPARE = 256 };

static GP_LIST_DEFINE(impatient);
static GP_LIST_DEFINE(spares);
static size_t spare_count;

static void make_room(gp_arrival_t *arrival)
{
    size_t bytes = arrival->note.bytes;
    arrival->payload =
        bytes <= sizeof arrival->short_payload ? arrival->short_payload : malloc(bytes);
    if (!arrival->payload)
        gp_die("out of memory: could not keep a message of %zu bytes", bytes);
}

static void keep_payload(gp_arrival_t *arrival, const void *payload, uint64_t copy_ns,
                         uint8_t flags)
{
    make_room(arrival);
    memcpy(arrival->payload, payload, arrival->note.bytes);
    arrival->transfer.outcome = (gp_outcome_t){.move_ns = copy_ns,
                                               .path = GP_PATH_STAGED,
                                               .reason = GP_REASON_SMALL_MESSAGE,
                                               .timing = GP_TIMING_GPU_COPIES,
                                               .flags = flags,
                                               .link = {GP_LINK_MPI, 0}};
}

static gp_arrival_t **place_of(int rank, uint32_t stake)
{
    gp_neighbour_t *sender = gp_neighbour_sending(rank);
    if (!sender->staked)
        sender->staked = gp_alloc(GP_STAKES * sizeof(gp_arrival_t *));
    return &sender->staked[stake % GP_STAKES];
}

gp_arrival_t *gp_arrival_create(int rank, const gp_note_t *note)
{
    gp_arrival_t *arrival = GP_LIST_FIRST(&spares, gp_arrival_t, node);
    if (arrival) {
        gp_list_remove(&arrival->node);
        spare_count--;
        memset(arrival, 0, offsetof(gp_arrival_t, offered));
    } else {
        arrival = gp_alloc(sizeof *arrival);
    }
    arrival->note = *note;
    arrival->transfer.rank = rank;
    gp_list_init(&arrival->impatient);
    if (note->kind == GP_NOTE_INLINE)
        keep_payload(arrival, note + 1, note->copy_ns, note->flags);
    else if (note->kind == GP_NOTE_OFFER)
        memcpy(&arrival->offered, note + 1, gp_offered_bytes((const gp_offered_t *)(note + 1)));
    else if (note->kind == GP_NOTE_FAILED)
        arrival->payload = gp_text_copy((const char *)(note + 1));
    if (note->stake)
        *place_of(rank, note->stake) = arrival;
    if (note->impatient) {
        arrival->deadline = gp_now() + PATIENCE;
        gp_list_append(&impatient, &arrival->impatient);
    }
    return arrival;
}

void gp_arrival_destroy(gp_arrival_t *arrival)
{
    gp_list_remove(&arrival->impatient);
    if (arrival->payload != arrival->short_payload)
        free(arrival->payload);
    if (spare_count == MOST_SPARE) {
        free(arrival);
        return;
    }
    gp_list_insert_after(&spares, &arrival->node);
    spare_count++;
}

bool gp_arrival_take_stake(gp_arrival_t *arrival)
{
    return gp_lane_take_stake(&gp_neighbour_sending(arrival->transfer.rank)->in,
                              arrival->note.stake);
}

void gp_arrival_advise_sender(const gp_arrival_t *arrival, bool could)
{
    gp_neighbour_t *sender = gp_neighbour_find(arrival->transfer.rank);
    gp_answer_t answer = could ? GP_YES : GP_NO;
    if (!sender || sender->told == GP_NO || sender->told == answer)
        return;
    sender->told = answer;
    gp_control_send(sender->rank, GP_PORT_SMALL_OFFERS, &answer, sizeof answer, NULL);
}

void gp_arrival_stop_waiting(gp_arrival_t *arrival)
{
    gp_list_remove(&arrival->impatient);
}

gp_arrival_t *gp_arrival_withdrawn(int rank, const gp_withdrawal_t *withdrawal)
{
    gp_arrival_t *arrival = *place_of(rank, withdrawal->stake);
    keep_payload(arrival, withdrawal + 1, withdrawal->copy_ns, withdrawal->flags);
    arrival->transfer.outcome.error = withdrawal->error;
    return arrival;
}

gp_arrival_t *gp_arrival_take_overdue(void)
{
    gp_arrival_t *arrival = GP_LIST_FIRST(&impatient, gp_arrival_t, impatient);
    if (!arrival || gp_now() <= arrival->deadline)
        return NULL;
    gp_arrival_stop_waiting(arrival);
    make_room(arrival);
    return arrival;
}

void gp_arrivals_close(void)
{
    GP_LIST_EACH (node, &spares)
        free(GP_OWNER(node, gp_arrival_t, node));
    gp_list_init(&spares);
}
