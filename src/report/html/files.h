/* The files in report/page/, which the build turns into strings. */
#ifndef GP_REPORT_HTML_FILES_H
#define GP_REPORT_HTML_FILES_H

extern const char gp_page_frame[], gp_page_style[];
extern const char gp_page_report_body[], gp_page_report_script[];
extern const char gp_page_diff_body[], gp_page_diff_script[];

#endif
