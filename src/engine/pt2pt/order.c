/* The matching-order rule. The tests link a library without it, to show that they would notice. */
#include "engine/pt2pt/envelope.h"

gp_request_t *gp_envelope_first_receive(const gp_envelope_t *envelope)
{
    gp_request_t *first = GP_LIST_FIRST(&envelope->receives, gp_request_t, listed);
    for (int i = 1; i < GP_PATTERNS; i++) {
        const gp_envelope_t *pattern = gp_envelope_find(GP_PATTERN(envelope, i));
        gp_request_t *head =
            pattern ? GP_LIST_FIRST(&pattern->receives, gp_request_t, listed) : NULL;
        if (head && (!first || head->order < first->order))
            first = head;
    }
    return first;
}
