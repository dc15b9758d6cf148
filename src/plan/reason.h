/* Why a path was taken or rejected. Receipts store these numbers and scripts match the codes:
 * append, never renumber or rename. */
#ifndef GP_PLAN_REASON_H
#define GP_PLAN_REASON_H

#include <stdbool.h>

typedef enum gp_reason {
    GP_REASON_NONE,
    GP_REASON_HOST_BUFFER,
    GP_REASON_EMPTY,
    GP_REASON_HOST_SENDER,
    GP_REASON_HOST_RECEIVER,
    GP_REASON_SMALL_MESSAGE,
    GP_REASON_BUFFERED,
    GP_REASON_REQUESTED,
    GP_REASON_NVLINK,
    GP_REASON_PCIE,
    GP_REASON_SAME_GPU,
    GP_REASON_PEER_ACCESS,
    GP_REASON_OTHER_NODE,
    GP_REASON_TOO_FAR,
    GP_REASON_NO_PEER_ACCESS,
    GP_REASON_MIG,
    GP_REASON_SAME_PROCESS,
    GP_REASON_POOL_MEMORY,
    GP_REASON_VMM_MEMORY,
    GP_REASON_MANAGED_MEMORY,
    GP_REASON_EXPORT_FAILED,
    GP_REASON_OPEN_FAILED,
    GP_REASON_COPY_FAILED,
    GP_REASON_RECEIVER_LATE,
    GP_REASON_FOREIGN_COMM,
    GP_REASON_SAME_NODE,
    GP_REASON_NO_GDR,
    GP_REASON_DEVICE_BUFFER,
    GP_REASON_PEER_FASTER,
    GP_REASON_NIC_NEAR,
    GP_REASON_GDR_FASTER,
    GP_REASON_NO_NIC,
    GP_REASON_GPU_WITHOUT_GDR,
    GP_REASON_NIC_TOO_FAR,
    GP_REASON_SLOW_GDR_READ,
    GP_REASON_NO_PEER_MEMORY,
    GP_REASON_NO_UCX,
    GP_REASON_UCX_TOO_OLD,
    GP_REASON_UCX_WITHOUT_CUDA,
    GP_REASON_NIC_UNUSABLE,
    GP_REASON_REGISTRATION_REFUSED,
    GP_REASON_NIC_UNREACHABLE,
    GP_REASON_RDMA_FAILED,
    GP_REASON_UNPROVEN,
    GP_REASON_UNREGISTRABLE,
    GP_REASON_OTHER_NAMESPACE,
    GP_REASON_NO_SCRATCH,
    GP_REASON_NO_KERNEL,
    GP_REASON_SMALL_COLLECTIVE,
    GP_REASON_NO_ALGORITHM,
    GP_REASON_NO_REDUCTION_KERNEL,
    GP_REASON_MEASURED,
    GP_REASON_TRIAL,
    GP_REASON_COPIED_ASIDE,
    GP_REASON_STREAM_ORDERED,
    GP_REASON_PEER_WRONG,
    GP_REASON_PEER_STALLED,
    GP_REASON_UNCHECKED,
    GP_REASON_GDR_WRONG,
    GP_REASON_COUNT
} gp_reason_t;

typedef struct gp_reason_info {
    const char *code, *text;
    const char *fix; /* NULL if there is nothing to change */
    bool fallback;   /* a faster path was wanted and could not be had */
} gp_reason_info_t;

/* Never NULL: a number from a later release gets the code "unknown". */
const gp_reason_info_t *gp_reason_info(unsigned reason);

#endif
