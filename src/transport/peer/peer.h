/* The peer path: the receiver maps the sender's allocation by CUDA IPC, and copies from it. Private
 * to this folder. */
#ifndef GP_TRANSPORT_PEER_PEER_H
#define GP_TRANSPORT_PEER_PEER_H

#include "transport/transport.h"

/* Kept in a transfer's `room`. */
typedef struct __attribute__((may_alias)) gp_peer_state {
    struct gp_mapping *mapping;
    CUdeviceptr source; /* the sender's buffer, as this rank addresses it */
    bool by_kernel;
} gp_peer_state_t;

static inline gp_peer_state_t *gp_peer_state(gp_transfer_t *transfer)
{
    _Static_assert(sizeof(gp_peer_state_t) <= sizeof transfer->room, "it must fit");
    return (gp_peer_state_t *)transfer->room;
}

/* As the table's `map`. It sets the state's `mapping` and `source`. */
CUdeviceptr gp_peer_map(gp_transfer_t *transfer, gp_map_use_t use);
void gp_peer_unmap(gp_transfer_t *transfer);

/* How long a launch may wait for messages that are expected: 0, unless this process has lately had
 * to wait for its turn on the GPU, which a second launch would do again. */
uint64_t gp_peer_worth_holding(void);

/* Whether copying a message aside costs less than mapping an allocation that will soon be freed. */
bool gp_peer_spares_mapping(const gp_transfer_t *transfer);

/* Whether a kernel should make the copy, and can. */
bool gp_peer_suits_kernel(const gp_transfer_t *transfer, bool strided);

void gp_peer_open(const gp_channel_t *channel, const gp_settings_t *settings);
const gp_channel_t *gp_peer_channel(void);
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
