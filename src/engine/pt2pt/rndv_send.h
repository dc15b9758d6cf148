/* The sender's side of a message that stays in its buffer until the receiver fetches it. Needs the
 * lock. */
#ifndef GP_ENGINE_PT2PT_RNDV_SEND_H
#define GP_ENGINE_PT2PT_RNDV_SEND_H

#include "engine/control/protocol.h"
#include "engine/pt2pt/request.h"

/* Describes the transfer's buffer. */
void gp_offer_describe(gp_transfer_t *transfer, gp_offer_t *offer);
/* Offers the program's own buffer, if a kernel of the receiver's could read it as it lies. */
bool gp_rts_in_place(gp_request_t *request, gp_rts_t *rts);
/* Offers it in any case, packed first if need be. False with the error set. */
bool gp_rts_prepare(gp_request_t *request, gp_rts_t *rts);
/* Its header has gone. One with a claim word is revoked, and sent eager, unless it is soon taken.
 */
void gp_rndv_send_await(gp_request_t *request, bool blocking);

void gp_rndv_send_on_repack(int rank, const void *message);
void gp_rndv_send_on_fin(int rank, const void *message);
/* Returns whether any needs this rank to keep looking. */
bool gp_rndv_send_progress(void);

#endif
