/* Waiting for a request, with progress. */
#ifndef GP_ENGINE_PROGRESS_BLOCK_H
#define GP_ENGINE_PROGRESS_BLOCK_H

#include "engine/progress/progress.h"
#include "engine/pt2pt/complete.h"

/* Spins until it is complete. `since` is when the program began to wait, or 0 for now. Needs the
 * lock. */
void gp_request_wait(gp_request_t *request, uint64_t since);
/* Gives a posted request to the program, or with no `handle` waits for it. Takes the lock. */
int gp_request_hand_over(gp_request_t *request, MPI_Request *handle, MPI_Status *status);

#endif
