/* Fetching the payload that a note offers. Needs the lock. */
#ifndef GP_ENGINE_PULL_H
#define GP_ENGINE_PULL_H

#include "engine/arrival.h"

/* Plans and moves `bytes` of an offer to its receive, falling back to staging if need be. Then it
 * answers the sender, and calls gp_receive_pulled. Or it leaves a small offer `buffering`. */
void gp_pull_start(gp_arrival_t *arrival, size_t bytes);
/* Answers the sender of an offer that cannot be taken, then as above. */
void gp_pull_decline(gp_arrival_t *arrival, CUresult error);
/* Moves an offer that is `buffering` to its payload. */
void gp_pull_to_buffer(gp_arrival_t *arrival);
void gp_pull_on_repacked(const gp_repacked_t *repacked);

#endif
