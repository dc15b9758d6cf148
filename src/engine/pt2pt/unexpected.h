/* A note that has arrived. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_UNEXPECTED_H
#define GP_ENGINE_PT2PT_UNEXPECTED_H

#include "engine/control/protocol.h"
#include "engine/pt2pt/request.h"

typedef struct gp_arrival {
    gp_list_t node; /* in its envelope, until it is claimed */
    gp_note_t note;
    gp_transfer_t transfer;
    gp_request_t *receive;
    struct gp_account *account;

    /* A small offer may become an inline note: its sender withdraws it, or if it is impatient and
     * nobody claims it, it is fetched. It is `buffering` while a receive must wait for that. */
    gp_list_t impatient;
    uint64_t deadline;
    bool buffering;
    char *payload;

    /* From here on nothing is cleared. */
    gp_offered_t offered;
    gp_shape_t to_shape;
    char short_payload[256];
} gp_arrival_t;

gp_arrival_t *gp_arrival_create(int rank, const gp_note_t *note);
void gp_arrival_destroy(gp_arrival_t *arrival);

/* False if its sender has withdrawn it. */
bool gp_arrival_take_stake(gp_arrival_t *arrival);
/* Tells its sender, if that is news, whether this rank could have fetched it unaided. */
void gp_arrival_advise_sender(const gp_arrival_t *arrival, bool could);
void gp_arrival_stop_waiting(gp_arrival_t *arrival);
/* The arrival that a sender has withdrawn, now with its payload. */
gp_arrival_t *gp_arrival_withdrawn(int rank, const gp_withdrawal_t *withdrawal);
/* An impatient one that no receive has claimed in time, with room for its payload; or NULL. */
gp_arrival_t *gp_arrival_take_overdue(void);

void gp_arrivals_close(void);

#endif
