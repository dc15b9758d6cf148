/* The one lock, which guards the whole engine and its transports. Never wait for another rank while
 * holding it. */
#ifndef GP_ENGINE_CORE_LOCK_H
#define GP_ENGINE_CORE_LOCK_H

#include <stdbool.h>

void gp_lock(void);
void gp_unlock(void);
/* Takes it only if no thread has it or wants it. Calls that MPI makes from inside the engine's own
 * find it held by their thread, and get false too. */
bool gp_lock_if_idle(void);
/* For work that can be left undone. MPICH runs a program's callbacks under a lock of its own, for
 * which the thread that holds this one may be waiting. */
bool gp_lock_unless_stuck(void);
/* For a loop that spins with the lock held: lets other threads in. */
void gp_lock_yield(void);

/* `release` runs before the outermost hold ends, if transports have work that must not be left.
 * `leaving` says that the thread may not be back for long. */
void gp_lock_on_release(void (*release)(bool leaving));

#endif
