/* Ties what MPI is seen to copy, read and write to the program's buffers, by address.
 *
 * An operation counts only if one live transfer alone could be its owner. A buffer of MPI's own is
 * followed for one hop. Thread-safe, and MPI may call in from any thread. */
#ifndef GP_ENGINE_TAPS_SIGHTINGS_H
#define GP_ENGINE_TAPS_SIGHTINGS_H

#include "base/intervals.h"
#include "engine/taps/lane.h"

enum { GP_MOST_LANES = 6 };
/* Watching a shorter host message would cost as much as moving it. */
enum { GP_SHORTEST_SIGHTED = 4 << 10 };

/* One transfer's buffers, and what has been seen of them. Zero it, and set the ranges. */
typedef struct gp_sighting {
    struct gp_sighted_range {
        gp_interval_t bytes; /* empty if the transfer has no such buffer */
        struct gp_sighting *owner;
    } read, written;
    bool all_on_gpu; /* set this too, if it is known */
    struct gp_hop *hops;
    uint64_t first_hop; /* older ones cannot be its own */

    uint64_t copies;
    uint64_t through_host; /* bytes copied between host memory and a GPU */
    uint64_t by_ipc;       /* bytes copied from or to another process's GPU memory */
    uint64_t by_nic;       /* bytes that a NIC read from a GPU, or wrote there */
    uint64_t within_rank;  /* bytes copied from or to another transfer's buffer on a GPU */
    bool aside;            /* it passed through a buffer of MPI's own on a GPU */
    bool may_be_staged;    /* MPI staged into a buffer that this shares with other transfers */
    const gp_lane_t *lanes[GP_MOST_LANES]; /* by kind and name; NULL after the last */
} gp_sighting_t;

static inline uint64_t gp_sighting_bytes(const gp_sighting_t *seen)
{
    return seen->through_host + seen->by_ipc + seen->by_nic + seen->within_rank;
}

/* Its counts may be read once it has been removed. */
void gp_sighting_add(gp_sighting_t *sighting);
void gp_sighting_remove(gp_sighting_t *sighting);
/* For a transfer that has been removed, and that MPI may still be moving. Nobody will see it end,
 * so copies of its buffers never count for another again. */
void gp_sighting_abandon(const gp_sighting_t *sighting);

/* One of UCX's operations, during which it may make a copy. */
typedef struct gp_lane_use {
    const gp_lane_t *lane;
    uintptr_t local; /* the operation's buffer in this process, if it has one */
} gp_lane_use_t;

void gp_sightings_copy(const gp_lane_t *copier, gp_lane_use_t during, uintptr_t to, uintptr_t from,
                       size_t bytes);
/* A lane takes this process's memory to another, or fills it from there. */
void gp_sightings_send(const gp_lane_t *lane, uintptr_t from, size_t bytes);
void gp_sightings_fetch(const gp_lane_t *lane, uintptr_t to, size_t bytes);
/* A lane takes GP_SHORTEST_SIGHTED bytes or more that the CPU has copied from nobody knows where.
 * For a job in which every transfer of that size is sighted. */
void gp_sightings_pack(const gp_lane_t *lane);
/* Another process's memory has been mapped here, perhaps not for the first time. */
void gp_sightings_map(uintptr_t base, size_t bytes);
void gp_sightings_unmap(uintptr_t base);

#endif
