#include "engine/collective/jobs.h"

#include "base/clock.h"
#include "base/status.h"

#include <stdlib.h>
#include <string.h>

typedef struct gp_job {
    gp_launch_t launch;
    bool running;
    union {
        gp_copy_job_t copies;
        gp_gather_job_t reduction;
    };
} job_t;

static unsigned running; /* of all collectives */

static job_t *add(gp_jobs_t *jobs)
{
    jobs->all = gp_grow(jobs->all, jobs->count, sizeof *jobs->all);
    job_t *job = &jobs->all[jobs->count++];
    job->copies.count = job->copies.tiles = 0;
    return job;
}

void gp_jobs_add_copy(gp_jobs_t *jobs, uint64_t to, uint64_t from, size_t bytes)
{
    enum { LONGEST = 1 << 30 };
    for (size_t at = 0; to != from && at < bytes; at += LONGEST) {
        const size_t length = gp_min(bytes - at, LONGEST);
        if (!jobs->count ||
            !gp_copy_job_add(&jobs->all[jobs->count - 1].copies, to + at, from + at, length))
            gp_copy_job_add(&add(jobs)->copies, to + at, from + at, length);
    }
}

void gp_jobs_add_reduction(gp_jobs_t *jobs, const gp_gather_job_t *job, size_t width)
{
    gp_gather_job_t *last = jobs->count ? &jobs->all[jobs->count - 1].reduction : NULL;
    jobs->width = width;
    if (!last || last->part_count == GP_MOST_PARTS) {
        add(jobs)->reduction = *job;
        return;
    }
    /* Only reduce-scatters and scans have several parts, each with one result. */
    memcpy(last->operands, job->operands, sizeof last->operands);
    last->results[last->part_count] = job->results[0];
    last->parts[last->part_count] = job->parts[0];
    last->parts[last->part_count].first_result = last->part_count;
    last->part_count++;
}

static CUresult copy_by_driver(gp_context_t *context, const gp_copy_job_t *job)
{
    CUresult result = CUDA_SUCCESS;
    for (const gp_copy_t *copy = job->copies;
         copy < job->copies + job->count && result == CUDA_SUCCESS; copy++)
        result =
            gp_context_move(context, gp_pointer(copy->to), gp_pointer(copy->from), copy->bytes);
    return result;
}

/* Each result is read first, since a pair's padding must stay as it is. */
static CUresult reduce_piece(const gp_jobs_t *jobs, const gp_gather_job_t *job,
                             const gp_gather_part_t *part, size_t at, size_t bytes, char *room)
{
    const size_t operands = (size_t)part->participants + job->paired;
    const uint64_t *results = job->results + part->first_result;
    CUresult result = CUDA_SUCCESS;
    gp_gather_job_t here = *job;
    here.part_count = 1;
    here.parts[0] = (gp_gather_part_t){.count = bytes / jobs->width,
                                       .participants = part->participants,
                                       .result_count = part->result_count};
    for (size_t i = 0; i < operands + part->result_count && result == CUDA_SUCCESS; i++) {
        const uint64_t from =
            i < operands ? job->operands[i] + part->offset : results[i - operands];
        result = gp_context_move(jobs->context, room + i * bytes, gp_pointer(from + at), bytes);
        *(i < operands ? &here.operands[i] : &here.results[i - operands]) =
            gp_address(room + i * bytes);
    }
    if (result == CUDA_SUCCESS)
        gp_gather_body(&here, 0, 1);
    for (size_t r = 0; r < part->result_count && result == CUDA_SUCCESS; r++)
        result = gp_context_move(jobs->context, gp_pointer(results[r] + at),
                                 gp_pointer(here.results[r]), bytes);
    return result;
}

static CUresult reduce_on_host(const gp_jobs_t *jobs, const gp_gather_job_t *job)
{
    enum { PIECE = 1 << 20 };
    char *room = malloc((size_t)2 * GP_MOST_OPERANDS * PIECE);
    CUresult result = room ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    GP_EACH_PART (job) {
        const size_t bytes = part->count * jobs->width;
        for (size_t at = 0; at < bytes && result == CUDA_SUCCESS; at += PIECE)
            result = reduce_piece(jobs, job, part, at, gp_min(bytes - at, PIECE), room);
    }
    free(room);
    return result;
}

static void launch(gp_jobs_t *jobs, job_t *job)
{
    const CUresult refusal = gp_queues_are_held() ? CUDA_ERROR_NOT_READY
                             : jobs->width
                                 ? gp_launch_gather(jobs->context, &job->reduction, &job->launch)
                                 : gp_launch_copies(jobs->context, &job->copies, &job->launch);
    job->running = refusal == CUDA_SUCCESS;
    running += job->running;
    jobs->busy_until = gp_now();
    if (job->running)
        return;
    jobs->refusal = jobs->width || gp_queues_are_held() ? refusal : CUDA_SUCCESS;
    jobs->error = jobs->width ? reduce_on_host(jobs, &job->reduction)
                              : copy_by_driver(jobs->context, &job->copies);
}

bool gp_jobs_advance(gp_jobs_t *jobs)
{
    while (jobs->launched < jobs->count && jobs->error == CUDA_SUCCESS &&
           running < GP_COLLECTIVE_SIGNALS)
        launch(jobs, &jobs->all[jobs->launched++]);
    for (; jobs->ended < jobs->launched; jobs->ended++) {
        job_t *job = &jobs->all[jobs->ended];
        const CUresult result = job->running ? gp_launch_query(&job->launch) : CUDA_SUCCESS;
        if (result == CUDA_ERROR_NOT_READY) {
            jobs->busy_until = job->launch.looked_ns;
            return false;
        }
        running -= job->running;
        jobs->error = jobs->error == CUDA_SUCCESS ? result : jobs->error;
    }
    return jobs->ended == jobs->count || jobs->error != CUDA_SUCCESS;
}

void gp_jobs_free(gp_jobs_t *jobs)
{
    free(jobs->all);
}
