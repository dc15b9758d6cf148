/* Totals added up by path, link, size, call site and region, beside the bandwidth expected. */
#ifndef GP_REPORT_GROUPS_H
#define GP_REPORT_GROUPS_H

#include "report/report.h"
#include "report/rows.h"

typedef enum gp_grouping {
    GP_BY_PATH,
    GP_BY_LINK,
    GP_BY_SIZE,
    GP_BY_SITE,
    GP_BY_REGION,
    GP_BY_CALL, /* time in MPI; of the filter, only the ranks count */
    GP_GROUPINGS
} gp_grouping_t;

/* Zeroed, it is empty. */
typedef struct gp_groups {
    gp_map_t by[GP_GROUPINGS];
} gp_groups_t;

extern const gp_column_t gp_path_columns[], gp_link_columns[], gp_size_columns[], gp_site_columns[],
    gp_region_columns[], gp_call_columns[];

/* A message that is timed alone is also expected to take this long to start. */
double gp_expected_start_ns(const gp_receipt_t *receipt);
/* An older file has its own measure of waiting, which also covers dropped receipts. */
uint64_t gp_own_late_ns(const gp_source_t *source, const gp_receipt_t *total);

/* A message, counted once. */
void gp_groups_add_message(gp_groups_t *groups, gp_source_t *source, const gp_receipt_t *total,
                           gp_rate_t expected);
/* A call of this rank's, whichever end it was. */
void gp_groups_add_call(gp_groups_t *groups, gp_source_t *source, const gp_receipt_t *total,
                        gp_rate_t expected);
/* A rank's calls from one site, and its waiting for other ranks in them. */
void gp_groups_add_stays(gp_groups_t *groups, gp_source_t *source, unsigned site, uint64_t count,
                         uint64_t ns);
void gp_groups_add_wait(gp_groups_t *groups, gp_source_t *source, unsigned site, uint64_t ns);
/* The same waiting, by the site at which its transfer was posted. */
void gp_groups_add_transfers_wait(gp_groups_t *groups, gp_source_t *source, unsigned site,
                                  gp_op_t op, uint64_t ns);
/* Watching does not split a transfer's own time, so `wait_us` is then null. */
json_t *gp_groups_describe(const gp_groups_t *groups, gp_grouping_t grouping, bool watched);
void gp_groups_clear(gp_groups_t *groups);

#endif
