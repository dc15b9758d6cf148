/* A collective's receipt. Needs the lock. */
#ifndef GP_ENGINE_TALLY_H
#define GP_ENGINE_TALLY_H

#include "base/clock.h"
#include "base/status.h"
#include "engine/state.h"

static inline gp_ticket_t gp_tally_begin(gp_receipt_t *receipt)
{
    receipt->start_ns = gp_now() - gp_engine.started_ns;
    return gp_writer_begin(gp_engine.writer, receipt);
}

static inline void gp_tally_end(gp_receipt_t *receipt, gp_ticket_t ticket, bool failed)
{
    uint64_t elapsed = gp_now() - gp_engine.started_ns - receipt->start_ns;
    if (receipt->timing == GP_TIMING_INCLUDES_WAIT)
        receipt->move_ns = elapsed;
    receipt->wait_ns = elapsed - gp_min(elapsed, receipt->move_ns);
    receipt->state = failed ? GP_STATE_FAILED : GP_STATE_DONE;
    gp_writer_end(gp_engine.writer, ticket, receipt);
}

#endif
