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

static size_t bytes_of(const gp_item_t *item)
{
    return item->message.peer == MPI_PROC_NULL ? 0 : item->checked.view.bytes;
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

/* Gives each message its place in the pinned memory. Needs the lock. */
static gpupath_status_t slot(const target_t *target, gp_stream_op_t *stream_op)
{
    gp_gate_t *gate = &stream_op->stream_queue->gate;
    size_t room = 0, table = 0;
    for (const gp_item_t *item = stream_op->items; item < stream_op->items + stream_op->count;
         item++) {
        if (bytes_of(item) && item->checked.view.beyond)
            return gp_fail(GPUPATH_ERR_INVALID, "%s: %s", target->call,
                           gp_view_overrun(&item->checked.view).text);
        if (bytes_of(item) && !is_within_reach(&item->checked.view, gate->context))
            return gp_fail(GPUPATH_ERR_INVALID, "%s: a buffer is not memory of the stream's GPU",
                           target->call);
        room += gp_parcel_bytes(bytes_of(item));
        table = gp_max(table, bytes_of(item) ? gp_gate_table_bytes(&item->checked.view.spread) : 0);
    }
    CUresult result = gp_gate_reserve(gate, room, table);
    if (result != CUDA_SUCCESS)
        return refused(target,
                       gate->context->kernels.error ? "loading gpupath's kernels"
                                                    : "allocating memory for the messages",
                       result);
    room = 0;
    for (int i = 0; i < stream_op->count; room += gp_parcel_bytes(stream_op->slots[i++].bytes)) {
        gp_item_t *item = &stream_op->items[i];
        stream_op->slots[i] = (struct gp_slot){
            gp_gate_parcel(gate, room), bytes_of(item), item->checked.view.buffer.memory,
            gp_route_own_gpu(gate->context), gp_view_flags(&item->checked.view)};
        item->checked.site = gp_site_of(item->message.caller, item->message.call);
        gp_item_report_unmoved(item, GPUPATH_ERR_UNAVAILABLE, CUDA_SUCCESS);
    }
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

/* `*given` says whether the stream thread has the operation now. It must before the stream is held:
 * a thread that waits for room on a held stream could not hand it over. */
static gpupath_status_t queue(const target_t *target, gp_stream_op_t *stream_op, bool *given)
{
    gp_stream_queue_t *stream_queue = stream_op->stream_queue;
    CUresult result = gp_context_enter(stream_queue->gate.context);
    if (result != CUDA_SUCCESS)
        return refused(target, "entering the stream's context", result);
    stream_op->number = ++stream_queue->last_stream_op;
    result = queue_copies(target->stream, stream_op, GP_OP_SEND);
    if (result == CUDA_SUCCESS)
        result = gp_gate_queue_word(&stream_queue->gate, target->stream, GP_GATE_REACHED,
                                    stream_op->number);
    *given = result == CUDA_SUCCESS;
    if (*given) {
        gp_comm_hold(stream_op->items->checked.comm);
        gp_comm_pin(stream_op->items->checked.comm);
        gp_lock();
        gp_stream_progress_add(stream_op);
        gp_unlock();
        result = queue_second_half(target->stream, stream_op);
    } else {
        gp_cu.stream_wait(target->stream); /* the queue may pass to another stream now */
    }
    gp_context_leave();
    return result == CUDA_SUCCESS ? GPUPATH_OK : refused(target, "queueing on the stream", result);
}

static gpupath_status_t take_stream_queue(const target_t *target, gp_stream_queue_t **stream_queue)
{
    gp_context_t *context;
    gp_lock();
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
    if (!status && order->count)
        status = take_stream_queue(&target, &stream_queue);
    if (!stream_queue) {
        free(items);
        return status;
    }

    gp_stream_op_t *stream_op =
        gp_alloc(sizeof *stream_op + (size_t)order->count * sizeof *stream_op->slots);
    *stream_op =
        (gp_stream_op_t){.stream_queue = stream_queue, .count = order->count, .items = items};
    bool given = false;
    pthread_mutex_lock(&stream_queue->queueing);
    gp_lock();
    status = slot(&target, stream_op);
    gp_unlock();
    if (!status)
        status = queue(&target, stream_op, &given);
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
