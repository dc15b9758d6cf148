/* Device messages that the MPI below moves, and gpupath watches. MPI is given only contiguous plain
 * device memory, in the calling thread's own context. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_HANDOVER_H
#define GP_ENGINE_PT2PT_HANDOVER_H

#include "engine/pt2pt/request.h"

/* Whether this thread could give MPI this request's buffer. */
bool gp_handover_suits(const gp_request_t *request);
/* Whether some thread could. */
bool gp_handover_takes_buffer(const gp_request_t *request);
/* The part of that which asks nothing of CUDA or UCX, and so costs little. */
bool gp_handover_takes_kind(const gp_request_t *request);

/* The count and datatype to give MPI with the buffer's first byte. It might copy a derived type
 * block by block, although the blocks touch. */
#define GP_HANDED_OVER_DATA(request)                                                        \
    (request)->view.derived ? (gp_count_t)(request)->view.bytes : (request)->message.count, \
        (request)->view.derived ? MPI_PACKED : (request)->message.type

/* Watches the request's bytes at `address`, until they are judged or let be. */
void gp_handover_watch(gp_request_t *request, const void *address);
/* Completes its receipt, whose size has been set, from what was seen. */
void gp_handover_judge(gp_request_t *request);
void gp_handover_let_be(gp_request_t *request);

/* For a thread of gpupath's own, before it calls MPI, which may go on with a transfer there. */
void gp_handover_adopt_context(void);
/* Has MPI move one message within the GPU. Before its first such, or its first large one of any
 * memory, UCX allocates and frees there, which would wait for a stream that is held by then. */
void gp_handover_warm_up(gp_context_t *context);

#endif
