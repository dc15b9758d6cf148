/* One time line for every rank. */
#ifndef GP_REPORT_CLOCKS_H
#define GP_REPORT_CLOCKS_H

#include "report/transfers.h"

typedef struct gp_job_clock {
    uint64_t shift_ns;
    double rate;
} gp_job_clock_t;

static inline uint64_t gp_job_time(gp_job_clock_t clock, uint64_t ns)
{
    const double time = (double)(ns + clock.shift_ns) * clock.rate;
    return time < 1e18 ? (uint64_t)time : UINT64_C(1000000000000000000);
}

/* For each file, the nanoseconds to add to its times. Ranks on one node share a clock. Nodes are
 * lined up by the broadcast that ends MPI_Init, and not by their dates. Free the array. */
uint64_t *gp_clocks_by_start(const gp_report_t *report);
/* For each file, what to multiply its shifted times by, so that the nodes' clocks agree again at
 * MPI_Finalize. Free the array. */
double *gp_clocks_rates(const gp_report_t *report, const uint64_t *shifts);
/* Moves nodes later until no message arrives before it was sent. It reads the run twice. */
void gp_clocks_by_messages(gp_report_t *report, uint64_t *shifts);

/* The same at both ends of a message; 0 if it cannot be joined. */
uint64_t gp_message_id(const gp_entry_t *entry);

#endif
