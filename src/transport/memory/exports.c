#include "transport/memory/exports.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/map.h"
#include "base/status.h"

#include <stdlib.h>

enum { MOST_EXPORTS = 1024, CHECKS_PER_EXPORT = 32, PASSES_PER_LOOK = 256 };
#define SWEEP_PERIOD (100 * GP_MILLISECOND)

typedef struct importer {
    struct importer *next;
    int rank;
} importer_t;

typedef struct entry {
    gp_list_t node;
    gp_export_t allocation;
    const char *inside;
    importer_t *importers;
} entry_t;

static GP_LIST_DEFINE(entries); /* least recently used or checked first */
static gp_map_t by_id;
static gp_revoke_t *revoke_mapping;
static uint64_t next_sweep;
static unsigned passes;

void gp_exports_open(gp_revoke_t *revoke)
{
    revoke_mapping = revoke;
}

static void forget(entry_t *entry)
{
    for (importer_t *importer; (importer = entry->importers); free(importer)) {
        entry->importers = importer->next;
        if (revoke_mapping)
            revoke_mapping(importer->rank, entry->allocation.id);
    }
    gp_map_remove(&by_id, gp_key(entry->allocation.id, 0));
    gp_list_remove(&entry->node);
    free(entry);
}

static void forget_freed(size_t checks)
{
    for (checks = gp_min(checks, by_id.count); checks > 0; checks--) {
        entry_t *entry = GP_OWNER(entries.next, entry_t, node);
        gp_buffer_t now;
        gp_buffer_classify(entry->inside, &now);
        if (now.memory == GP_MEMORY_DEVICE && now.id == entry->allocation.id)
            gp_list_move_to(&entries, &entry->node);
        else
            forget(entry);
    }
}

/* A handle names a whole allocation, so the buffer's offset travels beside it. */
static gp_export_t export_allocation(const gp_buffer_t *buffer, gp_context_t *context)
{
    gp_export_t allocation = {.id = buffer->id, .error = gp_context_enter(context)};
    if (allocation.error != CUDA_SUCCESS)
        return allocation;
    CUdeviceptr base = 0;
    size_t bytes = 0;
    allocation.error = gp_cu.address_range(&base, &bytes, gp_address(buffer->address));
    if (allocation.error == CUDA_SUCCESS)
        allocation.error = gp_cu.ipc_export(&allocation.handle, base);
    allocation.base = base;
    allocation.bytes = bytes;
    gp_context_leave();
    return allocation;
}

gp_export_t gp_exports_get(const gp_buffer_t *buffer, gp_context_t *context)
{
    entry_t *entry = gp_map_get(&by_id, gp_key(buffer->id, 0));
    if (entry) {
        gp_list_move_to(&entries, &entry->node);
        return entry->allocation;
    }
    /* A new allocation often replaces an old one. */
    forget_freed(CHECKS_PER_EXPORT);
    gp_export_t allocation = export_allocation(buffer, context);
    if (allocation.error != CUDA_SUCCESS)
        return allocation;
    if (by_id.count >= MOST_EXPORTS)
        forget(GP_OWNER(entries.next, entry_t, node));
    entry = gp_alloc(sizeof *entry);
    entry->allocation = allocation;
    entry->inside = buffer->address;
    gp_list_append(&entries, &entry->node);
    gp_map_put(&by_id, gp_key(buffer->id, 0), entry);
    return allocation;
}

void gp_exports_add_importer(uint64_t id, int rank)
{
    entry_t *entry = gp_map_get(&by_id, gp_key(id, 0));
    if (!entry) {
        revoke_mapping(rank, id);
        return;
    }
    for (const importer_t *known = entry->importers; known; known = known->next)
        if (known->rank == rank)
            return;
    importer_t *importer = gp_alloc(sizeof *importer);
    *importer = (importer_t){entry->importers, rank};
    entry->importers = importer;
}

void gp_exports_sweep(void)
{
    if (by_id.count && ++passes % PASSES_PER_LOOK == 0 && gp_now() >= next_sweep) {
        forget_freed(by_id.count);
        next_sweep = gp_now() + SWEEP_PERIOD;
    }
}

void gp_exports_close(void)
{
    revoke_mapping = NULL;
    GP_LIST_EACH (node, &entries)
        forget(GP_OWNER(node, entry_t, node));
    gp_map_clear(&by_id, NULL);
}
