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

/* What `--json` prints. With no `totals`, it prints them as text. */
gpupath_status_t gp_report_totals(const gp_run_t *run, bool by_size, json_t **totals);
/* Visits what `--transfers --json` prints. The sample has its keys. */
typedef void gp_transfer_visit_t(json_t *transfer, void *argument);
gpupath_status_t gp_report_each_transfer(const gp_run_t *run, gp_transfer_visit_t *visit,
                                         void *argument);
json_t *gp_report_sample_transfer(void);

/* Returns the exit status. */
int gp_report_expect(const gp_run_t *run, char *const *rules, size_t count);
gpupath_status_t gp_report_csv(const gp_run_t *run, bool transfers, bool by_size);
gpupath_status_t gp_report_pairs(const gp_run_t *run, bool by_size, bool json);
gpupath_status_t gp_report_transfers(const gp_run_t *run, bool json);

#endif
