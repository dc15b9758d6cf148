/* The tables of ranks and of nodes, with those that caused the most waiting first. */
#ifndef GP_REPORT_WAITING_RANK_TABLES_H
#define GP_REPORT_WAITING_RANK_TABLES_H

#include "report/waiting/waits.h"

extern const gp_column_t gp_rank_columns[], gp_node_columns[];

/* Each has the ranks that the filter has. */
json_t *gp_ranks_describe(const gp_report_t *report, const gp_waits_t *waits);
json_t *gp_ranks_describe_by_node(const gp_report_t *report, const gp_waits_t *waits);

#endif
