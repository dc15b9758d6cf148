/* What a collective, a file transfer or a local operation finds in its buffers. Call these without
 * the lock. */
#ifndef GP_ENGINE_FALLBACK_INSPECT_H
#define GP_ENGINE_FALLBACK_INSPECT_H

#include "engine/core/error.h"
#include "engine/fallback/buffers.h"
#include "plan/reason.h"

typedef struct gp_inspection {
    gp_comm_t *comm; /* NULL unless it is a collective */
    uint64_t number; /* among the communicator's collectives */
    gp_in_use_t in_use;
    bool out_on_gpu, in_on_gpu;
    gp_buffer_t out, in;
} gp_inspection_t;

static inline bool gp_inspection_found_gpu(const gp_inspection_t *seen)
{
    return seen->out_on_gpu || seen->in_on_gpu;
}

/* Numbers the operation and shapes it. False for arguments that MPI will reject. */
bool gp_inspect(gp_operation_t *operation, gp_comm_t *comm, gp_inspection_t *seen);
/* The part of that which each start of a persistent one repeats. */
void gp_inspect_memory(const gp_operation_t *operation, gp_inspection_t *seen);
/* The error, if a count runs past its allocation. */
gp_error_t gp_inspection_overrun(const gp_operation_t *operation, const gp_inspection_t *seen);
/* That of a collective which MPI runs, for that reason, on host copies. */
gp_receipt_t gp_inspection_receipt(const gp_operation_t *operation, const gp_inspection_t *seen,
                                   gp_reason_t reason);

#endif
