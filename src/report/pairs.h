/* Totals by pair of ranks and path, and of collectives by call and path. */
#ifndef GP_REPORT_PAIRS_H
#define GP_REPORT_PAIRS_H

#include "report/report.h"
#include "report/rows.h"

#include <limits.h>

/* Collectives are summed over the ranks: they come from this, and go to their call. */
enum { GP_ALL_RANKS = INT_MAX };

typedef struct gp_pair {
    int from, to;
    struct {
        uint8_t path, reason, size_class, mover;
        gp_link_t link;
        uint16_t flags, error;
    } kind;
    uint64_t count, bytes, wait_ns, move_ns;
    const char *nic; /* of the rank whose receipts these are */
    uint8_t timing;  /* the least exact of its messages'; a shared time sums exactly */
} gp_pair_t;

typedef struct gp_pairs {
    gp_pair_t *rows; /* in order of `from` and `to` */
    size_t count, of_ranks;
    bool by_size;
} gp_pairs_t;

extern const gp_column_t gp_pair_columns[];

/* Free its rows. */
gp_pairs_t gp_pairs_read(gp_report_t *report, bool by_size);
/* A large job has too many to hold as JSON. */
json_t *gp_pair_describe(const gp_pair_t *row, bool by_size);
/* Returns a bit for each gp_timing_t that it has marked. */
unsigned gp_pairs_print(const gp_pairs_t *pairs);

#endif
