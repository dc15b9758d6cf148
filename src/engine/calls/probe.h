/* Probes, which must report a placeholder's real size, and receives of what they matched. */
#ifndef GP_ENGINE_CALLS_PROBE_H
#define GP_ENGINE_CALLS_PROBE_H

#include "engine/core/message.h"

/* With no `flag` it waits; with `message` it matches. The pattern has no buffer. */
int gp_engine_probe(const gp_message_t *pattern, int *flag, MPI_Message *message,
                    MPI_Status *status);
/* Takes the call, buffer, count and type from `receive`. With no `request` it waits. */
int gp_engine_receive_matched(const gp_message_t *receive, MPI_Message *message,
                              MPI_Request *request, MPI_Status *status);

#endif
