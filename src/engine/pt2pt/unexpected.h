/* A header that has arrived. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_UNEXPECTED_H
#define GP_ENGINE_PT2PT_UNEXPECTED_H

#include "engine/control/protocol.h"
#include "engine/pt2pt/request.h"

typedef struct gp_unexpected {
    gp_list_t node; /* in its envelope, until it is matched */
    gp_header_t header;
    gp_transfer_t transfer;
    gp_request_t *receive;
    struct gp_cost_entry *cost_entry;

    /* A small offer may become an eager header: its sender revokes it, or if it is impatient and
     * nobody matches it, it is fetched. It is `buffering` while a receive must wait for that. */
    gp_list_t prefetch;
    uint64_t deadline;
    bool buffering;
    char *payload;

    /* From here on nothing is cleared. */
    gp_rts_t rts;
    gp_shape_t to_shape;
    char short_payload[256];
} gp_unexpected_t;

gp_unexpected_t *gp_unexpected_create(int rank, const gp_header_t *header);
void gp_unexpected_destroy(gp_unexpected_t *unexpected);

/* False if its sender has revoked it. */
bool gp_unexpected_take_claim(gp_unexpected_t *unexpected);
/* Tells its sender, if that is news, whether this rank could have fetched it unaided. */
void gp_unexpected_advise_sender(const gp_unexpected_t *unexpected, bool could);
void gp_unexpected_stop_waiting(gp_unexpected_t *unexpected);
/* The unexpected message that a sender has revoked, now with its payload. */
gp_unexpected_t *gp_unexpected_revoked(int rank, const gp_revocation_t *revocation);
/* An impatient one that no receive has matched in time, with room for its payload; or NULL. */
gp_unexpected_t *gp_unexpected_take_overdue(void);

void gp_unexpected_close(void);

#endif
