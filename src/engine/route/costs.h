/* What peer copy and staging have cost lately, for each other rank, size and kind of message.
 * Needs the lock. */
#ifndef GP_ENGINE_ROUTE_COSTS_H
#define GP_ENGINE_ROUTE_COSTS_H

#include "base/estimator.h"
#include "plan/plan.h"

/* Kinds cost differently: nonblocking messages share launches, and the others need more copies. */
enum gp_cost_kind {
    GP_COST_AT_SENDER = 1, /* a small message, for which the sender chooses */
    GP_COST_BLOCKING = 2,
    GP_COST_INDIRECT = 4
};

typedef struct gp_cost_entry {
    gp_estimator_t estimator; /* its candidates are GP_CANDIDATE_PEER and GP_CANDIDATE_STAGED */
    uint64_t last_ended;
} gp_cost_entry_t;

/* NULL if the settings leave nothing to choose. Valid until gp_cost_entries_close. */
gp_cost_entry_t *gp_cost_entry_of(int rank, size_t bytes, unsigned kind);
void gp_cost_entries_close(void);

#endif
