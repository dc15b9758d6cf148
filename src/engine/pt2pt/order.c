/* The matching-order rule. The tests link a library without it, to show that they would notice. */
#include "engine/pt2pt/envelope.h"

gp_request_t *gp_envelope_first_receive(const gp_envelope_t *envelope)
{
    const gp_envelope_t *patterns[] = {
        envelope,
        gp_envelope_find(envelope->comm, envelope->source, MPI_ANY_TAG),
        gp_envelope_find(envelope->comm, MPI_ANY_SOURCE, envelope->tag),
        gp_envelope_find(envelope->comm, MPI_ANY_SOURCE, MPI_ANY_TAG),
    };
    gp_request_t *first = NULL;
    for (size_t i = 0; i < GP_COUNT(patterns); i++) {
        gp_request_t *head =
            patterns[i] ? GP_LIST_FIRST(&patterns[i]->receives, gp_request_t, listed) : NULL;
        if (head && (!first || head->order < first->order))
            first = head;
    }
    return first;
}
