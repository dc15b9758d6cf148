/* Packing and unpacking data that is spread over memory as a layout says. Not thread-safe. */
#ifndef GP_CUDA_SPREAD_H
#define GP_CUDA_SPREAD_H

#include "cuda/context.h"
#include "cuda/layout.h"

typedef enum gp_direction { GP_PACK, GP_UNPACK } gp_direction_t;

typedef struct gp_spread {
    gp_layout_t *layout;
    char *base;
    uint64_t count;
    /* No kernel can be used, so the driver copies each run. Set as well when a kernel fails. */
    bool piecemeal;
    bool by_rows; /* a 2-D copy has moved it, so nothing packed it */
} gp_spread_t;

/* By integers, since `buffer` may be MPI_BOTTOM. */
static inline void *gp_displaced(const void *buffer, int64_t by)
{
    return (void *)((uintptr_t)buffer + (uintptr_t)by); /* NOLINT(performance-no-int-to-ptr) */
}

/* Looks at the memory under it, and returns whether any is a GPU's. If so `found` describes such a
 * byte, and `piecemeal` is set unless all of it is that GPU's. Thread-safe. */
bool gp_spread_survey(gp_spread_t *spread, gp_buffer_t *found);

/* Near memory is such as the context's kernels can reach. */
typedef enum gp_packed_place {
    GP_PACKED_ON_HOST,
    GP_PACKED_NEAR,
    GP_PACKED_AFAR
} gp_packed_place_t;

/* Moves the first `bytes` packed bytes, and returns when they have arrived. */
CUresult gp_spread_move(gp_context_t *context, gp_spread_t *spread, gp_direction_t direction,
                        void *packed, gp_packed_place_t place, size_t bytes);
/* The same for near memory, by a kernel that is only queued. False if there can be none. */
bool gp_spread_queue(gp_context_t *context, const gp_spread_t *spread, gp_direction_t direction,
                     void *packed, size_t bytes, gp_event_t **ended);
/* Begins a kernel's job, which lacks its packed side, and its table if that is long. Returns the
 * bits that its words must be aligned for. Thread-safe. */
uint64_t gp_spread_job(const gp_spread_t *spread, gp_direction_t direction, gp_pack_job_t *job);
/* As gp_spread_move, where all of it is host memory. */
void gp_spread_move_on_host(const gp_spread_t *spread, gp_direction_t direction, void *packed,
                            size_t bytes);

#endif
