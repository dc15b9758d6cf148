/* Transports move a payload once MPI has matched its send with a receive.
 *
 * The sender offers its buffer; the receiver's engine picks a transport and starts it. Transports
 * know nothing of MPI, and talk to their other halves through the engine's channel. Every call is
 * made under the engine's lock, and none may wait for another rank. */
#ifndef GP_TRANSPORT_TRANSPORT_H
#define GP_TRANSPORT_TRANSPORT_H

#include "base/list.h"
#include "base/settings.h"
#include "cuda/context.h"
#include "plan/reason.h"
#include "transport/ring.h"

/* An allocation that another process may map. */
typedef struct gp_export {
    CUipcMemHandle handle;
    uint64_t id, base, bytes;
    CUresult error;
} gp_export_t;

/* See test pattern.h. */
typedef struct gp_test_pattern_offer {
    struct gp_transfer *sender;
    char *address; /* NULL if it could not be made */
    gp_export_t allocation;
    uint64_t salt;
    bool waived; /* the sender's settings ask for no test */
} gp_test_pattern_offer_t;

/* What a sender tells the receiver about a payload that is still in its buffer. */
typedef struct gp_offer {
    /* Addresses in the sender's process, only ever handed back to it. */
    struct gp_transfer *sender;
    char *address;

    uint64_t node, machine;
    gp_gpu_id_t gpu;
    uint8_t memory;    /* at `address`, which may hold a copy of the program's buffer */
    uint8_t preferred; /* gp_path_t */
    gp_export_t allocation;
    gp_test_pattern_offer_t test_pattern;
    gp_ring_id_t ring;
} gp_offer_t;

/* As an outcome's error, where the path failed and no call of the driver did. */
#define GP_NO_DRIVER_ERROR CUDA_ERROR_NOT_READY

/* How a transfer went. Both ranks' receipts are written from the receiver's copy. */
typedef struct gp_outcome {
    uint64_t move_ns;
    uint64_t cost_ns; /* that, and its share of the wait for the GPU; 0 if nobody was watching */
    CUresult error;   /* if set, the data did not arrive */
    uint16_t detail;
    uint8_t path, reason, timing, flags;
    gp_link_t link;
    uint8_t sender_nic; /* each rank's receipt names its own */
    bool one_buffer;    /* the failure says nothing of other messages between these ranks */
} gp_outcome_t;

typedef struct gp_transfer {
    int rank; /* of the other end, in MPI_COMM_WORLD */
    gp_buffer_t buffer;
    gp_context_t *context; /* NULL for host memory */

    gp_list_t node;    /* for whoever has it now */
    uint64_t setup_ns; /* spent at this end on a new mapping or registration */

    /* On the receiving side only. */
    size_t bytes;
    bool same_node;
    /* For the peer path. Only a kernel can take a buffer that has a shape. */
    bool by_kernel;
    const gp_shape_t *from_shape, *to_shape;
    struct gp_mapping *mapping;
    CUdeviceptr source;
    gp_path_t preferred; /* by either rank */
    const gp_offer_t *offer;
    gp_outcome_t outcome;
    uint64_t began_ns,
        ended_ns; /* the peer path sets these, having read the clock for a whole batch */
    /* Called once for each start, perhaps from inside it, when nothing touches the buffers any
     * more. On failure `outcome.error` is set and `outcome.reason` names the step that failed. */
    void (*finished)(struct gp_transfer *transfer);
} gp_transfer_t;

typedef struct gp_bulk gp_bulk_t;

typedef struct gp_nic_id {
    char port[112]; /* "mlx5_0:1" */
    uint8_t number; /* in `gpupath topo` */
    bool forced;    /* only a preference for gdr lets it be used */
} gp_nic_id_t;

/* The NIC for this end of a transfer, or what rules out GPUDirect RDMA here. */
typedef gp_reason_t gp_choose_nic_t(const gp_transfer_t *transfer, bool sending,
                                    gp_path_t preferred, gp_nic_id_t *nic);

typedef struct gp_channel {
    int rank, ranks;
    bool finishing; /* this rank is in MPI_Finalize */
    gp_choose_nic_t *choose_nic;
    /* Copies a message to the same transport on another rank. Order is kept. */
    void (*send)(int rank, gp_path_t transport, const void *message, size_t bytes);
    /* Host data over the site's MPI. Between two ranks, the nth send meets the nth receive. */
    gp_bulk_t *(*bulk_send)(int rank, const void *data, size_t bytes);
    gp_bulk_t *(*bulk_receive)(int rank, void *data, size_t bytes);
    /* Frees the handle when it returns true. */
    bool (*bulk_finished)(gp_bulk_t *bulk);
} gp_channel_t;

/* Every operation but `flush` is required. */
typedef struct gp_transport_ops {
    /* Both arguments outlive the transport. Takes no resource until one is needed. */
    void (*open)(const gp_channel_t *channel, const gp_settings_t *settings);
    /* Sender: adds this transport's part of the offer. */
    void (*offer)(const gp_transfer_t *transfer, gp_offer_t *offer);
    /* Receiver: begins to move at least one byte. */
    void (*start)(gp_transfer_t *transfer);
    /* A message from `rank`, suitably aligned for any type. */
    void (*deliver)(int rank, const void *message);
    /* Launches what `start` has held back, in the hope of more. */
    void (*flush)(void);
    /* Returns whether work is still under way. */
    bool (*progress)(void);
    void (*close)(void);
} gp_transport_ops_t;

/* By path; NULL where there is none. */
extern const gp_transport_ops_t *const gp_transports[GP_PATH_COUNT];

#endif
