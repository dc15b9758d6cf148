#include "engine/progress/progress.h"

#include "base/clock.h"
#include "base/status.h"
#include "base/thread.h"
#include "cuda/stall.h"
#include "engine/control/absence.h"
#include "engine/control/control.h"
#include "engine/control/endpoint.h"
#include "engine/core/lock.h"
#include "engine/pt2pt/bypass.h"
#include "engine/pt2pt/complete.h"
#include "engine/pt2pt/deferred.h"
#include "engine/pt2pt/handover.h"
#include "engine/pt2pt/match.h"
#include "engine/pt2pt/outbox.h"
#include "engine/pt2pt/packing.h"
#include "engine/pt2pt/receive.h"
#include "engine/pt2pt/rndv_recv.h"
#include "engine/pt2pt/rndv_send.h"

#include <sched.h>
#include <stdatomic.h>

/* A pass costs as much as MPI's own, so host traffic pays for one only now and then. */
enum { IDLE_SPINS_PER_PASS = 64 };

typedef int hook_t(void);
typedef int hook_call_t(hook_t *hook);

static bool moving;
static unsigned idle_spins, open_passes;
static uint64_t held_since;

static bool (*advance_collectives)(void);
static bool hooked;
static void (*stop_other_thread)(void);
static pthread_t thread;
static atomic_bool thread_wanted;

static bool holds_launch(void)
{
    uint64_t longest = gp_counters.expected ? gp_control_worth_holding() : 0;
    if (longest && !held_since)
        held_since = gp_now();
    return longest && gp_now() - held_since < longest;
}

static void flush(void)
{
    held_since = 0;
    gp_control_flush();
}

static bool pass(bool again_soon)
{
    /* So that the report of a job that hangs can say for how long. */
    enum { PASSES_PER_SIGN_OF_LIFE = 256 };
    static unsigned passes;
    if (++passes % PASSES_PER_SIGN_OF_LIFE == 0) {
        gp_writer_mark_alive(gp_engine.writer, gp_now() - gp_engine.started_ns);
        gp_outboxes_sweep();
    }
    open_passes++;
    gp_endpoints_show_pass(true);
    gp_control_receive(again_soon);
    gp_match_progress();
    gp_receive_progress();
    bool collecting = advance_collectives();
    if (gp_engine.unflushed && !(again_soon && holds_launch()))
        flush();
    gp_rndv_recv_progress();
    const bool unpacking = gp_packing_progress(GP_UNPACK);
    gp_requests_progress();
    gp_deferred_progress();
    gp_absences_progress();
    gp_bypass_progress();
    bool offering = gp_rndv_send_progress();
    moving = gp_control_progress() || offering || collecting || unpacking;
    gp_endpoints_show_pass(false);
    open_passes--;
    return moving;
}

bool gp_progress(void)
{
    return pass(false);
}

static void progress_if_due(bool spinning)
{
    bool busy = moving || gp_counters.awaited;
    if (busy || ++idle_spins % IDLE_SPINS_PER_PASS == 0)
        pass(busy && spinning);
}

void gp_progress_spin(void)
{
    progress_if_due(true);
    gp_lock_yield();
}

void gp_progress_await_gpu(size_t bytes_up)
{
    while (!open_passes && gp_lock_depth == 1 &&
           (bytes_up ? gp_write_would_stall(bytes_up) : gp_gpu_is_stalled())) {
        gp_unlock();
        gp_nap();
        gp_lock();
    }
}

bool gp_progress_is_owed(void)
{
    return gp_engine.owed && gp_progress_has_stopped();
}

bool gp_progress_has_thread(void)
{
    return thread_wanted;
}

bool gp_progress_has_stopped(void)
{
    return !hooked && !thread_wanted;
}

/* Open MPI calls this from its own waiting loops, and so also from the engine's calls to it. */
static int progress_hook(void)
{
    if (gp_lock_if_idle()) {
        progress_if_due(false);
        gp_unlock();
    }
    return 0;
}

void gp_progress_in_passing(void)
{
    if (hooked)
        progress_hook();
}

/* A thread of the program's that has the lock makes progress by itself. */
static void progress_thread(void)
{
    enum { NAPS_BEFORE_SLEEP = 200 };
    for (unsigned naps = 0; thread_wanted;) {
        bool busy = false;
        if (gp_lock_if_idle()) {
            const gp_traffic_t before = gp_control_traffic();
            gp_handover_adopt_context();
            busy = gp_progress();
            if (busy || gp_counters.expected || gp_counters.awaited ||
                gp_control_traffic().received != before.received)
                naps = 0;
            gp_unlock();
        }
        if (busy) {
            sched_yield();
        } else if (naps < NAPS_BEFORE_SLEEP) {
            naps++;
            gp_nap();
        } else {
            nanosleep(&(struct timespec){.tv_nsec = GP_MILLISECOND}, NULL);
        }
    }
}

/* The hook is internal to Open MPI, so it is used only on the versions that are tested. */
static hook_call_t *find_hook_call(const char *name)
{
    int release = gp_open_mpi_release();
    return release == 401 || release == 500 ? gp_mpi_symbol(name) : NULL;
}

bool gp_progress_needs_thread(void)
{
    return gp_engine.settings.progress == GP_PROGRESS_THREAD ||
           !find_hook_call("opal_progress_register") || !find_hook_call("opal_progress_unregister");
}

gpupath_status_t gp_progress_start(int thread_level, bool (*collectives)(void))
{
    advance_collectives = collectives;
    gp_engine.threaded = thread_level == MPI_THREAD_MULTIPLE;
    gp_lock_open(flush);
    hooked = !gp_progress_needs_thread();
    if (hooked)
        find_hook_call("opal_progress_register")(progress_hook);
    /* Without the interposer every call is a blocking one, and makes its own progress. */
    if (hooked || !gp_engine.interposed)
        return GPUPATH_OK;
    if (!gp_engine.threaded)
        return gp_fail(
            GPUPATH_ERR_UNAVAILABLE,
            "the progress thread needs MPI_THREAD_MULTIPLE, which this MPI does not give");
    thread_wanted = true;
    return gp_thread_start(&thread, progress_thread, "gpupath-mpi");
}

void gp_progress_before_stop(void (*stop)(void))
{
    stop_other_thread = stop;
}

void gp_progress_stop(void)
{
    if (stop_other_thread)
        stop_other_thread();
    stop_other_thread = NULL;
    if (atomic_exchange(&thread_wanted, false))
        pthread_join(thread, NULL);
    if (hooked)
        find_hook_call("opal_progress_unregister")(progress_hook);
    hooked = false;
    gp_lock_stop_lending();
}
