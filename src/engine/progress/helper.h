/* The helper thread, which does a rank's part in transfers within its node while the program is
 * away from MPI. It never calls MPI, and sleeps until another rank rings (control/doorbell.h). It
 * also gives other ranks descriptors, and sees that freed memory is unmapped. */
#ifndef GP_ENGINE_PROGRESS_HELPER_H
#define GP_ENGINE_PROGRESS_HELPER_H

#include "cuda/context.h"

/* Only the first call does anything. Needs the lock. */
void gp_helper_start(void);
/* Has it ask the driver soon whether the context has faulted, which sets its `fault`. */
void gp_helper_examine(gp_context_t *context);
/* Once no other rank can need this one. */
void gp_helper_stop(void);

#endif
