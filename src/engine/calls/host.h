/* Sends and receives of plain host buffers, which get a request of gpupath's only if they turn out
 * to need one. */
#ifndef GP_ENGINE_CALLS_HOST_H
#define GP_ENGINE_CALLS_HOST_H

#include "engine/core/message.h"

/* These return false, having done nothing, for any other message. Else they set `code`. The first
 * two block, and are for a program with one thread in MPI, which cannot post anything else
 * meanwhile. */
bool gp_host_send(const gp_message_t *message, int *code);
bool gp_host_receive(const gp_message_t *message, MPI_Status *status, int *code);
/* If MPI ends it at once, the program gets MPI's own request. */
bool gp_host_post_send(const gp_message_t *message, MPI_Request *request, int *code);

#endif
