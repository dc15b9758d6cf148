/* How the ranks of one collective agree: in rounds of ballots, which are control messages. No round
 * blocks, and any number of agreements may be under way.
 *
 * A rank that leaves its call to MPI sends nothing, so host collectives do not pay for this. It
 * declines when another rank's ballot reaches it, and then that rank leaves the call to MPI too.
 * Needs the lock, unless a function says not. */
#ifndef GP_ENGINE_COLLECTIVE_AGREEMENT_H
#define GP_ENGINE_COLLECTIVE_AGREEMENT_H

#include "engine/core/comm.h"

/* A round gives every rank the largest of each. */
typedef struct gp_votes {
    uint32_t on_gpu, large;
    uint32_t refuses; /* a count runs past its allocation */
    uint32_t keeps;   /* it is not to be handed over */
    uint32_t tag;     /* for the call's messages */
    uint32_t verdict; /* of the kernels */
    uint32_t failed;  /* the number of ranks, less the rank that failed */
} gp_votes_t;

typedef struct gp_agreement gp_agreement_t;

enum { GP_EVERY_RANK = -1, GP_MOST_BALLOT_BYTES = 4096 };

gp_agreement_t *gp_agreement_open(gp_comm_t *comm, uint64_t number);
void gp_agreement_close(gp_agreement_t *agreement);
/* This rank takes no part in that collective's agreement. Call without the lock. */
void gp_agreement_pass(gp_comm_t *comm, uint64_t number);

/* Only in a compact communicator may a ballot carry `info`, or the voter be one rank. */
void gp_round_begin(gp_agreement_t *agreement, gp_votes_t votes, int voter, const void *info,
                    size_t bytes);

typedef enum gp_round_state { GP_ROUND_OPEN, GP_ROUND_AGREED, GP_ROUND_DECLINED } gp_round_state_t;

/* Only the first round can be declined. Sets `votes` once it is agreed. */
gp_round_state_t gp_round_test(gp_agreement_t *agreement, gp_votes_t *votes);
/* The last that another rank has sent; valid until the next round that carries any. */
const void *gp_agreement_info(const gp_agreement_t *agreement, int rank);

void gp_agreement_on_ballot(int world_rank, const void *message);
/* Answers ballots for calls that this rank has passed. */
void gp_agreements_progress(void);
void gp_agreements_close(void);

#endif
