#include "transport/memory/mappings.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/status.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GP_LIST_DEFINE(mappings); /* least recently used first */
static gp_map_t by_key;
static struct {
    uint64_t entries, bytes;
} idle, limit;
static atomic_bool overdue; /* some could not be closed when they should have been */
static bool (*close_others_stale)(void);

void gp_mappings_open(uint64_t most_entries, uint64_t most_bytes)
{
    limit.entries = most_entries;
    limit.bytes = most_bytes;
}

void gp_mappings_make_way_by(bool (*close_stale)(void))
{
    close_others_stale = close_stale;
}

/* Allocation ids are unique only within the exporter. */
static gp_key_t key_of(int rank, uint64_t id, const gp_context_t *context)
{
    return gp_key(context->id << 32 | (uint32_t)rank, id);
}

static void leave_idle(const gp_mapping_t *mapping)
{
    idle.entries--;
    idle.bytes -= mapping->allocation.bytes;
}

static void close_idle(gp_mapping_t *mapping)
{
    if (mapping->context->holds) {
        overdue = true;
        return;
    }
    if (gp_context_alive(mapping->context) && gp_context_enter(mapping->context) == CUDA_SUCCESS) {
        gp_cu.ipc_close(mapping->local);
        gp_context_leave();
    }
    leave_idle(mapping);
    gp_map_remove(&by_key, key_of(mapping->rank, mapping->allocation.id, mapping->context));
    gp_list_remove(&mapping->node);
    free(mapping);
}

static void trim(uint64_t entries, uint64_t bytes)
{
    GP_LIST_EACH (node, &mappings) {
        gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        if (idle.entries <= entries && idle.bytes <= bytes)
            break;
        if (!mapping->users)
            close_idle(mapping);
    }
}

static void revoke_one(gp_mapping_t *mapping)
{
    mapping->revoked = true;
    if (!mapping->users)
        close_idle(mapping);
}

/* Whatever lay where a new allocation lies has been freed. The driver may refuse to map the new one
 * until all of those are closed, and not only one with the same base. */
static void revoke_overlapped(int rank, const gp_export_t *fresh)
{
    GP_LIST_EACH (node, &mappings) {
        gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        const gp_export_t *old = &mapping->allocation;
        if (mapping->rank == rank && old->id != fresh->id &&
            old->base < fresh->base + fresh->bytes && fresh->base < old->base + old->bytes)
            revoke_one(mapping);
    }
}

static CUresult open_handle(const gp_export_t *allocation, const gp_context_t *context,
                            CUdeviceptr *local)
{
    const unsigned flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
    CUresult result = gp_cu.ipc_open(local, allocation->handle, flags);
    if (result == CUDA_ERROR_ALREADY_MAPPED && close_others_stale && !context->holds &&
        close_others_stale())
        result = gp_cu.ipc_open(local, allocation->handle, flags);
    if (idle.entries &&
        (result == CUDA_ERROR_ALREADY_MAPPED || result == CUDA_ERROR_OUT_OF_MEMORY ||
         result == CUDA_ERROR_TOO_MANY_PEERS)) {
        trim(0, 0);
        result = gp_cu.ipc_open(local, allocation->handle, flags);
    }
    return result;
}

static CUresult acquire(int rank, const gp_export_t *allocation, gp_context_t *context,
                        gp_mapping_t **mapping, uint64_t *opening_ns)
{
    gp_key_t key = key_of(rank, allocation->id, context);
    gp_mapping_t *found = gp_map_get(&by_key, key);
    *opening_ns = 0;
    if (found) {
        if (!found->users)
            leave_idle(found);
        gp_list_remove(&found->node);
    } else {
        CUdeviceptr local;
        uint64_t began = gp_now();
        revoke_overlapped(rank, allocation);
        CUresult result = gp_context_enter(context);
        if (result != CUDA_SUCCESS)
            return result;
        result = open_handle(allocation, context, &local);
        gp_context_leave();
        if (result != CUDA_SUCCESS)
            return result;
        found = gp_alloc(sizeof *found);
        *found = (gp_mapping_t){
            .local = local, .rank = rank, .allocation = *allocation, .context = context};
        gp_map_put(&by_key, key, found);
        *opening_ns = 1 + gp_now() - began;
    }
    gp_list_append(&mappings, &found->node);
    found->users++;
    *mapping = found;
    return CUDA_SUCCESS;
}

CUresult gp_mapping_acquire(int rank, const gp_export_t *allocation, gp_context_t *context,
                            gp_mapping_t **mapping, uint64_t *opening_ns)
{
    pthread_mutex_lock(&mutex);
    CUresult result = acquire(rank, allocation, context, mapping, opening_ns);
    pthread_mutex_unlock(&mutex);
    return result;
}

void gp_mapping_release(gp_mapping_t *mapping)
{
    pthread_mutex_lock(&mutex);
    if (!--mapping->users) {
        idle.entries++;
        idle.bytes += mapping->allocation.bytes;
        if (mapping->revoked)
            close_idle(mapping);
        trim(limit.entries, limit.bytes);
    }
    pthread_mutex_unlock(&mutex);
}

void gp_mappings_revoke(int rank, uint64_t id)
{
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &mappings) {
        gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        if (mapping->rank == rank && mapping->allocation.id == id)
            revoke_one(mapping);
    }
    pthread_mutex_unlock(&mutex);
}

void gp_mappings_sweep(void)
{
    if (!overdue)
        return;
    pthread_mutex_lock(&mutex);
    overdue = false;
    GP_LIST_EACH (node, &mappings) {
        gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        if (mapping->revoked)
            revoke_one(mapping);
    }
    trim(limit.entries, limit.bytes);
    pthread_mutex_unlock(&mutex);
}

bool gp_mappings_close_idle(void)
{
    pthread_mutex_lock(&mutex);
    const uint64_t before = idle.entries;
    trim(0, 0);
    const bool any = idle.entries < before;
    pthread_mutex_unlock(&mutex);
    return any;
}

void gp_mappings_close(void)
{
    pthread_mutex_lock(&mutex);
    trim(0, 0);
    gp_map_clear(&by_key, NULL);
    pthread_mutex_unlock(&mutex);
}
