#include "base/thread.h"

#include "base/clock.h"
#include "base/status.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct task {
    void (*run)(void);
    const char *name;
} task_t;

static _Thread_local bool own;
static atomic_int starting;

static void *begin(void *argument)
{
    const task_t task = *(task_t *)argument;
    free(argument);
    own = true;
    pthread_setname_np(pthread_self(), task.name);
    starting--;
    task.run();
    return NULL;
}

/* A tracing tool registers each new thread before it runs. EZTrace corrupts its heap if the program
 * makes a call meanwhile. */
static void await_start(void)
{
    for (const uint64_t deadline = gp_now() + GP_SECOND; starting && gp_now() < deadline;)
        gp_nap();
}

gpupath_status_t gp_thread_start(pthread_t *started, void (*run)(void), const char *name)
{
    task_t *task = gp_alloc(sizeof *task);
    *task = (task_t){run, name};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* if blocked, it would bypass the guard of the receipt file */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    starting++;
    const int error = pthread_create(started, NULL, begin, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error) {
        await_start();
        return GPUPATH_OK;
    }
    starting--;
    free(task);
    return gp_fail(GPUPATH_ERR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
}

bool gp_thread_is_own(void)
{
    return own;
}
