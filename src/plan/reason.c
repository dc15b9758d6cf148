#include "plan/reason.h"

#include <stddef.h>

#define PLAIN(code, text)       \
    {                           \
        code, text, NULL, false \
    }
#define FALLBACK(code, text, fix) \
    {                             \
        code, text, fix, true     \
    }

static const gp_reason_info_t reasons[GP_REASON_COUNT] = {
    [GP_REASON_NONE] = PLAIN("unknown", "no reason is known"),
    [GP_REASON_HOST_BUFFER] = PLAIN("host_buffer", "a host buffer, left to MPI"),
    [GP_REASON_EMPTY] = PLAIN("empty", "an empty message, left to MPI"),
    [GP_REASON_HOST_SENDER] = PLAIN("host_sender", "it came from host memory"),
    [GP_REASON_HOST_RECEIVER] = PLAIN("host_receiver", "the receive buffer is host memory"),
    [GP_REASON_SMALL_MESSAGE] =
        PLAIN("small_message", "small enough to leave without waiting for the receiver"),
    [GP_REASON_BUFFERED] = PLAIN("buffered", "this MPI call needs a copy of the message"),
    [GP_REASON_REQUESTED] = PLAIN("requested", "--path or GPUPATH_PATH asked for it"),
    [GP_REASON_NVLINK] = PLAIN("nvlink", "NVLink joins the two GPUs"),
    [GP_REASON_PCIE] = PLAIN("pcie", "the two GPUs are within reach of each other on PCIe"),
    [GP_REASON_SAME_GPU] = PLAIN("same_gpu", "both buffers are on one GPU"),
    [GP_REASON_PEER_ACCESS] =
        PLAIN("peer_access", "the driver allows peer access; the link between the GPUs is unknown"),
    [GP_REASON_OTHER_NODE] = FALLBACK("other_node", "the ranks are on different nodes",
                                      "place ranks that exchange the most on one node"),
    [GP_REASON_TOO_FAR] =
        FALLBACK("too_far", "no NVLink is known between the GPUs, and PCIe is too long a way",
                 "use nearer GPUs if the node has any, or raise GPUPATH_PEER_REACH and compare"),
    [GP_REASON_NO_PEER_ACCESS] =
        FALLBACK("no_peer_access", "the driver allows no peer access between the two GPUs",
                 "see `nvidia-smi topo -p2p r` for pairs that have it, if any do"),
    [GP_REASON_MIG] = FALLBACK("mig", "MIG slices have no peer access to each other",
                               "give the ranks whole GPUs"),
    [GP_REASON_SAME_PROCESS] =
        FALLBACK("same_process", "a rank sent to itself, from one GPU to another",
                 "copy with cudaMemcpyPeer, or use one GPU for each rank"),
    [GP_REASON_POOL_MEMORY] =
        FALLBACK("pool_memory", "CUDA IPC cannot export stream-ordered pool memory",
                 "allocate send buffers with cudaMalloc, not cudaMallocAsync"),
    [GP_REASON_VMM_MEMORY] =
        FALLBACK("vmm_memory", "CUDA IPC cannot export this memory (cuMemCreate, or a mapping)",
                 "allocate send buffers with cudaMalloc"),
    [GP_REASON_MANAGED_MEMORY] =
        FALLBACK("managed_memory", "managed memory cannot be copied directly",
                 "allocate message buffers with cudaMalloc"),
    [GP_REASON_EXPORT_FAILED] = FALLBACK("ipc_export_failed", "cuIpcGetMemHandle failed",
                                         "check that this system supports CUDA IPC"),
    [GP_REASON_OPEN_FAILED] =
        FALLBACK("ipc_open_failed", "cuIpcOpenMemHandle failed",
                 "let each rank see its peers' GPUs, and share PID and IPC namespaces"),
    [GP_REASON_COPY_FAILED] = FALLBACK("peer_copy_failed", "the peer copy failed",
                                       "look for Xid errors in the kernel's log"),
    [GP_REASON_RECEIVER_LATE] =
        FALLBACK("receiver_late", "a small send could wait no longer for its receive",
                 "post the receive before the send"),
    [GP_REASON_FOREIGN_COMM] =
        FALLBACK("foreign_comm", "gpupath did not see every member create this communicator",
                 "use communicators made from MPI_COMM_WORLD, and not through PMPI_ names"),
    [GP_REASON_SAME_NODE] = PLAIN("same_node", "the ranks are on one node"),
    [GP_REASON_NO_GDR] = FALLBACK("no_gdr", "this gpupath was built without UCX",
                                  "install UCX's headers, and build it again"),
    [GP_REASON_DEVICE_BUFFER] = PLAIN("device_buffer", "a buffer is in GPU memory"),
    [GP_REASON_PEER_FASTER] = PLAIN("peer_faster", "a peer copy is possible, and saves a hop"),
    [GP_REASON_NIC_NEAR] =
        PLAIN("nic_near", "an RDMA NIC is near enough to each GPU to reach its memory"),
    [GP_REASON_GDR_FASTER] =
        PLAIN("gdr_faster", "GPUDirect RDMA is possible, and saves two copies"),
    [GP_REASON_NO_NIC] = FALLBACK(
        "no_nic", "no RDMA NIC is known to be within reach of the GPU",
        "if the node has an InfiniBand or RoCE card, load its driver and bring its port up; on "
        "another network, such as Slingshot, use a CUDA-aware MPI, to which gpupath hands these "
        "messages"),
    [GP_REASON_GPU_WITHOUT_GDR] =
        FALLBACK("gpu_without_gdr", "the GPU or its driver does not offer GPUDirect RDMA",
                 "use a card that has it; GeForce, TITAN and most integrated GPUs do not"),
    [GP_REASON_NIC_TOO_FAR] =
        FALLBACK("nic_too_far", "the nearest NIC is too far from the GPU on PCIe",
                 "raise GPUPATH_GDR_REACH and compare, or use a GPU that shares a PCIe switch with "
                 "a NIC, if any does"),
    [GP_REASON_SLOW_GDR_READ] =
        FALLBACK("slow_gdr_read",
                 "a NIC reads slowly from a GPU before Ampere that has only PCIe to its peers",
                 "set GPUPATH_PATH=gdr and compare"),
    [GP_REASON_NO_PEER_MEMORY] =
        FALLBACK("no_peer_memory",
                 "the NIC cannot register GPU memory: there is neither peermem nor DMA-BUF",
                 "run `modprobe nvidia-peermem`; `gpupath doctor` says what DMA-BUF lacks"),
    [GP_REASON_NO_UCX] = FALLBACK("no_ucx", "UCX (libucp.so.0) cannot be loaded",
                                  "install UCX 1.16 or later, built --with-cuda, on every node"),
    [GP_REASON_UCX_TOO_OLD] =
        FALLBACK("ucx_too_old", "this UCX is too old to be trusted with GPU memory",
                 "use UCX 1.16 or later"),
    [GP_REASON_UCX_WITHOUT_CUDA] =
        FALLBACK("ucx_without_cuda", "this UCX has no CUDA support",
                 "use a UCX that was built --with-cuda; see `gpupath doctor`"),
    [GP_REASON_NIC_UNUSABLE] =
        FALLBACK("nic_unusable", "UCX cannot open the NIC",
                 "see `ucx_info -d`, and the memlock limit in `gpupath doctor`"),
    [GP_REASON_REGISTRATION_REFUSED] =
        FALLBACK("registration_refused", "the NIC refused to register the GPU memory",
                 "see BAR1, memlock and peer_memory in `gpupath doctor`"),
    [GP_REASON_NIC_UNREACHABLE] =
        FALLBACK("nic_unreachable", "no connection could be made between the two NICs",
                 "check that one fabric joins them, or name NICs that it does in UCX_NET_DEVICES"),
    [GP_REASON_RDMA_FAILED] = FALLBACK(
        "rdma_failed", "an RDMA read failed, or did not end",
        "look at the kernel's log and the fabric's error counters, and at ACS in `gpupath doctor`"),
    [GP_REASON_UNPROVEN] =
        FALLBACK("gdr_unproven", "UCX gave no proof that the NIC moved the data without a copy",
                 "run with UCX_PROTO_INFO=y to see what it chose"),
    [GP_REASON_UNREGISTRABLE] =
        FALLBACK("unregistrable_memory", "pool and VMM memory are not registered with a NIC",
                 "allocate message buffers with cudaMalloc"),
    [GP_REASON_OTHER_NAMESPACE] = FALLBACK(
        "other_namespace",
        "the ranks are on one machine, in containers that do not share processes and /dev/shm",
        "let them share the host's PID and IPC namespaces"),
    [GP_REASON_NO_SCRATCH] =
        FALLBACK("no_scratch", "there was no device memory to pack or reduce in",
                 "raise GPUPATH_SCRATCH, or leave more of the GPU's memory free"),
    [GP_REASON_NO_KERNEL] =
        FALLBACK("no_kernel", "gpupath's kernels could not run, so the CPU reduced",
                 "build gpupath with an nvcc that knows this GPU, and is no newer than its driver"),
    [GP_REASON_SMALL_COLLECTIVE] =
        PLAIN("small_collective",
              "below GPUPATH_COLLECTIVE_MIN, and no kernel could do it, so it ran on host copies"),
    [GP_REASON_NO_ALGORITHM] =
        PLAIN("no_gpu_algorithm", "this call has no GPU algorithm, so MPI ran it on host copies"),
    [GP_REASON_MIXED_MEMORY] = PLAIN(
        "mixed_memory", "another rank had no device buffer to use, so MPI ran it on host copies"),
    [GP_REASON_NO_DUPLICATE] =
        PLAIN("no_private_comm",
              "gpupath has no duplicate of this communicator, so MPI ran it on host copies"),
    [GP_REASON_NO_REDUCTION_KERNEL] =
        PLAIN("cpu_operation", "only the CPU can apply this operation to this datatype"),
    [GP_REASON_MEASURED] =
        PLAIN("measured_faster", "peer copy was measured to take longer for such messages"),
    [GP_REASON_TRIAL] =
        PLAIN("trial", "staging was tried, to see whether it has become the faster"),
    [GP_REASON_COPIED_ASIDE] =
        PLAIN("copied_aside",
              "pool, VMM or managed memory was copied to a device buffer that can be shared"),
    [GP_REASON_FLEETING] =
        PLAIN("new_allocation", "the sender's allocations have been short-lived, so the message "
                                "was copied aside in place of mapping another"),
    [GP_REASON_STREAM_ORDERED] =
        PLAIN("stream_ordered", "a stream-ordered message goes through pinned memory, unless its "
                                "receiver has mapped its sender's outbox"),
    [GP_REASON_GPU_BUSY] =
        PLAIN("gpu_busy", "preparing the GPU for RDMA would have waited for the program's kernels"),
    [GP_REASON_QUEUES_HELD] = FALLBACK(
        "queues_held", "stream-ordered calls held all of the GPU's queues, so no kernel could run",
        "queue them on fewer streams, or raise CUDA_DEVICE_MAX_CONNECTIONS"),
    [GP_REASON_PEER_WRONG] =
        FALLBACK("peer_copy_wrong", "a test copy between the two GPUs delivered wrong data",
                 "see ACS and the IOMMU in `gpupath doctor`"),
    [GP_REASON_PEER_STALLED] =
        FALLBACK("peer_copy_stalled", "a test copy between the two GPUs did not end",
                 "see ACS and the IOMMU in `gpupath doctor`"),
    [GP_REASON_UNCHECKED] = FALLBACK(
        "path_unchecked",
        "the direct path's test had not run: a GPU was full or busy, or a NIC slow to connect",
        "later messages try the test again; if they keep this reason, leave 2 MiB free on each "
        "GPU, and check that one fabric joins the NICs"),
    [GP_REASON_GDR_WRONG] =
        FALLBACK("gdr_read_wrong", "a test read between the two NICs delivered wrong data",
                 "see ACS and the IOMMU in `gpupath doctor`, on both nodes"),
    [GP_REASON_UNOBSERVED] = PLAIN("unobserved", "MPI moved it by a way that was not seen"),
    [GP_REASON_STALE_MAPPING] = FALLBACK(
        "ipc_stale_mapping", "memory that the sender had freed was still mapped at that address",
        "keep buffers instead of freeing them; with UCX, set UCX_CUDA_IPC_CACHE=n"),
    [GP_REASON_MPI_IPC] = PLAIN("mpi_ipc", "MPI copied from GPU to GPU by CUDA IPC"),
    [GP_REASON_MPI_IPC_ASIDE] =
        PLAIN("mpi_ipc_aside", "MPI copied by CUDA IPC, through a device buffer of its own"),
    [GP_REASON_MPI_WITHIN_RANK] =
        PLAIN("mpi_within_rank", "MPI copied between two of one rank's device buffers"),
    [GP_REASON_MPI_STAGED] = PLAIN("mpi_staged", "MPI copied between a GPU and host memory"),
    [GP_REASON_MPI_MISSED_PEER] = FALLBACK(
        "mpi_missed_peer", "MPI staged through the host, where a peer copy was possible",
        "with UCX, keep cuda_ipc in UCX_TLS; with ob1, use CUDA before MPI_Init; with MPICH, lower "
        "MPIR_CVAR_CH4_IPC_GPU_P2P_THRESHOLD; let each rank see its peers' GPUs"),
    [GP_REASON_MPI_BY_BLOCK] =
        FALLBACK("mpi_by_block", "MPI copied a datatype through the host, block by block",
                 "pack it with a kernel, and send one block"),
    [GP_REASON_MPI_GDR] = PLAIN("mpi_gdr", "MPI had a NIC read or write GPU memory"),
    [GP_REASON_MPI_MISSED_GDR] = FALLBACK(
        "mpi_missed_gdr", "MPI staged through the host, though each GPU has an RDMA NIC near it",
        "load nvidia-peermem (see `gpupath doctor`); with UCX, keep the near NIC in "
        "UCX_NET_DEVICES "
        "and UCX_IB_GPU_DIRECT_RDMA on; with MPICH, set MPIR_CVAR_CH4_OFI_ENABLE_HMEM=1"),
    [GP_REASON_MPI_TCP] =
        FALLBACK("mpi_tcp", "MPI used TCP between nodes, where there is an RDMA NIC",
                 "keep rc or ib in UCX_TLS, and the RDMA NIC in UCX_NET_DEVICES; `ucx_info -d` "
                 "shows whether UCX can open it"),
    [GP_REASON_MPI_CPU_REDUCTION] =
        FALLBACK("mpi_cpu_reduction", "MPI copied a reduction's buffers to the host, for the CPU",
                 "with Open MPI, turn UCC on: --mca coll_ucc_enable 1 --mca coll_ucc_priority 100"),
    [GP_REASON_MPI_TO_HOST] =
        PLAIN("mpi_to_host", "MPI delivered it to host memory, from where gpupath copied it"),
};

const gp_reason_info_t *gp_reason_info(unsigned reason)
{
    return &reasons[reason < GP_REASON_COUNT ? reason : GP_REASON_NONE];
}
