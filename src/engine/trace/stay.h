/* Times the program's calls of MPI, thread by thread, and shows in the receipt file which call each
 * thread is in. Call without the lock, unless a function says otherwise. */
#ifndef GP_ENGINE_TRACE_STAY_H
#define GP_ENGINE_TRACE_STAY_H

#include "engine/core/job.h"

typedef struct gp_stay_timer {
    struct gp_thread *thread; /* NULL for a call that is not timed */
} gp_stay_timer_t;

/* Times a call from here to the end of the block. If another begins meanwhile, this one is
 * forgotten: it may be running a callback, or have been left by a longjmp. */
#define GP_TIME_CALL(call, caller)                                    \
    gp_stay_timer_t stay_timer __attribute__((cleanup(gp_stay_end))); \
    gp_stay_begin(&stay_timer, call, caller)

void gp_stay_begin(gp_stay_timer_t *timer, gp_call_t call, const void *caller);
void gp_stay_end(gp_stay_timer_t *timer);
/* For a call that meant to put its time in its receipt, and then cannot. */
void gp_stay_began_at(const gp_stay_timer_t *timer, uint64_t start_ns);

/* For a call whose last piece of work has read the clock: it is timed up to there. */
void gp_call_ends_at(uint64_t now);

/* gp_now, or if this thread is in that call, the reading that it began with. */
uint64_t gp_call_began(gp_call_t call);

/* These two say more of the call that this thread is in. */
void gp_stay_is_collective(uint64_t comm, int number);
void gp_stay_is_probe(uint64_t comm, int peer, int tag);

uint16_t gp_thread_number_of_many(void);

/* 0 where MPI has one thread at a time, and for gpupath's own threads. */
static inline uint16_t gp_thread_number(void)
{
    return gp_engine.threaded ? gp_thread_number_of_many() : 0;
}

/* Once `threaded` is set. */
void gp_stays_open(void);
void gp_stays_close(void);

#endif
