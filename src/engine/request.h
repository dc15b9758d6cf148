/* A send or receive in flight, and its receipt. Functions need the lock unless they say not. */
#ifndef GP_ENGINE_REQUEST_H
#define GP_ENGINE_REQUEST_H

#include "base/list.h"
#include "base/status.h"
#include "engine/comm.h"
#include "engine/datatype.h"
#include "transport/transport.h"

typedef enum gp_stage {
    GP_STAGE_SENDING,
    GP_STAGE_POSTED, /* a receive that MPI has not been seen to complete */
    GP_STAGE_EMPTY,  /* it completed empty, and awaits its note */
    GP_STAGE_HELD,   /* matched by a probe; it has no buffer yet */
    GP_STAGE_MOVING, /* a transport has it */
    GP_STAGE_DONE,
    GP_STAGE_PAIR,      /* stands for a receive and a send */
    GP_STAGE_PERSISTENT /* stands for the request that its last start posted, if any */
} gp_stage_t;

/* An error that is yet to be given to the program. */
typedef struct gp_error {
    int code;
    MPI_Comm comm; /* whose handler to call; MPI_COMM_NULL if there is no need */
    char *why;
} gp_error_t;

#define GP_NO_ERROR ((gp_error_t){MPI_SUCCESS, MPI_COMM_NULL, NULL})

typedef struct gp_request {
    /* What the program holds: a generalized request that never completes. It is unique and
     * converts to Fortran, and a call that bypassed gpupath would wait, not report false success.
     */
    MPI_Request handle;

    gp_list_t node; /* in the list of orphans or of spares */
    gp_stage_t stage;
    gp_message_t message;
    gp_comm_t *comm;
    gp_view_t view;
    MPI_Request inner;
    MPI_Status status;
    gp_error_t error;
    gp_transfer_t transfer;
    bool holds_type;

    bool recorded;
    gp_receipt_t receipt;
    gp_ticket_t ticket;
    uint64_t ended_ns; /* if the data had left before the request was seen to complete */

    /* Sends. */
    unsigned unfinished; /* unsent pieces of the note, and the result if one is due */
    void *copy;

    /* Receives. */
    uint64_t order;
    gp_list_t listed;
    struct gp_envelope *envelope;
    struct gp_landing *landing;
    struct gp_arrival *arrival;

    struct gp_request *parts[2];
} gp_request_t;

gp_request_t *gp_request_create(gp_stage_t stage, const gp_message_t *message, gp_comm_t *comm);
void gp_request_destroy(gp_request_t *request);
/* Gives it its buffer, and a CUDA context if that needs one. On failure its error is set. */
bool gp_request_bind(gp_request_t *request, const gp_view_t *view);
MPI_Request gp_request_handle(gp_request_t *request);
/* NULL for a handle of MPI's own. */
gp_request_t *gp_request_find(MPI_Request handle);

/* Opens its receipt. Call in the order in which MPI matches. `began` is from before MPI was given
 * it, since MPI may move a whole message inside that call. */
void gp_request_record(gp_request_t *request, gp_op_t op, uint64_t began);
void gp_request_set_path(gp_request_t *request, gp_path_t path, gp_reason_t reason);
void gp_request_set_outcome(gp_request_t *request, const gp_outcome_t *outcome);
void gp_request_fail(gp_request_t *request, int code, const char *format, ...) GP_PRINTF(3);
void gp_request_fail_cuda(gp_request_t *request, const char *doing, CUresult result);
/* Tests the inner request, keeping its status and any error. */
bool gp_request_test_inner(gp_request_t *request);
/* Closes its receipt; the stage becomes DONE. */
void gp_request_complete(gp_request_t *request);

/* Looks at this request alone; returns whether it is complete. */
bool gp_request_poll(gp_request_t *request);
/* Spins, with progress, until it is. */
void gp_request_wait(gp_request_t *request);
bool gp_request_is_active(const gp_request_t *request);
/* These leave MPI_ERROR alone, as calls that complete one request must. */
void gp_status_copy(const MPI_Status *from, MPI_Status *to);
void gp_request_get_status(const gp_request_t *request, MPI_Status *status);
/* Destroys a complete request, or makes a persistent one inactive, and returns its error. */
gp_error_t gp_request_retire(gp_request_t *request);
/* Leaves it to finish by itself. */
void gp_request_abandon(gp_request_t *request);

void gp_requests_progress(void);
/* Looks at every abandoned request once. */
void gp_requests_reap(void);
void gp_requests_close(void);

/* Calls the handler if that is still to do, and returns the code. Call without the lock. */
int gp_error_raise(gp_error_t error);

#endif
