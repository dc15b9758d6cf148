/* Gives a collective to the MPI below after its agreement, on host copies. Needs the lock, unless a
 * function says not. */
#ifndef GP_ENGINE_COLLECTIVE_BY_MPI_H
#define GP_ENGINE_COLLECTIVE_BY_MPI_H

#include "engine/collective/context.h"

typedef struct gp_by_mpi {
    gp_operation_t operation; /* as MPI is given it */
    bool prepared;
    gp_error_t refusal;  /* if it could not be prepared */
    MPI_Request request; /* a persistent collective's is set beforehand */
} gp_by_mpi_t;

/* Finds the host buffers, once. gp_by_mpi_enter does so too, but only plain datatypes can be read
 * under the lock. A persistent collective has them already, in its `host_op`. */
void gp_by_mpi_prepare(gp_by_mpi_t *by_mpi, const gp_coll_t *coll);
/* Copies the data down, and says whether MPI may be called. */
bool gp_by_mpi_enter(gp_by_mpi_t *by_mpi, gp_coll_t *coll, gp_reason_t reason);
/* Returns MPI's code. Call without the lock if the collective is a blocking one. */
int gp_by_mpi_call(gp_by_mpi_t *by_mpi, const gp_coll_t *coll);
/* Copies the result up, given the code with which MPI has ended it. */
void gp_by_mpi_leave(gp_by_mpi_t *by_mpi, gp_coll_t *coll, int code);
void gp_by_mpi_close(gp_by_mpi_t *by_mpi);

#endif
