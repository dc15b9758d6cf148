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
#include "record/format.h"
#include "transport/ring.h"

/* An allocation that another process may map. */
typedef struct gp_export {
    union {
        CUipcMemHandle handle;
        CUmemPoolPtrExportData pool_pointer;
    };
    uint64_t id, base, bytes;
    CUresult error;
    uint8_t memory;
} gp_export_t;

/* See memory/pattern.h. */
typedef struct gp_test_pattern_offer {
    struct gp_transfer *sender;
    char *address; /* NULL if it could not be made */
    gp_export_t allocation;
    uint64_t salt;
    bool waived; /* the sender's settings ask for no test */
} gp_test_pattern_offer_t;

/* What a sender tells the receiver about a payload that is still in its buffer. */
typedef struct gp_offer {
    /* Addresses in the sender's process, which only a send to self can read directly. */
    struct gp_transfer *sender;
    char *address;

    uint64_t node, machine;
    gp_gpu_id_t gpu;
    uint8_t memory;    /* at `address`, which may hold a copy of the program's buffer */
    uint8_t preferred; /* gp_path_t */
    bool unshared;     /* for a peer copy, the sender must first copy it aside */
    bool unready;      /* it is still being packed, and the receiver must ask for it */
    gp_export_t allocation;
    gp_test_pattern_offer_t test_pattern;
    gp_ring_id_t ring;
} gp_offer_t;

/* As an outcome's error, where the path failed and no call of the driver did. */
#define GP_NO_DRIVER_ERROR CUDA_ERROR_NOT_READY

/* How a transfer went. Both ranks' receipts are written from the receiver's copy. */
typedef struct gp_outcome {
    /* With `timing`. Left at 0, it is all the time from `start`, marked as including waits. */
    uint64_t move_ns;
    uint64_t cost_ns; /* that, and its share of the wait for the GPU; 0 if nobody was watching */
    CUresult error;   /* if set, the data did not arrive */
    uint16_t cause;   /* the CUresult that made it fall back to this path */
    uint16_t flags;
    uint8_t path, reason, timing;
    uint8_t costs[GP_RECEIPT_COSTS]; /* as in a receipt */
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

    size_t bytes;
    bool may_copy_aside; /* on the sending side: it is the program's buffer, and one run of bytes */

    /* On the receiving side only. */
    bool same_node;
    const gp_shape_t *from_shape, *to_shape; /* NULL for a buffer that is one run of bytes */
    gp_path_t preferred;                     /* by either rank */
    const gp_offer_t *offer;
    gp_outcome_t outcome;
    uint64_t began_ns, ended_ns;
    uint64_t room[3]; /* for the transport that has it; zero before the first does */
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
    /* This rank is in MPI_Finalize. It may answer messages, but must start no exchange by the
     * clock: the job may already have counted itself quiet. */
    bool finishing;
    /* The caller is the helper thread, and the program may be doing anything. */
    const bool *helping;
    void (*start_helper)(void); /* for a transport that has something to tend */
    gp_choose_nic_t *choose_nic;
    /* Copies a message to the same transport on another rank. Order is kept. */
    void (*send)(int rank, gp_path_t transport, const void *message, size_t bytes);
    /* Host data over the site's MPI. Between two ranks, the nth send meets the nth receive. */
    gp_bulk_t *(*bulk_send)(int rank, const void *data, size_t bytes);
    gp_bulk_t *(*bulk_receive)(int rank, void *data, size_t bytes);
    /* Frees the handle when it returns true. */
    bool (*bulk_finished)(gp_bulk_t *bulk);
} gp_channel_t;

/* What will be done with the other rank's memory. */
typedef enum gp_map_use {
    GP_MAP_READS, /* by a kernel or a copy engine, as the transport sees fit */
    GP_MAP_KERNEL_READS,
    GP_MAP_READS_AND_WRITES
} gp_map_use_t;

typedef enum gp_transport_trait {
    /* The receiver needs no help from the sender's CPU, so it may claim small messages. */
    GP_ONE_SIDED = 1,
    /* It needs memory that another process can map. Senders copy any other to scratch first. */
    GP_NEEDS_EXPORT = 2,
    /* It sets the transfer's `began_ns` and `ended_ns`, and the outcome's `cost_ns`. */
    GP_TIMES_ITSELF = 4,
    /* It needs plain device memory at both ends. Any other goes through scratch. */
    GP_NEEDS_PLAIN_MEMORY = 8,
    /* It serves ranks of one node, so the helper thread may run it. */
    GP_WITHIN_NODE = 16
} gp_transport_trait_t;

typedef struct gp_transport_ops {
    unsigned traits;

    /* Both arguments outlive the transport. Takes no resource until one is needed. */
    void (*open)(const gp_channel_t *channel, const gp_settings_t *settings);
    /* Sender: adds this transport's part of the offer. */
    void (*offer)(const gp_transfer_t *transfer, gp_offer_t *offer);
    /* Receiver: begins to move at least one byte. */
    void (*start)(gp_transfer_t *transfer);
    /* A message from `rank`, suitably aligned for any type. */
    void (*deliver)(int rank, const void *message);
    /* Returns whether work is still under way. */
    bool (*progress)(void);
    void (*close)(void);

    /* The rest may be NULL. */

    /* Launches what `start` has held back, in the hope of more. */
    void (*flush)(void);
    /* How long the next flush may wait for messages that are expected. */
    uint64_t (*worth_holding)(void);
    /* Whether it can move this transfer from and to buffers that have shapes. Else the engine packs
     * them. */
    bool (*can_stride)(const gp_transfer_t *transfer);
    /* The address at which this rank's kernels can use the offered buffer. 0, with the outcome's
     * error and reason set, if they cannot. */
    CUdeviceptr (*map)(gp_transfer_t *transfer, gp_map_use_t use);
    void (*unmap)(gp_transfer_t *transfer);
    /* Gives back memory that has been freed. The helper thread calls it, without the lock. */
    void (*tend)(void);
} gp_transport_ops_t;

/* By path; NULL where there is none. */
extern const gp_transport_ops_t *const gp_transports[GP_PATH_COUNT];

static inline bool gp_transport_is(gp_path_t path, gp_transport_trait_t trait)
{
    return gp_transports[path] && gp_transports[path]->traits & trait;
}

#endif
