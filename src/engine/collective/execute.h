/* Runs a collective's schedule by messages. Those are ordinary sends and receives on the private
 * communicator, so they take every path, datatype and mix of memory. Needs the lock. */
#ifndef GP_ENGINE_COLLECTIVE_EXECUTE_H
#define GP_ENGINE_COLLECTIVE_EXECUTE_H

#include "engine/collective/context.h"

typedef struct gp_execution gp_execution_t;

gp_execution_t *gp_execution_start(gp_coll_t *coll);
/* Frees it once it has ended. */
gp_coll_status_t gp_execution_advance(gp_execution_t *execution);

#endif
