/* The parts of a page's data. Each function adds the keys that its comment names. */
#ifndef GP_REPORT_HTML_PARTS_H
#define GP_REPORT_HTML_PARTS_H

#include "report/html/page.h"

/* "totals", by call site, way and size. "details", the same by rank and peer: in a large job
 * without sizes, and then only for the costliest pairs. "cut", the ranks that have lost a pair. */
void gp_page_add_totals(gp_page_t *page);
/* "transfers" and their "envelopes": all, or a sample. "transfer_count", "has_all_transfers". */
void gp_page_add_transfers(gp_page_t *page);
/* "waits": all, or some with their chains. "has_all_waits". */
void gp_page_add_waits(gp_page_t *page);
/* "clocks", and with `in_bins` "bins": all waiting and moving, by rank and time. */
void gp_page_add_timeline(gp_page_t *page, bool in_bins);
/* "drawings" and their "drawing_lines". "drawing_count". */
void gp_page_add_drawings(gp_page_t *page);

#endif
