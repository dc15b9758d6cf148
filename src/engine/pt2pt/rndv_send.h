/* The sender's side of a rendezvous, in which a message stays in its buffer until the receiver
 * fetches it. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_RNDV_SEND_H
#define GP_ENGINE_PT2PT_RNDV_SEND_H

#include "engine/control/protocol.h"
#include "engine/pt2pt/request.h"

/* Has each transport describe the transfer's buffer, as a receiver would need it. */
void gp_offer_describe(gp_transfer_t *transfer, gp_offer_t *offer);
/* Fills in an RTS for the program's own buffer, if a kernel of the receiver's could read it as it
 * lies. */
bool gp_rts_in_place(gp_request_t *request, gp_rts_t *rts);
/* Fills in an RTS in any case, packing the data first if need be; for a nonblocking call, that is
 * only begun. False with the error set. */
bool gp_rts_prepare(gp_request_t *request, bool blocking, gp_rts_t *rts);
/* Call as the send's RTS leaves. A small send must not depend on its receiver, so one that is not
 * soon claimed is revoked, and its payload sent eagerly.
 */
void gp_rndv_send_await(gp_request_t *request, bool blocking);

void gp_rndv_send_on_repack(int rank, const void *message);
void gp_rndv_send_on_fin(int rank, const void *message);
/* Revokes overdue sends and ends copies to scratch. Returns whether any send needs this rank to
 * look again. */
bool gp_rndv_send_progress(void);

#endif
