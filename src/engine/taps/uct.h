/* The interfaces that UCX has open, and taps on their operations, which pass every call on as it
 * is. libgpupath-mpi tells this of each interface. Thread-safe. */
#ifndef GP_ENGINE_TAPS_UCT_H
#define GP_ENGINE_TAPS_UCT_H

#include "engine/taps/sightings.h"

typedef struct gp_uct_census {
    unsigned unknown_release; /* of a UCX whose interfaces are left alone, as 1023; or 0 */
    unsigned release;         /* of one that is known */
    bool any, cuda, gdrcopy;  /* which transports are open */
} gp_uct_census_t;

gp_uct_census_t gp_uct_census(void);
/* Taps those that are open, and any that open later. Until then none is touched. */
void gp_uct_taps_open(void);

/* The operation that this thread is inside. */
extern _Thread_local gp_lane_use_t gp_uct_use;

#endif
