/* What the page shows of single transfers: a timeline of all, and rows for some. */
#ifndef GP_REPORT_SAMPLE_H
#define GP_REPORT_SAMPLE_H

#include "report/report.h"

/* Sets "timeline" and "transfers". Their size does not grow with the run's. */
void gp_sample_add_to(gp_report_t *report, json_t *page);

#endif
