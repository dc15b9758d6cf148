/* The receiver's side of sharing: a cache of other ranks' allocations, mapped here.
 *
 * It is keyed by allocation id, never by address, since addresses come back after a free. A mapping
 * in use is never closed; idle ones are bounded in number and in bytes. Closing one of plain device
 * memory waits for every kernel, so that is put off until the context is idle. Thread-safe. */
#ifndef GP_TRANSPORT_MEMORY_MAPPINGS_H
#define GP_TRANSPORT_MEMORY_MAPPINGS_H

#include "base/list.h"
#include "transport/memory/handles.h"

typedef struct gp_mapping {
    gp_list_t node;
    gp_import_t import;
    int rank;
    gp_export_t allocation;
    gp_context_t *context;
    unsigned users;
    bool revoked;
    unsigned messages_seen; /* that its context had begun, when the helper thread last looked */
} gp_mapping_t;

void gp_mappings_open(uint64_t most_entries, uint64_t most_bytes);
/* Names what closes stale mappings that are not gpupath's, in the current context. It returns
 * whether there were any. */
void gp_mappings_make_way_by(bool (*close_stale)(void));
/* One thread at a time. `opening_ns` is 0 if it was in the cache. */
CUresult gp_mapping_acquire(int rank, const gp_export_t *allocation, gp_context_t *context,
                            gp_mapping_t **mapping, uint64_t *opening_ns);
void gp_mapping_release(gp_mapping_t *mapping);
/* The exporter has freed it. */
void gp_mappings_revoke(int rank, uint64_t id);
/* Closes those that are due, if their contexts are idle. Cheap enough for every progress pass. */
void gp_mappings_sweep(void);
/* The same for the helper thread, which cannot ask. If much has been freed, it closes those of a
 * context that has had no message since its last call, so no kernel there waits for one that has
 * been posted. */
void gp_mappings_tend(void);
/* Returns whether it closed any. It does not wait for an idle context. */
bool gp_mappings_close_idle(void);
void gp_mappings_close(void);

#endif
