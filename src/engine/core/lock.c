#include "engine/core/lock.h"

#include "engine/core/job.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Recursive, because MPI may run the program's error handler from a call made under it. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_int contenders;
static unsigned depth;
static void (*before_release)(bool leaving);

void gp_lock(void)
{
    if (gp_engine.threaded && pthread_mutex_trylock(&mutex) != 0) {
        contenders++;
        pthread_mutex_lock(&mutex);
        contenders--;
    }
    depth++;
}

bool gp_lock_unless_stuck(void)
{
    if (gp_engine.threaded && pthread_mutex_trylock(&mutex) != 0) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        contenders++;
        const int error = pthread_mutex_timedlock(&mutex, &deadline);
        contenders--;
        if (error)
            return false;
    }
    depth++;
    return true;
}

bool gp_lock_if_idle(void)
{
    if (gp_engine.threaded && (contenders || pthread_mutex_trylock(&mutex) != 0))
        return false;
    if (depth++ == 0)
        return true;
    gp_unlock();
    return false;
}

static void let_go(bool leaving)
{
    if ((gp_engine.unflushed || gp_counters.claimed) && depth == 1)
        before_release(leaving);
    depth--;
    if (gp_engine.threaded)
        pthread_mutex_unlock(&mutex);
}

void gp_unlock(void)
{
    let_go(true);
}

void gp_lock_yield(void)
{
    if (!gp_engine.threaded)
        return;
    let_go(false);
    if (contenders)
        sched_yield(); /* mutexes are not fair, and this thread would win again */
    gp_lock();
}

void gp_lock_on_release(void (*release)(bool leaving))
{
    before_release = release;
}
