/* Whether the MPI below may be given device messages, by what this rank has seen of it. */
#ifndef GP_ENGINE_TAPS_TRUST_H
#define GP_ENGINE_TAPS_TRUST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct gp_trust {
    bool trusted;
    char why[120]; /* a clause, such as "it is not CUDA-aware" */
} gp_trust_t;

/* Ask just after MPI_Init, before gdr opens a UCX context of its own. `any_thread` says
 * that the program may call MPI from threads other than its first. */
gp_trust_t gp_trust_mpi(bool any_thread);
/* Whether MPI will take that memory for a GPU's. UCX goes by hooks that can miss an allocation, and
 * would then have the CPU touch it. */
bool gp_trust_memory(const void *address, size_t bytes);
/* Whether its messages go by a UCX that takes device memory, trusted or not. */
bool gp_mpi_sends_by_cuda_ucx(void);
/* Whether it may be given device messages for ranks that it knows to share a node. Open MPI's ob1
 * has the CPU copy between a host buffer and a device one there, in some of its protocols. */
bool gp_trust_within_node(void);
/* Whether it may be given a device receive from any source, which includes the rank itself. */
bool gp_trust_wildcards(void);
/* Whether a send that meets an empty receive leaves its buffer alone. ob1 reads all of it. */
bool gp_trust_truncation(void);
/* Whether it has collectives of its own for GPUs, and uses them. */
bool gp_trust_collectives(void);

#endif
