#include "engine/pt2pt/deferred.h"

#include "engine/pt2pt/receive.h"

enum { PROBES_PER_PASS = 8 };

static GP_LIST_DEFINE(deferred); /* in the order posted */
static gp_list_t *next_to_probe = &deferred;

static gp_request_t *receive_at(gp_list_t *node)
{
    return GP_OWNER(node, gp_request_t, transfer.node);
}

void gp_deferred_add(gp_request_t *receive)
{
    gp_request_set_state(receive, GP_REQ_DEFERRED);
    receive->comm->deferred++;
    gp_comm_pin(receive->comm);
    gp_list_append(&deferred, &receive->transfer.node);
}

static void take_off(gp_request_t *receive)
{
    if (next_to_probe == &receive->transfer.node)
        next_to_probe = next_to_probe->next;
    gp_list_remove(&receive->transfer.node);
    receive->comm->deferred--;
    gp_comm_unpin(receive->comm, receive->message.comm);
}

static gp_request_t *first_for(const gp_comm_t *comm, int source, int tag)
{
    GP_LIST_EACH (node, &deferred) {
        const gp_message_t *m = &receive_at(node)->message;
        if (receive_at(node)->comm == comm && (m->peer == source || m->peer == MPI_ANY_SOURCE) &&
            (m->tag == tag || m->tag == MPI_ANY_TAG))
            return receive_at(node);
    }
    return NULL;
}

/* The lock keeps other receives away, so this matches the message that a probe has just seen. */
static void hand_to_mpi(gp_request_t *receive, MPI_Status *seen)
{
    MPI_Message message;
    int found;
    PMPI_Improbe(seen->MPI_SOURCE, seen->MPI_TAG, receive->message.comm, &found, &message, seen);
    if (!found)
        return;
    if (!gp_receive_start(receive, &message, gp_status_bytes(seen)))
        gp_abort_job("%s", receive->error.why ? receive->error.why : "MPI refused a receive");
    take_off(receive);
}

/* A message that this receive matches may be an earlier one's, which may in turn match another. */
bool gp_deferred_match(gp_request_t *receive)
{
    for (gp_request_t *asking = receive; gp_request_is(receive, GP_REQ_DEFERRED);) {
        MPI_Status seen;
        int found = 0;
        PMPI_Iprobe(asking->message.peer, asking->message.tag, asking->message.comm, &found, &seen);
        if (!found)
            return false;
        gp_request_t *first = first_for(receive->comm, seen.MPI_SOURCE, seen.MPI_TAG);
        if (first == asking)
            hand_to_mpi(asking, &seen);
        asking = first == asking ? receive : first;
    }
    return true;
}

bool gp_deferred_precedes(const gp_comm_t *comm, int source, int tag)
{
    gp_request_t *first = comm->deferred ? first_for(comm, source, tag) : NULL;
    if (first)
        gp_deferred_match(first);
    return first != NULL;
}

void gp_deferred_flush(const gp_comm_t *comm)
{
    GP_LIST_EACH (node, &deferred) {
        gp_request_t *receive = receive_at(node);
        if (receive->comm != comm)
            continue;
        if (!gp_receive_start_late(receive))
            return;
        take_off(receive);
    }
}

void gp_deferred_cancel(gp_request_t *receive)
{
    PMPI_Status_set_cancelled(&receive->status, 1);
    gp_request_set_state(receive, GP_REQ_POSTED);
    take_off(receive);
}

void gp_deferred_progress(void)
{
    for (int i = 0; i < PROBES_PER_PASS && !gp_list_empty(&deferred); i++) {
        gp_list_t *node = next_to_probe;
        next_to_probe = node->next;
        if (node != &deferred)
            gp_deferred_match(receive_at(node));
    }
}
