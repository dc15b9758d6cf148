/* How gpupath's own threads learn whether a context is idle.
 *
 * The driver's calls for that would spoil any graph capture that the program has begun. Unloading a
 * module spoils none: it waits for the work that is queued, and holds no new work back. So empty
 * modules, the sentinels, are loaded while that is safe, and a thread unloads one for each
 * question. Thread-safe. */
#ifndef GP_CUDA_SENTINEL_H
#define GP_CUDA_SENTINEL_H

#include "cuda/context.h"

/* Whether more should be loaded. */
bool gp_sentinels_are_few(const gp_context_t *context);
/* This waits for every kernel, and holds new work back. */
void gp_sentinels_load(gp_context_t *context);
/* GP_UNKNOWN if the context has never had any, and GP_NO if they are used up. */
gp_answer_t gp_sentinels_await_idle(gp_context_t *context, uint64_t patience_ns);
/* Ends that thread, before the contexts are closed. */
void gp_sentinels_close(void);

#endif
