/* The state machine of sends and receives. It owns each request's state and the engine's counters,
 * and knows nothing of MPI. Needs the lock.
 *
 * Every request goes FREE -> NEW when it is made, and back to FREE when it is retired.
 *
 * A send:
 *
 *   NEW --- data for MPI, or a placeholder and an eager header --------------> IN_MPI --> DONE
 *    |                                                                           ^         ^
 *    +--- placeholder and RTS --> WAIT_FIN --- FIN; or the sender wins the ------+         |
 *    |                             |   ^       claim, and sends the payload                |
 *    |                      REPACK v   | REPACKED                                          |
 *    |                            PACKING                                                  |
 *    +--- it could not be posted ----------------------------------------------------------+
 *
 * A receive:
 *
 *   NEW --> DEFERRED  (no bounce buffer to spare)
 *    |         v
 *    +------> POSTED --- data from MPI, an error or a cancel -----------------------> DONE
 *    |         ^  |                                                                    ^
 *    +--> PROBED  | placeholder                                                        |
 *    |       |    v                                                                    |
 *    +-------|-> WAIT_HEADER                                                           |
 *            v    v header, in matching order                                          |
 *           MOVING --- the payload is in the buffer, and any FIN has been sent --------+
 *            ^ |
 *            | +--> WAIT_REPACK  the transport cannot read the sender's buffer as it lies
 *            | +--> WAIT_EAGER   the sender will revoke the RTS, or a prefetch is under way
 *            +--------- each of these returns to MOVING
 *
 * While the GPU is stalled (cuda/stall.h), a receive that is to leave POSTED for DONE, or any state
 * for its first copy in MOVING, stops on the way in WAIT_GPU.
 *
 * A collective goes NEW --> MOVING --> DONE. A pair, which stands for a send and a receive, and a
 * persistent request stay NEW. */
#ifndef GP_ENGINE_PT2PT_STATE_H
#define GP_ENGINE_PT2PT_STATE_H

#include "engine/core/counters.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum gp_request_kind {
    GP_KIND_SEND,
    GP_KIND_RECEIVE,
    GP_KIND_PAIR,
    GP_KIND_COLLECTIVE,
    GP_KIND_PERSISTENT, /* stands for the request that its last start posted, if any */
    GP_KINDS
} gp_request_kind_t;

/* clang-format off */
#define GP_REQUEST_STATES(X)                                                                      \
    X(FREE) X(NEW) X(IN_MPI) X(WAIT_FIN) X(PACKING) X(DEFERRED) X(PROBED) X(POSTED) X(WAIT_HEADER) \
    X(MOVING) X(WAIT_REPACK) X(WAIT_EAGER) X(WAIT_GPU) X(DONE)
/* clang-format on */

#define GP_STATE_NAME(name) GP_REQ_##name,
typedef enum gp_request_state { GP_REQUEST_STATES(GP_STATE_NAME) GP_REQ_STATES } gp_request_state_t;

typedef struct gp_machine_state {
    gp_request_kind_t kind;
    gp_request_state_t state;
    bool expected; /* it is counted as such */
} gp_machine_state_t;

#define GP_STATE_BIT(name) (1U << GP_REQ_##name)

/* By kind and state, a bit for each state that may follow. */
extern const uint16_t gp_state_moves[GP_KINDS][GP_REQ_STATES];

_Noreturn void gp_state_refuse(gp_request_state_t from, gp_request_state_t to);

static inline bool gp_state_may_change(gp_request_kind_t kind, gp_request_state_t from,
                                       gp_request_state_t to)
{
    return gp_state_moves[kind][from] >> to & 1;
}

/* What a count of the requests in `states` gains: 1, 0, or -1 as it wraps. */
static inline size_t gp_state_gain(unsigned states, gp_request_state_t from, gp_request_state_t to)
{
    return (size_t)(states >> to & 1) - (states >> from & 1);
}

/* Ends the process if the diagram has no such move. `on_gpu` says whether the request is a posted
 * receive into GPU memory. It is inline because `to` is mostly a constant. */
static inline void gp_state_change(gp_machine_state_t *machine, gp_request_state_t to, bool on_gpu)
{
    const unsigned unmatched = GP_STATE_BIT(POSTED) | GP_STATE_BIT(WAIT_HEADER);
    const unsigned awaiting = GP_STATE_BIT(WAIT_FIN) | GP_STATE_BIT(PACKING) |
                              GP_STATE_BIT(WAIT_HEADER) | GP_STATE_BIT(MOVING) |
                              GP_STATE_BIT(WAIT_REPACK) | GP_STATE_BIT(WAIT_EAGER) |
                              GP_STATE_BIT(WAIT_GPU);
    const gp_request_state_t from = machine->state;
    const bool expected = on_gpu && unmatched >> to & 1;
    if (!gp_state_may_change(machine->kind, from, to))
        gp_state_refuse(from, to);
    if (machine->kind != GP_KIND_PERSISTENT)
        gp_counters.requests += gp_state_gain(~GP_STATE_BIT(FREE), from, to);
    gp_counters.expected += (size_t)expected - machine->expected;
    gp_counters.awaited += gp_state_gain(awaiting, from, to);
    machine->state = to;
    machine->expected = expected;
}

#endif
