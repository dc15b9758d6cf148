/* All of one rank's time in MPI, as totals of stays. */
#ifndef GP_REPORT_WAITING_STAYS_H
#define GP_REPORT_WAITING_STAYS_H

#include "report/report.h"

/* That includes the time that receipts hold themselves, and the calls that had not ended. */
void gp_source_stay_totals(gp_source_t *source, gp_stay_visit_t *visit, void *argument);

#endif
