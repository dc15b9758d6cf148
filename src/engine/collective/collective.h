/* Collectives by gpupath's own algorithms. Call these without the lock, on a shaped operation. */
#ifndef GP_ENGINE_COLLECTIVE_COLLECTIVE_H
#define GP_ENGINE_COLLECTIVE_COLLECTIVE_H

#include "engine/core/comm.h"
#include "engine/core/operation.h"
#include "plan/reason.h"

typedef struct gp_choice {
    gp_reason_t against; /* why it is left to MPI, or GP_REASON_NONE */
    bool any_refuses;    /* every rank has heard that one cannot take part */
} gp_choice_t;

/* Every rank must call this, and all decide alike.
 *
 * The choice rests on the call, its size and whether any rank has a device buffer. It never rests
 * on paths or failures, because it decides the order of a reduction. */
gp_choice_t gp_collective_choose(const gp_operation_t *operation, gp_comm_t *comm, bool on_gpu,
                                 bool refuses);
/* Raises its own errors. `receipt` lacks only how it went. */
int gp_collective_run(const gp_operation_t *operation, gp_comm_t *comm,
                      const gp_receipt_t *receipt);

#endif
