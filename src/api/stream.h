/* Stream-ordered messages. stream.c queues them, on the program's thread; stream_progress.c moves
 * them, on a thread of its own, when their stream reaches its gate (cuda/gate.h). */
#ifndef GP_API_STREAM_H
#define GP_API_STREAM_H

#include "api/item.h"
#include "cuda/gate.h"
#include "engine/pt2pt/outbox.h"

#include <pthread.h>

gpupath_status_t gp_stream_enqueue(const gp_order_t *order, CUstream stream);

/* The operations that are queued on one stream. With none, it may pass to another. */
typedef struct gp_stream_queue {
    gp_list_t node;
    gp_gate_t gate;
    unsigned long long stream_id;
    unsigned users; /* operations, from before they are queued until they have passed */
    gp_list_t stream_ops;
    gp_outbox_t *outbox;      /* the largest, if it has any */
    size_t outbox_bytes;      /* of one half of that */
    pthread_mutex_t queueing; /* taken before the engine's lock */
    uint32_t last_stream_op;  /* under that */
} gp_stream_queue_t;

/* One call. The engine's lock guards it once the stream thread has it. */
typedef struct gp_stream_op {
    gp_list_t node;
    gp_stream_queue_t *stream_queue;
    uint32_t number;
    enum { GP_STREAM_OP_COMING, GP_STREAM_OP_MOVING, GP_STREAM_OP_OPEN } stage;
    bool queued;          /* all of it is on the stream, or as much as will be */
    CUresult broken;      /* what arrives will not be copied up */
    uint64_t examined_ns; /* when its stream was last seen to be well */
    gp_outbox_t *outbox;  /* NULL if its sends are all staged */
    int count;
    gp_item_t *items;
    struct gp_slot {
        gp_parcel_t parcel;
        size_t bytes;
        gp_letter_t letter;
        uint8_t flags;
    } slots[];
} gp_stream_op_t;

/* An operation's steps, in order. They need the lock. The first is for the next operation that its
 * stream will pack, and says where. */
void gp_stream_op_label_sends(gp_stream_op_t *stream_op);
void gp_stream_op_post(gp_stream_op_t *stream_op);
bool gp_stream_op_has_moved(const gp_stream_op_t *stream_op);
/* Labels its receives, and fills in the program's receipts. It lets go of the lock for an error. */
void gp_stream_op_deliver(gp_stream_op_t *stream_op);
/* For one that is broken, in place of the last three. The other ranks are not left waiting: its
 * sends fail there too, and its receives take their messages, unless the pinned memory has gone. */
void gp_stream_op_post_in_vain(gp_stream_op_t *stream_op);
void gp_stream_op_end(gp_stream_op_t *stream_op);

/* These need the lock too. The first finds the stream's queue, which is then in use until its
 * operation has passed or the second is called. NULL, with the cause, if the stream thread cannot
 * be started.
 */
gp_stream_queue_t *gp_stream_progress_take_stream_queue(gp_context_t *context,
                                                        unsigned long long stream_id);
void gp_stream_progress_leave_stream_queue(gp_stream_queue_t *stream_queue);
/* Before a call is queued. With every gate open the stream thread reads no messages, so the call
 * would miss what other ranks have said of outboxes since. */
void gp_stream_progress_catch_up(void);
/* Before anything of it is on the stream. Unless it is withdrawn, that takes over the operation and
 * its items, and the pin and the hold on their communicator. */
void gp_stream_progress_add(gp_stream_op_t *stream_op);
/* For the last one of its queue, whose stream will never say that it has reached it. */
void gp_stream_progress_withdraw(gp_stream_op_t *stream_op);

#endif
