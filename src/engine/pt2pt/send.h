/* A send, from choosing how it leaves (as it is, eagerly, or by rendezvous) until MPI has its part.
 */
#ifndef GP_ENGINE_PT2PT_SEND_H
#define GP_ENGINE_PT2PT_SEND_H

#include "engine/control/protocol.h"
#include "engine/pt2pt/request.h"

/* Posts a bound request. If its error is set afterwards, nothing was sent. Needs the lock, which
 * keeps headers in the order of their placeholders. */
void gp_send_post(gp_request_t *request);
/* Whether posting it may wait for a copy from the GPU. */
bool gp_send_may_copy(const gp_request_t *request);

#endif
