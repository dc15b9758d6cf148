#include "api/stream.h"

#include "base/clock.h"
#include "engine/progress/progress.h"
#include "engine/route/route.h"

#include <stdlib.h>

typedef struct target {
    const char *call;
    CUstream stream;
    CUcontext context;
    unsigned long long id;
} target_t;

static gpupath_status_t status_after(CUresult failure)
{
    return failure == CUDA_ERROR_OUT_OF_MEMORY ? GPUPATH_ERR_NO_MEMORY : GPUPATH_ERR_CUDA;
}

static gpupath_status_t refused(const target_t *target, const char *doing, CUresult result)
{
    return gp_fail(status_after(result), "%s: %s failed with %s", target->call, doing,
                   gp_driver_error(result));
}

static gpupath_status_t look_at_stream(target_t *target)
{
    CUstreamCaptureStatus capture;
    if (!gp_engine.threaded)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE,
                       "%s needs MPI_THREAD_MULTIPLE; ask MPI_Init_thread for it", target->call);
    if (!gp_cu.loaded)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE, "%s: there is no CUDA driver", target->call);
    CUresult result = gp_cu.stream_is_capturing(target->stream, &capture);
    if (result == CUDA_SUCCESS && capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return gp_fail(GPUPATH_ERR_INVALID, "%s cannot be captured in a graph", target->call);
    if (result == CUDA_SUCCESS)
        result = gp_cu.stream_context(target->stream, &target->context);
    if (result == CUDA_SUCCESS)
        result = gp_cu.stream_id(target->stream, &target->id);
    return result == CUDA_SUCCESS ? GPUPATH_OK : refused(target, "looking at the stream", result);
}

static bool is_within_reach(const gp_view_t *view, const gp_context_t *context)
{
    CUdevice device;
    return view->by_gpu && !view->spread.piecemeal &&
           (view->buffer.memory == GP_MEMORY_MANAGED ||
            (view->buffer.owner ? view->buffer.owner == context->handle
                                : gp_cu.device_get(&device, view->buffer.ordinal) == CUDA_SUCCESS &&
                                      device == context->device));
}

static gpupath_status_t check_buffers(const target_t *target, const gp_stream_op_t *stream_op)
{
    for (int i = 0; i < stream_op->count; i++) {
        const gp_view_t *view = &stream_op->items[i].checked.view;
        if (view->bytes && view->beyond)
            return gp_fail(GPUPATH_ERR_INVALID, "%s: %s", target->call, gp_view_overrun(view).text);
        if (view->bytes && !is_within_reach(view, stream_op->stream_queue->gate.context))
            return gp_fail(GPUPATH_ERR_INVALID, "%s: a buffer is not memory of the stream's GPU",
                           target->call);
    }
    return GPUPATH_OK;
}

/* Without the interposer a small one must be an ordinary message, as in pt2pt/send.c. */
static bool suits_outbox(const gp_item_t *item, int rank)
{
    const size_t bytes = item->checked.view.bytes;
    return item->op == GP_OP_SEND && bytes && item->checked.comm->id != GP_COMM_FOREIGN &&
           rank != gp_engine.rank && gp_engine.nodes[rank] == gp_engine.node.id &&
           gp_engine.settings.path != GP_PATH_STAGED &&
           (gp_engine.interposed || bytes > gp_engine.settings.eager);
}

/* Sends that are to be staged whatever happens lose their labels. */
static void find_outbox(gp_stream_op_t *stream_op)
{
    enum { LEAST_HALF = 1 << 20 };
    gp_stream_queue_t *stream_queue = stream_op->stream_queue;
    size_t bytes = 0, half = LEAST_HALF;
    for (int i = 0; i < stream_op->count; i++)
        if (suits_outbox(&stream_op->items[i], stream_op->slots[i].letter.rank))
            bytes += gp_parcel_bytes(stream_op->slots[i].bytes);
    while (half < bytes)
        half *= 2;
    if (bytes > stream_queue->outbox_bytes &&
        (stream_op->outbox = gp_outbox_create(stream_queue->gate.context, half))) {
        stream_queue->outbox = stream_op->outbox;
        stream_queue->outbox_bytes = half;
    }
    stream_op->outbox = bytes && bytes <= stream_queue->outbox_bytes ? stream_queue->outbox : NULL;
    for (int i = 0; i < stream_op->count; i++) {
        struct gp_slot *slot = &stream_op->slots[i];
        if (stream_op->outbox && suits_outbox(&stream_op->items[i], slot->letter.rank))
            gp_outbox_offer(stream_op->outbox, slot->letter.rank);
        else if (stream_op->items[i].op == GP_OP_SEND)
            slot->parcel.label = NULL;
    }
}

/* Gives each message its place in the pinned memory. Needs the lock. */
static gpupath_status_t slot(const target_t *target, gp_stream_op_t *stream_op)
{
    gp_gate_t *gate = &stream_op->stream_queue->gate;
    size_t room = 0, table = 0;
    for (int i = 0; i < stream_op->count; i++) {
        const gp_view_t *view = &stream_op->items[i].checked.view;
        room += gp_parcel_bytes(view->bytes);
        table = gp_max(table, view->bytes ? gp_gate_table_bytes(&view->spread) : 0);
    }
    CUresult result = gp_gate_reserve(gate, (size_t)stream_op->count, room, table);
    if (result != CUDA_SUCCESS)
        return refused(target,
                       gate->context->kernels.error ? "loading gpupath's kernels"
                                                    : "allocating memory for the messages",
                       result);
    room = 0;
    for (int i = 0; i < stream_op->count; room += gp_parcel_bytes(stream_op->slots[i++].bytes)) {
        gp_item_t *item = &stream_op->items[i];
        const gp_view_t *view = &item->checked.view;
        stream_op->slots[i] = (struct gp_slot){
            .parcel =
                gp_gate_parcel(gate, (size_t)i, item->op == GP_OP_SEND ? GP_PACK : GP_UNPACK, room),
            .bytes = view->bytes,
            .letter = {.rank = gp_comm_world_rank(item->checked.comm, item->message.peer),
                       .memory = view->buffer.memory,
                       .gpu = gp_route_own_gpu(gate->context),
                       .reader = gate->context},
            .flags = gp_view_flags(view)};
        item->checked.site = gp_site_of(item->message.caller, item->message.call);
        gp_item_report_unmoved(item, GPUPATH_ERR_UNAVAILABLE, CUDA_SUCCESS);
    }
    gp_outboxes_map(gate->context);
    find_outbox(stream_op);
    return GPUPATH_OK;
}

/* The stream thread leaves the items' views alone, so this needs no lock. */
static CUresult queue_copies(CUstream stream, const gp_stream_op_t *stream_op, gp_op_t op)
{
    CUresult result = CUDA_SUCCESS;
    for (int i = 0; i < stream_op->count && result == CUDA_SUCCESS; i++) {
        const gp_view_t *view = &stream_op->items[i].checked.view;
        const gp_spread_t run = {.base = view->buffer.address};
        if (stream_op->items[i].op == op)
            result = gp_gate_queue_copy(
                &stream_op->stream_queue->gate, stream, view->spread.layout ? &view->spread : &run,
                stream_op->slots[i].bytes, op == GP_OP_SEND ? GP_PACK : GP_UNPACK,
                stream_op->slots[i].parcel);
    }
    return result;
}

/* The messages go whatever happens here. What the stream will not do, this thread does for it. */
static CUresult queue_second_half(CUstream stream, gp_stream_op_t *stream_op)
{
    const gp_gate_t *gate = &stream_op->stream_queue->gate;
    if (gp_gate_queue_word(gate, stream, GP_GATE_OPENED, stream_op->number) != CUDA_SUCCESS &&
        gp_cu.stream_wait(stream) == CUDA_SUCCESS)
        while (!gp_gate_shows(gate, GP_GATE_OPENED, stream_op->number))
            gp_nap();
    CUresult result = queue_copies(stream, stream_op, GP_OP_RECV);
    if (gp_gate_queue_word(gate, stream, GP_GATE_PASSED, stream_op->number) != CUDA_SUCCESS) {
        CUresult waited = gp_cu.stream_wait(stream);
        if (waited == CUDA_SUCCESS)
            gp_gate_set(gate, GP_GATE_PASSED, stream_op->number);
        result = result == CUDA_SUCCESS ? waited : result;
    }
    gp_lock();
    if (result != CUDA_SUCCESS)
        stream_op->broken = result;
    stream_op->queued = true;
    /* The call fails, so the program need not keep its receipts. */
    for (int i = 0; i < stream_op->count && result != CUDA_SUCCESS; i++) {
        gp_item_report_unmoved(&stream_op->items[i], status_after(result), result);
        stream_op->items[i].receipt = NULL;
    }
    gp_unlock();
    return result;
}

/* `*given` says whether the stream thread keeps the operation. It has it before the stream is held:
 * a thread that waits for room on a held stream could not hand it over. */
static gpupath_status_t queue(const target_t *target, gp_stream_op_t *stream_op, bool *given)
{
    gp_gate_t *gate = &stream_op->stream_queue->gate;
    CUresult result = gp_context_enter(gate->context);
    if (result != CUDA_SUCCESS)
        return refused(target, "entering the stream's context", result);
    result = queue_copies(target->stream, stream_op, GP_OP_SEND);
    if (result == CUDA_SUCCESS)
        result = gp_gate_queue_word(gate, target->stream, GP_GATE_REACHED, stream_op->number);
    *given = result == CUDA_SUCCESS;
    if (*given)
        result = queue_second_half(target->stream, stream_op);
    else
        gp_cu.stream_wait(target->stream); /* the queue may pass to another stream now */
    gp_context_leave();
    return result == CUDA_SUCCESS ? GPUPATH_OK : refused(target, "queueing on the stream", result);
}

static gpupath_status_t submit(const target_t *target, gp_stream_op_t *stream_op, bool *given)
{
    const gp_item_t *first = stream_op->items;
    gp_lock();
    gp_comm_pin(first->checked.comm);
    gpupath_status_t status = slot(target, stream_op);
    const bool added = !status;
    if (added)
        gp_stream_progress_add(stream_op);
    gp_unlock();
    if (added)
        status = queue(target, stream_op, given);
    if (*given)
        return status;
    gp_lock();
    if (added)
        gp_stream_progress_withdraw(stream_op);
    gp_unlock();
    gp_comm_unpin(first->checked.comm, first->message.comm);
    return status;
}

/* Messages to and from no rank are done at once. Returns how many others there are. */
static int keep_real(gp_item_t *items, int count)
{
    int kept = 0;
    for (gp_item_t *item = items; item < items + count; item++) {
        if (item->message.peer != MPI_PROC_NULL) {
            items[kept] = *item;
            items[kept].checked.message = &items[kept].message;
            kept++;
            continue;
        }
        item->message.tag = item->op == GP_OP_RECV ? MPI_ANY_TAG : item->message.tag;
        gp_item_report_unmoved(item, GPUPATH_OK, CUDA_SUCCESS);
    }
    return kept;
}

static gpupath_status_t take_stream_queue(const target_t *target, gp_stream_queue_t **stream_queue)
{
    gp_context_t *context;
    gp_lock();
    gp_stream_progress_catch_up();
    CUresult result = gp_context_of(target->context, &context);
    *stream_queue =
        result == CUDA_SUCCESS ? gp_stream_progress_take_stream_queue(context, target->id) : NULL;
    gp_unlock();
    return *stream_queue            ? GPUPATH_OK
           : result == CUDA_SUCCESS ? GPUPATH_ERR_SYSTEM
                                    : refused(target, "preparing the stream's context", result);
}

gpupath_status_t gp_stream_enqueue(const gp_order_t *order, CUstream stream)
{
    target_t target = {.call = gp_call_name(order->call), .stream = stream};
    gp_item_t *items = NULL;
    gp_stream_queue_t *stream_queue = NULL;
    gpupath_status_t status = gp_items_check(order, &items);
    if (status)
        return status;
    status = look_at_stream(&target);
    const int count = status ? 0 : keep_real(items, order->count);
    if (count)
        status = take_stream_queue(&target, &stream_queue);
    if (!stream_queue) {
        free(items);
        return status;
    }

    gp_stream_op_t *stream_op =
        gp_alloc(sizeof *stream_op + (size_t)count * sizeof *stream_op->slots);
    *stream_op = (gp_stream_op_t){.stream_queue = stream_queue, .count = count, .items = items};
    bool given = false;
    pthread_mutex_lock(&stream_queue->queueing);
    stream_op->number = ++stream_queue->last_stream_op;
    status = check_buffers(&target, stream_op);
    if (!status)
        status = submit(&target, stream_op, &given);
    pthread_mutex_unlock(&stream_queue->queueing);
    if (!given) {
        gp_lock();
        gp_stream_progress_leave_stream_queue(stream_queue);
        gp_unlock();
        free(items);
        free(stream_op);
    }
    return status;
}
