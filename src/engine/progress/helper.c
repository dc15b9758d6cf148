#include "engine/progress/helper.h"

#include "base/clock.h"
#include "base/status.h"
#include "base/thread.h"
#include "engine/control/control.h"
#include "engine/core/lock.h"
#include "engine/pt2pt/rndv_recv.h"
#include "engine/pt2pt/rndv_send.h"
#include "transport/socket.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>

/* It stays awake so long after a control message, which covers the copy of a chunk. */
enum { AWAKE_NS = 500000, TEND_EVERY_MS = 20 };

static pthread_t thread;
static atomic_bool wanted;
static gp_context_t *_Atomic suspect;
static uint64_t awake_until; /* 0 while it sleeps */

static int wake(int rank, uint64_t id)
{
    (void)rank, (void)id;
    awake_until = gp_max(awake_until, 1);
    return -1;
}

/* If the lock is not to be had, the program is back, or there is nothing to help with. */
static void help(void)
{
    if (!gp_lock_borrow()) {
        awake_until = 0;
        return;
    }
    const gp_traffic_t before = gp_control_traffic();
    gp_control_receive(true);
    bool busy = gp_rndv_recv_resume();
    if (gp_engine.unflushed)
        gp_control_flush();
    busy |= gp_rndv_send_progress();
    busy |= gp_control_progress();
    const gp_traffic_t after = gp_control_traffic();
    gp_lock_give_back();

    const uint64_t now = gp_now();
    if (after.sent != before.sent || after.received != before.received)
        awake_until = now + AWAKE_NS;
    if (!busy || now >= awake_until)
        awake_until = 0;
    else
        sched_yield();
}

static void examine_suspect(void)
{
    gp_context_t *context = atomic_exchange(&suspect, NULL);
    if (context && context->holds)
        gp_context_look_for_fault(context);
}

static void run(void)
{
    for (uint64_t tend_at = 0; wanted;) {
        gp_socket_serve(awake_until ? 0 : TEND_EVERY_MS);
        if (awake_until)
            help();
        if (gp_now() >= tend_at) {
            gp_control_tend();
            examine_suspect();
            tend_at = gp_now() + TEND_EVERY_MS * GP_MILLISECOND;
        }
    }
}

void gp_helper_start(void)
{
    static bool tried;
    if (tried)
        return;
    tried = true;
    wanted = true;
    gp_socket_listen(GP_DATAGRAM_WAKE, wake);
    if (!gp_socket_open(gp_engine.rank, gp_engine.ranks))
        gp_set_cause("cannot make a Unix socket: %s", strerror(errno));
    else if (gp_thread_start(&thread, run, "gpupath-helper") == GPUPATH_OK)
        return;
    gp_log("transfers will advance only while this rank is in MPI: %s", gp_cause());
    wanted = false;
    gp_socket_close();
}

void gp_helper_examine(gp_context_t *context)
{
    gp_helper_start();
    atomic_compare_exchange_strong(&suspect, &(gp_context_t *){NULL}, context);
}

void gp_helper_stop(void)
{
    if (!atomic_exchange(&wanted, false))
        return;
    gp_socket_tell(gp_engine.rank, GP_DATAGRAM_NOTHING, 0);
    pthread_join(thread, NULL);
    gp_socket_close();
}
