/* What peer copy and staging have cost lately, for each other rank, size and kind of message.
 * Needs the lock. */
#ifndef GP_ENGINE_ROUTE_COSTS_H
#define GP_ENGINE_ROUTE_COSTS_H

#include "base/meter.h"
#include "plan/plan.h"

/* Kinds cost differently: nonblocking messages share launches, and the others need more copies. */
enum gp_cost_kind {
    GP_COST_AT_SENDER = 1, /* a small message, for which the sender chooses */
    GP_COST_BLOCKING = 2,
    GP_COST_INDIRECT = 4
};

typedef struct gp_account {
    gp_meter_t meter; /* its ways are GP_WAY_PEER and GP_WAY_STAGED */
    uint64_t last_ended;
} gp_account_t;

/* NULL if the settings leave nothing to choose. Valid until gp_accounts_close. */
gp_account_t *gp_account_of(int rank, size_t bytes, unsigned kind);
void gp_accounts_close(void);

#endif
