#include "cuda/sentinel.h"

#include "base/thread.h"
#include "cuda/kernel_image.h"

#include <sched.h>

/* With nothing to wait for, unloading takes some microseconds. */
enum { PROMPT_NS = 500000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
/* One at a time. Its thread has it until that is joined. */
static struct {
    gp_context_t *context; /* NULL if there is no thread */
    CUmodule module;
    pthread_t thread;
    uint64_t took_ns;
} posted;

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
    stock->loaded = stock->count > 0;
    pthread_mutex_unlock(&mutex);
    gp_context_leave();
}

static void unload(void)
{
    if (!gp_context_alive(posted.context) || gp_context_enter(posted.context) != CUDA_SUCCESS)
        return;
    const uint64_t began = gp_now();
    gp_cu.module_unload(posted.module);
    posted.took_ns = gp_now() - began;
    gp_context_leave();
}

static bool post(gp_context_t *context)
{
    struct gp_sentinels *stock = &context->sentinels;
    if (!stock->count)
        return false;
    posted = (__typeof__(posted)){.context = context, .module = stock->modules[stock->count - 1]};
    if (gp_thread_start(&posted.thread, unload, "gpupath-idle") == GPUPATH_OK)
        stock->count--;
    else
        posted.context = NULL;
    return posted.context;
}

static bool has_returned(uint64_t deadline)
{
    if (!gp_thread_join_by(posted.thread, deadline)) {
        /* The driver spins while it waits, which may be for the rest of the job. */
        pthread_setschedparam(posted.thread, SCHED_IDLE, &(struct sched_param){0});
        return false;
    }
    posted.context->sentinels.returned++;
    posted.context = NULL;
    return true;
}

/* A sentinel that has had to wait knows nothing of the work that was queued meanwhile. */
static bool is_found_idle(gp_context_t *context, uint64_t deadline)
{
    if (posted.context && !has_returned(deadline))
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
    if (posted.context)
        pthread_join(posted.thread, NULL);
    posted.context = NULL;
}
