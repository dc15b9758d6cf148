/* gpupath's streams and events inside the program's own CUDA contexts.
 *
 * Each is made when a buffer first names its context, so the GPU may be chosen after MPI_Init.
 * The calling thread's current context is left as it was. Not thread-safe. */
#ifndef GP_CUDA_CONTEXT_H
#define GP_CUDA_CONTEXT_H

#include "base/backoff.h"
#include "base/bus_id.h"
#include "base/settings.h"
#include "cuda/buffer.h"
#include "cuda/direct_bodies.h"

/* Ordinals differ between processes; these do not. MIG slices share a bus id. */
typedef struct gp_gpu_id {
    CUuuid uuid;
    gp_bus_id_t bus_id;
} gp_gpu_id_t;

/* These need no context. */
CUresult gp_device_identify(CUdevice device, gp_gpu_id_t *gpu);
gp_answer_t gp_device_under_mps(CUdevice device);

/* Separate streams let the two directions overlap, and keep a small copy out of their queues. */
typedef enum gp_stream {
    GP_STREAM_NOW,
    GP_STREAM_PEER,
    GP_STREAM_PACK,
    GP_STREAM_DIRECT,
    GP_STREAM_DOWN,
    GP_STREAM_UP,
    GP_STREAM_COUNT
} gp_stream_t;

typedef enum gp_kernel {
    GP_KERNEL_PACK,
    GP_KERNEL_REDUCE,
    GP_KERNEL_COPY_FEW,
    GP_KERNEL_COPY_MANY,
    GP_KERNEL_RESTRIDE,
    GP_KERNEL_GATHER,
    GP_KERNEL_GATHER_OTHER,
    GP_KERNEL_COUNT
} gp_kernel_t;

/* A context's flag, which older headers lack. */
enum { GP_SYNC_MEMOPS = 0x80 };

enum { GP_SIGNALS = 64, GP_COLLECTIVE_SIGNALS = 14 };

typedef struct gp_pinned {
    char bounce[GP_EAGER_MAX]; /* for small copies */
    volatile gp_signal_t signals[GP_SIGNALS];
    uint32_t stall_test; /* see stall.h */
} gp_pinned_t;

typedef struct gp_event {
    CUevent handle;
    bool timed;
    gp_stream_t stream;
    struct gp_context *context;
    struct gp_event *next;
} gp_event_t;

typedef struct gp_context {
    CUcontext handle;
    unsigned long long id; /* changes when the program resets the device; the handle does not */
    CUdevice device;
    gp_gpu_id_t gpu;
    gp_answer_t mps;
    bool numbered; /* the engine has set `number`, the GPU's in the topology */
    uint8_t number;
    struct {
        bool supported, dma_buf;
        bool flush; /* a NIC's writes need one before kernels and other GPUs are sure to see them */
    } rdma;
    CUstream streams[GP_STREAM_COUNT];
    gp_event_t *spare_events[2];
    struct {
        bool tried;
        CUresult error;
        CUmodule module;
        CUfunction functions[GP_KERNEL_COUNT];
    } kernels;
    gp_pinned_t *pinned; /* may be NULL */
    /* Its allocation id, unless the context is a primary one. Any other's handle may not be given
     * to the driver once it is destroyed, but its memory may be asked about. */
    uint64_t pinned_id;
    uint64_t signals_taken;
    /* Streams that wait for gpupath, or for a copy that is stuck. Freeing or unmapping would wait
     * for them. */
    _Atomic unsigned holds;
    _Atomic CUresult fault; /* which has stopped all of its streams, once that is known */
    /* The program's unfinished messages here, and all that it has begun. The engine's lock guards
     * writing them. */
    _Atomic unsigned messages_open, messages_begun;
    unsigned default_stream_looks, flags; /* see ordering.c */
    struct {
        CUevent event;
        gp_backoff_t looking, waiting;
        _Atomic gp_answer_t last;
    } idle;
    gp_backoff_t cores_busy; /* a kernel of gpupath's has lately had to wait for the GPU's cores */
    struct gp_context *next;
} gp_context_t;

/* The context in which to copy to and from a GPU buffer. Valid until gp_contexts_close. */
CUresult gp_context_for(const gp_buffer_t *buffer, gp_context_t **context);
/* The same by its handle, with no wait for the program's copies. */
CUresult gp_context_of(CUcontext handle, gp_context_t **found);
/* Sets GP_SYNC_MEMOPS, if the context is idle now. */
void gp_context_wish_sync_memops(gp_context_t *context);
/* False once the program has destroyed it, and with it everything gpupath made there. */
bool gp_context_alive(const gp_context_t *context);
/* Sets its `fault`, if a kernel has had one. Thread-safe. */
void gp_context_look_for_fault(gp_context_t *context);
/* GP_UNKNOWN if this process cannot see the other GPU. */
gp_answer_t gp_context_can_reach(const gp_context_t *context, const gp_gpu_id_t *gpu);
void gp_contexts_close(void);

bool gp_context_is_current(const gp_context_t *context);
/* Makes it current; gp_context_leave undoes a successful call. */
CUresult gp_context_enter(const gp_context_t *context);
void gp_context_leave(void);

/* In the current context. Its kernels go ahead of any of the program's that have yet to start. */
CUresult gp_stream_create(CUstream *stream);

/* Whether the current context is capturing a graph on a blocking stream. Asking its default stream
 * anything else would spoil that. */
bool gp_context_is_capturing(void);
/* Whether all its work has ended. Loading, unmapping, freeing and setting a flag wait for that, and
 * hold all new work back meanwhile, so a kernel that waits for a message would never end.
 *
 * With no patience it only takes a look. After a no, it looks or waits ever more rarely. Asking
 * spoils a capture on a non-blocking stream, so ask only when such a call is due. gpupath's own
 * threads may not ask: they get GP_NO if that was the last answer, and otherwise GP_UNKNOWN, as
 * does any thread under a driver before CUDA 12.5. Unloading a module is no way round that: it
 * waits without spoiling a capture, but a device reset meanwhile crashes the driver. */
gp_answer_t gp_context_await_idle(gp_context_t *context, uint64_t patience_ns);

/* Counts the program's streams that wait for gpupath. These four are thread-safe. */
void gp_queues_hold(int change);
bool gp_any_queue_is_held(void);
/* How often a stream has been held after none was. */
unsigned gp_queues_held_spell(void);
/* Streams share a few hardware queues. Once as many are held, no kernel starts on any other stream,
 * nor does a copy within a GPU. Copies to and from the host go on. */
bool gp_queues_are_held(void);

/* After a NIC has written to this GPU. */
CUresult gp_context_flush_rdma(const gp_context_t *context);

/* These return when the data has arrived. The first takes any memory; the others are quicker. */
CUresult gp_context_move(gp_context_t *context, void *to, const void *from, size_t bytes);
CUresult gp_context_read(gp_context_t *context, void *host, const void *device, size_t bytes);
CUresult gp_context_write(gp_context_t *context, void *device, const void *host, size_t bytes);

/* Loads them, whatever is running. A failure is remembered. */
CUresult gp_kernels_load(gp_context_t *context);
/* The same once the context is idle; CUDA_ERROR_NOT_READY if it has not been so for a second. */
CUresult gp_kernels_need(gp_context_t *context);
/* For a message that can do without them: they are loaded if the context is idle now. */
void gp_kernels_wish(gp_context_t *context);
/* Queues a job of kernel_bodies.h that has `items` items. After a failure it has not run. */
CUresult gp_kernel_launch(gp_context_t *context, gp_kernel_t kernel, gp_stream_t stream, void *job,
                          uint64_t items);
/* For those on GP_STREAM_NOW. */
CUresult gp_kernel_wait(const gp_context_t *context);
/* As gp_kernel_launch, for kernels that have been loaded. */
CUresult gp_kernel_queue(gp_context_t *context, gp_kernel_t kernel, gp_stream_t stream, void *job,
                         unsigned blocks);

/* As cuMemcpyAsync, with the context current. The driver refuses a copy that runs out of a pinned
 * range or an allocation, so such a one is cut there. */
CUresult gp_copy_queue(CUstream stream, void *to, const void *from, size_t bytes);
typedef struct gp_rows {
    char *first;
    size_t pitch;
} gp_rows_t;

/* As cuMemcpy2DAsync, with the context current. */
CUresult gp_rows_queue(CUstream stream, gp_rows_t to, gp_rows_t from, size_t width, size_t count);
/* Queues a copy. After a failure nothing is left running. */
CUresult gp_context_copy(gp_context_t *context, gp_stream_t stream, void *to, const void *from,
                         size_t bytes, gp_event_t **finished);

/* Marks the stream's present end; the context must be current. Timing costs a microsecond or more.
 * After a failure the stream has been drained. */
CUresult gp_event_record(gp_context_t *context, gp_stream_t stream, bool timed, gp_event_t **event);
/* CUDA_ERROR_NOT_READY until the stream has passed it. After a failure nothing is left running. */
CUresult gp_event_query(const gp_event_t *event);
void gp_event_release(gp_event_t *event);

#endif
