#include "engine/core/lock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Recursive, because MPI may run the program's error handler from a call made under it. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_int contenders;
unsigned gp_lock_depth;
static void (*before_release)(bool leaving);

void gp_lock_mutex(void)
{
    if (pthread_mutex_trylock(&mutex) == 0)
        return;
    contenders++;
    pthread_mutex_lock(&mutex);
    contenders--;
}

bool gp_lock_mutex_unless_stuck(void)
{
    struct timespec deadline;
    if (pthread_mutex_trylock(&mutex) == 0)
        return true;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    contenders++;
    const int error = pthread_mutex_timedlock(&mutex, &deadline);
    contenders--;
    return !error;
}

bool gp_lock_if_idle(void)
{
    if (gp_engine.threaded && (contenders || pthread_mutex_trylock(&mutex) != 0))
        return false;
    if (gp_lock_depth++ == 0)
        return true;
    gp_unlock();
    return false;
}

void gp_lock_let_go(bool leaving)
{
    if ((gp_engine.unflushed || gp_counters.claimed) && gp_lock_depth == 1)
        before_release(leaving);
    gp_lock_depth--;
    if (gp_engine.threaded)
        pthread_mutex_unlock(&mutex);
}

void gp_lock_yield(void)
{
    if (!gp_engine.threaded)
        return;
    gp_lock_let_go(false);
    if (contenders)
        sched_yield(); /* mutexes are not fair, and this thread would win again */
    gp_lock();
}

void gp_lock_on_release(void (*release)(bool leaving))
{
    before_release = release;
}
