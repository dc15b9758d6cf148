#ifndef GP_CLI_REPORT_H
#define GP_CLI_REPORT_H

#include "cli/cli.h"
#include "record/reader.h"

/* A receipt's reason in full, with the driver's error and anything else that slowed it. */
typedef struct gp_sentence {
    char text[480];
} gp_sentence_t;

gp_sentence_t gp_report_reason(const gp_receipt_t *receipt);
/* 0 if nothing was timed. */
double gp_report_rate(const gp_receipt_t *receipt);
bool gp_report_simulated(const gp_run_t *run);
/* What a reader must know about missing or unfinished data: an array of sentences. */
json_t *gp_report_warnings(const gp_run_t *run);
/* The first lines of a report in text. */
void gp_report_print_heading(const gp_run_t *run);

gpupath_status_t gp_report_pairs(const gp_run_t *run, bool by_size, bool json);
gpupath_status_t gp_report_transfers(const gp_run_t *run, bool json);

#endif
