/* Links that were slow for a part of the run, which totals would hide. */
#ifndef GP_REPORT_SPELLS_H
#define GP_REPORT_SPELLS_H

#include "findings/symptom.h"
#include "report/report.h"

/* Adds a symptom of this rank's, if it has one. */
void gp_spells_find(gp_source_t *source, gp_symptoms_t *symptoms);

#endif
