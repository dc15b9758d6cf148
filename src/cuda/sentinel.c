#include "cuda/sentinel.h"

#include "base/thread.h"
#include "cuda/kernel_image.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

/* With nothing to wait for, unloading takes some microseconds. */
enum { PROMPT_NS = 500000 };
/* The driver spins while it waits, which may be for the rest of the job. */
enum { NICENESS = 10 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static bool started;
static pthread_t thread;
static sem_t asked;
/* One at a time. The thread has it while it is `out`, and ends if it has no context. */
static struct {
    gp_context_t *context;
    CUmodule module;
    uint64_t took_ns;
    atomic_bool out;
} posted;

static void unload_posted(void)
{
    posted.took_ns = 0;
    if (!gp_context_alive(posted.context) || gp_context_enter(posted.context) != CUDA_SUCCESS)
        return;
    const uint64_t began = gp_now();
    gp_cu.module_unload(posted.module);
    posted.took_ns = gp_now() - began;
    gp_context_leave();
}

static void run(void)
{
    const int niceness = nice(NICENESS); /* on Linux, of this thread alone */
    (void)niceness;
    for (;;) {
        if (sem_wait(&asked) != 0)
            continue;
        if (!posted.context)
            return;
        unload_posted();
        posted.context->sentinels.returned++;
        posted.out = false;
    }
}

bool gp_sentinels_are_few(const gp_context_t *context)
{
    return context->sentinels.loaded && context->sentinels.count < GP_SENTINELS / 2;
}

void gp_sentinels_load(gp_context_t *context)
{
    if (gp_context_enter(context) != CUDA_SUCCESS)
        return;
    pthread_mutex_lock(&mutex);
    struct gp_sentinels *stock = &context->sentinels;
    while (stock->count < GP_SENTINELS &&
           gp_cu.module_load(&stock->modules[stock->count], gp_empty_image) == CUDA_SUCCESS)
        stock->count++;
    if (!started) {
        sem_init(&asked, 0, 0);
        started = gp_thread_start(&thread, run, "gpupath-idle") == GPUPATH_OK;
    }
    stock->loaded = started && stock->count;
    pthread_mutex_unlock(&mutex);
    gp_context_leave();
}

static bool post(gp_context_t *context)
{
    struct gp_sentinels *stock = &context->sentinels;
    if (!stock->count)
        return false;
    posted.context = context;
    posted.module = stock->modules[--stock->count];
    posted.out = true;
    sem_post(&asked);
    return true;
}

static bool has_returned(uint64_t deadline)
{
    while (posted.out && gp_now() < deadline)
        gp_nap();
    return !posted.out;
}

/* A sentinel that has had to wait knows nothing of the work that was queued meanwhile. */
static bool is_found_idle(gp_context_t *context, uint64_t deadline)
{
    if (!has_returned(deadline))
        return false;
    while (gp_now() < deadline && post(context) && has_returned(deadline))
        if (posted.took_ns < PROMPT_NS)
            return true;
    return false;
}

gp_answer_t gp_sentinels_await_idle(gp_context_t *context, uint64_t patience_ns)
{
    if (!context->sentinels.loaded)
        return GP_UNKNOWN;
    if (pthread_mutex_trylock(&mutex) != 0)
        return GP_NO;
    const bool idle = is_found_idle(context, gp_now() + patience_ns);
    pthread_mutex_unlock(&mutex);
    return idle ? GP_YES : GP_NO;
}

void gp_sentinels_close(void)
{
    if (!started)
        return;
    has_returned(UINT64_MAX);
    posted.context = NULL;
    sem_post(&asked);
    pthread_join(thread, NULL);
    sem_destroy(&asked);
    started = false;
}
