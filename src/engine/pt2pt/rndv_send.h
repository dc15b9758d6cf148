/* The sender's side of a message that stays in its buffer until the receiver fetches it. Needs the
 * lock. */
#ifndef GP_ENGINE_PT2PT_RNDV_SEND_H
#define GP_ENGINE_PT2PT_RNDV_SEND_H

#include "engine/control/protocol.h"
#include "engine/pt2pt/request.h"

/* Describes the transfer's buffer. */
void gp_offer_describe(gp_transfer_t *transfer, gp_offer_t *offer);
/* Offers the program's own buffer, if a kernel of the receiver's could read it as it lies. */
bool gp_offer_in_place(gp_request_t *request, gp_offered_t *offered);
/* Offers it in any case, packed first if need be. False with the error set. */
bool gp_offer_somehow(gp_request_t *request, gp_offered_t *offered);
/* Its note has gone. One with a stake is withdrawn, and sent inline, unless it is soon taken. */
void gp_offer_await(gp_request_t *request, bool blocking);

void gp_offer_on_repack(int rank, const void *message);
void gp_offer_on_result(int rank, const void *message);
/* Returns whether any needs this rank to keep looking. */
bool gp_offers_progress(void);

#endif
