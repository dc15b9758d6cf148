#include "engine/pt2pt/match.h"

#include "engine/pt2pt/deferred.h"
#include "engine/pt2pt/envelope.h"
#include "engine/pt2pt/receive.h"
#include "engine/pt2pt/roll_call.h"

/* Envelopes with a receive, and a header that it could be for. */
static GP_LIST_DEFINE(watched);
/* Receives into host memory that stand in no envelope yet. Most never meet a header, so they are
 * kept here for as long as there is none. */
static GP_LIST_DEFINE(aside);
static size_t unmatched;
static uint64_t posted;

static bool is_wildcard(const gp_envelope_t *envelope)
{
    return envelope->source == MPI_ANY_SOURCE || envelope->tag == MPI_ANY_TAG;
}

/* After any change: watches it, stops watching it, or lets it go. */
static void review(gp_envelope_t *envelope)
{
    bool has_receives = !gp_list_empty(&envelope->receives);
    bool has_headers = !gp_list_empty(&envelope->unexpected) || envelope->covered;
    if (has_receives && has_headers) {
        if (gp_list_empty(&envelope->node))
            gp_list_append(&watched, &envelope->node);
        return;
    }
    gp_list_remove(&envelope->node);
    if (!has_receives && !has_headers)
        gp_envelope_release(envelope);
}

/* Tells the wildcard envelopes that cover it whether it has headers left. */
static void count_in_wildcards(gp_envelope_t *envelope, bool has_headers)
{
    if (envelope->is_counted == has_headers)
        return;
    envelope->is_counted = has_headers;
    for (int i = 1; i < GP_PATTERNS; i++) {
        gp_envelope_t *wildcard = gp_envelope_for(GP_PATTERN(envelope, i));
        wildcard->covered += has_headers ? 1 : -1U;
        review(wildcard);
    }
}

static void list_in(gp_envelope_t *envelope, gp_request_t *receive)
{
    gp_list_t *place = envelope->receives.prev;
    while (place != &envelope->receives &&
           GP_OWNER(place, gp_request_t, listed)->order > receive->order)
        place = place->prev;
    gp_list_insert_after(place, &receive->listed);
    receive->envelope = envelope;
    review(envelope);
}

static void unlist(gp_request_t *receive)
{
    gp_list_remove(&receive->listed);
    review(receive->envelope);
    receive->envelope = NULL;
}

static void list_as_posted(gp_request_t *receive)
{
    gp_list_remove(&receive->listed);
    list_in(gp_envelope_for(receive->comm->id, receive->message.peer, receive->message.tag),
            receive);
}

void gp_match_list(gp_request_t *receive)
{
    receive->order = posted++;
    if (unmatched || receive->view.by_gpu)
        list_as_posted(receive);
    else
        gp_list_append(&aside, &receive->listed);
}

static bool took_placeholder(const gp_request_t *receive)
{
    int cancelled;
    if (gp_list_empty(&receive->listed) || receive->error.code != MPI_SUCCESS ||
        gp_status_bytes(&receive->status) != 0)
        return false;
    PMPI_Test_cancelled(&receive->status, &cancelled);
    return !cancelled;
}

/* Testing a truncated receive would run the program's error handler here: under the lock, and in
 * whichever call happened to look. So peek first, where MPI allows that. */
static bool mpi_has_completed(gp_request_t *receive)
{
    if (gp_request_is(receive, GP_REQ_DEFERRED) && !gp_deferred_match(receive))
        return false;
    if (receive->inner == MPI_REQUEST_NULL) /* it was cancelled while it was deferred */
        return true;
    if (!GP_MPI_PEEKS_QUIETLY)
        return gp_request_test_inner(receive);
    int done = 0;
    if (PMPI_Request_get_status(receive->inner, &done, &receive->status) == MPI_SUCCESS && !done)
        return false;
    if (!done || !gp_status_is_truncated(&receive->status, receive->view.bytes))
        return gp_request_test_inner(receive);
    PMPI_Request_free(&receive->inner);
    gp_receive_truncated(receive, gp_status_bytes(&receive->status));
    return true;
}

/* Returns whether MPI has completed it. If so it either is done, or now stands in the envelope of
 * the message that it matched. */
static bool look_at(gp_request_t *receive)
{
    if (!mpi_has_completed(receive))
        return false;
    if (!took_placeholder(receive)) {
        if (receive->envelope)
            unlist(receive);
        gp_receive_landed(receive);
        return true;
    }
    gp_request_set_state(receive, GP_REQ_WAIT_HEADER);
    if (!receive->envelope)
        list_as_posted(receive);
    if (is_wildcard(receive->envelope)) {
        unlist(receive);
        list_in(
            gp_envelope_for(receive->comm->id, receive->status.MPI_SOURCE, receive->status.MPI_TAG),
            receive);
    }
    return true;
}

void gp_match_take(gp_unexpected_t *unexpected)
{
    gp_envelope_t *envelope = gp_envelope_find(unexpected->header.comm, unexpected->header.source,
                                               unexpected->header.tag);
    gp_list_remove(&unexpected->node);
    unmatched--;
    envelope->doubts = 0;
    envelope->roll_call = 0;
    envelope->accounted -= envelope->accounted > 0;
    if (gp_list_empty(&envelope->unexpected))
        count_in_wildcards(envelope, false);
    review(envelope);
}

static gp_request_t *next_receive(const gp_envelope_t *envelope)
{
    if (envelope->accounted)
        GP_LIST_EACH (node, &envelope->receives)
            if (gp_request_is(GP_OWNER(node, gp_request_t, listed), GP_REQ_WAIT_HEADER))
                return GP_OWNER(node, gp_request_t, listed);
    return gp_envelope_first_receive(envelope);
}

/* Hands out an envelope's headers. Returns the next one if no listed receive can want it. */
static gp_unexpected_t *settle(gp_envelope_t *envelope)
{
    for (gp_unexpected_t *unexpected;
         (unexpected = GP_LIST_FIRST(&envelope->unexpected, gp_unexpected_t, node));) {
        if (unexpected->buffering)
            return NULL;
        gp_request_t *receive = next_receive(envelope);
        if (!receive)
            return unexpected;
        if (gp_request_is_unmatched(receive)) {
            if (look_at(receive))
                continue;
            if (receive->envelope != envelope)
                gp_roll_call_begin(envelope);
            return NULL;
        }
        bool last = unexpected->node.next == &envelope->unexpected;
        unlist(receive);
        gp_match_take(unexpected); /* may let the envelope go */
        gp_rndv_recv_deliver(receive, unexpected);
        if (last)
            break;
    }
    return NULL;
}

void gp_match_list_matched(gp_request_t *receive)
{
    receive->order = posted++;
    gp_request_set_state(receive, GP_REQ_WAIT_HEADER);
    list_in(gp_envelope_for(receive->comm->id, receive->status.MPI_SOURCE, receive->status.MPI_TAG),
            receive);
    settle(receive->envelope);
}

void gp_match_poll(gp_request_t *receive)
{
    if (look_at(receive) && gp_request_is(receive, GP_REQ_WAIT_HEADER))
        settle(receive->envelope);
}

gp_unexpected_t *gp_match_peek(const gp_comm_t *comm, int source, int tag)
{
    gp_envelope_t *envelope = gp_envelope_find(comm->id, source, tag);
    return envelope ? settle(envelope) : NULL;
}

void gp_match_on_header(int rank, const void *message)
{
    const gp_header_t *header = message;
    GP_LIST_EACH (node, &aside)
        list_as_posted(GP_OWNER(node, gp_request_t, listed));
    gp_envelope_t *envelope = gp_envelope_for(header->comm, header->source, header->tag);
    gp_list_append(&envelope->unexpected, &gp_unexpected_create(rank, header)->node);
    const size_t before = unmatched++;
    review(envelope);
    settle(envelope);
    if (unmatched > before)
        count_in_wildcards(envelope, true);
}

/* Receives are looked at only while a header is looking for one, so host traffic costs nothing
 * here.
 */
void gp_match_progress(void)
{
    if (!unmatched)
        return;
    /* Work on one envelope can unwatch any other, so each is taken off a list of its own. */
    GP_LIST_DEFINE(todo);
    gp_list_splice(&todo, &watched);
    for (gp_envelope_t *envelope; (envelope = GP_LIST_FIRST(&todo, gp_envelope_t, node));) {
        gp_list_move_to(&watched, &envelope->node);
        if (!is_wildcard(envelope)) {
            settle(envelope);
            continue;
        }
        for (bool more = true; more;) {
            gp_request_t *receive = GP_OWNER(envelope->receives.next, gp_request_t, listed);
            more = receive->listed.next != &envelope->receives;
            more &= look_at(receive);
        }
    }
}

bool gp_match_has_headers(void)
{
    return unmatched > 0;
}
