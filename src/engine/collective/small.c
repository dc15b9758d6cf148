#include "engine/collective/small.h"

#include "base/status.h"
#include "engine/core/job.h"

enum { FIRST_PAUSE = 32, PAUSE_GROWTH = 4, LONGEST_PAUSE = 2048, QUICK_TO_FORGET = 64 };

static struct {
    unsigned slow, quick; /* in a row */
    unsigned left, last;  /* calls of this pause, and the length of it */
} pausing;

/* Mapping an allocation costs what some tens of small calls gain, so it must be one that stays. */
bool gp_small_is_familiar(uint64_t allocation)
{
    enum { USES = 8 };
    static struct recent {
        uint64_t allocation, uses;
    } recents[256];
    struct recent *recent = &recents[allocation % GP_COUNT(recents)];
    *recent = (struct recent){allocation, recent->allocation == allocation ? recent->uses + 1 : 1};
    return recent->uses > USES;
}

bool gp_small_is_paused(void)
{
    return pausing.left && pausing.left--;
}

/* A kernel waits for its turn where processes share a GPU, and behind the program's own. A copy to
 * or from the host does neither. One slow call may be chance, unless a pause has just ended. */
void gp_small_learn(size_t bytes, uint64_t ns)
{
    enum { SLOW_NS = 70000, SLOW_IN_A_ROW = 3, HOST_BYTES_PER_NS = 2 };
    const bool slow = ns > SLOW_NS + bytes / HOST_BYTES_PER_NS;
    pausing.slow = slow ? pausing.slow + 1 : 0;
    pausing.quick = slow ? 0 : pausing.quick + 1;
    if (pausing.quick == QUICK_TO_FORGET)
        pausing.last = 0;
    if (pausing.slow >= SLOW_IN_A_ROW && gp_engine.settings.learn)
        pausing.left = pausing.last =
            pausing.last ? gp_min(PAUSE_GROWTH * pausing.last, LONGEST_PAUSE) : FIRST_PAUSE;
}
