/* The one lock, which guards the whole engine and its transports. Never wait for another rank while
 * holding it. */
#ifndef GP_ENGINE_CORE_LOCK_H
#define GP_ENGINE_CORE_LOCK_H

#include "engine/core/job.h"

extern unsigned gp_lock_depth;
/* The parts that a program with one thread in MPI seldom needs. */
void gp_lock_mutex(void);
bool gp_lock_mutex_unless_stuck(void);
void gp_lock_let_go(bool leaving);

static inline void gp_lock(void)
{
    if (gp_engine.threaded)
        gp_lock_mutex();
    gp_lock_depth++;
}

static inline void gp_unlock(void)
{
    if (gp_engine.threaded || gp_engine.unflushed || gp_counters.claimed)
        gp_lock_let_go(true);
    else
        gp_lock_depth--;
}

/* Takes it only if no thread has it or wants it. Calls that MPI makes from inside the engine's own
 * find it held by their thread, and get false too. */
bool gp_lock_if_idle(void);

/* For work that can be left undone. MPICH runs a program's callbacks under a lock of its own, for
 * which the thread that holds this one may be waiting. */
static inline bool gp_lock_unless_stuck(void)
{
    if (gp_engine.threaded && !gp_lock_mutex_unless_stuck())
        return false;
    gp_lock_depth++;
    return true;
}

/* For a loop that spins with the lock held: lets other threads in. */
void gp_lock_yield(void);

/* `release` runs before the outermost hold ends, if transports have work that must not be left.
 * `leaving` says that the thread may not be back for long. */
void gp_lock_on_release(void (*release)(bool leaving));

#endif
