#include "transport/memory/exports.h"

#include "base/list.h"
#include "base/map.h"
#include "base/status.h"
#include "transport/memory/handles.h"
#include "transport/socket.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MOST_EXPORTS = 1024, CHECKS_PER_EXPORT = 32, CHECKS_PER_LOOK = 128 };
/* A fleeting allocation has so few messages. So many of them, net of others, make it the rule. */
enum { FEW_MESSAGES = 2, FLEETING_RULE = 3, MOST_FLEETING = 8 };

typedef struct importer {
    gp_list_t node; /* in its entry, then in `to_revoke`, and then in `to_repeat` */
    uint64_t id;
    int rank;
} importer_t;

typedef struct entry {
    gp_list_t node, importers;
    gp_export_t allocation; /* only its id and memory, until it is exported */
    bool exported;
    unsigned messages;
    const char *inside;
    gp_context_t *context;
} entry_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GP_LIST_DEFINE(entries); /* least recently used or checked first */
static GP_LIST_DEFINE(to_revoke);
/* Told by the channel, which a rank reads only in MPI. The helper thread tells them again. */
static GP_LIST_DEFINE(to_repeat);
static size_t repeats;
static atomic_bool any_to_revoke;
static gp_map_t by_id;
static gp_revoke_t *revoke_by_channel;
static unsigned fleeting;

static entry_t *find(uint64_t id)
{
    return gp_map_get(&by_id, gp_key(id, 0));
}

static bool is_allocated(const entry_t *entry)
{
    gp_buffer_t now;
    gp_buffer_classify(entry->inside, &now);
    return now.memory == entry->allocation.memory && now.id == entry->allocation.id;
}

static int descriptor_for(int rank, uint64_t id)
{
    (void)rank;
    int descriptor = -1;
    pthread_mutex_lock(&mutex);
    const entry_t *entry = find(id);
    if (entry && entry->exported && is_allocated(entry) &&
        gp_context_enter(entry->context) == CUDA_SUCCESS) {
        descriptor = gp_handle_descriptor(entry->inside, entry->allocation.memory);
        gp_context_leave();
    }
    pthread_mutex_unlock(&mutex);
    return descriptor;
}

void gp_exports_open(gp_revoke_t *revoke)
{
    revoke_by_channel = revoke;
    gp_socket_listen(GP_DATAGRAM_ALLOCATION, descriptor_for);
}

static void forget(entry_t *entry)
{
    gp_list_splice(&to_revoke, &entry->importers);
    any_to_revoke = !gp_list_empty(&to_revoke);
    gp_map_remove(&by_id, gp_key(entry->allocation.id, 0));
    gp_list_remove(&entry->node);
    free(entry);
}

static void forget_freed(size_t checks)
{
    for (checks = gp_min(checks, by_id.count); checks > 0; checks--) {
        entry_t *entry = GP_OWNER(entries.next, entry_t, node);
        if (is_allocated(entry)) {
            gp_list_move_to(&entries, &entry->node);
            continue;
        }
        fleeting += entry->messages && entry->messages <= FEW_MESSAGES && fleeting < MOST_FLEETING;
        forget(entry);
    }
}

static entry_t *entry_for(const gp_buffer_t *buffer, gp_context_t *context)
{
    entry_t *entry = find(buffer->id);
    if (!entry) {
        forget_freed(CHECKS_PER_EXPORT); /* a new allocation often replaces an old one */
        if (by_id.count >= MOST_EXPORTS)
            forget(GP_OWNER(entries.next, entry_t, node));
        entry = gp_alloc(sizeof *entry);
        *entry = (entry_t){.allocation = {.id = buffer->id, .memory = buffer->memory},
                           .inside = buffer->address,
                           .context = context};
        gp_list_init(&entry->node);
        gp_list_init(&entry->importers);
        gp_map_put(&by_id, gp_key(buffer->id, 0), entry);
    }
    gp_list_move_to(&entries, &entry->node);
    return entry;
}

gp_export_t gp_exports_get(const gp_buffer_t *buffer, gp_context_t *context)
{
    pthread_mutex_lock(&mutex);
    entry_t *entry = entry_for(buffer, context);
    if (!entry->exported && (entry->allocation.error = gp_context_enter(context)) == CUDA_SUCCESS) {
        entry->allocation = gp_handle_make(buffer);
        entry->exported = entry->allocation.error == CUDA_SUCCESS;
        gp_context_leave();
    }
    const gp_export_t allocation = entry->allocation;
    pthread_mutex_unlock(&mutex);
    return allocation;
}

bool gp_exports_is_fleeting(const gp_buffer_t *buffer, gp_context_t *context)
{
    pthread_mutex_lock(&mutex);
    entry_t *entry = entry_for(buffer, context);
    if (entry->messages <= FEW_MESSAGES && ++entry->messages > FEW_MESSAGES && fleeting)
        fleeting--;
    const bool is =
        !entry->exported && entry->messages <= FEW_MESSAGES && fleeting >= FLEETING_RULE;
    pthread_mutex_unlock(&mutex);
    return is;
}

void gp_exports_give_up(uint64_t id)
{
    pthread_mutex_lock(&mutex);
    entry_t *entry = find(id);
    if (entry && entry->exported)
        entry->allocation.error = CUDA_ERROR_NOT_SUPPORTED;
    pthread_mutex_unlock(&mutex);
}

static bool has_importer(entry_t *entry, int rank)
{
    GP_LIST_EACH (node, &entry->importers)
        if (GP_OWNER(node, importer_t, node)->rank == rank)
            return true;
    return false;
}

void gp_exports_add_importer(uint64_t id, int rank)
{
    pthread_mutex_lock(&mutex);
    entry_t *entry = find(id);
    if (!entry || !has_importer(entry, rank)) {
        importer_t *importer = gp_alloc(sizeof *importer);
        *importer = (importer_t){.id = id, .rank = rank};
        gp_list_append(entry ? &entry->importers : &to_revoke, &importer->node);
        any_to_revoke = !gp_list_empty(&to_revoke);
    }
    pthread_mutex_unlock(&mutex);
}

static void trim_repeats(size_t most)
{
    GP_LIST_EACH (node, &to_repeat) {
        if (repeats <= most)
            return;
        repeats--;
        gp_list_remove(node);
        free(GP_OWNER(node, importer_t, node));
    }
}

static void repeat_later(importer_t *importer)
{
    pthread_mutex_lock(&mutex);
    gp_list_move_to(&to_repeat, &importer->node);
    repeats++;
    trim_repeats(MOST_EXPORTS);
    pthread_mutex_unlock(&mutex);
}

void gp_exports_sweep(void)
{
    if (!atomic_load_explicit(&any_to_revoke, memory_order_relaxed))
        return;
    GP_LIST_DEFINE(due);
    pthread_mutex_lock(&mutex);
    gp_list_splice(&due, &to_revoke);
    any_to_revoke = false;
    pthread_mutex_unlock(&mutex);
    GP_LIST_EACH (node, &due) {
        importer_t *importer = GP_OWNER(node, importer_t, node);
        if (revoke_by_channel)
            revoke_by_channel(importer->rank, importer->id);
        repeat_later(importer);
    }
}

/* Returns how many it has told. */
static size_t tell_by_socket(gp_list_t *importers)
{
    size_t told = 0;
    GP_LIST_EACH (node, importers) {
        importer_t *importer = GP_OWNER(node, importer_t, node);
        if (gp_socket_tell(importer->rank, GP_DATAGRAM_FREED, importer->id)) {
            gp_list_remove(node);
            free(importer);
            told++;
        }
    }
    return told;
}

void gp_exports_tend(void)
{
    pthread_mutex_lock(&mutex);
    forget_freed(CHECKS_PER_LOOK);
    tell_by_socket(&to_revoke);
    repeats -= tell_by_socket(&to_repeat);
    pthread_mutex_unlock(&mutex);
}

void gp_exports_close(void)
{
    revoke_by_channel = NULL;
    GP_LIST_EACH (node, &entries)
        forget(GP_OWNER(node, entry_t, node));
    gp_exports_sweep();
    trim_repeats(0);
    gp_map_clear(&by_id, NULL);
}
