/* gpupath: GPU buffers for MPI programs, with a receipt for each transfer.
 *
 * An unchanged MPI program needs nothing from this header: link libgpupath-mpi before MPI, or start
 * it with `gpupath run`. This is for programs that ask about the machine, read their own receipts,
 * name their phases, or order transfers on CUDA streams.
 *
 * - A call that fails returns a status, and gpupath_last_error() gives the cause.
 * - Every struct begins with its size, which the caller sets: `gpupath_gpu_t gpu = {sizeof gpu};`.
 *   Later releases only append members, and fill in no more than `size` bytes.
 * - Words such as a path or a reason code are those of `gpupath report --transfers --json`. Strings
 *   that are pointed to are static, and NULL where the fact is unknown.
 * - The calls that take MPI's types are declared if <mpi.h> can be found, and GPUPATH_NO_MPI is not
 *   defined. */
#ifndef GPUPATH_H
#define GPUPATH_H

#include <stddef.h>
#include <stdint.h>

#if !defined GPUPATH_NO_MPI && defined __has_include
#if __has_include(<mpi.h>)
#include <mpi.h>
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** The result of a call. Values are never renumbered. */
typedef enum gpupath_status {
    GPUPATH_OK = 0,
    GPUPATH_ERR_INVALID = 1,     /**< A bad argument, setting or file. */
    GPUPATH_ERR_NO_MEMORY = 2,   /**< An allocation failed. */
    GPUPATH_ERR_UNAVAILABLE = 3, /**< A library or device is missing, or has not been started. */
    GPUPATH_ERR_SYSTEM = 4,      /**< The operating system refused. */
    GPUPATH_ERR_CUDA = 5,        /**< The CUDA driver refused. */
    GPUPATH_ERR_MPI = 6,         /**< MPI refused, and its error handler returned. */
    GPUPATH_ERR_TRUNCATED = 7    /**< The message was longer than the buffer. */
} gpupath_status_t;

/**
 * The release of the library that is loaded, as "MAJOR.MINOR.PATCH".
 *
 * Thread-safe, and needs no MPI_Init. The string is static.
 */
const char *gpupath_version(void);

/** Why this thread's last failing call failed. Valid until its next call of gpupath or MPI. */
const char *gpupath_last_error(void);

/* ---- The machine. These need no MPI_Init, make no CUDA context, and are thread-safe. ---- */

/** This node's GPUs and NICs. It never changes once it is made. */
typedef struct gpupath_topology gpupath_topology_t;

/** A GPU, numbered as nvidia-smi numbers them, whatever CUDA_VISIBLE_DEVICES says. */
typedef struct gpupath_gpu {
    size_t size;
    int numa;        /**< Its NUMA node, or -1. */
    int nearest_nic; /**< A number for gpupath_topology_nic(), or -1. */
    char bus_id[24]; /**< As "0000:3b:00.0". */
    char uuid[96];   /**< Empty if it is unknown, as is the next. */
    char model[96];
} gpupath_gpu_t;

/** An RDMA NIC. */
typedef struct gpupath_nic {
    size_t size;
    int numa; /**< Its NUMA node, or -1. */
    char bus_id[24];
    char device[96]; /**< As "mlx5_0". */
} gpupath_nic_t;

/** The path that a message would take. A running job may choose another by measuring. */
typedef struct gpupath_route {
    size_t size;
    const char *path; /**< "peer", "gdr", "staged" or "host". */
    const char *reason_code, *reason;
    const char *fix; /**< What to change, if a faster path is out of reach; else NULL. */
    double gb_per_s; /**< To expect of large messages; 0 if it is unknown or no link is crossed. */
    int simulated;   /**< The machine is the simulator's. */
    char link[24];   /**< Between the two GPUs, as "NV4" or "PXB"; else empty. */
} gpupath_route_t;

/** In place of a GPU's number: host memory. */
#define GPUPATH_HOST (-1)

/** Where the receiver of a route is. */
typedef enum gpupath_node {
    GPUPATH_SAME_NODE = 0,
    GPUPATH_OTHER_NODE = 1 /**< A second machine like this one. */
} gpupath_node_t;

/**
 * Reads this node and the GPUPATH_* settings. A node with no GPU or driver is no failure.
 *
 * @param[out] topology Free it with gpupath_topology_destroy().
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID The pointer is NULL, or a setting is malformed.
 * @retval GPUPATH_ERR_SYSTEM The machine could not be read.
 */
gpupath_status_t gpupath_topology_discover(gpupath_topology_t **topology);
/**
 * Frees a topology.
 *
 * @param[in] topology May be NULL.
 */
void gpupath_topology_destroy(gpupath_topology_t *topology);

/**
 * Counts the GPUs.
 *
 * @param[in] topology From gpupath_topology_discover().
 *
 * @return Their number; 0 if `topology` is NULL.
 */
int gpupath_topology_gpu_count(const gpupath_topology_t *topology);
/**
 * Counts the RDMA NICs.
 *
 * @param[in] topology From gpupath_topology_discover().
 *
 * @return Their number; 0 if `topology` is NULL.
 */
int gpupath_topology_nic_count(const gpupath_topology_t *topology);
/**
 * Describes a GPU.
 *
 * @param[in] topology From gpupath_topology_discover().
 * @param[in] number Counted from 0.
 * @param[out] gpu Set its `size` first.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID There is no such GPU, a pointer is NULL, or `size` is not set.
 */
gpupath_status_t gpupath_topology_gpu(const gpupath_topology_t *topology, int number,
                                      gpupath_gpu_t *gpu);
/**
 * Describes a NIC.
 *
 * @param[in] topology From gpupath_topology_discover().
 * @param[in] number Counted from 0.
 * @param[out] nic Set its `size` first.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID There is no such NIC, a pointer is NULL, or `size` is not set.
 */
gpupath_status_t gpupath_topology_nic(const gpupath_topology_t *topology, int number,
                                      gpupath_nic_t *nic);
/**
 * Finds a GPU by its place on the bus.
 *
 * @param[in] topology From gpupath_topology_discover().
 * @param[in] bus_id As cudaDeviceGetPCIBusId() gives it for a CUDA device.
 * @param[out] number For gpupath_topology_gpu() and gpupath_topology_route().
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID No GPU is there, or a pointer is NULL.
 */
gpupath_status_t gpupath_topology_find_gpu(const gpupath_topology_t *topology, const char *bus_id,
                                           int *number);
/**
 * Says which path a message between two ranks would take, as `gpupath explain` does.
 *
 * @param[in] topology From gpupath_topology_discover().
 * @param[in] from The sender's buffer: a GPU's number, or GPUPATH_HOST.
 * @param[in] to The receiver's buffer, likewise.
 * @param[in] node Where the receiver is.
 * @param[in] bytes The size of the message.
 * @param[out] route Set its `size` first.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID There is no such GPU or node, a pointer is NULL, or `size` is not
 * set.
 */
gpupath_status_t gpupath_topology_route(const gpupath_topology_t *topology, int from, int to,
                                        gpupath_node_t node, uint64_t bytes,
                                        gpupath_route_t *route);

/* ---- Regions. Each thread has its own. They need no MPI_Init, and are thread-safe. ---- */

/**
 * Puts the transfers that this thread starts from now on in a region, which reports group by.
 *
 * Regions nest: "halo" inside "solve" is reported as "solve/halo". The name is copied. A process
 * may have 4096 different regions, of up to 255 bytes in all. After a failure the transfers stay in
 * the enclosing region, and gpupath_region_end() is still due.
 *
 * @param[in] name Not NULL, and not empty.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID The name is missing, or one of those limits is passed.
 */
gpupath_status_t gpupath_region_begin(const char *name);
/**
 * Ends this thread's innermost region.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID The thread is in no region.
 */
gpupath_status_t gpupath_region_end(void);

#if defined MPI_VERSION && !defined GPUPATH_NO_MPI

/* ---- Transfers. These are as thread-safe as the level that MPI was started with. ---- */

/**
 * Starts gpupath in a program that does not load libgpupath-mpi; with it, this does nothing.
 *
 * Every rank of MPI_COMM_WORLD calls it, after MPI_Init. gpupath stops inside MPI_Finalize. Without
 * libgpupath-mpi, a message that these calls send must be received by these calls too, and the
 * other way round. With it, they mix freely with MPI's own.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID A setting is malformed.
 * @retval GPUPATH_ERR_UNAVAILABLE MPI is not running, or gpupath has no engine for it.
 */
gpupath_status_t gpupath_init(void);

/**
 * Lets a communicator that the program made use the direct paths. Every member calls it, before
 * any transfer on it. With libgpupath-mpi this has been done already, and it does nothing.
 *
 * @param[in] comm Not MPI_COMM_NULL.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID The communicator is null.
 * @retval GPUPATH_ERR_UNAVAILABLE gpupath is not running: see gpupath_init().
 */
gpupath_status_t gpupath_comm_attach(MPI_Comm comm);

/** What became of one message. The same is kept in the job's receipt files. */
typedef struct gpupath_receipt {
    size_t size;
    gpupath_status_t status;
    int peer, tag;  /**< As matched; the rank is the communicator's. */
    int cuda_error; /**< The CUresult behind a fallback or failure, or 0. */
    uint64_t bytes; /**< That were moved. */
    const char *memory, *path, *reason_code, *reason;
    const char *fix;    /**< What to change, if this was a fallback; else NULL. */
    const char *timing; /**< What `move_us` covers: "whole", "includes_wait" and so on. */
    double start_us, wait_us, move_us;
    double gb_per_s; /**< Bytes over moving time; 0 if nothing moved. */
    int simulated;   /**< It ran on the simulator, whose times mean nothing. */
    char link[24];   /**< As "NV4" or "SHM"; empty if it is unknown. */
} gpupath_receipt_t;

typedef enum gpupath_op { GPUPATH_SEND = 1, GPUPATH_RECV = 2 } gpupath_op_t;

/** One message of an exchange. Its members are the arguments of gpupath_send() or _recv(). */
typedef struct gpupath_message {
    size_t size;
    gpupath_op_t op;
    void *buffer;
    int64_t count;
    MPI_Datatype type;
    int peer, tag;
    gpupath_receipt_t *receipt; /**< May be NULL. */
} gpupath_message_t;

/**
 * Sends a message, as MPI_Send does.
 *
 * Work on the GPU that touches the buffer must have finished. What gpupath finds wrong is returned,
 * and does not run the communicator's error handler; what MPI finds wrong does.
 *
 * @param[in] buffer Any kind of memory.
 * @param[in] count Elements of `type`.
 * @param[in] type A committed datatype.
 * @param[in] to A rank of `comm`, or MPI_PROC_NULL.
 * @param[in] tag As in MPI.
 * @param[in] comm See gpupath_comm_attach().
 * @param[out] receipt May be NULL. Set its `size` first.
 *
 * @retval GPUPATH_OK On success.
 * @retval GPUPATH_ERR_INVALID An argument is bad, or the count runs past the buffer's allocation.
 * @retval GPUPATH_ERR_UNAVAILABLE gpupath is not running: see gpupath_init().
 * @retval GPUPATH_ERR_NO_MEMORY There was no room for a copy of the message.
 * @retval GPUPATH_ERR_CUDA A copy failed on every path, or the other rank could not send.
 * @retval GPUPATH_ERR_MPI MPI refused.
 */
gpupath_status_t gpupath_send(const void *buffer, int64_t count, MPI_Datatype type, int to, int tag,
                              MPI_Comm comm, gpupath_receipt_t *receipt);
/**
 * Receives a message, as MPI_Recv does. When it returns, every stream sees the data.
 *
 * @param[out] buffer Any kind of memory.
 * @param[in] count The most elements of `type` that may arrive.
 * @param[in] type A committed datatype.
 * @param[in] from A rank of `comm`, MPI_ANY_SOURCE or MPI_PROC_NULL.
 * @param[in] tag As in MPI; MPI_ANY_TAG too.
 * @param[in] comm See gpupath_comm_attach().
 * @param[out] receipt May be NULL. Set its `size` first.
 *
 * @retval GPUPATH_ERR_TRUNCATED The message was longer than the buffer.
 * @return Otherwise as gpupath_send().
 */
gpupath_status_t gpupath_recv(void *buffer, int64_t count, MPI_Datatype type, int from, int tag,
                              MPI_Comm comm, gpupath_receipt_t *receipt);
/**
 * Starts several messages in order, and waits for them all, so that ranks may swap data. If any
 * has a bad argument, none is started.
 *
 * @param[in] messages Set the `size` of each.
 * @param[in] count How many there are.
 * @param[in] comm See gpupath_comm_attach().
 *
 * @return The first failure, as of gpupath_send() or gpupath_recv(); else GPUPATH_OK.
 */
gpupath_status_t gpupath_exchange(const gpupath_message_t *messages, int count, MPI_Comm comm);

/* ---- Stream-ordered transfers. EXPERIMENTAL: their path and their limits may change. ----
 *
 * Each is queued on a CUDA stream, and returns at once. It starts when the stream's earlier work
 * has ended, and later work waits for it, as if the stream made the blocking call. So ranks that
 * swap data must use one gpupath_stream_exchange(), and not a send followed by a receive.
 *
 * - MPI must run with MPI_THREAD_MULTIPLE. The buffers are memory of the stream's GPU.
 * - Inside a node the data goes by peer copy, after the first calls. Otherwise it is staged.
 * - A receipt must stay in place until the stream has passed the call, and is filled in by then.
 *   Until that, its status is GPUPATH_ERR_UNAVAILABLE.
 * - If the call fails with a CUDA error, its messages may still go, but its receipts are let go.
 * - A failure after the call has returned is printed, raised on the communicator's error handler
 *   from gpupath's own thread, and put in the receipt. The stream then goes on.
 * - They cannot be captured in a graph. */

/** A cudaStream_t or a CUstream. */
typedef struct CUstream_st *gpupath_stream_t;

/**
 * gpupath_send(), in stream order. Experimental.
 *
 * @param[in] buffer Memory of the stream's GPU.
 * @param[in] count Elements of `type`.
 * @param[in] type A committed datatype.
 * @param[in] to A rank of `comm`, or MPI_PROC_NULL.
 * @param[in] tag As in MPI.
 * @param[in] comm See gpupath_comm_attach().
 * @param[in] stream The stream to queue it on.
 * @param[out] receipt May be NULL. Set its `size` first.
 *
 * @retval GPUPATH_OK It is queued; the receipt will say how it ended.
 * @retval GPUPATH_ERR_INVALID An argument is bad, or the stream is being captured.
 * @retval GPUPATH_ERR_UNAVAILABLE gpupath is not running, or MPI lacks MPI_THREAD_MULTIPLE.
 * @retval GPUPATH_ERR_CUDA The driver would not queue it.
 */
gpupath_status_t gpupath_stream_send(const void *buffer, int64_t count, MPI_Datatype type, int to,
                                     int tag, MPI_Comm comm, gpupath_stream_t stream,
                                     gpupath_receipt_t *receipt);
/**
 * gpupath_recv(), in stream order. Experimental.
 *
 * @param[out] buffer Memory of the stream's GPU.
 * @param[in] count The most elements of `type` that may arrive.
 * @param[in] type A committed datatype.
 * @param[in] from A rank of `comm`, MPI_ANY_SOURCE or MPI_PROC_NULL.
 * @param[in] tag As in MPI; MPI_ANY_TAG too.
 * @param[in] comm See gpupath_comm_attach().
 * @param[in] stream The stream to queue it on.
 * @param[out] receipt May be NULL. Set its `size` first.
 *
 * @return As gpupath_stream_send().
 */
gpupath_status_t gpupath_stream_recv(void *buffer, int64_t count, MPI_Datatype type, int from,
                                     int tag, MPI_Comm comm, gpupath_stream_t stream,
                                     gpupath_receipt_t *receipt);
/**
 * gpupath_exchange(), in stream order. The array is copied. Experimental.
 *
 * @param[in] messages Set the `size` of each.
 * @param[in] count How many there are.
 * @param[in] comm See gpupath_comm_attach().
 * @param[in] stream The stream to queue them on.
 *
 * @return As gpupath_stream_send().
 */
gpupath_status_t gpupath_stream_exchange(const gpupath_message_t *messages, int count,
                                         MPI_Comm comm, gpupath_stream_t stream);

#endif

#ifdef __cplusplus
}
#endif

#endif
