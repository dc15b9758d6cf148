/* Finding out whether requests are complete, and reaping those that nobody will ask about. Needs
 * the lock; never waits. */
#ifndef GP_ENGINE_PT2PT_COMPLETE_H
#define GP_ENGINE_PT2PT_COMPLETE_H

#include "engine/pt2pt/request.h"

/* Looks at this request alone; returns whether it is complete. */
bool gp_request_poll(gp_request_t *request);
/* Looks at a few orphans. */
void gp_requests_progress(void);
/* Looks at every orphan once. */
void gp_requests_reap(void);

#endif
