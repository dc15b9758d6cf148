/* The forms of `gpupath report`. Each prints, and leaves any failure in the report's status. */
#ifndef GP_REPORT_FORMS_H
#define GP_REPORT_FORMS_H

#include "report/report.h"

typedef enum gp_format { GP_AS_TEXT, GP_AS_JSON, GP_AS_CSV } gp_format_t;

/* Adds a bit for each table in a list of names. */
gpupath_status_t gp_tables_parse(const char *names, unsigned *tables);
/* With no `tables`: the overview in text, everything in JSON, and the pairs in CSV. */
void gp_report_tables(gp_report_t *report, unsigned tables, bool by_size, gp_format_t format);
void gp_report_listing(gp_report_t *report, gp_format_t format);
void gp_report_perfetto(gp_report_t *report);

gpupath_status_t gp_report_runs(const gp_run_choice_t *runs, gp_format_t format);
/* Returns the exit status; for GP_EXIT_USAGE, the cause is set. */
int gp_report_expect(const gp_run_choice_t *runs, char *const *rules, size_t count);

#endif
