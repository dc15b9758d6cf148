/* Owns requests: their memory, their handles and their errors. state.h has the states. Functions
 * need the lock unless they say not. */
#ifndef GP_ENGINE_PT2PT_REQUEST_H
#define GP_ENGINE_PT2PT_REQUEST_H

#include "base/list.h"
#include "base/status.h"
#include "cuda/scratch.h"
#include "engine/control/doorbell.h"
#include "engine/core/comm.h"
#include "engine/core/error.h"
#include "engine/datatype/view.h"
#include "engine/pt2pt/movers.h"
#include "engine/pt2pt/state.h"
#include "engine/route/costs.h"
#include "engine/trace/receipt.h"
#include "transport/transport.h"

/* How a persistent collective answers MPI_Start and MPI_Request_free. Call without the lock. */
typedef struct gp_persistent_ops {
    int (*start)(struct gp_persistent_ops *self);
    int (*free)(struct gp_persistent_ops *self);
} gp_persistent_ops_t;

typedef struct gp_request {
    /* What the program holds: a generalized request that MPI is never asked about. It is unique,
     * and converts to Fortran. */
    MPI_Request handle;

    gp_list_t node; /* in the list of orphans or of spares */
    gp_machine_state_t machine;
    gp_message_t message;
    gp_comm_t *comm;
    gp_view_t view;
    MPI_Request inner;
    MPI_Status status;
    gp_error_t error;
    gp_transfer_t transfer;
    bool holds_type;
    bool unposted;     /* it failed before MPI took it */
    CUresult unusable; /* why its buffer's context cannot be used */
    /* The message in packed form, on the GPU or on the host, if it needs one. */
    gp_scratch_t *scratch;
    struct gp_packing *packing; /* while a copy to or from that is under way */
    void *copy;
    gp_layout_t *host_layout;
    struct gp_sighting *sighting; /* while MPI has been given its device buffer */
    struct gp_letter *letter;     /* of a stream-ordered message */

    bool recorded;
    bool keeps_receipt; /* whoever posted it will close that */
    gp_receipt_t receipt;
    gp_receipt_handle_t receipt_handle;
    uint64_t blocked_ns; /* since when the program has waited for its message */
    uint64_t ended_ns;   /* if the data had moved before the request was seen to complete */

    /* Sends. */
    unsigned unsent; /* pieces of its control messages that still need this rank's help */
    gp_errand_t errand;
    uint32_t claim;          /* its claim word, if it may be revoked */
    gp_cost_choice_t choice; /* of a small send; for a large one the receiver chooses */
    bool from_copy;          /* its buffer is about to be overwritten */
    uint8_t handover;        /* gp_handover_t */
    bool receiver_told;      /* the receiver knows that this send has failed */
    uint64_t doubts;         /* see bypass.c */

    /* Receives. */
    uint64_t order;
    gp_list_t listed; /* in its envelope; a send may be in bypass.c's list */
    gp_lesson_t lesson;
    size_t probed_bytes; /* of the message that it holds */
    struct gp_envelope *envelope;
    struct gp_bounce *bounce;
    struct gp_unexpected *unexpected;

    struct gp_request *parts[2];
    gp_persistent_ops_t *collective;
} gp_request_t;

static inline bool gp_request_is(const gp_request_t *request, gp_request_state_t state)
{
    return request->machine.state == state;
}

static inline void gp_request_set_state(gp_request_t *request, gp_request_state_t state)
{
    gp_state_change(&request->machine, state, request->bounce || request->sighting);
}

/* Whether it is a receive that has not been seen to match a message. */
static inline bool gp_request_is_unmatched(const gp_request_t *request)
{
    return gp_request_is(request, GP_REQ_POSTED) || gp_request_is(request, GP_REQ_DEFERRED);
}

static inline bool gp_request_is_persistent(const gp_request_t *request)
{
    return request->machine.kind == GP_KIND_PERSISTENT;
}

static inline bool gp_request_is_composite(const gp_request_t *request)
{
    return request->machine.kind == GP_KIND_PAIR || gp_request_is_persistent(request);
}

gp_request_t *gp_request_create(gp_request_kind_t kind, const gp_message_t *message,
                                gp_comm_t *comm);
void gp_request_destroy(gp_request_t *request);
/* Gives it its buffer, and a CUDA context if that needs one. */
void gp_request_bind(gp_request_t *request, const gp_view_t *view);
/* Whether the first `bytes` of its buffer can be used. If not, its error is set. */
bool gp_request_can_use(gp_request_t *request, size_t bytes);
MPI_Request gp_request_handle(gp_request_t *request);
/* Lets a request of MPI's own stand for it instead; with no request, no longer. */
void gp_request_alias(gp_request_t *request, MPI_Request handle);
/* NULL for a handle of MPI's own. */
gp_request_t *gp_request_find(MPI_Request handle);

/* Frees its packed copy, if it has one. */
void gp_request_free_temporary(gp_request_t *request);
void gp_request_fail(gp_request_t *request, int code, const char *format, ...) GP_PRINTF(3);
void gp_request_fail_cuda(gp_request_t *request, const char *doing, CUresult result);
/* Tests the inner request, keeping its status and any error. */
bool gp_request_test_inner(gp_request_t *request);

bool gp_request_is_active(const gp_request_t *request);
/* These leave MPI_ERROR alone, as calls that complete one request must. */
void gp_status_copy(const MPI_Status *from, MPI_Status *to);
void gp_request_get_status(const gp_request_t *request, MPI_Status *status);
/* Destroys a complete request, or makes a persistent one inactive, and returns its error. */
gp_error_t gp_request_retire(gp_request_t *request);
/* Leaves it to finish by itself, in the list of orphans. */
void gp_request_abandon(gp_request_t *request);
extern gp_list_t gp_orphans;

typedef bool gp_request_test_t(const gp_request_t *request, const void *argument);
/* Looks at every request but those of blocking calls, which is slow. */
bool gp_requests_any(gp_request_test_t *test, const void *argument);
void gp_requests_close(void);

#endif
