/* A receive, from posting it to filling the program's buffer. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_RECEIVE_H
#define GP_ENGINE_PT2PT_RECEIVE_H

#include "engine/pt2pt/unexpected.h"

/* Gives a bound receive to MPI, for a message of `bytes` that a probe has matched. False with the
 * error set. */
bool gp_receive_start(gp_request_t *receive, MPI_Message *matched, size_t bytes);
/* The same for a deferred one, whose message has not come. False, with no error, if there is no
 * room. */
bool gp_receive_start_late(gp_request_t *receive);
/* Takes a bounce buffer for a bound receive whose message has not come; false if none can be
 * spared. */
bool gp_receive_reserve(gp_request_t *receive);
/* Then gives it to MPI. False with the error set. */
bool gp_receive_start_reserved(gp_request_t *receive);

/* Sets the error; its status must name the sender. */
void gp_receive_truncated(gp_request_t *receive, size_t bytes_sent);
/* MPI delivered an ordinary message, or the receive was cancelled. */
void gp_receive_landed(gp_request_t *receive);
/* MPI delivered a placeholder, and this is its header. Returns how many bytes the receive takes. */
size_t gp_receive_accept(gp_request_t *receive, gp_unexpected_t *unexpected);
/* These complete a receive, and destroy its unexpected message. gp_receive_take is for a payload
 * that is here already, or none; gp_receive_moved for one that a transport has moved. */
void gp_receive_take(gp_unexpected_t *unexpected, size_t bytes);
void gp_receive_moved(gp_unexpected_t *unexpected);

/* While the GPU is stalled (cuda/stall.h): a later pass calls `resume` with a copy of `argument`.
 */
void gp_receive_postpone(void (*resume)(const void *), const void *argument, size_t bytes);
/* For one that is postponed before it has begun to move. */
void gp_receive_await_gpu(gp_request_t *receive);
void gp_receive_progress(void);

#endif
