/* Finding a moment for the driver's calls that would wait for the program's work. */
#include "base/thread.h"
#include "cuda/context.h"

#include <stdatomic.h>
#include <stdlib.h>

/* gpupath's own kernels signal a little before they end. */
enum { SHORTEST_WAIT_NS = 100000 };
enum { USUAL_QUEUES = 8, MOST_QUEUES = 32 };

static atomic_int held_streams, hardware_queues = USUAL_QUEUES;
static atomic_uint spells;

void gp_queues_hold(int change)
{
    const char *asked = held_streams ? NULL : getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    if (asked)
        hardware_queues = (int)gp_max(gp_min(strtoul(asked, NULL, 10), MOST_QUEUES), 1);
    spells += !held_streams;
    held_streams += change;
}

unsigned gp_queues_held_spell(void)
{
    return spells;
}

bool gp_any_queue_is_held(void)
{
    return held_streams > 0;
}

bool gp_queues_are_held(void)
{
    return held_streams >= hardware_queues;
}

bool gp_context_is_capturing(void)
{
    CUstreamCaptureStatus capture;
    return gp_cu.stream_is_capturing(NULL, &capture) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

static gp_answer_t await_all_work(gp_context_t *context, uint64_t deadline)
{
    CUevent *event = &context->idle.event;
    if (gp_context_is_capturing() ||
        (!*event && gp_cu.event_create(event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) ||
        gp_cu.context_record(context->handle, *event) != CUDA_SUCCESS)
        return GP_UNKNOWN;
    for (bool late = false; !late;) {
        late = gp_now() >= deadline;
        if (gp_cu.event_query(*event) != CUDA_ERROR_NOT_READY)
            return GP_YES;
    }
    return GP_NO;
}

gp_answer_t gp_context_await_idle(gp_context_t *context, uint64_t patience_ns)
{
    if (context->holds)
        return GP_NO;
    if (!gp_cu.context_record || gp_thread_is_own())
        return context->idle.last == GP_NO ? GP_NO : GP_UNKNOWN;
    const bool patient = patience_ns && !gp_backoff_lasts(&context->idle.waiting);
    if (!patience_ns && gp_backoff_lasts(&context->idle.looking))
        return GP_NO;
    if (gp_context_enter(context) != CUDA_SUCCESS)
        return GP_UNKNOWN;
    const uint64_t longest = patient ? patience_ns : SHORTEST_WAIT_NS;
    const gp_answer_t idle = await_all_work(context, gp_now() + longest);
    gp_context_leave();
    context->idle.last = idle;
    if (idle == GP_NO)
        gp_backoff_begin(patient ? &context->idle.waiting : &context->idle.looking, gp_now(),
                         longest);
    return idle;
}
