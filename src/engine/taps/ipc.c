#include "engine/taps/ipc.h"

#include "base/list.h"
#include "base/status.h"
#include "engine/taps/sightings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EXPORTS = 4096 };

typedef struct mpi_export {
    uint64_t id;
    CUdeviceptr base;
    size_t bytes;
    CUipcMemHandle handle;
} mpi_export_t;

/* One for each open that MPI has yet to close. */
typedef struct mpi_import {
    gp_list_t node;
    CUipcMemHandle handle;
    CUdeviceptr address;
    CUcontext context;
    /* DOUBTFUL: MPI has closed this address, and may have meant a CLOSED one that had it before. */
    enum import_state { LIVE, STALE, DOUBTFUL, CLOSED } state;
} mpi_import_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mpi_export_t exports[MOST_EXPORTS]; /* the oldest is overwritten */
static size_t export_count;
static GP_LIST_DEFINE(imports);

static bool is_same(const CUipcMemHandle *a, const CUipcMemHandle *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

void gp_ipc_exported(const CUipcMemHandle *handle, CUdeviceptr address)
{
    gp_buffer_t buffer;
    bool known = false;
    gp_buffer_classify(gp_pointer(address), &buffer);
    pthread_mutex_lock(&mutex);
    for (size_t i = gp_min(export_count, MOST_EXPORTS); i-- > 0 && !known;)
        known = exports[i].id == buffer.id && is_same(&exports[i].handle, handle);
    if (!known && buffer.id)
        exports[export_count++ % MOST_EXPORTS] =
            (mpi_export_t){buffer.id, buffer.range_start, buffer.range_bytes, *handle};
    pthread_mutex_unlock(&mutex);
}

void gp_ipc_opened(const CUipcMemHandle *handle, CUdeviceptr address)
{
    CUdeviceptr base;
    size_t bytes;
    mpi_import_t *import = gp_alloc(sizeof *import);
    *import = (mpi_import_t){.handle = *handle, .address = address};
    gp_cu.context_current(&import->context);
    pthread_mutex_lock(&mutex);
    gp_list_append(&imports, &import->node);
    if (gp_cu.address_range(&base, &bytes, address) == CUDA_SUCCESS)
        gp_sightings_map(base, bytes);
    pthread_mutex_unlock(&mutex);
}

/* MPI may have been given a closed mapping's address again. The oldest goes first, so whichever of
 * the two MPI means, the live one stays. */
bool gp_ipc_closing(CUdeviceptr address)
{
    mpi_import_t *oldest = NULL;
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &imports) {
        mpi_import_t *import = GP_OWNER(node, mpi_import_t, node);
        if (import->address == address && !oldest)
            oldest = import;
        else if (import->address == address && oldest->state == CLOSED && import->state == LIVE)
            import->state = DOUBTFUL;
    }
    const bool is_open = !oldest || oldest->state != CLOSED;
    if (oldest)
        gp_list_remove(&oldest->node);
    if (is_open)
        gp_sightings_unmap(address);
    pthread_mutex_unlock(&mutex);
    free(oldest);
    return is_open;
}

/* Small allocations are mapped by the block that they share, so the range is widened to that. */
static bool is_in_the_way(const mpi_export_t *old, const gp_buffer_t *buffer)
{
    enum { BLOCK = 2 << 20 };
    gp_buffer_t now;
    if (old->base / BLOCK > (buffer->range_start + buffer->range_bytes - 1) / BLOCK ||
        buffer->range_start / BLOCK > (old->base + old->bytes - 1) / BLOCK)
        return false;
    gp_buffer_classify(gp_pointer(old->base), &now);
    return !gp_memory_on_gpu(now.memory) || (now.id && now.id != old->id);
}

bool gp_ipc_next_stale(const gp_buffer_t *buffer, size_t *cursor, CUipcMemHandle *handle)
{
    bool found = false;
    pthread_mutex_lock(&mutex);
    for (; !found && *cursor < gp_min(export_count, MOST_EXPORTS); ++*cursor)
        if ((found = is_in_the_way(&exports[*cursor], buffer)))
            *handle = exports[*cursor].handle;
    pthread_mutex_unlock(&mutex);
    return found;
}

void gp_ipc_on_stale(int rank, const void *message)
{
    (void)rank;
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &imports) {
        mpi_import_t *import = GP_OWNER(node, mpi_import_t, node);
        if (import->state != CLOSED && is_same(&import->handle, message))
            import->state = STALE;
    }
    pthread_mutex_unlock(&mutex);
}

static bool close_all(enum import_state state)
{
    CUcontext current = NULL;
    bool any = false;
    gp_cu.context_current(&current);
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &imports) {
        mpi_import_t *import = GP_OWNER(node, mpi_import_t, node);
        if (import->state == state && import->context == current) {
            gp_sightings_unmap(import->address);
            gp_cu.ipc_close(import->address);
            import->state = CLOSED;
            any = true;
        }
    }
    pthread_mutex_unlock(&mutex);
    return any;
}

bool gp_ipc_close_stale(void)
{
    return close_all(STALE);
}

/* After its first refusal, MPI closes all that it knows to be in the way. */
bool gp_ipc_refused(const CUipcMemHandle *handle)
{
    static _Thread_local CUipcMemHandle last;
    const bool again = is_same(&last, handle);
    last = *handle;
    return again && close_all(DOUBTFUL);
}
