/* Copies between a request's buffer and its scratch, for which no call waits: they need the GPU's
 * cores, and the program's kernels may have them all. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_PACKING_H
#define GP_ENGINE_PT2PT_PACKING_H

#include "engine/pt2pt/request.h"

/* Sets the request's `packing` until the copy has ended. False if it has no scratch, or the copy
 * cannot be queued; gp_request_move may still serve. */
bool gp_packing_start(gp_request_t *request, gp_direction_t direction, size_t bytes);
/* Has `then` called once it has ended, with the request's error set if it failed. */
void gp_packing_then(gp_request_t *request, void (*then)(gp_request_t *, struct gp_unexpected *),
                     struct gp_unexpected *unexpected);
/* For a send whose receiver turns out to want no data. */
void gp_packing_await(gp_request_t *request);
/* Returns whether any in that direction is still under way. */
bool gp_packing_progress(gp_direction_t direction);

#endif
