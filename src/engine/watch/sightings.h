/* Ties the copies that MPI is seen to make to the program's buffers, by address.
 *
 * A copy counts only if one live transfer alone could be its owner. A buffer of MPI's own on a GPU
 * is followed for one hop. Thread-safe, and MPI may call in from any thread. */
#ifndef GP_ENGINE_WATCH_SIGHTINGS_H
#define GP_ENGINE_WATCH_SIGHTINGS_H

#include "base/intervals.h"
#include <stdbool.h>

typedef enum gp_copier { GP_COPIER_UCX, GP_COPIER_OPEN_MPI } gp_copier_t;

/* One transfer's buffers, and what has been seen of them. Zero it, and set the ranges. */
typedef struct gp_sighting {
    struct gp_sighted_range {
        gp_interval_t bytes; /* empty if the transfer has no such buffer */
        struct gp_sighting *owner;
    } read, written;
    struct gp_hop *hops;

    uint64_t copies;
    uint64_t through_host; /* bytes copied between host memory and a GPU */
    uint64_t by_ipc;       /* bytes copied from or to another process's GPU memory */
    uint64_t within_rank;  /* bytes copied from or to another transfer's buffer on a GPU */
    bool aside;            /* it passed through a buffer of MPI's own on a GPU */
    gp_copier_t copier;
} gp_sighting_t;

/* Its counts may be read once it has been removed. */
void gp_sighting_add(gp_sighting_t *sighting);
void gp_sighting_remove(gp_sighting_t *sighting);
/* For a transfer that has been removed, and that MPI may still be moving. Nobody will see it end,
 * so copies of its buffers never count for another again. */
void gp_sighting_abandon(const gp_sighting_t *sighting);

void gp_sightings_copy(gp_copier_t copier, uintptr_t to, uintptr_t from, size_t bytes);
/* Another process's memory has been mapped here, perhaps not for the first time. */
void gp_sightings_map(uintptr_t base, size_t bytes);
void gp_sightings_unmap(uintptr_t base);

#endif
