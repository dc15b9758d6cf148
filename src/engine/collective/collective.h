/* Decides whether a rank takes part in a collective's agreement, or leaves the call to MPI at once.
 * Call without the lock, on an operation that has been inspected. */
#ifndef GP_ENGINE_COLLECTIVE_COLLECTIVE_H
#define GP_ENGINE_COLLECTIVE_COLLECTIVE_H

#include "engine/fallback/inspect.h"

typedef struct gp_choice {
    gp_reason_t against; /* why this rank takes no part, or GP_REASON_NONE */
    bool on_duplicate;   /* if MPI runs it; every rank finds the same */
} gp_choice_t;

/* The choice rests on the call, its size and the kinds of memory. It never rests on paths or
 * failures, because it decides the order of a reduction. */
gp_choice_t gp_collective_choose(const gp_operation_t *operation, const gp_inspection_t *seen);

#endif
