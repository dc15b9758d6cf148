/* The receipt file, version 3; doc/receipts.md describes it. Files of a released version must open
 * for ever: append to the enumerations, and move no field without a new version. In a field that a
 * writer did not know, 0 means "not recorded". */
#ifndef GP_RECORD_FORMAT_H
#define GP_RECORD_FORMAT_H

#include "base/terms.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "receipt files are little-endian, and are written straight from memory"
#endif

#define GP_FILE_MAGIC  "GPUPATH\n"
#define GP_FILE_SUFFIX ".gpupath"

enum { GP_FILE_VERSION = 3, GP_NO_GPU = 255, GP_NO_RANK = -1 };

enum gp_file_flag {
    GP_FILE_SIMULATED = 1,
    GP_FILE_FINISHED = 2,      /* the rank got through MPI_Finalize */
    GP_FILE_TOTALS_SHORT = 4,  /* the disk had no room for some totals */
    GP_FILE_USES_CUDA = 8,     /* the program had a CUDA context */
    GP_FILE_FINALIZING = 16,   /* it has called MPI_Finalize, which waits for the other ranks */
    GP_FILE_LEFT_PENDING = 32, /* it finished with transfers that had not */
    GP_FILE_WATCHED = 64,      /* MPI moved every message, and each receipt has one side's view */
    GP_FILE_HANDED_OVER = 128, /* the same holds for some device messages */
    GP_FILE_HAS_STAYS = 256,   /* the program's time in MPI was recorded */
    GP_FILE_BOUND = 512,       /* it ran under --bind */
    GP_FILE_NICS_NAMED = 1024, /* it did not, and UCX_NET_DEVICES was set */
    GP_FILE_THREADED = 2048    /* the program has MPI_THREAD_MULTIPLE */
};

typedef enum gp_block_type {
    GP_BLOCK_TRANSFERS = 1,
    GP_BLOCK_TOTALS,
    GP_BLOCK_NICS, /* in version 1 only */
    GP_BLOCK_FACTS,
    GP_BLOCK_PENDING, /* slots that are used again: for transfers past the limit, and threads */
    GP_BLOCK_STAYS,
    GP_BLOCK_STAY_TOTALS
} gp_block_type_t;

/* Takes the first slot of each block. Readers skip types that they do not know. */
typedef struct gp_block_header {
    uint32_t type, bytes;
} gp_block_header_t;

typedef enum gp_state {
    GP_STATE_UNUSED,
    GP_STATE_PENDING,
    GP_STATE_DONE,
    GP_STATE_TRUNCATED,
    GP_STATE_CANCELLED,
    GP_STATE_FAILED
} gp_state_t;

/* The last is for a thread's slot, which is pending while the thread is in a call of MPI's, and
 * done between calls if there may be other threads. */
typedef enum gp_op { GP_OP_SEND, GP_OP_RECV, GP_OP_COLLECTIVE, GP_OP_CALL } gp_op_t;

typedef enum gp_mover { GP_MOVER_GPUPATH, GP_MOVER_MPI } gp_mover_t;

/* What move_ns covers. */
typedef enum gp_timing {
    GP_TIMING_WHOLE,        /* the data's whole way, and no waiting */
    GP_TIMING_GPU_COPIES,   /* only copies between host and GPU, and not MPI's part */
    GP_TIMING_SHARED,       /* a share, by bytes, of transfers that ended together */
    GP_TIMING_INCLUDES_WAIT /* moving and waiting, which could not be told apart */
} gp_timing_t;

/* The chief part of a transfer's time that is known not to be moving data. */
typedef enum gp_delay {
    GP_DELAY_NONE,
    GP_DELAY_LATE_SENDER, /* the program was blocked, and the message had not been sent */
    GP_DELAY_SETUP,       /* a mapping or a registration was made for it */
    GP_DELAY_GPU_QUEUE    /* its copy waited for the GPU */
} gp_delay_t;

/* Whether the program is blocked on a pending transfer. */
typedef enum gp_awaited { GP_AWAITED_NOT, GP_AWAITED_SURELY, GP_AWAITED_AMONG_OTHERS } gp_awaited_t;

enum gp_receipt_flag {
    GP_FLAG_UNPINNED = 1,   /* the driver would not pin the staging memory */
    GP_FLAG_NO_RING = 2,    /* the sender's ring could not be mapped, so MPI carried the chunks */
    GP_FLAG_UNPOSTED = 4,   /* it failed before MPI took it, so nothing matches it */
    GP_FLAG_AT_SENDER = 8,  /* what ruled out gdr was at the sender's end */
    GP_FLAG_PACKED = 16,    /* a kernel packed or unpacked its datatype */
    GP_FLAG_PIECEMEAL = 32, /* the driver copied each block of its datatype */
    GP_FLAG_IN_COLLECTIVE = 64, /* a collective's own message, which only the totals hold */
    GP_FLAG_NIC_NEAR = 128,     /* MPI moved it, and this GPU has a working RDMA NIC within reach */
    GP_FLAG_TCP = 256,          /* MPI used TCP, and this node has a working RDMA NIC */
    GP_FLAG_UNLISTED = 512,     /* a collective that is no transfer, kept to trace waiting */
    GP_FLAG_OF_THREAD = 1024,   /* a thread's slot */
    GP_FLAGS_OF_FALLBACK =
        GP_FLAG_UNPINNED | GP_FLAG_NO_RING | GP_FLAG_AT_SENDER | GP_FLAG_PIECEMEAL
};

/* clang-format off */
#define GP_CALLS(X, OWN)                                                                 \
    X(Send) X(Ssend) X(Rsend) X(Bsend) X(Isend) X(Issend) X(Irsend) X(Ibsend)            \
    X(Recv) X(Irecv) X(Mrecv) X(Imrecv)                                                  \
    X(Sendrecv) X(Sendrecv_replace) X(Isendrecv) X(Isendrecv_replace)                    \
    X(Send_init) X(Ssend_init) X(Rsend_init) X(Bsend_init) X(Recv_init)              \
    X(Bcast) X(Ibcast) X(Bcast_init)                                                     \
    X(Gather) X(Igather) X(Gather_init)                                                  \
    X(Gatherv) X(Igatherv) X(Gatherv_init)                                               \
    X(Scatter) X(Iscatter) X(Scatter_init)                                               \
    X(Scatterv) X(Iscatterv) X(Scatterv_init)                                            \
    X(Allgather) X(Iallgather) X(Allgather_init)                                         \
    X(Allgatherv) X(Iallgatherv) X(Allgatherv_init)                                      \
    X(Alltoall) X(Ialltoall) X(Alltoall_init)                                            \
    X(Alltoallv) X(Ialltoallv) X(Alltoallv_init)                                         \
    X(Alltoallw) X(Ialltoallw) X(Alltoallw_init)                                         \
    X(Reduce) X(Ireduce) X(Reduce_init)                                                  \
    X(Allreduce) X(Iallreduce) X(Allreduce_init)                                         \
    X(Reduce_scatter) X(Ireduce_scatter) X(Reduce_scatter_init)                          \
    X(Reduce_scatter_block) X(Ireduce_scatter_block) X(Reduce_scatter_block_init)        \
    X(Scan) X(Iscan) X(Scan_init)                                                        \
    X(Exscan) X(Iexscan) X(Exscan_init)                                                  \
    X(Neighbor_allgather) X(Ineighbor_allgather) X(Neighbor_allgather_init)              \
    X(Neighbor_allgatherv) X(Ineighbor_allgatherv) X(Neighbor_allgatherv_init)           \
    X(Neighbor_alltoall) X(Ineighbor_alltoall) X(Neighbor_alltoall_init)                 \
    X(Neighbor_alltoallv) X(Ineighbor_alltoallv) X(Neighbor_alltoallv_init)              \
    X(Neighbor_alltoallw) X(Ineighbor_alltoallw) X(Neighbor_alltoallw_init)              \
    X(Probe) X(Mprobe)                                                                   \
    OWN(send) OWN(recv) OWN(exchange) OWN(stream_send) OWN(stream_recv) OWN(stream_exchange) \
    X(Barrier) X(Ibarrier) X(Barrier_init) X(Iprobe) X(Improbe) X(Start) X(Startall)     \
    X(Wait) X(Waitany) X(Waitall) X(Waitsome) X(Test) X(Testany) X(Testall) X(Testsome)  \
    X(Request_get_status) X(Request_get_status_any) X(Request_get_status_all)            \
    X(Request_get_status_some) X(Cancel) X(Request_free) X(Buffer_detach)                \
    X(Comm_dup) X(Comm_dup_with_info) X(Comm_create) X(Comm_create_group) X(Comm_split)  \
    X(Comm_split_type) X(Comm_create_from_group) X(Comm_free) X(Comm_disconnect)         \
    X(Cart_create) X(Cart_sub) X(Graph_create)                                           \
    X(Dist_graph_create) X(Dist_graph_create_adjacent)                                   \
    X(Intercomm_create) X(Intercomm_merge) X(Intercomm_create_from_groups)               \
    X(Win_create) X(Win_create_dynamic) X(Win_allocate) X(Win_allocate_shared)           \
    X(Win_free) X(Win_fence) X(Win_start) X(Win_complete) X(Win_wait) X(Win_lock)        \
    X(Win_unlock) X(Win_lock_all) X(Win_unlock_all) X(Win_flush) X(Win_flush_all)        \
    X(Win_flush_local) X(Win_flush_local_all)                                            \
    X(File_open) X(File_close) X(File_sync) X(File_set_view) X(File_set_size)            \
    GP_FILE_CALLS(X, read) GP_FILE_CALLS(X, write)

#define GP_FILE_CALLS(X, verb)                                                           \
    X(File_##verb) X(File_##verb##_all) X(File_##verb##_shared) X(File_##verb##_at)      \
    X(File_##verb##_at_all) X(File_##verb##_ordered)                                     \
    X(File_i##verb) X(File_i##verb##_all) X(File_i##verb##_shared) X(File_i##verb##_at)  \
    X(File_i##verb##_at_all)                                                             \
    X(File_##verb##_all_begin) X(File_##verb##_ordered_begin) X(File_##verb##_at_all_begin) \
    X(File_##verb##_all_end) X(File_##verb##_ordered_end) X(File_##verb##_at_all_end)
/* clang-format on */

typedef enum gp_call {
#define GP_CALL_NUMBER(name)     GP_CALL_##name,
#define GP_OWN_CALL_NUMBER(name) GP_CALL_gpupath_##name,
    GP_CALLS(GP_CALL_NUMBER, GP_OWN_CALL_NUMBER)
#undef GP_CALL_NUMBER
#undef GP_OWN_CALL_NUMBER
} gp_call_t;

/* From this one on, nothing says which ranks a call waited for. */
enum { GP_FIRST_UNTRACED_CALL = GP_CALL_Buffer_detach };

/* Whether it is one of <gpupath.h>. */
static inline bool gp_call_is_own(gp_call_t call)
{
    return call >= GP_CALL_gpupath_send && call <= GP_CALL_gpupath_stream_exchange;
}

/* Whether it waits or tests for requests. */
static inline bool gp_call_completes(unsigned call)
{
    return call >= GP_CALL_Wait && call <= GP_CALL_Request_get_status_some;
}

static inline bool gp_call_probes(unsigned call)
{
    return call == GP_CALL_Probe || call == GP_CALL_Mprobe || call == GP_CALL_Iprobe ||
           call == GP_CALL_Improbe;
}

/* Whether a program waits by calling it again and again. */
static inline bool gp_call_polls(unsigned call)
{
    return call == GP_CALL_Iprobe || call == GP_CALL_Improbe ||
           (call >= GP_CALL_Test && call <= GP_CALL_Request_get_status_some);
}

/* These three are for one thread at a time. Whether it only begins something, or is a test. */
bool gp_call_never_waits(unsigned call);
bool gp_call_is_persistent(unsigned call);
/* Whether it is a collective that cannot end before every member has come. */
bool gp_call_awaits_all(unsigned call);

/* Communicator ids. Any other value names a communicator that the program made. */
enum { GP_COMM_FOREIGN, GP_COMM_WORLD, GP_COMM_SELF, GP_COMM_PRIVATE };

/* How a collective was carried out. Files keep these numbers. */
typedef enum gp_algorithm {
    GP_ALGORITHM_NONE,
    GP_ALGORITHM_MPI,
    GP_ALGORITHM_DIRECT,
    GP_ALGORITHM_LINEAR,
    GP_ALGORITHM_TREE,
    GP_ALGORITHM_RING,
    GP_ALGORITHM_PAIRWISE,
    GP_ALGORITHM_HALVING,
    GP_ALGORITHM_DOUBLING,
    GP_ALGORITHM_HIERARCHICAL
} gp_algorithm_t;

enum { GP_RECEIPT_COSTS = 5 };

/* A file's keys of evidence stay below this. The text lists lanes, such as "cuda_copy/cuda,
 * tcp/lo". */
enum { GP_EVIDENCE_KEYS = 1 << 15 };
#define GP_EVIDENCE_SEPARATOR ", "

/* Below this, an MPI that stages is not held to have lost anything. */
enum { GP_SMALLEST_WORTH_DIRECT = 64 << 10 };

/* One send, receive or collective, or the total of those of one kind (see total.h). Transfers stand
 * in the order in which they were posted. */
typedef struct gp_receipt {
    union {
        uint64_t comm;  /* of a transfer */
        uint64_t count; /* of a total */
    };
    uint64_t bytes;
    uint64_t start_ns; /* when the program made the call; for a collective, its entry time */
    uint64_t wait_ns, move_ns;
    uint64_t delay_ns;   /* the part of the time that `delay` explains */
    uint64_t blocked_ns; /* the length of its call, where no stay (see stay.h) holds that */
    int32_t peer;        /* GP_NO_RANK if there is none */
    int32_t tag;         /* or a collective's number on its communicator; -1 if there is none */
    uint16_t site, thread, evidence; /* the keys of facts */
    uint16_t error;                  /* the CUresult behind a failure or fallback */
    uint16_t flags;
    uint8_t op, call, memory, peer_memory, gpu, peer_gpu, mover, path;
    gp_link_t link;
    uint8_t reason, timing, delay;
    uint8_t algorithm;  /* of a collective */
    uint8_t size_class; /* bytes is below 2 to this power, and not below half of that */
    uint8_t awaited;
    uint8_t costs[GP_RECEIPT_COSTS]; /* encoded, by gp_candidate_t; 0 for one not compared */
    uint8_t state;                   /* written last */
} gp_receipt_t;

typedef struct gp_file_header {
    char magic[8];
    uint32_t version, header_bytes;
    int32_t rank, ranks;
    uint32_t flags;
    uint32_t slot_bytes; /* a later writer may add fields to a receipt, before its state */
    uint64_t file_bytes; /* a shorter file was cut */
    uint64_t dropped;    /* receipts that are in the totals only */
    uint64_t started_ns; /* since 1970, on this rank's clock; receipts count from here */
    char run[40], host[64];
    uint64_t machine;   /* equal for ranks that share hardware and a clock */
    uint64_t active_ns; /* when the last transfer or call ended */
    /* In version 2, pending while the rank is blocked in a probe. It keeps these 96 bytes whatever
     * `slot_bytes` is. */
    gp_receipt_t probe;
    uint64_t alive_ns;      /* when the rank was last seen to run, even if it was blocked */
    uint64_t ended_ns;      /* when it left a barrier of all ranks in MPI_Finalize */
    uint64_t kept_until_ns; /* when the first single receipt or stay was dropped */
    uint64_t stays;         /* single ones */
} gp_file_header_t;

/* Every version's header has the fields before `machine`, and its blocks are whole units. */
enum { GP_LEAST_HEADER_BYTES = 160, GP_BLOCK_UNIT = 64, GP_LARGEST_SLOT = 1024 };

_Static_assert(sizeof(gp_receipt_t) == 96 && offsetof(gp_receipt_t, state) == 95,
               "a slot's layout is part of the format");
_Static_assert(offsetof(gp_file_header_t, machine) == GP_LEAST_HEADER_BYTES, "so is the header's");

/* Every receipt starts from this: no other rank, tag or GPU. It is made in place, since copying a
 * struct that has just been written byte by byte stalls the CPU. */
static inline void gp_receipt_init(gp_receipt_t *receipt, gp_op_t op, gp_call_t call)
{
    static const gp_receipt_t blank = {
        .peer = GP_NO_RANK, .tag = -1, .gpu = GP_NO_GPU, .peer_gpu = GP_NO_GPU};
    *receipt = blank;
    receipt->op = op;
    receipt->call = call;
}

/* The link of what MPI moved, where no more is known than its path. */
static inline gp_link_t gp_link_of_mpi(unsigned path)
{
    return (gp_link_t){
        path == GP_PATH_HOST || path == GP_PATH_STAGED ? GP_LINK_MPI : GP_LINK_UNKNOWN, 0};
}

/* Of the two views of a message that MPI moved, the weightier stands. A copy through the host at
 * either end makes the whole way staged. */
static inline int gp_view_weight(unsigned path)
{
    return path == GP_PATH_STAGED ? 3 : path == GP_PATH_HOST ? 0 : path == GP_PATH_NONE ? 1 : 2;
}

/* Only MPI moves data by the host path, whatever a receipt says. */
static inline void gp_receipt_settle_mover(gp_receipt_t *receipt)
{
    if (receipt->path == GP_PATH_HOST)
        receipt->mover = GP_MOVER_MPI;
}

static inline uint8_t gp_size_class(uint64_t bytes)
{
    return bytes ? (uint8_t)(64 - __builtin_clzll(bytes)) : 0;
}

/* The least size in a class. */
static inline uint64_t gp_size_from(unsigned size_class)
{
    return size_class ? UINT64_C(1) << ((size_class - 1) & 63) : 0;
}

static inline uint64_t gp_receipt_end(const gp_receipt_t *receipt)
{
    return receipt->start_ns + receipt->wait_ns + receipt->move_ns;
}

/* Keeps the longer. Setting up counts tenfold, or a shared GPU's queue would hide every case. */
static inline void gp_receipt_add_delay(gp_receipt_t *receipt, gp_delay_t delay, uint64_t ns)
{
    if (ns * (delay == GP_DELAY_SETUP ? 10 : 1) >
        receipt->delay_ns * (receipt->delay == GP_DELAY_SETUP ? 10 : 1)) {
        receipt->delay = delay;
        receipt->delay_ns = ns;
    }
}

/* Whether move_ns is the whole way and nothing else, so that it gives a true bandwidth. */
static inline bool gp_receipt_timed(const gp_receipt_t *receipt)
{
    return receipt->timing == GP_TIMING_WHOLE || receipt->timing == GP_TIMING_SHARED;
}

/* Of a sum of times: the least exact. Shared times add up exactly. */
static inline uint8_t gp_timing_with(unsigned so_far, const gp_receipt_t *more)
{
    const unsigned timing = gp_receipt_timed(more) ? GP_TIMING_WHOLE : more->timing;
    return (uint8_t)(timing > GP_TIMING_INCLUDES_WAIT ? GP_TIMING_INCLUDES_WAIT
                     : timing > so_far                ? timing
                                                      : so_far);
}

/* Whether data moved, so that it counts in the totals. */
static inline bool gp_receipt_delivered(const gp_receipt_t *receipt)
{
    return receipt->state == GP_STATE_DONE || receipt->state == GP_STATE_TRUNCATED;
}

/* A cost takes a byte: 1 is 64 ns, and 12 equal steps double it. */
uint8_t gp_cost_encode(uint64_t ns);
double gp_cost_ns(uint8_t code);

/* The character that follows a bandwidth whose timing has this name. */
char gp_timing_mark(const char *name);

/* NULL for a number that this release does not know. */
const char *gp_state_name(unsigned state);
const char *gp_op_name(unsigned op);
const char *gp_mover_name(unsigned mover);
const char *gp_algorithm_name(unsigned algorithm);
const char *gp_timing_name(unsigned timing);
const char *gp_delay_name(unsigned delay);
const char *gp_call_name(unsigned call);

#endif
