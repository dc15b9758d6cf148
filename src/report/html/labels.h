/* The two things that label a row of the page: its call site, and the way in which its time went.
 * Each function gives a number in one of the page's glossaries. */
#ifndef GP_REPORT_HTML_LABELS_H
#define GP_REPORT_HTML_LABELS_H

#include "report/html/page.h"
#include "report/label.h"

int gp_page_site(gp_page_t *page, gp_label_t site);

/* A way's "part" is "moving", "waiting" or "mpi". Moving has the path, link and reason, the
 * bandwidth to expect, and the tables that count it. */
int gp_page_way_of_moving(gp_page_t *page, gp_source_t *source, gp_rank_t *rank,
                          const gp_receipt_t *receipt);
/* For a transfer on that path. */
int gp_page_way_of_waiting(gp_page_t *page, unsigned path);
int gp_page_way_in_mpi(gp_page_t *page);

#endif
