#include "engine/pt2pt/state.h"

#include "base/status.h"
#include "engine/core/counters.h"

#define TO(name) (1U << GP_REQ_##name)

static const uint16_t moves[GP_KINDS][GP_REQ_STATES] = {
    [GP_KIND_SEND] = {[GP_REQ_FREE] = TO(NEW),
                      [GP_REQ_NEW] = TO(IN_MPI) | TO(WAIT_FIN) | TO(DONE),
                      [GP_REQ_WAIT_FIN] = TO(IN_MPI) | TO(PACKING),
                      [GP_REQ_PACKING] = TO(WAIT_FIN),
                      [GP_REQ_IN_MPI] = TO(DONE),
                      [GP_REQ_DONE] = TO(FREE)},
    [GP_KIND_RECEIVE] = {[GP_REQ_FREE] = TO(NEW),
                         /* Straight to FREE if MPI refuses it. */
                         [GP_REQ_NEW] =
                             TO(POSTED) | TO(DEFERRED) | TO(PROBED) | TO(WAIT_HEADER) | TO(FREE),
                         [GP_REQ_DEFERRED] = TO(POSTED),
                         [GP_REQ_PROBED] = TO(POSTED) | TO(MOVING),
                         [GP_REQ_POSTED] = TO(WAIT_HEADER) | TO(DONE),
                         [GP_REQ_WAIT_HEADER] = TO(MOVING),
                         [GP_REQ_MOVING] =
                             TO(CLAIMED) | TO(WAIT_REPACK) | TO(WAIT_EAGER) | TO(DONE),
                         [GP_REQ_CLAIMED] = TO(MOVING),
                         [GP_REQ_WAIT_REPACK] = TO(MOVING),
                         [GP_REQ_WAIT_EAGER] = TO(MOVING),
                         [GP_REQ_DONE] = TO(FREE)},
    [GP_KIND_PAIR] = {[GP_REQ_FREE] = TO(NEW), [GP_REQ_NEW] = TO(FREE)},
    [GP_KIND_PERSISTENT] = {[GP_REQ_FREE] = TO(NEW), [GP_REQ_NEW] = TO(FREE)},
};

enum {
    AWAITING = TO(WAIT_FIN) | TO(PACKING) | TO(WAIT_HEADER) | TO(MOVING) | TO(CLAIMED) |
               TO(WAIT_REPACK) | TO(WAIT_EAGER),
    UNMATCHED = TO(POSTED) | TO(WAIT_HEADER)
};

bool gp_state_may_change(gp_request_kind_t kind, gp_request_state_t from, gp_request_state_t to)
{
    return moves[kind][from] >> to & 1;
}

/* What a count of the requests in `states` gains: 1, 0, or -1 as it wraps. */
static size_t gain(unsigned states, gp_request_state_t from, gp_request_state_t to)
{
    return (size_t)(states >> to & 1) - (states >> from & 1);
}

void gp_state_change(gp_machine_state_t *machine, gp_request_state_t to, bool has_bounce)
{
#define TEXT(name) #name,
    static const char *const names[] = {GP_REQUEST_STATES(TEXT)};
    const gp_request_state_t from = machine->state;
    const bool expected = has_bounce && UNMATCHED >> to & 1;
    if (!gp_state_may_change(machine->kind, from, to))
        gp_die("internal error: a request cannot go from %s to %s", names[from], names[to]);
    gp_counters.requests += machine->kind == GP_KIND_PERSISTENT ? 0 : gain(~TO(FREE), from, to);
    gp_counters.expected += (size_t)expected - machine->expected;
    gp_counters.awaited += gain(AWAITING, from, to);
    gp_counters.claimed += gain(TO(CLAIMED), from, to);
    machine->state = to;
    machine->expected = expected;
}
