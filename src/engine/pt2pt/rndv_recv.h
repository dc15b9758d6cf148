/* Fetching the payload that a header offers. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_RNDV_RECV_H
#define GP_ENGINE_PT2PT_RNDV_RECV_H

#include "engine/pt2pt/unexpected.h"

/* Gives a receive the header of the placeholder that it matched, and takes the unexpected message
 * over. For an offer it plans, moves the payload with staging to fall back on, and answers the
 * sender. */
void gp_rndv_recv_deliver(gp_request_t *receive, gp_unexpected_t *unexpected);
/* Fetches small offers whose senders have waited long for a receive. */
void gp_rndv_recv_progress(void);

void gp_rndv_recv_on_revocation(int rank, const void *message);
void gp_rndv_recv_on_repacked(int rank, const void *message);

#endif
