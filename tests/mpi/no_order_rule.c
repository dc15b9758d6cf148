/* Stands in for src/engine/pt2pt/order.c in a library that the matching test must catch out: a
 * receive that is seen to be empty takes the next header, without settling those posted before it.
 */
#include "engine/pt2pt/envelope.h"

gp_request_t *gp_envelope_first_receive(const gp_envelope_t *envelope)
{
    GP_LIST_EACH (node, &envelope->receives)
        if (gp_request_is(GP_OWNER(node, gp_request_t, listed), GP_REQ_WAIT_HEADER))
            return GP_OWNER(node, gp_request_t, listed);
    return GP_LIST_FIRST(&envelope->receives, gp_request_t, listed);
}
