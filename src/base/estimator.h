/* Learns which of several candidates for doing one thing takes least time, from doing it.
 *
 * Costs leave out the slowest third, and a challenger must win by a margin, so neither one slow
 * message nor a near tie changes the choice. Those that lost are tried again in turn, ever more
 * rarely, and only if at their best they could win. It reads no clock. */
#ifndef GP_BASE_ESTIMATOR_H
#define GP_BASE_ESTIMATOR_H

#include <stdbool.h>
#include <stdint.h>

enum { GP_ESTIMATOR_WINDOW = 15, GP_MOST_CANDIDATES = 5 };

/* All that a choice rests on. */
typedef struct gp_costs {
    uint64_t ns[GP_MOST_CANDIDATES];   /* 0 past the last candidate */
    bool measured[GP_MOST_CANDIDATES]; /* else it is the first estimate */
    uint8_t in_use, tried;
    bool on_trial; /* `tried` is being measured */
} gp_costs_t;

typedef struct gp_estimator {
    gp_costs_t costs;
    uint64_t best_case_ns[GP_MOST_CANDIDATES];
    struct gp_history {
        uint64_t rounds[GP_ESTIMATOR_WINDOW];
        uint64_t count, to_ignore;
        /* The open round: things that were under way together. */
        uint64_t sum, members, first_ended;
    } history[GP_MOST_CANDIDATES];
    uint64_t next_trial, patience, dice;
    bool wary;
} gp_estimator_t;

/* Candidate 0 is used first. Of two ranks that are slow only because they compete for a GPU, one
 * must be `keeps_priority`, and so judge it later: then the other gives way, and it has the
 * GPU to itself. They need different seeds too, or they would make their trials together. */
void gp_estimator_open(gp_estimator_t *estimator, const uint64_t *best_case_ns, int count,
                       bool keeps_priority, uint64_t seed);
/* For times that include waiting for other ranks. A trial is then longer, and the challenger's slow
 * rounds must beat the holder's quick ones. There are two candidates, and the second is tried only
 * while gp_estimator_allow_trials says so. */
void gp_estimator_open_wary(gp_estimator_t *estimator, uint64_t seed);
void gp_estimator_allow_trials(gp_estimator_t *estimator, bool allowed);
/* Something that a candidate did between these times cost `ns`, not counting time in a queue. */
void gp_estimator_add(gp_estimator_t *estimator, int candidate, uint64_t ns, uint64_t began,
                      uint64_t ended);

/* Pure. */
int gp_costs_pick(const gp_costs_t *costs);

#endif
