/* The ways of moving a message whose costs are measured against each other. */
#ifndef GP_PLAN_CANDIDATE_H
#define GP_PLAN_CANDIDATE_H

#include "base/estimator.h"
#include "base/terms.h"

/* The first is used until another is measured to be faster. Receipts keep costs in this order:
 * append, never renumber. */
typedef enum gp_candidate { GP_CANDIDATE_PEER, GP_CANDIDATE_STAGED, GP_CANDIDATES } gp_candidate_t;

_Static_assert((int)GP_CANDIDATES <= GP_MOST_CANDIDATES, "an estimator must hold them all");

typedef struct gp_candidate_info {
    gp_path_t path;
    const char *words; /* to follow "a message costs 20 us" */
    /* On the best machine. */
    uint64_t alone_ns, in_batch_ns, bytes_per_ns;
} gp_candidate_info_t;

extern const gp_candidate_info_t gp_candidates[GP_CANDIDATES];

/* Nanoseconds that a message would take on the best machine. A candidate is tried only if this
 * could beat the one in use. */
uint64_t gp_candidate_best_case(gp_candidate_t candidate, uint64_t bytes, bool alone);
/* Whether some candidate takes that path. */
bool gp_candidates_have(gp_path_t path);

#endif
