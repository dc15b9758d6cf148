#include "engine/control/shm_queue.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <string.h>

enum { LINE = 64, DATA_BYTES = 256 << 10, SKIP_TO_START = UINT32_MAX >> 1 };

/* The reader watches the next record's length, so a message costs it no other line than its own. */
typedef struct record {
    _Atomic uint32_t length; /* in all; 0 until it is written */
    uint32_t id;
    _Alignas(max_align_t) char message[];
} record_t;

typedef struct shared {
    _Alignas(LINE) _Atomic uint64_t read;
    _Atomic uint64_t passes;
    atomic_bool receiving;
    _Alignas(LINE) atomic_bool backlog;
    _Alignas(LINE) _Atomic uint32_t claims[GP_CLAIMS];
    _Alignas(LINE) char data[DATA_BYTES];
} shared_t;

_Static_assert(3 * GP_SHM_QUEUE_LONGEST < DATA_BYTES, "the longest message fits after any skip");

static shared_t *shared_of(const gp_shm_queue_t *queue)
{
    return (shared_t *)(void *)queue->ring->base;
}

static record_t *record_at(const gp_shm_queue_t *queue, uint64_t at)
{
    return (record_t *)(void *)&shared_of(queue)->data[at % DATA_BYTES];
}

/* Page faults would slow the first few hundred messages. */
static bool populate(const gp_shm_queue_t *queue)
{
    if (queue->ring)
        gp_populate(shared_of(queue), sizeof(shared_t));
    return queue->ring != NULL;
}

bool gp_shm_queue_create(gp_shm_queue_t *queue)
{
    gp_ring_t *ring = gp_ring_create(sizeof(shared_t) + GP_RING_UNIT, GP_BUS_ID_NONE);
    if (ring && ring->id.fd >= 0 && ring->id.bytes >= sizeof(shared_t))
        queue->ring = ring;
    else
        gp_ring_destroy(ring);
    return populate(queue);
}

bool gp_shm_queue_attach(gp_shm_queue_t *queue, const gp_ring_id_t *id, int rank)
{
    queue->ring = gp_ring_attach(id, rank);
    return populate(queue);
}

static void publish(gp_shm_queue_t *queue, uint32_t id, uint32_t length)
{
    record_t *record = record_at(queue, queue->at);
    queue->at += length;
    record->id = id;
    atomic_store_explicit(&record_at(queue, queue->at)->length, 0, memory_order_relaxed);
    atomic_store_explicit(&record->length, length, memory_order_release);
}

bool gp_shm_queue_write(gp_shm_queue_t *queue, uint32_t id, const void *message, size_t bytes)
{
    uint32_t length = (uint32_t)(sizeof(record_t) + bytes + LINE - 1) / LINE * LINE;
    uint32_t to_end = (uint32_t)(DATA_BYTES - queue->at % DATA_BYTES);
    uint64_t end = queue->at + (to_end < length ? to_end : 0) + length + LINE;
    if (end > queue->limit)
        queue->limit =
            atomic_load_explicit(&shared_of(queue)->read, memory_order_acquire) + DATA_BYTES;
    if (end > queue->limit)
        return false;
    if (to_end < length)
        publish(queue, SKIP_TO_START, to_end);
    memcpy(record_at(queue, queue->at)->message, message, bytes);
    publish(queue, id, length);
    return true;
}

const void *gp_shm_queue_peek(gp_shm_queue_t *queue, uint32_t *id, size_t *bytes)
{
    for (;; gp_shm_queue_drop(queue)) {
        const record_t *record = record_at(queue, queue->at);
        const uint32_t length = atomic_load_explicit(&record->length, memory_order_acquire);
        if (!length)
            return NULL;
        *bytes = length - sizeof *record;
        *id = record->id;
        if (*id != SKIP_TO_START)
            return record->message;
    }
}

void gp_shm_queue_drop(gp_shm_queue_t *queue)
{
    queue->at += atomic_load_explicit(&record_at(queue, queue->at)->length, memory_order_relaxed);
    atomic_store_explicit(&shared_of(queue)->read, queue->at, memory_order_release);
}

uint32_t gp_shm_queue_set_claim(gp_shm_queue_t *queue)
{
    uint32_t claim = queue->claims + 1 ? queue->claims + 1 : 1;
    _Atomic uint32_t *word = &shared_of(queue)->claims[claim % GP_CLAIMS];
    if (atomic_load_explicit(word, memory_order_relaxed))
        return 0;
    atomic_store_explicit(word, claim, memory_order_relaxed);
    return queue->claims = claim;
}

bool gp_shm_queue_take_claim(gp_shm_queue_t *queue, uint32_t claim)
{
    return atomic_compare_exchange_strong(&shared_of(queue)->claims[claim % GP_CLAIMS], &claim, 0);
}

/* The count is odd during a pass. */
void gp_shm_queue_show_pass(gp_shm_queue_t *queue, bool begins)
{
    queue->passes = (queue->passes | 1) + 1 + begins;
    atomic_store_explicit(&shared_of(queue)->passes, queue->passes, memory_order_relaxed);
}

bool gp_shm_queue_reader_is_in_pass(const gp_shm_queue_t *queue)
{
    return shared_of(queue)->passes & 1;
}

uint64_t gp_shm_queue_reader_life(const gp_shm_queue_t *queue)
{
    return shared_of(queue)->passes + shared_of(queue)->read;
}

void gp_shm_queue_show_receiving(gp_shm_queue_t *queue, bool receiving)
{
    atomic_store_explicit(&shared_of(queue)->receiving, receiving, memory_order_relaxed);
}

bool gp_shm_queue_is_receiving(const gp_shm_queue_t *queue)
{
    return shared_of(queue)->receiving;
}

void gp_shm_queue_show_backlog(gp_shm_queue_t *queue, bool backlog)
{
    shared_of(queue)->backlog = backlog;
}

bool gp_shm_queue_has_backlog(const gp_shm_queue_t *queue)
{
    return shared_of(queue)->backlog;
}
