/* The wording that a report's forms share. */
#ifndef GP_REPORT_WORDS_H
#define GP_REPORT_WORDS_H

#include "report/report.h"

typedef struct gp_sentence {
    char text[480];
} gp_sentence_t;

/* A receipt's reason in full, with the driver's error and anything else that slowed it. */
gp_sentence_t gp_report_reason(const gp_receipt_t *receipt);
bool gp_report_is_fallback(const gp_receipt_t *receipt);
/* 0 if nothing was timed. */
double gp_report_rate(const gp_receipt_t *receipt);
/* "world", "self" or an id; empty if it has none. */
gp_word_t gp_comm_word(uint64_t comm);

/* What a reader must know about missing or unfinished data: an array of sentences. */
json_t *gp_report_warnings(const gp_report_t *report);
void gp_report_print_warnings(const gp_report_t *report, FILE *to, const char *prefix);
/* The keys with which every report in JSON begins. */
json_t *gp_report_describe(gp_report_t *report);
/* The first lines of a report in text, from those keys or from the report. */
void gp_heading_print(const json_t *about);
void gp_report_print_heading(gp_report_t *report);

#endif
