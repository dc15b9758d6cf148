#include "engine/watch/sightings.h"

#include "base/list.h"
#include "base/map.h"
#include "base/status.h"
#include "cuda/spread.h"

#include <pthread.h>
#include <stdlib.h>

/* What a buffer of MPI's own holds, since the last copy into it. */
typedef struct gp_hop {
    struct gp_hop *next;   /* of its sender's */
    gp_sighting_t *sender; /* NULL if the data came by IPC, for a receive that is not known yet */
    uintptr_t address;
} hop_t;

typedef struct mapping {
    gp_interval_t bytes;
    unsigned opens;
} mapping_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gp_intervals_t read_ranges, written_ranges, mappings;
static gp_map_t hops; /* by address */
static hop_t came_by_ipc;

static bool is_empty(const struct gp_sighted_range *range)
{
    return range->bytes.from == range->bytes.to;
}

void gp_sighting_add(gp_sighting_t *sighting)
{
    sighting->read.owner = sighting->written.owner = sighting;
    pthread_mutex_lock(&mutex);
    if (!is_empty(&sighting->read))
        gp_intervals_add(&read_ranges, &sighting->read.bytes);
    if (!is_empty(&sighting->written))
        gp_intervals_add(&written_ranges, &sighting->written.bytes);
    pthread_mutex_unlock(&mutex);
}

void gp_sighting_remove(gp_sighting_t *sighting)
{
    pthread_mutex_lock(&mutex);
    if (!is_empty(&sighting->read))
        gp_intervals_remove(&read_ranges, &sighting->read.bytes);
    if (!is_empty(&sighting->written))
        gp_intervals_remove(&written_ranges, &sighting->written.bytes);
    for (hop_t *hop; (hop = sighting->hops); free(hop)) {
        sighting->hops = hop->next;
        if (gp_map_get(&hops, gp_key(hop->address, 0)) == hop)
            gp_map_remove(&hops, gp_key(hop->address, 0));
    }
    pthread_mutex_unlock(&mutex);
}

/* One range for each start, and past a limit one for all the rest. */
static void keep_for_good(gp_intervals_t *ranges, gp_map_t *kept,
                          const struct gp_sighted_range *range)
{
    enum { MOST_KEPT = 4096 };
    gp_key_t key = gp_key(range->bytes.from, 0);
    if (is_empty(range))
        return;
    if (kept->count >= MOST_KEPT && !gp_map_get(kept, key))
        key = gp_key(0, 1);
    struct gp_sighted_range *ownerless = gp_map_get(kept, key);
    if (ownerless) {
        gp_intervals_remove(ranges, &ownerless->bytes);
    } else {
        gp_map_put(kept, key, ownerless = gp_alloc(sizeof *ownerless));
        ownerless->bytes = range->bytes;
    }
    ownerless->bytes.from = gp_min(ownerless->bytes.from, range->bytes.from);
    ownerless->bytes.to = gp_max(ownerless->bytes.to, range->bytes.to);
    gp_intervals_add(ranges, &ownerless->bytes);
}

void gp_sighting_abandon(const gp_sighting_t *sighting)
{
    static gp_map_t read, written;
    pthread_mutex_lock(&mutex);
    keep_for_good(&read_ranges, &read, &sighting->read);
    keep_for_good(&written_ranges, &written, &sighting->written);
    pthread_mutex_unlock(&mutex);
}

/* One end of a copy. */
typedef struct end {
    uintptr_t address;
    bool on_gpu, mapped;
    size_t owners;        /* 2 for any more than one */
    gp_sighting_t *owner; /* if it has just one, which has not been abandoned */
} end_t;

static bool is_on_gpu(uintptr_t address)
{
    gp_buffer_t buffer;
    gp_buffer_classify(gp_displaced(NULL, (int64_t)address), &buffer);
    return gp_memory_on_gpu(buffer.memory);
}

static void place(end_t *end, const gp_intervals_t *ranges)
{
    gp_interval_t *found[2];
    end->mapped = gp_intervals_at(&mappings, end->address, found, 1);
    end->owners = gp_intervals_at(ranges, end->address, found, GP_COUNT(found));
    if (end->owners == 1)
        end->owner = GP_OWNER(found[0], struct gp_sighted_range, bytes)->owner;
}

static void credit(gp_sighting_t *sighting, gp_copier_t copier, const end_t *other, size_t bytes,
                   bool through_host)
{
    sighting->copies++;
    sighting->copier = copier;
    if (through_host)
        sighting->through_host += bytes;
    else if (other->mapped)
        sighting->by_ipc += bytes;
    else if (other->owner && other->owner != sighting)
        sighting->within_rank += bytes;
    else if (!other->owners)
        sighting->aside = true;
}

/* Each hop is used once, so that a later use of the buffer that is not seen cannot inherit it. */
static const hop_t *take_hop(uintptr_t address)
{
    const hop_t *hop = hops.count ? gp_map_get(&hops, gp_key(address, 0)) : NULL;
    if (hop)
        gp_map_remove(&hops, gp_key(address, 0));
    return hop;
}

static void leave_hop(const end_t *to, const end_t *from)
{
    take_hop(to->address);
    if (from->mapped) {
        gp_map_put(&hops, gp_key(to->address, 0), &came_by_ipc);
    } else if (from->owner) {
        hop_t *hop = gp_alloc(sizeof *hop);
        *hop = (hop_t){from->owner->hops, from->owner, to->address};
        from->owner->hops = hop;
        gp_map_put(&hops, gp_key(to->address, 0), hop);
    }
}

void gp_sightings_copy(gp_copier_t copier, uintptr_t to_address, uintptr_t from_address,
                       size_t bytes)
{
    end_t to = {to_address, .on_gpu = is_on_gpu(to_address)};
    end_t from = {from_address, .on_gpu = is_on_gpu(from_address)};
    if (!to.on_gpu && !from.on_gpu)
        return;
    bool through_host = to.on_gpu != from.on_gpu;
    pthread_mutex_lock(&mutex);
    place(&to, &written_ranges);
    place(&from, &read_ranges);
    const hop_t *hop = from.owners ? NULL : take_hop(from.address);
    if (to.owner)
        credit(to.owner, copier, &from, bytes, through_host);
    if (from.owner)
        credit(from.owner, copier, &to, bytes, through_host);
    if (hop && hop->sender)
        credit(hop->sender, copier, &to, bytes, through_host);
    else if (hop && to.owner && !through_host)
        to.owner->by_ipc += bytes;
    if (to.on_gpu && !to.mapped && !to.owners)
        leave_hop(&to, &from);
    pthread_mutex_unlock(&mutex);
}

static mapping_t *mapping_at(uintptr_t address)
{
    gp_interval_t *found;
    return gp_intervals_at(&mappings, address, &found, 1) ? GP_OWNER(found, mapping_t, bytes)
                                                          : NULL;
}

void gp_sightings_map(uintptr_t base, size_t bytes)
{
    pthread_mutex_lock(&mutex);
    mapping_t *mapping = mapping_at(base);
    if (!mapping) {
        mapping = gp_alloc(sizeof *mapping);
        mapping->bytes = (gp_interval_t){.from = base, .to = base + bytes};
        gp_intervals_add(&mappings, &mapping->bytes);
    }
    mapping->opens++;
    pthread_mutex_unlock(&mutex);
}

void gp_sightings_unmap(uintptr_t base)
{
    pthread_mutex_lock(&mutex);
    mapping_t *mapping = mapping_at(base);
    if (mapping && !--mapping->opens) {
        gp_intervals_remove(&mappings, &mapping->bytes);
        free(mapping);
    }
    pthread_mutex_unlock(&mutex);
}
