/* A note that has arrived, and fetching the payload that it offers. Needs the lock. */
#ifndef GP_ENGINE_PULL_H
#define GP_ENGINE_PULL_H

#include "engine/protocol.h"
#include "engine/request.h"

typedef struct gp_arrival {
    gp_list_t node; /* in its envelope, until it is claimed */
    gp_note_t note;
    gp_offer_t offer;
    gp_transfer_t transfer;
    gp_request_t *receive;

    /* An impatient offer that nobody claims is fetched into `payload`, and becomes an inline note.
     */
    gp_list_t impatient;
    uint64_t deadline;
    bool buffering;

    char payload[];
} gp_arrival_t;

gp_arrival_t *gp_arrival_create(int rank, const gp_note_t *note);
void gp_arrival_destroy(gp_arrival_t *arrival);

/* Plans and moves `bytes` of an offer into `to`, falling back to staging if need be. Then it
 * answers the sender, and calls gp_receive_pulled. `context` is NULL for host memory. */
void gp_pull_start(gp_arrival_t *arrival, const gp_buffer_t *to, gp_context_t *context,
                   size_t bytes);
/* Answers the sender of an offer that cannot be taken, then as above. */
void gp_pull_decline(gp_arrival_t *arrival, CUresult error);
void gp_pull_progress(void);

#endif
