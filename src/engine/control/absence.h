/* A rank that cannot read its buffers stays out of a collective that MPI runs, so that nobody gets
 * wrong data. If every rank does, each has its error and the job may go on. But a rank that has
 * entered the call can never leave it, so when it hears of the absence it ends the job.
 *
 * Members number a communicator's collectives alike. Needs the lock. */
#ifndef GP_ENGINE_CONTROL_ABSENCE_H
#define GP_ENGINE_CONTROL_ABSENCE_H

#include "engine/core/comm.h"

void gp_absence_announce(gp_comm_t *comm, uint64_t collective, const char *why);
void gp_absence_on_message(int rank, const void *message);
void gp_absences_progress(void);
void gp_absences_close(void);

#endif
