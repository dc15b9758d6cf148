/* Pinned staging memory that other ranks on the node can map.
 *
 * It is a memfd: it has no name in /dev/shm, only its owner's user can open it, and the kernel
 * frees it however the job ends. */
#ifndef GP_TRANSPORT_RING_H
#define GP_TRANSPORT_RING_H

#include "base/list.h"
#include "cuda/context.h"

typedef struct gp_ring_id {
    int32_t pid, fd; /* fd is -1 if it cannot be shared */
    uint64_t device, inode, bytes;
} gp_ring_id_t;

typedef struct gp_ring {
    gp_list_t node;
    gp_ring_id_t id;
    char *base;
    uint8_t *taken;          /* one for each unit; NULL in another rank's ring */
    gp_context_t *pinned_in; /* where pinning was last tried */
    bool pinned;
} gp_ring_t;

/* Lets the helper thread give descriptors of this rank's rings to other ranks. */
void gp_rings_open(void);
/* These return NULL on failure. No page is touched until the ring is pinned or used. A new one is
 * smaller than `bytes` if it must be, and prefers the NUMA node of the GPU at `near`. */
gp_ring_t *gp_ring_create(size_t bytes, gp_bus_id_t near);
gp_ring_t *gp_ring_attach(const gp_ring_id_t *id, int rank);
/* Once the only other rank that will has attached. It saves a descriptor. */
void gp_ring_stop_sharing(gp_ring_t *ring);
void gp_ring_destroy(gp_ring_t *ring);

/* Returns whether it is pinned. Copies still work if not, only slowly. */
bool gp_ring_pin(gp_ring_t *ring, gp_context_t *context);

/* The most that one chunk may take, so that two can always be under way. */
size_t gp_ring_chunk_limit(const gp_ring_t *ring);
/* NULL while there is no room. */
char *gp_ring_take(gp_ring_t *ring, size_t bytes);
void gp_ring_give(gp_ring_t *ring, const char *slot, size_t bytes);

#endif
