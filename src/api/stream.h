/* Stream-ordered messages. stream.c queues them, on the program's thread; stream_progress.c moves
 * them, on a thread of its own, when their stream reaches its gate (cuda/gate.h). */
#ifndef GP_API_STREAM_H
#define GP_API_STREAM_H

#include "api/item.h"
#include "cuda/gate.h"

#include <pthread.h>

gpupath_status_t gp_stream_enqueue(const gp_order_t *order, CUstream stream);

/* The operations that are queued on one stream. With none, it may pass to another. */
typedef struct gp_stream_queue {
    gp_list_t node;
    gp_gate_t gate;
    unsigned long long stream_id;
    unsigned users; /* operations, from before they are queued until they have passed */
    gp_list_t stream_ops;
    pthread_mutex_t queueing; /* taken before the engine's lock */
    uint32_t last_stream_op;  /* under that */
} gp_stream_queue_t;

/* One call. The engine's lock guards it once the stream thread has it. */
typedef struct gp_stream_op {
    gp_list_t node;
    gp_stream_queue_t *stream_queue;
    uint32_t number;
    enum { GP_STREAM_OP_COMING, GP_STREAM_OP_MOVING, GP_STREAM_OP_OPEN } stage;
    bool queued;     /* all of it is on the stream, or as much as will be */
    CUresult broken; /* what arrives will not be copied up */
    int count;
    gp_item_t *items;
    struct gp_slot {
        gp_parcel_t parcel;
        size_t bytes;
        uint8_t memory, gpu, flags;
    } slots[];
} gp_stream_op_t;

/* These need the lock. The first finds the stream's queue, which is then in use until its operation
 * has passed or the second is called. NULL, with the cause, if the stream thread cannot be started.
 */
gp_stream_queue_t *gp_stream_progress_take_stream_queue(gp_context_t *context,
                                                        unsigned long long stream_id);
void gp_stream_progress_leave_stream_queue(gp_stream_queue_t *stream_queue);
/* This takes over the operation and its items, and the pin and the hold on their communicator.
 */
void gp_stream_progress_add(gp_stream_op_t *stream_op);

#endif
