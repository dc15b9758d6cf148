#include "engine/pt2pt/bypass.h"

#include "base/clock.h"
#include "engine/control/control.h"
#include "engine/pt2pt/envelope.h"
#include "engine/pt2pt/match.h"

#include <stdlib.h>

/* What is missing may still be queued at a sender that is computing. So once in a round the sender
 * is asked about one envelope. Its answer travels behind its headers, and says whether MPI still
 * holds a placeholder of it. */
enum { ROUNDS_TO_BE_SURE = 3, PASSES_PER_LOOK = 256 };

#define CURE                                                                                      \
    "Without libgpupath-mpi, only gpupath's calls can receive from gpupath's, and the other way " \
    "round. With it, a tool or a library must have found MPI's functions by a means of its own"

typedef struct ping {
    uint64_t comm;
    int source, tag;
    int asker; /* in MPI_COMM_WORLD */
    enum { QUESTION, ALL_SENT, STILL_SENDING } says;
} ping_t;

static gp_map_t asked; /* the senders that owe an answer */
static GP_LIST_DEFINE(sends);
static uint64_t next_round_ns;

static bool is_still_sending(const gp_request_t *request, const void *about)
{
    const ping_t *ping = about;
    int done = 1;
    if (request->machine.kind == GP_KIND_SEND && request->inner != MPI_REQUEST_NULL &&
        request->comm->id == ping->comm && request->message.tag == ping->tag &&
        request->receipt.peer == ping->asker)
        PMPI_Request_get_status(request->inner, &done, MPI_STATUS_IGNORE);
    return !done;
}

void gp_bypass_on_ping(int rank, const void *message)
{
    ping_t ping = *(const ping_t *)message;
    if (ping.says == QUESTION) {
        ping.says = gp_requests_any(is_still_sending, &ping) ? STILL_SENDING : ALL_SENT;
        gp_control_send(rank, GP_MSG_PING, &ping, sizeof ping, NULL);
        return;
    }
    gp_envelope_t *envelope = gp_envelope_find(ping.comm, ping.source, ping.tag);
    gp_map_remove(&asked, gp_key((uint64_t)rank, 0));
    if (envelope && envelope->doubts)
        envelope->doubts = ping.says == ALL_SENT ? envelope->doubts + 1 : 1;
}

/* Whether MPI has completed a listed receive with a message from this envelope's source and tag. */
static bool any_has_matched(const gp_envelope_t *listing, const gp_envelope_t *envelope)
{
    GP_LIST_EACH (node, &listing->receives) {
        gp_request_t *receive = GP_OWNER(node, gp_request_t, listed);
        MPI_Status status = receive->status;
        int done = gp_request_is(receive, GP_REQ_WAIT_HEADER);
        if (!done && receive->inner != MPI_REQUEST_NULL &&
            PMPI_Request_get_status(receive->inner, &done, &status) != MPI_SUCCESS)
            return true;
        if (done && status.MPI_SOURCE == envelope->source && status.MPI_TAG == envelope->tag)
            return true;
    }
    return false;
}

static bool lacks_placeholder(const gp_envelope_t *envelope, MPI_Comm handle)
{
    int found = 0;
    if (gp_list_empty(&envelope->unexpected))
        return false;
    PMPI_Iprobe(envelope->source, envelope->tag, handle, &found, MPI_STATUS_IGNORE);
    for (int i = 0; i < GP_PATTERNS && !found; i++) {
        const gp_envelope_t *listing = gp_envelope_find(GP_PATTERN(envelope, i));
        found = listing && any_has_matched(listing, envelope);
    }
    return !found;
}

static bool lacks_header(const gp_envelope_t *envelope)
{
    const gp_request_t *first = GP_LIST_FIRST(&envelope->receives, gp_request_t, listed);
    return first && gp_request_is(first, GP_REQ_WAIT_HEADER) &&
           gp_list_empty(&envelope->unexpected);
}

static _Noreturn void report(const gp_envelope_t *envelope, gp_comm_t *comm)
{
    int rank = gp_comm_world_rank(comm, envelope->source);
    if (lacks_header(envelope))
        gp_abort_job(
            "rank %d sent an empty message with tag %d by a call that went round gpupath. " CURE,
            rank, envelope->tag);
    gp_abort_job("a message from rank %d with tag %d was received without its data, by a call that "
                 "went round gpupath. " CURE,
                 rank, envelope->tag);
}

static void examine(gp_envelope_t *envelope)
{
    bool has_work = lacks_header(envelope) || !gp_list_empty(&envelope->unexpected);
    gp_comm_t *comm = has_work ? gp_comm_with_id(envelope->comm) : NULL;
    if (!comm || !(lacks_header(envelope) || lacks_placeholder(envelope, comm->handle))) {
        envelope->doubts = 0;
        return;
    }
    int rank = gp_comm_world_rank(comm, envelope->source);
    if (envelope->doubts > ROUNDS_TO_BE_SURE)
        report(envelope, comm);
    if (gp_map_get(&asked, gp_key((uint64_t)rank, 0)))
        return;
    ping_t ping = {envelope->comm, envelope->source, envelope->tag, gp_engine.rank, QUESTION};
    envelope->doubts += !envelope->doubts;
    gp_map_put(&asked, gp_key((uint64_t)rank, 0), &asked);
    gp_control_send(rank, GP_MSG_PING, &ping, sizeof ping, NULL);
}

void gp_bypass_watch_send(gp_request_t *send)
{
    gp_list_append(&sends, &send->listed);
}

/* A rank that has matched it in a call of gpupath's stays there until the data has moved. */
static void examine_send(gp_request_t *send)
{
    if (gp_request_is(send, GP_REQ_WAIT_FIN) && gp_request_test_inner(send) &&
        ++send->doubts > gp_engine.settings.init_timeout)
        gp_abort_job("rank %d received a message with tag %d, and has not fetched its data within "
                     "GPUPATH_INIT_TIMEOUT: its call went round gpupath. " CURE,
                     send->receipt.peer, send->message.tag);
}

void gp_bypass_progress(void)
{
    static unsigned passes;
    if (++passes % PASSES_PER_LOOK || gp_now() < next_round_ns || gp_control_is_finishing())
        return;
    size_t cursor = 0;
    for (gp_envelope_t *envelope; (envelope = gp_envelope_next(&cursor));)
        examine(envelope);
    GP_LIST_EACH (node, &sends)
        examine_send(GP_OWNER(node, gp_request_t, listed));
    next_round_ns = gp_now() + GP_SECOND;
}

/* A message that the program never receives has its placeholder still, or very soon. */
void gp_bypass_settle(const gp_comm_t *only)
{
    size_t cursor = 0;
    for (gp_envelope_t *envelope;
         gp_match_has_headers() && (envelope = gp_envelope_next(&cursor));) {
        bool due = !gp_list_empty(&envelope->unexpected) &&
                   (!only || (only->id == envelope->comm && !gp_envelope_first_receive(envelope)));
        gp_comm_t *comm = due ? gp_comm_with_id(envelope->comm) : NULL;
        for (int looks = 0; comm && lacks_placeholder(envelope, comm->handle); gp_nap())
            if (++looks == 20000) /* two seconds, at least one of them asleep */
                report(envelope, comm);
    }
}

void gp_bypass_close(void)
{
    gp_map_clear(&asked, NULL);
}
