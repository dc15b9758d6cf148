/* The parts of the peer path that are used beside its table of operations. */
#ifndef GP_TRANSPORT_PEER_PEER_H
#define GP_TRANSPORT_PEER_PEER_H

#include "transport/transport.h"

/* What will be done with the other rank's memory. */
typedef enum gp_peer_use {
    GP_PEER_READS, /* by a kernel if `by_kernel` is still set once it is mapped */
    GP_PEER_KERNEL_READS,
    GP_PEER_READS_AND_WRITES
} gp_peer_use_t;

/* Sets the transfer's `mapping` and `source`; or on failure, its outcome's error and reason. */
bool gp_peer_map(gp_transfer_t *transfer, gp_peer_use_t use);
void gp_peer_unmap(gp_transfer_t *transfer);

/* How long a launch may wait for messages that are expected: 0, unless this process has lately had
 * to wait for its turn on the GPU, which a second launch would do again. */
uint64_t gp_peer_worth_holding(void);

/* The rest is private to this folder. */

void gp_peer_open(const gp_channel_t *channel, const gp_settings_t *settings);
int gp_peer_own_rank(void);
void gp_peer_deliver(int rank, const void *message);
void gp_peer_close(void);

/* Moves a mapped transfer by one of the GPU's copy engines. */
void gp_peer_copy(gp_transfer_t *transfer);
bool gp_peer_copies_progress(void);
void gp_peer_finish(gp_transfer_t *transfer, CUresult error, gp_reason_t failed_step);

/* Or by a kernel, which takes all that are pending at the next flush. */
void gp_peer_kernels_add(gp_transfer_t *transfer);
void gp_peer_kernels_flush(void);
bool gp_peer_kernels_progress(void);

#endif
