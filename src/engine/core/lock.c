#include "engine/core/lock.h"

#include "base/clock.h"
#include "base/thread.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

/* Recursive, because MPI may run the program's error handler from a call made under it. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_int contenders;
/* Stands in for the mutex where one thread at a time is in MPI, since that need not be the same. */
static sem_t loan;
static atomic_bool lending;
unsigned gp_lock_depth;
static void (*before_release)(void);

/* How often the program's threads have come to the mutex, other than in a loop of waiting. */
static unsigned arrivals;
static _Thread_local struct {
    unsigned spins, arrivals;
} waiter;

/* Most holds end sooner than a thread could be put to sleep and woken. */
static void take_mutex(void)
{
    enum { LONGEST_SPIN_NS = 5000 };
    if (pthread_mutex_trylock(&mutex) == 0)
        return;
    contenders++;
    bool taken = false;
    for (const uint64_t until = gp_now() + LONGEST_SPIN_NS; !taken && gp_now() < until;)
        taken = pthread_mutex_trylock(&mutex) == 0;
    if (!taken)
        pthread_mutex_lock(&mutex);
    contenders--;
}

void gp_lock_mutex(void)
{
    if (gp_engine.threaded) {
        take_mutex();
        arrivals += !gp_thread_is_own();
        waiter.spins = 0;
        return;
    }
    while (sem_wait(&loan) != 0)
        continue;
    gp_engine.lent = false;
}

bool gp_lock_mutex_unless_stuck(void)
{
    struct timespec deadline;
    int error = pthread_mutex_trylock(&mutex);
    if (error) {
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec++;
        contenders++;
        error = pthread_mutex_timedlock(&mutex, &deadline);
        contenders--;
    }
    if (!error)
        gp_lock_depth++;
    return !error;
}

bool gp_lock_if_idle(void)
{
    if (gp_engine.threaded ? contenders || pthread_mutex_trylock(&mutex) != 0
                           : gp_engine.lent && sem_trywait(&loan) != 0)
        return false;
    if (!gp_engine.threaded)
        gp_engine.lent = false;
    if (gp_lock_depth++ == 0)
        return true;
    gp_unlock();
    return false;
}

void gp_lock_let_go(void)
{
    if (gp_engine.unflushed && gp_lock_depth == 1)
        before_release();
    gp_lock_depth--;
    if (gp_engine.threaded) {
        pthread_mutex_unlock(&mutex);
    } else if (!gp_lock_depth && gp_counters.helpable &&
               atomic_load_explicit(&lending, memory_order_relaxed)) {
        gp_engine.lent = true;
        sem_post(&loan);
    }
}

/* A thread that has waited long, while others are at work, is likely to be listening for a rare
 * message. Those others make progress for it. */
void gp_lock_yield(void)
{
    enum { SPINS_OF_A_LISTENER = 4096 };
    if (!gp_engine.threaded)
        return;
    waiter.spins += waiter.spins < SPINS_OF_A_LISTENER;
    const bool in_the_way = waiter.spins == SPINS_OF_A_LISTENER && waiter.arrivals != arrivals;
    waiter.arrivals = arrivals;
    gp_lock_let_go();
    if (in_the_way)
        gp_nap();
    else if (contenders)
        sched_yield(); /* mutexes are not fair, and this thread would win again */
    take_mutex();
    gp_lock_depth++;
}

static void end_loan(void)
{
    if (gp_engine.threaded)
        pthread_mutex_unlock(&mutex);
    else
        sem_post(&loan);
}

bool gp_lock_borrow(void)
{
    if (gp_engine.threaded ? contenders || pthread_mutex_trylock(&mutex) != 0
                           : sem_trywait(&loan) != 0)
        return false;
    if (!lending) {
        end_loan();
        return false;
    }
    return gp_engine.helping = true;
}

void gp_lock_give_back(void)
{
    gp_engine.helping = false;
    end_loan();
}

void gp_lock_stop_lending(void)
{
    gp_lock();
    lending = false;
    gp_unlock();
}

void gp_lock_open(void (*flush)(void))
{
    before_release = flush;
    sem_init(&loan, 0, 0);
    lending = true;
}
