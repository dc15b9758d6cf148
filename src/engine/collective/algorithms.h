/* The two ways to run a collective to its end. After a failure each still sends and receives what
 * the other ranks expect, so that none of them hangs. */
#ifndef GP_ENGINE_COLLECTIVE_ALGORITHMS_H
#define GP_ENGINE_COLLECTIVE_ALGORITHMS_H

#include "engine/collective/context.h"

/* By messages. */
void gp_execute(gp_coll_t *coll, gp_builder_t *build);

/* By kernels alone. The first says whether this rank has news for the others. The
 * second needs to know whether any has, and returns false on every rank if it cannot be done. */
bool gp_direct_prepare(const gp_operation_t *operation, gp_comm_t *comm, bool on_gpu);
bool gp_direct(gp_coll_t *coll, bool any_changed);

/* Whether there is a kernel for it. */
bool gp_reduction_is_known(MPI_Op op, MPI_Datatype type);

#endif
