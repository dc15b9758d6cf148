#include "findings/mpi_time.h"

#include "base/status.h"

#include <stdlib.h>

void gp_mpi_time_add(gp_mpi_time_t *time, const gp_stay_t *total)
{
    gp_thread_time_t *thread = gp_map_get(&time->threads, gp_key(total->thread, 0));
    if (!thread)
        gp_map_put(&time->threads, gp_key(total->thread, 0), thread = gp_alloc(sizeof *thread));
    thread->number = total->thread;
    thread->ns += total->ns;
    thread->calls += gp_call_never_waits(total->call) ? 0 : total->count;
}

gp_thread_time_t gp_mpi_time_take(gp_mpi_time_t *time)
{
    gp_thread_time_t busiest = {.number = time->threads.count ? UINT16_MAX : 0};
    const gp_thread_time_t *thread;
    for (size_t cursor = 0; (thread = gp_map_next(&time->threads, &cursor));)
        if (thread->calls > busiest.calls ||
            (thread->calls == busiest.calls && thread->number <= busiest.number))
            busiest = *thread;
    gp_map_clear(&time->threads, free);
    return busiest;
}
