/* A header that has arrived, with its eager payload or its RTS, until its receive is complete. As
 * in MPI, it is called unexpected, though a receive may be waiting for it already. Needs the lock.
 */
#ifndef GP_ENGINE_PT2PT_UNEXPECTED_H
#define GP_ENGINE_PT2PT_UNEXPECTED_H

#include "engine/control/protocol.h"
#include "engine/pt2pt/request.h"

typedef struct gp_unexpected {
    gp_list_t node; /* in its envelope, until it is matched */
    gp_header_t header;
    gp_transfer_t transfer;
    gp_request_t *receive;
    gp_cost_choice_t choice;
    gp_errand_t errand;
    bool repacked; /* its sender has made a second offer, and will make no third */

    /* A small RTS may become an eager header: its sender revokes it, or it is prefetched when no
     * receive has matched it by its deadline. It is `buffering` until the payload is here. */
    gp_list_t prefetch;
    uint64_t deadline;
    bool buffering;
    char *payload;

    /* From here on nothing is cleared. */
    gp_rts_t rts;
    gp_outbox_place_t place;
    gp_shape_t to_shape;
    char short_payload[256];
} gp_unexpected_t;

gp_unexpected_t *gp_unexpected_create(int rank, const gp_header_t *header);
void gp_unexpected_destroy(gp_unexpected_t *unexpected);

/* Claims a small message for this rank to copy. False if its sender has revoked it. */
bool gp_unexpected_take_claim(gp_unexpected_t *unexpected);
/* Tells the sender, if the answer has changed, whether this rank could have fetched the message
 * unaided. */
void gp_unexpected_advise_sender(const gp_unexpected_t *unexpected, bool could);
/* Cancels its prefetch. */
void gp_unexpected_stop_waiting(gp_unexpected_t *unexpected);
/* The unexpected message that a sender has revoked, now with its payload. */
gp_unexpected_t *gp_unexpected_revoked(int rank, const gp_revocation_t *revocation);
/* A message that is due to be prefetched, with room for its payload; or NULL. */
gp_unexpected_t *gp_unexpected_take_overdue(void);

void gp_unexpected_close(void);

#endif
