/* Blocking sends and receives of small host buffers, with no request of gpupath's. They are for a
 * program with one thread in MPI, which cannot post anything else meanwhile. */
#ifndef GP_ENGINE_CALLS_HOST_H
#define GP_ENGINE_CALLS_HOST_H

#include "engine/core/message.h"

/* These return false, having done nothing, for any other message. Else they set `code`. */
bool gp_host_send(const gp_message_t *message, int *code);
bool gp_host_receive(const gp_message_t *message, MPI_Status *status, int *code);

#endif
