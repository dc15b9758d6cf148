/* Everything that a report says of a run but its pairs and single transfers, from one pass over the
 * totals. */
#ifndef GP_REPORT_SURVEY_H
#define GP_REPORT_SURVEY_H

#include "findings/finding.h"
#include "report/groups.h"
#include "report/matrix.h"
#include "report/nodes.h"
#include "report/pending.h"
#include "report/waiting/waits.h"

typedef struct gp_survey {
    json_t *json; /* as `--json` prints it */
    gp_symptoms_t symptoms;
    gp_finding_t *findings;
    size_t finding_count;
    gp_matrix_t matrix;
    gp_nodes_t nodes;
    gp_waits_t waits;
} gp_survey_t;

extern const gp_column_t gp_finding_columns[];

/* Close it even if the report has failed. */
gp_survey_t gp_survey_read(gp_report_t *report);
void gp_survey_close(gp_survey_t *survey);

#endif
