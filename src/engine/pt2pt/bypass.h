/* Finds sends and receives that went round gpupath, and ends the job with the cause.
 *
 * Each placeholder has one header. A receive that MPI alone saw leaves a header whose placeholder
 * has gone, and an empty send that MPI alone saw leaves a receive that waits for a header. Needs
 * the lock.
 */
#ifndef GP_ENGINE_PT2PT_BYPASS_H
#define GP_ENGINE_PT2PT_BYPASS_H

#include "engine/pt2pt/request.h"

/* Looks about once a second, and is cheap otherwise. */
void gp_bypass_progress(void);
/* Looks for the last time: at a communicator that is about to be freed, or with NULL at all. */
void gp_bypass_settle(const gp_comm_t *comm);
/* For an RTS whose placeholder is synchronous, to a rank that may have nothing that runs the
 * engine while it is in MPI's own calls. */
void gp_bypass_watch_send(gp_request_t *send);

void gp_bypass_on_ping(int rank, const void *message);
void gp_bypass_close(void);

#endif
