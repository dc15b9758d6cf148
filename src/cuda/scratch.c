#include "cuda/scratch.h"

#include "base/list.h"
#include "base/status.h"

#include <pthread.h>
#include <stdlib.h>

/* CUDA IPC shows another process whole blocks of this size, so none may hold the program's data. */
enum { SLAB_BYTES = 2 << 20, SMALLEST_PART = 32 << 10 };
/* For the GPU to be idle, so that a slab can be freed. */
#define LONGEST_WAIT (100 * GP_MILLISECOND)

/* One allocation, cut into equal parts. */
typedef struct gp_slab {
    gp_list_t node;
    size_t bytes, part_bytes, taken;
    gp_scratch_t *spare;
    gp_scratch_t parts[];
} slab_t;

/* MPI may free a datatype, and with it its table here, on any thread. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static GP_LIST_DEFINE(slabs); /* least recently used first */
static uint64_t held, limit;

void gp_scratch_open(uint64_t most_bytes)
{
    limit = most_bytes;
}

static void destroy(slab_t *slab)
{
    const gp_scratch_t *first = slab->parts;
    if (!first->context->holds && gp_context_alive(first->context) &&
        gp_context_enter(first->context) == CUDA_SUCCESS) {
        gp_cu.device_free(gp_address(first->buffer.address));
        gp_context_leave();
    }
    held -= slab->bytes;
    gp_list_remove(&slab->node);
    if (!slab->taken) /* else its parts may still be given back */
        free(slab);
}

static void free_idle(uint64_t down_to)
{
    GP_LIST_EACH (node, &slabs) {
        slab_t *slab = GP_OWNER(node, slab_t, node);
        gp_context_t *context = slab->parts->context;
        if (held > down_to && !slab->taken &&
            (!gp_context_alive(context) || gp_context_await_idle(context, LONGEST_WAIT) != GP_NO))
            destroy(slab);
    }
}

static bool allocate(const gp_context_t *context, size_t bytes, gp_buffer_t *buffer)
{
    CUdeviceptr address = 0;
    if (gp_context_enter(context) != CUDA_SUCCESS)
        return false;
    CUresult result = gp_cu.device_alloc(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && held) {
        free_idle(0);
        result = gp_cu.device_alloc(&address, bytes);
    }
    gp_context_leave();
    if (result == CUDA_SUCCESS)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        gp_buffer_classify((void *)(uintptr_t)address, buffer);
    return result == CUDA_SUCCESS;
}

static slab_t *create(gp_context_t *context, size_t part_bytes)
{
    size_t bytes = gp_max(part_bytes, SLAB_BYTES);
    gp_buffer_t buffer;
    if (bytes > limit)
        return NULL;
    free_idle(limit - bytes);
    if (held > limit - bytes || !allocate(context, bytes, &buffer))
        return NULL;
    size_t count = bytes / part_bytes;
    slab_t *slab = gp_alloc(sizeof *slab + count * sizeof *slab->parts);
    slab->bytes = bytes;
    slab->part_bytes = part_bytes;
    for (size_t i = 0; i < count; i++, buffer.address += part_bytes) {
        slab->parts[i] = (gp_scratch_t){buffer, context, slab, slab->spare};
        slab->spare = &slab->parts[i];
    }
    held += bytes;
    gp_list_append(&slabs, &slab->node);
    return slab;
}

static slab_t *slab_with_room(gp_context_t *context, size_t part_bytes)
{
    for (gp_list_t *node = slabs.prev; node != &slabs; node = node->prev) {
        slab_t *slab = GP_OWNER(node, slab_t, node);
        if (slab->spare && slab->part_bytes == part_bytes && slab->spare->context == context)
            return slab;
    }
    return create(context, part_bytes);
}

gp_scratch_t *gp_scratch_take(gp_context_t *context, size_t bytes)
{
    size_t part_bytes = SMALLEST_PART;
    while (part_bytes < gp_min(bytes, limit + 1))
        part_bytes *= 2;
    pthread_mutex_lock(&mutex);
    slab_t *slab = slab_with_room(context, part_bytes);
    gp_scratch_t *scratch = slab ? slab->spare : NULL;
    if (scratch) {
        slab->spare = scratch->next;
        slab->taken++;
        gp_list_move_to(&slabs, &slab->node);
    }
    pthread_mutex_unlock(&mutex);
    return scratch;
}

void gp_scratch_give(gp_scratch_t *scratch)
{
    if (!scratch)
        return;
    pthread_mutex_lock(&mutex);
    scratch->next = scratch->slab->spare;
    scratch->slab->spare = scratch;
    scratch->slab->taken--;
    pthread_mutex_unlock(&mutex);
}

void gp_scratch_close(void)
{
    pthread_mutex_lock(&mutex);
    GP_LIST_EACH (node, &slabs)
        destroy(GP_OWNER(node, slab_t, node));
    pthread_mutex_unlock(&mutex);
}
