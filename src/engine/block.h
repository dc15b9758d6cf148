/* Waiting for a request, with progress. */
#ifndef GP_ENGINE_BLOCK_H
#define GP_ENGINE_BLOCK_H

#include "engine/complete.h"
#include "engine/progress.h"

/* Spins until it is complete. Needs the lock. */
void gp_request_wait(gp_request_t *request);
/* Gives a posted request to the program, or with no `handle` waits for it. Takes the lock. */
int gp_request_hand_over(gp_request_t *request, MPI_Request *handle, MPI_Status *status);

#endif
