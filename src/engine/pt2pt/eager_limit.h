/* Finds out which device messages the MPI below sends without waiting for their receives.
 *
 * A send of up to GPUPATH_EAGER bytes must end so, and MPI cannot be asked, nor a send taken back.
 * So a probe of the same size goes first, for which no receive is posted. If its send ends, MPI is
 * eager at that size. Ranks are those of MPI_COMM_WORLD. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_EAGER_LIMIT_H
#define GP_ENGINE_PT2PT_EAGER_LIMIT_H

#include "cuda/context.h"

/* Both are collective. Close once every rank is in MPI_Finalize, and has read its messages. */
void gp_eager_limits_open(void);
void gp_eager_limits_close(void);

/* False until that has been shown. The context must be the current one. */
bool gp_mpi_is_eager(int rank, size_t bytes, gp_context_t *context);
void gp_eager_limit_on_probe(int rank, const void *message);

#endif
