/* Which transfers a report is about. Zeroed, it selects all. */
#ifndef GP_REPORT_FILTER_H
#define GP_REPORT_FILTER_H

#include "record/format.h"

#include <gpupath.h>

enum { GP_MOST_SPANS = 64 };

typedef struct gp_span {
    uint64_t least, most;
} gp_span_t;

typedef struct gp_spans {
    gp_span_t all[GP_MOST_SPANS];
    size_t count; /* 0 for everything */
} gp_spans_t;

typedef struct gp_filter {
    gp_spans_t ranks, peers, sizes, times;
    unsigned paths;  /* a bit for each */
    char words[256]; /* the options, as they were given */
} gp_filter_t;

/* `option` is "rank", "peer", "path", "size" or "time". Giving one again widens it. */
gpupath_status_t gp_filter_add(gp_filter_t *filter, const char *option, const char *value);
/* It fails if it names only ranks that the run does not have. */
gpupath_status_t gp_filter_check(const gp_filter_t *filter, int ranks);
/* Whether the totals are too coarse for it. */
bool gp_filter_needs_singles(const gp_filter_t *filter);

bool gp_filter_has_rank(const gp_filter_t *filter, int rank);
bool gp_filter_has_peer(const gp_filter_t *filter, int peer);
bool gp_filter_has_time(const gp_filter_t *filter, uint64_t from_ns, uint64_t to_ns);
/* By path, size and time. */
bool gp_filter_has_transfer(const gp_filter_t *filter, const gp_receipt_t *receipt);
bool gp_filter_has_total(const gp_filter_t *filter, const gp_receipt_t *total);

#endif
