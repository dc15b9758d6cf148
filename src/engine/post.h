#ifndef GP_ENGINE_POST_H
#define GP_ENGINE_POST_H

#include "engine/request.h"

/* A collective's own message. NULL, with `error` set, if it could not be posted. Takes the lock. */
gp_request_t *gp_post_part(const gp_message_t *message, gp_op_t op, bool from_copy,
                           gp_error_t *error);
/* Gives a posted request to the program, or with no `handle` waits for it. Takes the lock. */
int gp_post_hand_over(gp_request_t *request, MPI_Request *handle, MPI_Status *status);
/* Keeps the datatype if the request will need it after the call returns. Needs the lock. */
void gp_post_hold_type(gp_request_t *request);

#endif
