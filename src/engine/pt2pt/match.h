/* Pairs headers with the receives that matched their placeholders. Needs the lock; never waits. */
#ifndef GP_ENGINE_PT2PT_MATCH_H
#define GP_ENGINE_PT2PT_MATCH_H

#include "engine/pt2pt/rndv_recv.h"

/* Lists a receive that has just been posted. */
void gp_match_list(gp_request_t *receive);
/* The same, for one that MPI has completed with a placeholder already. */
void gp_match_list_matched(gp_request_t *receive);
/* Asks MPI about a posted receive, and takes it as far as it can go. */
void gp_match_poll(gp_request_t *receive);
void gp_match_on_header(int rank, const void *message);

/* The header for the empty message that a probe has just found; NULL for "not yet". */
gp_unexpected_t *gp_match_peek(const gp_comm_t *comm, int source, int tag);
/* Takes that header away from later receives. */
void gp_match_take(gp_unexpected_t *unexpected);

/* Whether any header is unmatched. */
bool gp_match_has_headers(void);
void gp_match_progress(void);

#endif
