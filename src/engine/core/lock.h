/* The one lock, which guards the whole engine and its transports. Never wait for another rank while
 * holding it.
 *
 * Where one thread at a time is in MPI, it costs nothing: the program keeps it between calls, and
 * lends it to the helper thread only while there is something to help with. */
#ifndef GP_ENGINE_CORE_LOCK_H
#define GP_ENGINE_CORE_LOCK_H

#include "engine/core/job.h"

extern unsigned gp_lock_depth;
/* The parts that a program with one thread in MPI seldom needs. */
void gp_lock_mutex(void);
bool gp_lock_mutex_unless_stuck(void);
void gp_lock_let_go(void);

static inline void gp_lock(void)
{
    if (gp_engine.threaded || gp_engine.lent)
        gp_lock_mutex();
    gp_lock_depth++;
}

static inline void gp_unlock(void)
{
    if (gp_engine.threaded || gp_engine.unflushed || gp_counters.helpable)
        gp_lock_let_go();
    else
        gp_lock_depth--;
}

/* Takes it only if no thread has it or wants it. Calls that MPI makes from inside the engine's own
 * find it held by their thread, and get false too. */
bool gp_lock_if_idle(void);

/* For work that can be left undone, on what the helper thread never touches. MPICH runs a program's
 * callbacks under a lock of its own, for which the thread that holds this one may be waiting. */
static inline bool gp_lock_unless_stuck(void)
{
    return !gp_engine.threaded || gp_lock_mutex_unless_stuck();
}

static inline void gp_unlock_unstuck(void)
{
    if (gp_engine.threaded)
        gp_lock_let_go();
}

/* For the helper thread. It never waits. */
bool gp_lock_borrow(void);
void gp_lock_give_back(void);
/* Afterwards the helper thread never has it. Call without the lock. */
void gp_lock_stop_lending(void);

/* For a loop that spins with the lock held: lets other threads in. */
void gp_lock_yield(void);

/* `flush` runs before the outermost hold ends, if transports are holding work back. */
void gp_lock_open(void (*flush)(void));

#endif
