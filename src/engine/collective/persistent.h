/* Persistent collectives that gpupath runs. The program holds MPI's own request, made on host
 * copies, since Open MPI's Fortran bindings write inside it. Call without the lock. */
#ifndef GP_ENGINE_COLLECTIVE_PERSISTENT_H
#define GP_ENGINE_COLLECTIVE_PERSISTENT_H

#include "engine/fallback/inspect.h"

typedef enum gp_persistent_answer {
    GP_PERSISTENT_AGREED, /* the operation's `persistent` is set */
    GP_PERSISTENT_DECLINED,
    GP_PERSISTENT_REFUSED
} gp_persistent_answer_t;

/* Waits for the other ranks, as an _init call may. */
gp_persistent_answer_t gp_persistent_agree(gp_operation_t *operation, const gp_inspection_t *seen,
                                           bool refuses);
/* With the request that MPI has made, or NULL if it has not. Takes over the `host_op`. */
void gp_persistent_finish(const gp_operation_t *operation, const MPI_Request *request);

#endif
