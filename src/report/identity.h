/* What a run was: its program, its MPI, gpupath's release and settings, and the scheduler's job. */
#ifndef GP_REPORT_IDENTITY_H
#define GP_REPORT_IDENTITY_H

#include "report/report.h"

json_t *gp_identity_describe(gp_report_t *report);

#endif
