/* Watching MPI_Send and MPI_Recv of a short host message of a predefined datatype, in a program
 * with one thread in MPI. That needs no taps and no memory, and is the latency that is easiest to
 * see. */
#ifndef GP_ENGINE_WATCH_PLAIN_H
#define GP_ENGINE_WATCH_PLAIN_H

#include "engine/trace/receipt.h"

typedef struct gp_plain {
    gp_receipt_t receipt;
    gp_receipt_handle_t handle;
    gp_comm_t *comm;
} gp_plain_t;

/* False unless it is such a message. */
bool gp_plain_begin(gp_plain_t *plain, const gp_message_t *message, gp_op_t op);
void gp_plain_end(gp_plain_t *plain, int code, const MPI_Status *status);

#endif
