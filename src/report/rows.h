/* Rows of values as CSV, as lines of JSON, or as a table in text. */
#ifndef GP_REPORT_ROWS_H
#define GP_REPORT_ROWS_H

#include "output/json.h"

/* Millions of transfers are too many to make JSON objects of. */
typedef struct gp_value {
    enum { GP_NULL, GP_INTEGER, GP_THOUSANDTHS, GP_REAL, GP_BOOLEAN, GP_TEXT } type;
    union {
        uint64_t integer;
        double real;
        const char *text;
    };
} gp_value_t;

double gp_value_number(gp_value_t value);
gp_value_t gp_value_of_json(const json_t *json);
json_t *gp_value_to_json(gp_value_t value);
void gp_value_print_json(gp_value_t value);
/* A spreadsheet will not take it for a formula. */
void gp_value_print_csv(gp_value_t value);

typedef enum gp_show {
    GP_SHOW_TEXT,
    GP_SHOW_COUNT,
    GP_SHOW_SIZE,
    GP_SHOW_TIME, /* of microseconds */
    GP_SHOW_SECONDS,
    GP_SHOW_RATE,     /* marked by the row's "timing" */
    GP_SHOW_EXPECTED, /* up to the row's "expected_high" */
} gp_show_t;

/* A list of them ends with no key. */
typedef struct gp_column {
    const char *key;
    const char *heading; /* NULL leaves it out of the text */
    gp_show_t show;
} gp_column_t;

/* With no `row`, the heading. Each line ends with whether the run was simulated. */
void gp_row_print_csv(const gp_column_t *columns, const json_t *row, bool simulated);
/* Up to `most` of an array of objects. A column with nothing in it is left out. */
void gp_rows_print_text(const gp_column_t *columns, const json_t *rows, size_t most);

/* "" or 0 for what is missing or null. */
const char *gp_row_text(const json_t *row, const char *key);
double gp_row_number(const json_t *row, const char *key);

#endif
