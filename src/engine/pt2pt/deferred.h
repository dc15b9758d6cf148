/* Receives that MPI has not been given, because no bounce buffer could be spared for them. Each is
 * matched by probing, and then needs room only for what has really come. Later receives on its
 * communicator are deferred too, which keeps MPI's order of matching. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_DEFERRED_H
#define GP_ENGINE_PT2PT_DEFERRED_H

#include "engine/pt2pt/request.h"

void gp_deferred_add(gp_request_t *receive);
/* Returns whether MPI has the receive now. */
bool gp_deferred_match(gp_request_t *receive);
/* Whether a deferred receive comes before any other for a message that a probe has found. */
bool gp_deferred_precedes(const gp_comm_t *comm, int source, int tag);
/* Gives MPI as many of a communicator's as there is any room for. Its free need then not wait,
 * which would run its callbacks at different points on different ranks. */
void gp_deferred_flush(const gp_comm_t *comm);
void gp_deferred_cancel(gp_request_t *receive);
void gp_deferred_progress(void);

#endif
