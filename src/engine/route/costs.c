#include "engine/route/costs.h"

#include "base/hash.h"
#include "base/status.h"
#include "engine/core/job.h"

#include <stdlib.h>

static gp_map_t cost_entries;

gp_cost_choice_t gp_choose_by_cost(int rank, size_t bytes, unsigned kind)
{
    if (!gp_engine.settings.learn || !bytes ||
        gp_candidates_have((gp_path_t)gp_engine.settings.path))
        return (gp_cost_choice_t){0};
    gp_key_t key = gp_key((uint64_t)rank, gp_cost_size_class(bytes) << 8 | kind);
    gp_cost_entry_t *cost_entry = gp_map_get(&cost_entries, key);
    if (!cost_entry) {
        cost_entry = gp_alloc(sizeof *cost_entry);
        uint64_t best_case_ns[GP_CANDIDATES];
        for (gp_candidate_t candidate = 0; candidate < GP_CANDIDATES; candidate++)
            best_case_ns[candidate] =
                gp_candidate_best_case(candidate, bytes, kind & GP_COST_BLOCKING);
        /* It is the receiver that needs the GPU, and the lower rank keeps it. */
        gp_estimator_open(&cost_entry->estimator, best_case_ns, GP_CANDIDATES,
                          kind & GP_COST_AT_SENDER ? rank < gp_engine.rank : gp_engine.rank < rank,
                          gp_hash_pair((uint64_t)gp_engine.rank, key.a));
        gp_map_put(&cost_entries, key, cost_entry);
    }
    return (gp_cost_choice_t){cost_entry,
                              (gp_candidate_t)gp_costs_pick(&cost_entry->estimator.costs)};
}

void gp_cost_entries_close(void)
{
    gp_map_clear(&cost_entries, free);
}
