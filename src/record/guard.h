/* A store to a mapped file raises SIGBUS if the file was cut or removed on another node, or if a
 * copy-on-write disk is full in spite of the space reserved. That must not end the program. */
#ifndef GP_RECORD_GUARD_H
#define GP_RECORD_GUARD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Runs in the signal handler. If it returns true, the page becomes private memory. */
typedef bool gp_guard_claim_t(void *owner, const void *address);

/* One at a time. Any other SIGBUS goes to whatever handled it before. */
void gp_guard_open(gp_guard_claim_t *claim, void *owner);
void gp_guard_close(void);

/* The program may since have set a handler of its own, or blocked the signal in this thread. That
 * takes system calls to undo, so it is done only once `now` has reached the thread's next turn. */
void gp_guard_renew(uint64_t now);

/* That of the thread which stored last, since a thread's own variable costs a call to reach. */
extern struct gp_guard_turn {
    pthread_t thread;
    uint64_t due;
} gp_guard_turn;
void gp_guard_take_turn(uint64_t now);

/* Before stores to the file, which one thread makes at a time. `now` counts from any fixed moment.
 */
static inline void gp_guard_keep(uint64_t now)
{
    if (now >= gp_guard_turn.due || !pthread_equal(gp_guard_turn.thread, pthread_self()))
        gp_guard_take_turn(now);
}

#endif
