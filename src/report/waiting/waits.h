/* Each rank's time in MPI, the part of it spent waiting for other ranks, and where that waiting
 * began. It is about the whole run, whatever the filter. doc/waiting.md gives the method. */
#ifndef GP_REPORT_WAITING_WAITS_H
#define GP_REPORT_WAITING_WAITS_H

#include "report/clocks.h"
#include "report/groups.h"

/* The part of one stay before the last rank that it needed had come. Ranks are given as the places
 * of their files in the run. */
typedef struct __attribute__((packed, aligned(4))) gp_wait {
    uint64_t end_ns : 60;
    uint64_t selected : 1;    /* the filter has its transfer */
    uint64_t starts_rank : 1; /* nothing had ended on this rank before */
    uint64_t op : 2;          /* of the side that waited */
    float ns, bytes;
    union {
        float window_ns; /* until it is traced: how long before its end the two ranks last met */
        float passed_ns; /* afterwards: the part that the late rank's own waiting explains */
    };
    int32_t late;
    uint32_t origin;          /* the wait whose late rank is to blame for that part */
    uint16_t site, late_site; /* at which each side posted the transfer */
    uint16_t call_site;       /* of the call that waited */
    uint8_t path, size_class;
} gp_wait_t;

/* Whether it counts a second time, at the call that posted its transfer. */
static inline bool gp_wait_counts_at_transfer(const gp_wait_t *wait, const gp_source_t *source)
{
    return wait->selected && source->file->header.flags & GP_FILE_HAS_STAYS;
}

typedef struct gp_rank_time {
    uint64_t mpi_ns, wait_ns, caused_ns;
    uint64_t untraced_ns; /* in calls on communicators, windows and files */
    gp_job_clock_t clock;
    size_t first_wait, wait_count;
    uint16_t thread; /* the one that the times are of */
    unsigned threads;
    uint8_t gpu;
} gp_rank_time_t;

typedef struct gp_waits {
    gp_rank_time_t *ranks; /* by file */
    gp_wait_t *all;        /* rank by rank, in order of time */
    size_t count, rank_count;
} gp_waits_t;

/* It also adds the times to the groups of calls, sites and regions. */
gp_waits_t gp_waits_read(gp_report_t *report, gp_groups_t *groups);
void gp_waits_free(gp_waits_t *waits);

/* Follows each wait back, and sets each rank's `caused_ns`. */
void gp_waits_trace(gp_waits_t *waits);

/* A traced wait has two parts, each with the wait in which its lateness began. */
typedef struct gp_blame {
    const gp_wait_t *root;
    uint64_t ns;
} gp_blame_t;

static inline gp_blame_t gp_wait_blame(const gp_waits_t *waits, const gp_wait_t *wait, int part)
{
    return part ? (gp_blame_t){&waits->all[wait->origin], (uint64_t)wait->passed_ns}
                : (gp_blame_t){wait, (uint64_t)wait->ns - (uint64_t)wait->passed_ns};
}

/* Of its larger part. */
static inline const gp_wait_t *gp_wait_root(const gp_waits_t *waits, const gp_wait_t *wait)
{
    return gp_wait_blame(waits, wait, wait->passed_ns > wait->ns / 2).root;
}

/* The next link of its chain: the late rank's own wait, or where that is not known the origin. NULL
 * if none of it was passed on. */
const gp_wait_t *gp_wait_before(const gp_waits_t *waits, const gp_wait_t *wait);

/* Until when every rank kept its single receipts, as its own clock has it. */
uint64_t gp_waits_horizon(const gp_report_t *report);

#endif
