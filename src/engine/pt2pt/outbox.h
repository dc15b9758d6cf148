/* Stream-ordered messages by peer copy. Needs the lock.
 *
 * The thread that serves streams may not call the driver (cuda/gate.h), so nothing can be mapped
 * for one message. A stream packs what it sends into an outbox, which its neighbours have mapped
 * beforehand. The header names the place, the receiver's stream reads it, and the receiver then
 * says that the place is free. The sender has no further part, whoever receives. */
#ifndef GP_ENGINE_PT2PT_OUTBOX_H
#define GP_ENGINE_PT2PT_OUTBOX_H

#include "engine/pt2pt/unexpected.h"

/* Device memory in two halves, so that one call can be packed while the last is being read. */
typedef struct gp_outbox gp_outbox_t;

/* A stream-ordered message's part in this. Its request points to it. */
typedef struct gp_letter {
    gp_outbox_place_t place; /* it names no outbox while the message is to be staged */
    CUdeviceptr address;
    int rank;
    uint8_t memory, gpu;        /* of the program's buffer */
    const gp_context_t *reader; /* of a receive: its stream's */
    gp_outcome_t outcome;       /* of a send that has its place */
    CUresult broken;            /* of a send: its stream will never get there */
} gp_letter_t;

/* These call the driver. An outbox lasts until gp_outboxes_close; NULL if there is no room. */
gp_outbox_t *gp_outbox_create(gp_context_t *context, size_t half_bytes);
/* Asks a rank of this node to map it, once. */
void gp_outbox_offer(gp_outbox_t *outbox, int rank);
/* Maps those that other ranks have offered. */
void gp_outboxes_map(gp_context_t *context);

/* Where a half that no rank has yet to read begins; false if there is none. */
bool gp_outbox_find_half(const gp_outbox_t *outbox, size_t *offset);
/* Gives a send that place, if its receiver has mapped the outbox. */
void gp_outbox_assign(gp_outbox_t *outbox, size_t offset, gp_letter_t *letter);
/* Takes its place back, unless it has been sent. */
void gp_outbox_withdraw(gp_letter_t *letter);

/* Leaves the message for the receive's stream to read; or if it has none, copies it now. */
void gp_outbox_take(gp_request_t *receive, const gp_unexpected_t *unexpected, size_t bytes);
/* Once that stream has read it. */
void gp_outbox_release(gp_letter_t *letter);

void gp_outbox_on_message(int rank, const void *message);
/* Has other ranks unmap outboxes whose context is gone. */
void gp_outboxes_sweep(void);
void gp_outboxes_close(void);

#endif
