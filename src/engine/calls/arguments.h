/* Checks a call's arguments before the lock is taken, so that these mistakes do not run the
 * program's error handler under it. The gp_check functions raise their own errors, but for
 * a call of <gpupath.h> only record the cause. */
#ifndef GP_ENGINE_CALLS_ARGUMENTS_H
#define GP_ENGINE_CALLS_ARGUMENTS_H

#include "engine/pt2pt/request.h"

/* Only a receive may use wildcards. */
static inline bool gp_is_peer(const gp_comm_t *comm, int peer, gp_op_t op)
{
    return (peer >= 0 && peer < comm->peers) || (op == GP_OP_RECV && peer == MPI_ANY_SOURCE);
}

static inline bool gp_is_tag(int tag, gp_op_t op)
{
    return (tag >= 0 && tag <= gp_engine.largest_tag) || (op == GP_OP_RECV && tag == MPI_ANY_TAG);
}

/* The communicator, rank and tag. */
int gp_check_envelope(const gp_message_t *message, gp_op_t op, gp_comm_t **comm);
/* The count and datatype, and what kind of memory the buffer is. */
int gp_check_buffer(const gp_message_t *message, gp_view_t *view);

#endif
