/* A rank's time in MPI, from its totals. */
#ifndef GP_FINDINGS_MPI_TIME_H
#define GP_FINDINGS_MPI_TIME_H

#include "base/map.h"
#include "record/stay.h"

/* Zeroed, it is empty. */
typedef struct gp_mpi_time {
    gp_map_t threads;
} gp_mpi_time_t;

typedef struct gp_thread_time {
    uint64_t ns, calls;
    uint16_t number;
} gp_thread_time_t;

/* The time that a total of receipts holds itself, as a total of stays. */
static inline gp_stay_t gp_stays_of_total(const gp_receipt_t *total)
{
    return (gp_stay_t){.count = total->count, .ns = total->blocked_ns, .site = total->site};
}

void gp_mpi_time_add(gp_mpi_time_t *time, const gp_stay_t *total);
/* A thread that only listens for a word would seem to wait for the whole run. So a rank's time is
 * that of the thread that makes the most calls that can wait. This empties `time`. */
gp_thread_time_t gp_mpi_time_take(gp_mpi_time_t *time);

#endif
