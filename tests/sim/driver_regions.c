/* The address space. Device addresses lie in a range that the CPU faults on, and the lowest free
 * one is always taken, so a freed address comes straight back. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ARENA_BYTES (UINT64_C(256) << 30)
enum { ALIGNMENT = 512 };

static CUdeviceptr arena;
static sim_region_t **regions; /* by address */
static size_t count, room;
static unsigned long long buffer_ids;

/* The number of regions that begin at or below an address. */
static size_t rank_of(CUdeviceptr address)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (regions[middle]->base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sim_region_t *sim_region_at(CUdeviceptr address)
{
    size_t rank = rank_of(address);
    sim_region_t *region = rank ? regions[rank - 1] : NULL;
    return region && address - region->base < region->bytes ? region : NULL;
}

sim_region_t *sim_region_number(size_t index)
{
    return index < count ? regions[index] : NULL;
}

static CUdeviceptr lowest_free(size_t bytes)
{
    if (!arena) {
        void *range =
            mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (range == MAP_FAILED)
            sim_abort("cannot reserve the device address range");
        arena = (uintptr_t)range;
    }
    CUdeviceptr base = arena;
    for (size_t i = rank_of(arena - 1); i < count && regions[i]->base < base + bytes; i++)
        base = (regions[i]->base + regions[i]->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (base + bytes > arena + ARENA_BYTES)
        sim_abort("out of device addresses");
    return base;
}

sim_region_t *sim_region_add(sim_kind_t kind, CUdeviceptr base, size_t bytes, void *data)
{
    if (count == room) {
        sim_region_t **old = regions;
        room = 2 * room + 64;
        regions = sim_alloc(room * sizeof(sim_region_t *));
        if (old)
            memcpy(regions, old, count * sizeof(sim_region_t *));
        free(old);
    }
    sim_region_t *region = sim_alloc(sizeof *region);
    *region = (sim_region_t){.base = base ? base : lowest_free(bytes),
                             .bytes = bytes,
                             .data = data,
                             .kind = kind,
                             .context = sim_current(),
                             .id = ++buffer_ids,
                             .sync_memops = kind == SIM_MANAGED};
    size_t at = rank_of(region->base);
    memmove(regions + at + 1, regions + at, (count++ - at) * sizeof(sim_region_t *));
    regions[at] = region;
    return region;
}

void sim_region_remove(sim_region_t *region)
{
    size_t after = rank_of(region->base);
    memmove(regions + after - 1, regions + after, (count-- - after) * sizeof(sim_region_t *));
    free(region);
}

char *sim_resolve(CUdeviceptr address, size_t bytes)
{
    const sim_region_t *region = sim_region_at(address);
    if (region)
        return address - region->base + bytes <= region->bytes &&
                       (region->kind != SIM_VMM || sim_is_mapped(address, bytes))
                   ? region->data + (address - region->base)
                   : NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pageable memory is passed as a device pointer */
    return arena && address - arena < ARENA_BYTES ? NULL : (char *)(uintptr_t)address;
}
