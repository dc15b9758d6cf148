/* Fetching the payload that a note offers. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_RNDV_RECV_H
#define GP_ENGINE_PT2PT_RNDV_RECV_H

#include "engine/pt2pt/unexpected.h"

/* Gives a receive the note of the placeholder that it matched, and takes the arrival over. For an
 * offer it plans, moves the payload with staging to fall back on, and answers the sender. */
void gp_pull_deliver(gp_request_t *receive, gp_arrival_t *arrival);
/* Fetches small offers whose senders have waited long for a receive. */
void gp_pulls_progress(void);

void gp_pull_on_withdrawal(int rank, const void *message);
void gp_pull_on_repacked(int rank, const void *message);

#endif
