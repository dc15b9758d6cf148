/* The Wait and Test forms, over any mix of gpupath's requests and MPI's own. */
#ifndef GP_ENGINE_CALLS_WAIT_H
#define GP_ENGINE_CALLS_WAIT_H

#include "engine/core/message.h"

/* These take any mix of gpupath's requests and MPI's own. With no `flag` they wait. */
int gp_engine_complete_all(int count, MPI_Request *requests, int *flag, MPI_Status *statuses);
int gp_engine_complete_any(int count, MPI_Request *requests, int *index, int *flag,
                           MPI_Status *status);
int gp_engine_complete_some(int count, MPI_Request *requests, bool wait, int *completed,
                            int *indices, MPI_Status *statuses);
int gp_engine_request_status(MPI_Request request, int *flag, MPI_Status *status);
/* Whether it is one of gpupath's, and if so whether it is active. */
bool gp_engine_request_is_own(MPI_Request request, bool *active);
int gp_engine_request_cancel(MPI_Request *request);
int gp_engine_request_free(MPI_Request *request);

#endif
