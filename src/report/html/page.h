/* A report's page while its data is gathered. Its size must not grow with the run's, so each part
 * has a limit. What the findings point to is the last to be cut. */
#ifndef GP_REPORT_HTML_PAGE_H
#define GP_REPORT_HTML_PAGE_H

#include "report/forms/survey.h"

/* Values that many rows share. A row holds the number of one. */
typedef struct gp_glossary {
    gp_map_t numbers;
    json_t *list;
} gp_glossary_t;

typedef struct gp_page {
    gp_report_t *report;
    gp_survey_t survey;
    json_t *data;
    bool *named; /* by rank: a finding has it as the cause, or else as its worst */
    gp_glossary_t sites, ways;
} gp_page_t;

/* -1 if it is not there yet. */
int gp_glossary_find(const gp_glossary_t *glossary, gp_key_t key);
/* It takes the value, and returns its number. */
int gp_glossary_add(gp_glossary_t *glossary, gp_key_t key, json_t *value);
/* Returns the list. */
json_t *gp_glossary_close(gp_glossary_t *glossary);

/* A table of whole numbers: `keys`, which are separated by spaces, and the values of row after row.
 * Returns the list for those. */
json_t *gp_page_add_table(gp_page_t *page, const char *name, const char *keys);
void gp_page_add_row(json_t *values, const int64_t *row, size_t count);
#define GP_PAGE_ROW(values, ...) \
    gp_page_add_row(values, (int64_t[]){__VA_ARGS__}, GP_COUNT(((int64_t[]){__VA_ARGS__})))

bool gp_page_names(const gp_page_t *page, int rank);

#endif
