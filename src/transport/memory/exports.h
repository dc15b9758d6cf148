/* The sender's side of sharing: handles of this rank's allocations, and who has mapped them.
 * A mapping keeps freed memory from returning to the GPU, so importers are told when it is freed.
 * The helper thread calls gp_exports_tend without the engine's lock; the rest need that. */
#ifndef GP_TRANSPORT_MEMORY_EXPORTS_H
#define GP_TRANSPORT_MEMORY_EXPORTS_H

#include "transport/transport.h"

typedef void gp_revoke_t(int importer, uint64_t id);

void gp_exports_open(gp_revoke_t *revoke);
/* The allocation that holds a buffer; `error` is set if it cannot be exported. */
gp_export_t gp_exports_get(const gp_buffer_t *buffer, gp_context_t *context);
/* Whether a message had better be copied aside, because its allocation is new and the program's
 * have lately been freed after a message or two. */
bool gp_exports_is_fleeting(const gp_buffer_t *buffer, gp_context_t *context);
/* Another rank could not open it, so it is exported no more. */
void gp_exports_give_up(uint64_t id);
void gp_exports_add_importer(uint64_t id, int rank);
/* Revokes by the channel what has been found freed. Cheap enough for every progress pass. */
void gp_exports_sweep(void);
/* Looks for freed allocations, and revokes them by the socket. */
void gp_exports_tend(void);
void gp_exports_close(void);

#endif
