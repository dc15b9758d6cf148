/* The ranks of one collective, and its messages. Those are ordinary sends and receives on the
 * private communicator, so they take every path, datatype and mix of memory. Call without the lock.
 */
#ifndef GP_ENGINE_COLLECTIVE_TEAM_H
#define GP_ENGINE_COLLECTIVE_TEAM_H

#include "engine/fallback/buffers.h"
#include "engine/pt2pt/request.h"

enum { GP_TEAM_MOST_POSTED = 64 };

typedef struct gp_team {
    const gp_operation_t *operation;
    gp_comm_t *comm;
    int rank, size;
    gp_request_t *posted[GP_TEAM_MOST_POSTED];
    int posted_count;
    gp_error_t error;
    gp_receipt_t receipt;
    gp_tally_t tally;
    bool agreed;       /* every rank knows that all have finished well */
    unsigned slowness; /* of what the receipt names so far */
} gp_team_t;

/* These two return what they have raised. */
int gp_team_open(gp_team_t *team, const gp_operation_t *operation, gp_comm_t *comm,
                 const gp_receipt_t *receipt);
int gp_team_close(gp_team_t *team);

/* Empty parts are skipped. The last sends a copy, and receives over the original. */
void gp_team_send(gp_team_t *team, int to, gp_part_t part);
void gp_team_receive(gp_team_t *team, int from, gp_part_t part);
void gp_team_swap(gp_team_t *team, int with, gp_part_t part);
void gp_team_wait(gp_team_t *team);

void gp_team_fail(gp_team_t *team, const char *doing, CUresult result);
/* Collective: whether no rank has failed. */
bool gp_team_is_sound(gp_team_t *team);
/* The receipt names the slowest thing that it is told of. */
void gp_team_note(gp_team_t *team, const gp_receipt_t *part);
/* Work that was meant for the GPU has passed through the host. */
void gp_team_note_staging(gp_team_t *team, gp_reason_t reason, CUresult cause);

#endif
