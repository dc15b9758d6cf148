#include "plan/candidate.h"

const gp_candidate_info_t gp_candidates[] = {
    [GP_CANDIDATE_PEER] = {GP_PATH_PEER, "by peer copy", .alone_ns = 8000, .in_batch_ns = 500,
                           .bytes_per_ns = 1500},
    [GP_CANDIDATE_STAGED] = {GP_PATH_STAGED, "staged", .alone_ns = 15000, .in_batch_ns = 15000,
                             .bytes_per_ns = 45},
};

uint64_t gp_candidate_best_case(gp_candidate_t candidate, uint64_t bytes, bool alone)
{
    const gp_candidate_info_t *info = &gp_candidates[candidate];
    return (alone ? info->alone_ns : info->in_batch_ns) + bytes / info->bytes_per_ns;
}

bool gp_candidates_have(gp_path_t path)
{
    for (int candidate = 0; candidate < GP_CANDIDATES; candidate++)
        if (gp_candidates[candidate].path == path)
            return true;
    return false;
}
