#include "schedule/schedule.h"

#include "base/status.h"

#include <stdlib.h>

static void touch(gp_schedule_t *schedule, gp_operand_t place, size_t bytes)
{
    if (bytes)
        schedule->reach[place.area] = gp_max(schedule->reach[place.area], place.at + bytes);
}

void gp_schedule_add(gp_schedule_t *schedule, gp_coll_step_t step)
{
    const bool posts = step.kind < GP_STEP_FENCE;
    if (step.kind == GP_STEP_FENCE && !schedule->posted)
        return;
    if (posts && schedule->posted == GP_MOST_POSTED && !schedule->unbounded)
        gp_schedule_fence(schedule);
    schedule->posted = step.kind == GP_STEP_FENCE ? 0 : schedule->posted + posts;
    touch(schedule, step.to, step.bytes);
    touch(schedule, step.from, step.bytes);
    touch(schedule, step.right, step.bytes);
    schedule->steps = gp_grow(schedule->steps, schedule->count, sizeof step);
    schedule->steps[schedule->count++] = step;
}

void gp_schedule_clear(gp_schedule_t *schedule)
{
    free(schedule->steps);
    *schedule = (gp_schedule_t){0};
}
