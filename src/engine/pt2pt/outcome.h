/* A request's receipt, from when it is posted until it is complete. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_OUTCOME_H
#define GP_ENGINE_PT2PT_OUTCOME_H

#include "engine/pt2pt/request.h"

/* Opens its receipt. Call in the order in which MPI matches. `began` is from before MPI was given
 * it, since MPI may move a whole message inside that call. */
void gp_request_record(gp_request_t *request, gp_op_t op, uint64_t began);
void gp_request_set_outcome(gp_request_t *request, const gp_outcome_t *outcome);
/* Closes its receipt; its state becomes DONE. */
void gp_request_complete(gp_request_t *request);

/* Says whether the program is blocked on it. `now` is 0 until the clock has been read. */
void gp_request_await(gp_request_t *request, gp_awaited_t how, uint64_t *now);
/* A receive's message has come. */
void gp_request_matched(gp_request_t *receive, size_t bytes_by_mpi);

#endif
