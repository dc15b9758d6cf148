/* The kind of memory of host buffers that are in steady use, for their receipts.
 *
 * Asking the driver takes as long as a small message does. Pinning, unpinning or mapping anew takes
 * longer than the gaps of such use, so an answer lasts while they stay short. Needs the lock. */
#ifndef GP_ENGINE_TRACE_RECENT_H
#define GP_ENGINE_TRACE_RECENT_H

#include "base/hash.h"
#include "cuda/buffer.h"

enum { GP_RECENT_BUFFERS = 64 };

typedef struct gp_recent {
    const void *address;
    uint64_t used_ns;
    unsigned uses;
    gp_memory_t memory;
    int ordinal; /* of a GPU's, about which the driver is always asked */
} gp_recent_t;

extern gp_recent_t gp_recent[GP_RECENT_BUFFERS];

/* It asks the driver unless it knows. */
static inline const gp_recent_t *gp_recent_look(const void *address, uint64_t now)
{
    enum { LONGEST_GAP_NS = 5000, MOST_USES = 256 };
    gp_recent_t *last = &gp_recent[gp_hash_mix((uintptr_t)address) % GP_RECENT_BUFFERS];
    if (last->address != address || gp_memory_on_gpu(last->memory) ||
        now - last->used_ns > LONGEST_GAP_NS || ++last->uses > MOST_USES) {
        gp_buffer_t buffer;
        gp_buffer_classify(address, &buffer);
        *last =
            (gp_recent_t){.address = address, .memory = buffer.memory, .ordinal = buffer.ordinal};
    }
    last->used_ns = now;
    return last;
}

#endif
