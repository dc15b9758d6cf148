/* The matching-order rule. The tests link a library without it, to show that they would notice. */
#include "engine/pt2pt/envelope.h"

gp_request_t *gp_envelope_first_receive(const gp_envelope_t *envelope)
{
    gp_request_t *first = NULL;
    for (int i = 0; i < GP_PATTERNS; i++) {
        const gp_envelope_t *pattern = i ? gp_envelope_find(GP_PATTERN(envelope, i)) : envelope;
        gp_request_t *head =
            pattern ? GP_LIST_FIRST(&pattern->receives, gp_request_t, listed) : NULL;
        if (head && (!first || head->order < first->order))
            first = head;
    }
    return first;
}
