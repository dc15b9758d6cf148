/* JSON on standard output. */
#ifndef GP_OUTPUT_JSON_H
#define GP_OUTPUT_JSON_H

#include "base/status.h"
#include "base/terms.h"

#include <jansson.h>
#include <stdbool.h>

/* Of the JSON output. Keys are only ever added under one number. */
enum { GP_SCHEMA = 1 };

/* Null for what is unknown: a NULL or empty text, a negative number, a rate that is not positive.
 */
json_t *gp_json_text(const char *text);
json_t *gp_json_index(long long number);
json_t *gp_json_rate(double rate);
json_t *gp_json_answer(gp_answer_t answer);
/* Prints and frees it, indented or on one line. */
void gp_json_print(json_t *value, bool one_line);

/* For an object with lists too long to hold: its other members, and then each list, item by item.
 * Items are freed. */
void gp_json_begin_object(const json_t *members);
void gp_json_begin_list(const char *key);
void gp_json_print_item(json_t *item, bool first);
void gp_json_end_list(bool empty);
void gp_json_end_object(void);

#endif
