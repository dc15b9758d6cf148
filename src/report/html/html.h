/* The pages of `report --html` and `diff --html`. Each prints, unless a report has failed. */
#ifndef GP_REPORT_HTML_HTML_H
#define GP_REPORT_HTML_HTML_H

#include "report/report.h"

void gp_report_html(gp_report_t *report);
/* It takes `changes`, which are those of `diff --json`, or the first of `change_count`. */
void gp_diff_html(gp_report_t runs[2], json_t *changes, size_t change_count);

#endif
