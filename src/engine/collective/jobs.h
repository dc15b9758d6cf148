/* The kernel launches that one rank makes for a collective. Needs the lock. */
#ifndef GP_ENGINE_COLLECTIVE_JOBS_H
#define GP_ENGINE_COLLECTIVE_JOBS_H

#include "cuda/launch.h"

/* Zero it to begin with, and set the context. It holds either copies or reductions. */
typedef struct gp_jobs {
    gp_context_t *context;
    struct gp_job *all;
    size_t count, launched, ended;
    size_t width;     /* of a reduction's numbers; 0 for copies */
    CUresult refusal; /* why a reduction was made on the host */
    CUresult error;
    uint64_t busy_until; /* when they were last known not to have ended */
} gp_jobs_t;

void gp_jobs_add_copy(gp_jobs_t *jobs, uint64_t to, uint64_t from, size_t bytes);
/* `job` has one part, and at least the operands of those that were added before it. */
void gp_jobs_add_reduction(gp_jobs_t *jobs, const gp_gather_job_t *job, size_t width);
/* Launches what it can, and returns whether all have ended. */
bool gp_jobs_advance(gp_jobs_t *jobs);
void gp_jobs_free(gp_jobs_t *jobs);

#endif
