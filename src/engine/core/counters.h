/* How many requests are in the states that progress and the lock act on. Only pt2pt/state.h changes
 * the first three, and only control/ the last. Needs the lock. */
#ifndef GP_ENGINE_CORE_COUNTERS_H
#define GP_ENGINE_CORE_COUNTERS_H

#include <stddef.h>

typedef struct gp_counters {
    size_t requests; /* all but persistent ones, which have not been retired */
    size_t expected; /* device receives that have no message yet */
    size_t awaited;  /* requests that wait for a control message or a transport */
    size_t helpable; /* rendezvous and backlogs within the node, for which another rank may ring */
} gp_counters_t;

extern gp_counters_t gp_counters;

#endif
