/* What each candidate has cost lately, for each other rank, size and kind of message.
 * Needs the lock. */
#ifndef GP_ENGINE_ROUTE_COSTS_H
#define GP_ENGINE_ROUTE_COSTS_H

#include "plan/candidate.h"

/* Kinds cost differently: nonblocking messages share launches, and the others need more copies. */
enum gp_cost_kind {
    GP_COST_AT_SENDER = 1, /* a small message, for which the sender chooses */
    GP_COST_BLOCKING = 2,
    GP_COST_INDIRECT = 4,
    GP_COST_MANAGED = 8 /* its pages may be on the host */
};

typedef struct gp_cost_entry {
    gp_estimator_t estimator;
    uint64_t last_ended;
} gp_cost_entry_t;

/* The candidate that one message was given to, and where its cost is to be entered. */
typedef struct gp_cost_choice {
    gp_cost_entry_t *entry; /* NULL if there was nothing to choose */
    gp_candidate_t candidate;
} gp_cost_choice_t;

/* Two classes to each doubling. */
static inline unsigned gp_cost_size_class(size_t bytes)
{
    unsigned power = 63 - (unsigned)__builtin_clzll(bytes | 2);
    return 2 * power + (bytes >> (power - 1) & 1);
}

/* Its entry is valid until gp_cost_entries_close. */
gp_cost_choice_t gp_choose_by_cost(int rank, size_t bytes, unsigned kind);
void gp_cost_entries_close(void);

#endif
