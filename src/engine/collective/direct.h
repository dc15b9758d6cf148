/* Runs a collective in a compact communicator by one kernel on each GPU, over all the ranks'
 * buffers. Needs the lock. */
#ifndef GP_ENGINE_COLLECTIVE_DIRECT_H
#define GP_ENGINE_COLLECTIVE_DIRECT_H

#include "engine/collective/buffer_info.h"

typedef struct gp_direct gp_direct_t;

/* After a round that has carried every rank's buffer info. `own` and `context` are this rank's, and
 * must last. It is NULL on every rank if those rule it out. */
gp_direct_t *gp_direct_start(gp_coll_t *coll, const gp_buffer_info_t *own, gp_context_t *context);
/* Frees it once it has ended, or cannot. */
gp_coll_status_t gp_direct_advance(gp_direct_t *direct);

#endif
