#include "transport/memory/mappings.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/status.h"
#include "transport/socket.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Each import of a pool reserves much address space. */
enum { MOST_POOL_IMPORTS = 32 };
/* The helper thread cannot rule out a kernel that waits for a message, so it unmaps plain device
 * memory only when so much is at stake. */
enum { WORTH_A_RISK = 32 << 20 };
/* A context that is never found idle is waited for, when a mapping has been due so long. */
#define LONGEST_DUE  GP_SECOND
#define LONGEST_WAIT (100 * GP_MILLISECOND)

/* Whether a call that waits for every kernel of the mapping's context may be made now. */
typedef bool permission_t(gp_mapping_t *mapping);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GP_LIST_DEFINE(mappings); /* least recently used first */
static gp_map_t by_key;
static struct {
    uint64_t entries, bytes;
} idle, limit;
static unsigned pool_imports;
static _Atomic uint64_t due_since; /* 0 unless some are to be closed */
static _Atomic uint64_t next_sweep;
static bool (*close_others_stale)(void);

static int on_freed(int rank, uint64_t id)
{
    gp_mappings_revoke(rank, id);
    return -1;
}

void gp_mappings_open(uint64_t most_entries, uint64_t most_bytes)
{
    limit.entries = most_entries;
    limit.bytes = most_bytes;
    gp_socket_listen(GP_DATAGRAM_FREED, on_freed);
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

static bool at_any_time(gp_mapping_t *mapping)
{
    (void)mapping;
    return true;
}

static bool when_idle(gp_mapping_t *mapping)
{
    const bool overdue = due_since && gp_now() - due_since > LONGEST_DUE;
    return gp_context_await_idle(mapping->context, overdue ? LONGEST_WAIT : 0) != GP_NO;
}

static bool never(gp_mapping_t *mapping)
{
    (void)mapping;
    return false;
}

static bool without_messages(gp_mapping_t *mapping)
{
    const unsigned seen = mapping->messages_seen;
    mapping->messages_seen = mapping->context->messages_begun;
    return seen == mapping->messages_seen && !mapping->context->messages_open;
}

/* Returns whether it did. */
static bool close_idle(gp_mapping_t *mapping, permission_t *may_wait)
{
    const bool alive = gp_context_alive(mapping->context);
    if (alive && (mapping->context->holds ||
                  (mapping->allocation.memory == GP_MEMORY_DEVICE && !may_wait(mapping))))
        return false;
    if (alive && gp_context_enter(mapping->context) == CUDA_SUCCESS) {
        gp_handle_close(&mapping->allocation, mapping->context, &mapping->import);
        gp_context_leave();
    }
    pool_imports -= mapping->allocation.memory == GP_MEMORY_POOL;
    leave_idle(mapping);
    gp_map_remove(&by_key, key_of(mapping->rank, mapping->allocation.id, mapping->context));
    gp_list_remove(&mapping->node);
    free(mapping);
    return true;
}

static void fall_due(void)
{
    if (!due_since)
        due_since = gp_now();
}

/* Closes those that are revoked, and others down to the limits. Returns whether that is done. */
static bool trim(uint64_t entries, uint64_t bytes, permission_t *may_wait)
{
    bool done = true;
    GP_LIST_EACH (node, &mappings) {
        gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        if (!mapping->users && (mapping->revoked || idle.entries > entries || idle.bytes > bytes))
            done &= close_idle(mapping, may_wait);
    }
    return done;
}

/* Whatever lay where a new allocation lies has been freed. The driver may refuse a new IPC handle
 * until all of those are closed, and not only one with the same base. Returns whether they are. */
static bool close_overlapped(int rank, const gp_export_t *fresh)
{
    bool done = true;
    GP_LIST_EACH (node, &mappings) {
        gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        const gp_export_t *old = &mapping->allocation;
        if (mapping->rank != rank || old->id == fresh->id ||
            old->base >= fresh->base + fresh->bytes || fresh->base >= old->base + old->bytes)
            continue;
        mapping->revoked = true;
        if (!mapping->users && !close_idle(mapping, when_idle)) {
            done = false;
            fall_due();
        }
    }
    return done;
}

/* The exporter may be asking for a descriptor too, so the helper thread must not find the mutex
 * taken. The engine's lock keeps every other opener out. */
static CUresult open_unlocked(int rank, const gp_export_t *allocation, const gp_context_t *context,
                              gp_import_t *import)
{
    pthread_mutex_unlock(&mutex);
    const CUresult result = gp_handle_open(rank, allocation, context, import);
    pthread_mutex_lock(&mutex);
    return result;
}

static CUresult open_handle(int rank, const gp_export_t *allocation, gp_context_t *context,
                            gp_import_t *import)
{
    if (allocation->memory == GP_MEMORY_POOL && pool_imports == MOST_POOL_IMPORTS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = open_unlocked(rank, allocation, context, import);
    if (result == CUDA_ERROR_ALREADY_MAPPED && close_others_stale &&
        gp_context_await_idle(context, 0) != GP_NO && close_others_stale())
        result = open_unlocked(rank, allocation, context, import);
    if (idle.entries &&
        (result == CUDA_ERROR_ALREADY_MAPPED || result == CUDA_ERROR_OUT_OF_MEMORY ||
         result == CUDA_ERROR_TOO_MANY_PEERS)) {
        trim(0, 0, when_idle);
        result = open_unlocked(rank, allocation, context, import);
    }
    pool_imports += result == CUDA_SUCCESS && allocation->memory == GP_MEMORY_POOL;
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
        gp_import_t import;
        uint64_t began = gp_now();
        if (!close_overlapped(rank, allocation))
            return CUDA_ERROR_ALREADY_MAPPED;
        CUresult result = gp_context_enter(context);
        if (result != CUDA_SUCCESS)
            return result;
        result = open_handle(rank, allocation, context, &import);
        gp_context_leave();
        if (result != CUDA_SUCCESS)
            return result;
        found = gp_alloc(sizeof *found);
        *found = (gp_mapping_t){
            .import = import, .rank = rank, .allocation = *allocation, .context = context};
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
        if (mapping->revoked || idle.entries > limit.entries || idle.bytes > limit.bytes)
            fall_due();
    }
    pthread_mutex_unlock(&mutex);
}

void gp_mappings_revoke(int rank, uint64_t id)
{
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &mappings) {
        gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        if (mapping->rank == rank && mapping->allocation.id == id) {
            mapping->revoked = true;
            fall_due();
        }
    }
    pthread_mutex_unlock(&mutex);
}

/* The helper thread may have the mutex, and be waiting for a kernel. */
static void close_due(permission_t *may_wait)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        return;
    if (trim(limit.entries, limit.bytes, may_wait))
        due_since = 0;
    else
        next_sweep = gp_now() + GP_MILLISECOND;
    pthread_mutex_unlock(&mutex);
}

void gp_mappings_sweep(void)
{
    if (atomic_load_explicit(&due_since, memory_order_relaxed) && gp_now() >= next_sweep)
        close_due(when_idle);
}

static uint64_t bytes_revoked(void)
{
    uint64_t bytes = 0;
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &mappings) {
        const gp_mapping_t *mapping = GP_OWNER(node, gp_mapping_t, node);
        bytes += mapping->revoked ? mapping->allocation.bytes : 0;
    }
    pthread_mutex_unlock(&mutex);
    return bytes;
}

void gp_mappings_tend(void)
{
    if (due_since)
        close_due(bytes_revoked() >= WORTH_A_RISK ? without_messages : never);
}

bool gp_mappings_close_idle(void)
{
    pthread_mutex_lock(&mutex);
    const uint64_t before = idle.entries;
    trim(0, 0, at_any_time);
    const bool any = idle.entries < before;
    pthread_mutex_unlock(&mutex);
    return any;
}

void gp_mappings_close(void)
{
    pthread_mutex_lock(&mutex);
    trim(0, 0, at_any_time);
    gp_map_clear(&by_key, NULL);
    pthread_mutex_unlock(&mutex);
}
