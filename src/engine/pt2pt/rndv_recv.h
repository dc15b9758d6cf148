/* The receiver's side of a rendezvous: fetching the payload that an RTS offers. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_RNDV_RECV_H
#define GP_ENGINE_PT2PT_RNDV_RECV_H

#include "engine/pt2pt/unexpected.h"

/* Gives a receive the header of the placeholder that it matched, and takes the unexpected message
 * over. For an RTS it plans, moves the payload with staging to fall back on, and answers the
 * sender. */
void gp_rndv_recv_deliver(gp_request_t *receive, gp_unexpected_t *unexpected);
/* The part of the next that needs no MPI: it starts transfers that a stalled GPU has put off.
 * Returns whether any is left. */
bool gp_rndv_recv_resume(void);
/* Prefetches small messages whose senders have waited long for a receive. */
void gp_rndv_recv_progress(void);

void gp_rndv_recv_on_revocation(int rank, const void *message);
void gp_rndv_recv_on_repacked(int rank, const void *message);

#endif
