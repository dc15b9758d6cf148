#include "engine/taps/sightings.h"

#include "base/list.h"
#include "base/map.h"
#include "base/status.h"
#include "cuda/buffer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What a buffer of MPI's own holds, since it was last written. */
typedef struct gp_hop {
    uintptr_t address;
    /* A send's data, on its way out. */
    gp_sighting_t *sender;
    struct gp_hop *next; /* of that sender's */
    /* Or data that came in, for a receive that is not known yet. */
    const gp_lane_t *lane;
    uint64_t number;
    bool direct; /* from another GPU or a NIC, straight to this GPU */
} hop_t;

typedef struct mapping {
    gp_interval_t bytes;
    unsigned opens;
} mapping_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static gp_intervals_t read_ranges, written_ranges, mappings;
static gp_map_t hops; /* by address */
/* MPI passes these on at once. Those that it never does are forgotten in turn. */
static hop_t arrivals[1024];
static uint64_t arrival_count;

static bool is_empty(const struct gp_sighted_range *range)
{
    return range->bytes.from == range->bytes.to;
}

static void forget(const hop_t *hop)
{
    if (gp_map_get(&hops, gp_key(hop->address, 0)) == hop)
        gp_map_remove(&hops, gp_key(hop->address, 0));
}

void gp_sighting_add(gp_sighting_t *sighting)
{
    sighting->read.owner = sighting->written.owner = sighting;
    pthread_mutex_lock(&mutex);
    sighting->first_hop = arrival_count;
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
        forget(hop);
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
    if (ownerless)
        gp_intervals_remove(ranges, &ownerless->bytes);
    else
        gp_map_put(kept, key, ownerless = gp_alloc(sizeof *ownerless));
    gp_interval_widen(&ownerless->bytes, range->bytes);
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

/* One end of an operation. */
typedef struct end {
    uintptr_t address;
    bool on_gpu, mapped;
    gp_interval_t *ranges[2];
    size_t owners;        /* 2 for any more than one */
    gp_sighting_t *owner; /* if it has just one, which has not been abandoned */
} end_t;

static gp_memory_t memory_at(uintptr_t address)
{
    gp_buffer_t buffer;
    gp_buffer_classify(gp_pointer(address), &buffer);
    return buffer.memory;
}

static gp_sighting_t *owner_of(const gp_interval_t *range)
{
    return GP_OWNER(range, struct gp_sighted_range, bytes)->owner;
}

static void place(end_t *end, const gp_intervals_t *ranges)
{
    end->mapped = gp_intervals_at(&mappings, end->address, end->ranges, 1);
    end->owners = gp_intervals_at(ranges, end->address, end->ranges, GP_COUNT(end->ranges));
    if (end->owners == 1)
        end->owner = owner_of(end->ranges[0]);
}

/* The driver is asked last, since that costs as much as the rest of a sighting. */
static bool is_on_gpu(const end_t *end)
{
    return end->mapped || (end->owner && end->owner->all_on_gpu) ||
           gp_memory_on_gpu(memory_at(end->address));
}

static void add_lane(gp_sighting_t *sighting, const gp_lane_t *lane)
{
    for (const gp_lane_t **at = sighting->lanes; lane && at < sighting->lanes + GP_MOST_LANES;
         at++) {
        const gp_lane_t *there = *at;
        int order = !there                      ? -1
                    : lane->kind != there->kind ? (int)lane->kind - (int)there->kind
                                                : strcmp(lane->name, there->name);
        if (order == 0)
            return;
        if (order < 0) {
            *at = lane;
            lane = there;
        }
    }
}

static void credit(gp_sighting_t *sighting, const gp_lane_t *copier, const end_t *other,
                   size_t bytes, bool through_host)
{
    sighting->copies++;
    add_lane(sighting, other->mapped && !through_host ? copier->ipc : copier);
    if (through_host)
        sighting->through_host += bytes;
    else if (other->mapped)
        sighting->by_ipc += bytes;
    else if (other->owner && other->owner != sighting)
        sighting->within_rank += bytes;
    else if (!other->owners)
        sighting->aside = true;
}

static void credit_lane(gp_sighting_t *sighting, const gp_lane_t *lane, bool direct, size_t bytes)
{
    add_lane(sighting, lane);
    if (direct)
        *(lane->kind == GP_LANE_NIC ? &sighting->by_nic : &sighting->by_ipc) += bytes;
}

/* Each hop is used once, so that a later use of the buffer that is not seen cannot inherit it. */
static hop_t take_hop(uintptr_t address)
{
    const hop_t *hop = hops.count ? gp_map_get(&hops, gp_key(address, 0)) : NULL;
    if (hop)
        gp_map_remove(&hops, gp_key(address, 0));
    return hop ? *hop : (hop_t){0};
}

static void leave_departure(uintptr_t address, gp_sighting_t *sender)
{
    hop_t *hop = gp_alloc(sizeof *hop);
    *hop = (hop_t){address, sender, .next = sender->hops};
    sender->hops = hop;
    gp_map_put(&hops, gp_key(address, 0), hop);
}

static void leave_arrival(uintptr_t address, const gp_lane_t *lane, bool direct)
{
    hop_t *hop = &arrivals[arrival_count % GP_COUNT(arrivals)];
    forget(hop);
    *hop = (hop_t){address, .lane = lane, .number = arrival_count++, .direct = direct};
    gp_map_put(&hops, gp_key(address, 0), hop);
}

void gp_sightings_copy(const gp_lane_t *copier, gp_lane_use_t during, uintptr_t to_address,
                       uintptr_t from_address, size_t bytes)
{
    end_t to = {.address = to_address}, from = {.address = from_address};
    const bool by_ipc = during.lane && during.lane->kind == GP_LANE_IPC;
    const gp_lane_t *packed_for = by_ipc ? NULL : during.lane;
    pthread_mutex_lock(&mutex);
    place(&to, &written_ranges);
    place(&from, &read_ranges);
    /* UCX has other means of mapping than the call that is tapped. */
    end_t *far = during.local == to_address ? &from : &to;
    far->mapped |= by_ipc && !far->owners;
    to.on_gpu = is_on_gpu(&to);
    from.on_gpu = is_on_gpu(&from);
    if (!to.on_gpu && !from.on_gpu) {
        pthread_mutex_unlock(&mutex);
        return;
    }
    const bool through_host = to.on_gpu != from.on_gpu;
    const hop_t hop = from.owners ? (hop_t){0} : take_hop(from.address);
    gp_sighting_t *sender = from.owner ? from.owner : hop.sender;
    if (to.owner)
        credit(to.owner, copier, &from, bytes, through_host);
    if (to.owner && hop.lane && hop.number >= to.owner->first_hop)
        credit_lane(to.owner, hop.lane, hop.direct && !through_host, bytes);
    for (size_t i = 0; through_host && i < to.owners; i++)
        if (owner_of(to.ranges[i]))
            owner_of(to.ranges[i])->may_be_staged = true;
    if (sender) {
        credit(sender, copier, &to, bytes, through_host);
        add_lane(sender, packed_for);
    }
    if (!to.mapped && !to.owners) {
        take_hop(to.address);
        if (from.mapped)
            leave_arrival(to.address, copier->ipc, to.on_gpu);
        else if (from.owner && (to.on_gpu || (!packed_for && !copier->above_transports)))
            leave_departure(to.address, from.owner);
    }
    pthread_mutex_unlock(&mutex);
}

/* A NIC reaches managed memory only where its pages are the host's. */
static bool is_gpudirect(const gp_lane_t *lane, uintptr_t address)
{
    gp_memory_t memory = lane->kind == GP_LANE_NIC ? memory_at(address) : GP_MEMORY_UNKNOWN;
    return gp_memory_on_gpu(memory) && memory != GP_MEMORY_MANAGED;
}

void gp_sightings_send(const gp_lane_t *lane, uintptr_t from_address, size_t bytes)
{
    end_t from = {from_address, .on_gpu = is_gpudirect(lane, from_address)};
    pthread_mutex_lock(&mutex);
    place(&from, &read_ranges);
    gp_sighting_t *sender = from.owners ? from.owner : take_hop(from.address).sender;
    if (sender)
        credit_lane(sender, lane, from.on_gpu, bytes);
    pthread_mutex_unlock(&mutex);
}

void gp_sightings_pack(const gp_lane_t *lane)
{
    pthread_mutex_lock(&mutex);
    const gp_interval_t *only = gp_intervals_only(&read_ranges);
    if (only && owner_of(only))
        add_lane(owner_of(only), lane);
    pthread_mutex_unlock(&mutex);
}

void gp_sightings_fetch(const gp_lane_t *lane, uintptr_t to_address, size_t bytes)
{
    end_t to = {to_address, .on_gpu = is_gpudirect(lane, to_address)};
    pthread_mutex_lock(&mutex);
    place(&to, &written_ranges);
    if (to.owner)
        credit_lane(to.owner, lane, to.on_gpu, bytes);
    else if (!to.owners)
        leave_arrival(to.address, lane, to.on_gpu);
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
