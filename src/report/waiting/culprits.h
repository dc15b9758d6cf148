/* The ranks and nodes that kept the others waiting for long enough to be a finding. */
#ifndef GP_REPORT_WAITING_CULPRITS_H
#define GP_REPORT_WAITING_CULPRITS_H

#include "findings/symptom.h"
#include "report/waiting/waits.h"

/* Adds a symptom for each rank that waited for one. The ranks' other symptoms are there already. */
void gp_culprits_find(gp_report_t *report, const gp_waits_t *waits, gp_symptoms_t *symptoms);

#endif
