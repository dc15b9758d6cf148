#include "base/thread.h"

#include "base/clock.h"
#include "base/status.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

typedef struct task {
    void (*run)(void);
    const char *name;
} task_t;

static _Thread_local bool own;

static void *begin(void *argument)
{
    const task_t task = *(task_t *)argument;
    free(argument);
    own = true;
    pthread_setname_np(pthread_self(), task.name);
    task.run();
    return NULL;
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
    const int error = pthread_create(started, NULL, begin, task);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        return GPUPATH_OK;
    free(task);
    return gp_fail(GPUPATH_ERR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
}

bool gp_thread_join_by(pthread_t thread, uint64_t deadline)
{
    const uint64_t now = gp_now();
    if (now >= deadline)
        return pthread_tryjoin_np(thread, NULL) == 0;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const uint64_t ns = (uint64_t)until.tv_nsec + deadline - now;
    until = (struct timespec){until.tv_sec + (time_t)(ns / GP_SECOND), (long)(ns % GP_SECOND)};
    return pthread_timedjoin_np(thread, NULL, &until) == 0;
}

bool gp_thread_is_own(void)
{
    return own;
}
