/* Keeping off a GPU that is stalled behind a stream that gpupath holds.
 *
 * Once the program frees memory or first launches a kernel, no new work runs until the held stream
 * has gone on. Whoever waited for such work under the engine's lock would keep the stream's gate
 * shut for ever. So while a stream is held, a short copy tests the GPU before any other is queued,
 * and work for a stalled GPU is postponed. Needs the lock. */
#ifndef GP_CUDA_STALL_H
#define GP_CUDA_STALL_H

#include "base/list.h"
#include "cuda/context.h"

/* Before each stream-ordered call. With no scratch to spare, that context is not tested. */
void gp_stall_watch(gp_context_t *context);
/* Once no stream is held. */
void gp_stall_close(void);

/* It may say so of a GPU that is well, but not for long. */
bool gp_gpu_is_stalled(void);
/* The same for a copy of so many bytes to the GPU. One byte needs its cores: see copy.c. */
static inline bool gp_write_would_stall(size_t bytes)
{
    return (bytes == 1 && gp_queues_are_held()) || (bytes && gp_gpu_is_stalled());
}

/* Appends a call of `resume` to a list of the caller's. It will be given a copy of `argument`. */
void gp_postpone(gp_list_t *list, void (*resume)(const void *), const void *argument, size_t bytes);
/* Makes each call once, unless the GPU is stalled. Returns whether any is left. */
bool gp_postponed_resume(gp_list_t *list);

#endif
