/* A receive, from posting it to filling the program's buffer. Needs the lock. */
#ifndef GP_ENGINE_RECEIVE_H
#define GP_ENGINE_RECEIVE_H

#include "engine/pull.h"

/* Gives a bound receive to MPI, for a message of `bytes` that a probe has matched. False with the
 * error set. */
bool gp_receive_start(gp_request_t *receive, MPI_Message *matched, size_t bytes);
/* The same for a deferred one, whose message has not come. False, with no error, if there is no
 * room. */
bool gp_receive_start_late(gp_request_t *receive);
/* Posts and lists a bound request. If its error is set afterwards, nothing was posted. */
void gp_receive_post(gp_request_t *receive);

/* Sets the error; its status must name the sender. */
void gp_receive_truncated(gp_request_t *receive, size_t bytes_sent);
/* MPI delivered an ordinary message, or the receive was cancelled. */
void gp_receive_landed(gp_request_t *receive);
/* MPI delivered a placeholder, and this is its note. Takes the arrival over. */
void gp_receive_deliver(gp_request_t *receive, gp_arrival_t *arrival);
void gp_receive_pulled(gp_arrival_t *arrival);

#endif
