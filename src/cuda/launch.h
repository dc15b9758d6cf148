/* Running the kernels of direct_bodies.h and gather_bodies.h, and watching for their signals. Not
 * thread-safe. */
#ifndef GP_CUDA_LAUNCH_H
#define GP_CUDA_LAUNCH_H

#include "cuda/context.h"
#include "cuda/gather_bodies.h"
#include "cuda/layout.h"

typedef struct gp_launch {
    gp_context_t *context;
    unsigned slot;
    uint64_t queued_ns, looked_ns, asked_ns, alive_ns;
    uint64_t unfinished_ns; /* when it was last seen so */
    /* Once it has ended. */
    uint64_t gpu_ns; /* 0 if the GPU's clock was too coarse to tell */
    bool watched;    /* `looked_ns` is close to when it really ended */
} gp_launch_t;

/* Whether the kernels have been loaded here, and can signal. */
bool gp_launch_is_possible(const gp_context_t *context);

/* False if the job is full. A copy is of 1 byte to 1 GiB. */
bool gp_copy_job_add(gp_copy_job_t *job, uint64_t to, uint64_t from, size_t bytes);

/* At most GP_SIGNALS may be unfinished in a context. After a failure nothing has run. */
CUresult gp_launch_copies(gp_context_t *context, gp_copy_job_t *job, gp_launch_t *launch);
/* A missing shape stands for one run of bytes. */
CUresult gp_launch_restride(gp_context_t *context, uint64_t to, const gp_shape_t *to_shape,
                            uint64_t from, const gp_shape_t *from_shape, size_t bytes,
                            gp_launch_t *launch);
/* It sets each part's `aligned`. */
CUresult gp_launch_gather(gp_context_t *context, gp_gather_job_t *job, gp_launch_t *launch);

/* CUDA_ERROR_NOT_READY until it has ended; any other answer is given once. */
CUresult gp_launch_query(gp_launch_t *launch);

#endif
