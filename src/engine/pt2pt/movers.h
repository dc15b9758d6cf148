/* Who moves plain device messages between this rank and each other: gpupath, or the MPI below.
 *
 * Between nodes MPI goes first, and inside a node gpupath. The receiver times both alike, for each
 * class of size, and advises the sender. Advice may come late, so a receive takes either. Ranks are
 * those of MPI_COMM_WORLD. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_MOVERS_H
#define GP_ENGINE_PT2PT_MOVERS_H

#include "base/settings.h"
#include "record/format.h"

/* Collective, and only if every rank trusts its MPI. Until then gpupath moves everything.
 * `within_nodes` is gp_trust_within_node, of every rank. */
void gp_movers_open(bool within_nodes);
void gp_movers_close(void);
/* For `gpupath bench` and `accept`: one mover for all that it can take, or GP_MOVE_AUTO. */
void gp_movers_force(gp_mover_mode_t mode);

/* Whether MPI is to move such a message. */
bool gp_movers_choose_mpi(int rank, size_t bytes);
/* Whether that rank now hands over messages of up to that size; with GP_NO_RANK, whether any hands
 * over any. */
bool gp_movers_expect_mpi(int rank, size_t most_bytes);
/* Whether a message from that rank may have been. */
bool gp_movers_ever_mpi(int rank);

/* What a receive has to say about its mover. */
typedef enum gp_lesson {
    GP_LESSON_NONE,
    GP_LESSON_TIME,
    GP_LESSON_STAGED_TIME, /* and that MPI staged it, or another into the same buffer */
    GP_LESSON_AWKWARD,     /* MPI could not be given its buffer */
    GP_LESSON_REFUSED      /* nor the sender's */
} gp_lesson_t;

/* Whether a receive that gpupath has moved has anything to teach. Inside a node it has none until
 * gpupath is slow, and timing it would add a fifth to a small message's cost. */
bool gp_movers_attend_to(int rank, const gp_receipt_t *receive);
/* When the program learns that the receive has ended. */
void gp_movers_learn(gp_lesson_t lesson, const gp_receipt_t *receive);
void gp_movers_on_advice(int rank, const void *message);

#endif
