/* gpupath's own device memory, for packed messages and partial results.
 *
 * It is kept for reuse, because freeing device memory waits for the program's kernels. Only
 * gp_scratch_give is thread-safe. */
#ifndef GP_CUDA_SCRATCH_H
#define GP_CUDA_SCRATCH_H

#include "cuda/context.h"

typedef struct gp_scratch {
    gp_buffer_t buffer; /* plain device memory, which any path can move */
    gp_context_t *context;
    struct gp_slab *slab;
    struct gp_scratch *next; /* its taker may use this */
} gp_scratch_t;

void gp_scratch_open(uint64_t most_bytes);
/* NULL if the limit or the GPU has no room. */
gp_scratch_t *gp_scratch_take(gp_context_t *context, size_t bytes);
/* Takes NULL too. Nothing may be using the memory. */
void gp_scratch_give(gp_scratch_t *scratch);
void gp_scratch_close(void);

#endif
