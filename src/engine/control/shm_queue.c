#include "engine/control/shm_queue.h"

#include <stdatomic.h>
#include <string.h>

enum { LINE = 64, DATA_BYTES = 256 << 10, SKIP_TO_START = UINT32_MAX >> 1 };

/* The reader watches the next record's length, so a message costs it no other line than its own. */
typedef struct record {
    _Atomic uint32_t length; /* in all; 0 until it is written */
    uint32_t port;
    _Alignas(max_align_t) char message[];
} record_t;

typedef struct shared {
    _Alignas(LINE) _Atomic uint64_t read;
    _Alignas(LINE) _Atomic uint32_t stakes[GP_STAKES];
    _Alignas(LINE) char data[DATA_BYTES];
} shared_t;

_Static_assert(3 * GP_LANE_LONGEST < DATA_BYTES, "the longest message fits after any skip");

static shared_t *shared_of(const gp_lane_t *lane)
{
    return (shared_t *)(void *)lane->ring->base;
}

static record_t *record_at(const gp_lane_t *lane, uint64_t at)
{
    return (record_t *)(void *)&shared_of(lane)->data[at % DATA_BYTES];
}

bool gp_lane_create(gp_lane_t *lane)
{
    gp_ring_t *ring = gp_ring_create(sizeof(shared_t) + GP_RING_UNIT, GP_BUS_ID_NONE);
    if (ring && ring->id.fd >= 0 && ring->id.bytes >= sizeof(shared_t))
        lane->ring = ring;
    else
        gp_ring_destroy(ring);
    return lane->ring != NULL;
}

bool gp_lane_attach(gp_lane_t *lane, const gp_ring_id_t *id)
{
    lane->ring = gp_ring_attach(id);
    return lane->ring != NULL;
}

static void publish(gp_lane_t *lane, uint32_t port, uint32_t length)
{
    record_t *record = record_at(lane, lane->at);
    lane->at += length;
    record->port = port;
    atomic_store_explicit(&record_at(lane, lane->at)->length, 0, memory_order_relaxed);
    atomic_store_explicit(&record->length, length, memory_order_release);
}

bool gp_lane_write(gp_lane_t *lane, uint32_t port, const void *message, size_t bytes)
{
    uint32_t length = (uint32_t)(sizeof(record_t) + bytes + LINE - 1) / LINE * LINE;
    uint32_t to_end = (uint32_t)(DATA_BYTES - lane->at % DATA_BYTES);
    uint64_t end = lane->at + (to_end < length ? to_end : 0) + length + LINE;
    if (end > lane->limit)
        lane->limit =
            atomic_load_explicit(&shared_of(lane)->read, memory_order_acquire) + DATA_BYTES;
    if (end > lane->limit)
        return false;
    if (to_end < length)
        publish(lane, SKIP_TO_START, to_end);
    memcpy(record_at(lane, lane->at)->message, message, bytes);
    publish(lane, port, length);
    return true;
}

const void *gp_lane_peek(gp_lane_t *lane, uint32_t *port)
{
    for (;; gp_lane_drop(lane)) {
        const record_t *record = record_at(lane, lane->at);
        if (!atomic_load_explicit(&record->length, memory_order_acquire))
            return NULL;
        *port = record->port;
        if (*port != SKIP_TO_START)
            return record->message;
    }
}

void gp_lane_drop(gp_lane_t *lane)
{
    lane->at += atomic_load_explicit(&record_at(lane, lane->at)->length, memory_order_relaxed);
    atomic_store_explicit(&shared_of(lane)->read, lane->at, memory_order_release);
}

uint32_t gp_lane_set_stake(gp_lane_t *lane)
{
    uint32_t stake = lane->stakes + 1 ? lane->stakes + 1 : 1;
    _Atomic uint32_t *word = &shared_of(lane)->stakes[stake % GP_STAKES];
    if (atomic_load_explicit(word, memory_order_relaxed))
        return 0;
    atomic_store_explicit(word, stake, memory_order_relaxed);
    return lane->stakes = stake;
}

bool gp_lane_take_stake(gp_lane_t *lane, uint32_t stake)
{
    return atomic_compare_exchange_strong(&shared_of(lane)->stakes[stake % GP_STAKES], &stake, 0);
}
