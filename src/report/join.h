/* Joins the two receipts of each message that MPI moved, since each side sees only part of its way.
 *
 * It holds 16 bytes for each single receipt of a watched run. */
#ifndef GP_REPORT_JOIN_H
#define GP_REPORT_JOIN_H

#include "record/reader.h"
#include "topology/topo.h"

typedef struct gp_join gp_join_t;

/* Reads every rank's single receipts. It must be closed even if `status` is set to a failure. */
gp_join_t *gp_join_open(const gp_run_t *run, gpupath_status_t *status);
void gp_join_close(gp_join_t *join);

/* Counts one rank's messages by envelope and direction, in the order of its file. MPI matches in
 * that order, so both sides get the same number. -1 for what matched nothing, or nothing known.
 * `counts` starts zeroed; clear it with gp_map_clear(counts, NULL). */
long long gp_sequence_of(gp_map_t *counts, const gp_receipt_t *receipt);

typedef struct gp_join_place {
    bool apart;               /* the two ranks are on different nodes */
    const gp_topo_t *machine; /* else their node's, if it is known */
} gp_join_place_t;

/* Completes a receipt of that rank from the other side's. */
void gp_join_apply(gp_join_t *join, int rank, long long sequence, gp_join_place_t place,
                   gp_receipt_t *receipt);
/* The text of a key of evidence that a join gave; NULL for any other key. `join` may be NULL. */
const char *gp_join_evidence(const gp_join_t *join, unsigned key);

#endif
