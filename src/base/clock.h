#ifndef GP_BASE_CLOCK_H
#define GP_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define GP_MILLISECOND UINT64_C(1000000)
#define GP_SECOND      UINT64_C(1000000000)

static inline uint64_t gp_clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * GP_SECOND + (uint64_t)now.tv_nsec;
}

/* Monotonic nanoseconds. */
static inline uint64_t gp_now(void)
{
    return gp_clock_read(CLOCK_MONOTONIC);
}

/* Whether something that began at `began`, and is found ended `now`, really ended about now. */
static inline bool gp_was_watched(uint64_t began, uint64_t last_looked, uint64_t now)
{
    enum { LONGEST_GLANCE_NS = 10000 };
    return now - (last_looked > began ? last_looked : began) <
           LONGEST_GLANCE_NS + (now - began) / 4;
}

/* For a polling loop that has nothing to do, and should not hold a core. */
static inline void gp_nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

#endif
