/* The sender's side of CUDA IPC: handles of this rank's allocations, and who has mapped them.
 * A mapping keeps freed memory from returning to the GPU, so importers are told when it is freed.
 */
#ifndef GP_TRANSPORT_MEMORY_EXPORTS_H
#define GP_TRANSPORT_MEMORY_EXPORTS_H

#include "transport/transport.h"

typedef void gp_revoke_t(int importer, uint64_t id);

void gp_exports_open(gp_revoke_t *revoke);
/* The allocation that holds a buffer; `error` is set if it cannot be exported. */
gp_export_t gp_exports_get(const gp_buffer_t *buffer, gp_context_t *context);
void gp_exports_add_importer(uint64_t id, int rank);
/* Looks for freed allocations now and then. Cheap enough for every progress pass. */
void gp_exports_sweep(void);
void gp_exports_close(void);

#endif
