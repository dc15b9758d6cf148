#include "engine/control/doorbell.h"

#include "base/clock.h"
#include "base/status.h"
#include "engine/core/job.h"
#include "transport/socket.h"

/* A rank in MPI makes a pass far more often than the first. */
enum { LOOK_EVERY_NS = 40000, LONGEST_PAUSE_NS = 2000000 };

static void count(const gp_errand_t *errand, int change)
{
    gp_endpoint_t *endpoint = errand->endpoint;
    if (!endpoint)
        return;
    const bool turns =
        change > 0 ? !endpoint->errands[errand->kind]++ : !--endpoint->errands[errand->kind];
    gp_counters.helpable += (size_t)change;
    if (turns && errand->kind != GP_ERRAND_SEND && endpoint->in.ring)
        gp_shm_queue_show_receiving(&endpoint->in, endpoint->errands[GP_ERRAND_FETCH] ||
                                                       endpoint->errands[GP_ERRAND_ASK]);
}

void gp_errand_begin(gp_errand_t *errand, int rank, gp_errand_kind_t kind)
{
    const gp_errand_t before = *errand;
    *errand = (gp_errand_t){before.endpoint ? before.endpoint : gp_endpoint_sending(rank), kind};
    count(errand, 1);
    count(&before, -1);
}

void gp_errand_end(gp_errand_t *errand)
{
    count(errand, -1);
    errand->endpoint = NULL;
}

/* Not a send that it has yet to match: only MPI can do that. */
static bool is_awaited(const gp_endpoint_t *endpoint)
{
    return endpoint->errands[GP_ERRAND_ASK] || gp_shm_queue_has_backlog(&endpoint->in) ||
           (endpoint->errands[GP_ERRAND_SEND] && gp_shm_queue_is_receiving(&endpoint->out));
}

static void look_at(gp_endpoint_t *endpoint, uint64_t now)
{
    struct gp_doorbell *bell = &endpoint->doorbell;
    if (!bell->works || !is_awaited(endpoint)) {
        bell->pause = 0;
        return;
    }
    const uint64_t life = gp_shm_queue_reader_life(&endpoint->out) + endpoint->in.at;
    if (life != bell->life || !bell->pause || gp_shm_queue_reader_is_in_pass(&endpoint->out)) {
        *bell = (struct gp_doorbell){true, life, now, LOOK_EVERY_NS};
    } else if (now - bell->since >= bell->pause) {
        gp_socket_tell(endpoint->rank, GP_DATAGRAM_WAKE, 0);
        *bell = (struct gp_doorbell){true, life, now, gp_min(2 * bell->pause, LONGEST_PAUSE_NS)};
    }
}

void gp_doorbells_progress(void)
{
    static uint64_t next_look;
    const uint64_t now = gp_counters.awaited ? gp_now() : 0;
    if (now <= next_look)
        return;
    next_look = now + LOOK_EVERY_NS;
    GP_LIST_EACH (node, &gp_readable_endpoints)
        look_at(GP_OWNER(node, gp_endpoint_t, reading), now);
}
