/* Where sends and receives enter the engine. */
#ifndef GP_ENGINE_CALLS_POST_H
#define GP_ENGINE_CALLS_POST_H

#include "engine/pt2pt/request.h"

typedef struct gp_checked {
    const gp_message_t *message;
    gp_comm_t *comm;
    gp_view_t view;
    bool from_copy;
    /* For a message that is posted on another thread's behalf. */
    bool keeps_receipt;
    uint16_t site;
    struct gp_letter *letter;
} gp_checked_t;

/* As the gp_check functions. `message` may be NULL. Call without the lock. */
int gp_post_check(const gp_message_t *message, gp_op_t op, gp_checked_t *checked);
/* If it is `unposted`, it is only to be retired. Needs the lock. */
gp_request_t *gp_post_start(gp_op_t op, const gp_checked_t *checked);
/* Keeps the datatype if the request will need it after the call returns. Needs the lock. */
void gp_post_hold_type(gp_request_t *request);

/* Either message may be NULL. The first waits, the second returns a request. */
int gp_engine_exchange(const gp_message_t *send, const gp_message_t *receive, MPI_Status *status);
int gp_engine_post(const gp_message_t *send, const gp_message_t *receive, MPI_Request *request);
int gp_engine_persist(const gp_message_t *message, MPI_Request *request);
int gp_engine_start(MPI_Request *request);

#endif
