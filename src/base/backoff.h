/* A pause in trying something that has just cost time for nothing. Each is longer than the last. */
#ifndef GP_BASE_BACKOFF_H
#define GP_BASE_BACKOFF_H

#include "base/clock.h"
#include "base/status.h"

typedef struct gp_backoff {
    uint64_t until, pause;
} gp_backoff_t;

/* The try that ended `now` took `lost_ns`. Later ones come to a thousandth of the time. */
static inline void gp_backoff_begin(gp_backoff_t *backoff, uint64_t now, uint64_t lost_ns)
{
    backoff->pause = gp_min(gp_max(4 * backoff->pause, 32 * lost_ns), 1024 * lost_ns);
    backoff->until = now + backoff->pause;
}

static inline bool gp_backoff_lasts(const gp_backoff_t *backoff)
{
    return backoff->until && gp_now() < backoff->until;
}

#endif
