/* The public calls that take MPI's types, as libgpupath finds them in the engine. */
#include "api/item.h"
#include "api/stream.h"
#include "base/shared.h"
#include "engine/engine.h"
#include "engine/progress/block.h"
#include "engine/progress/progress.h"
#include "engine/trace/caller.h"

#include <stdlib.h>

/* The engine and libgpupath each have their own cause, and the program reads the second. */
static gpupath_status_t told(gpupath_status_t status)
{
    if (status)
        gpupath_private_set_cause(gp_cause());
    return status;
}

gpupath_status_t gpupath_init(void)
{
    return told(gp_engine_join());
}

gpupath_status_t gpupath_comm_attach(MPI_Comm comm)
{
    gpupath_status_t status = gp_api_ready(__func__);
    if (!status && (comm == MPI_COMM_NULL || !comm))
        status = gp_fail(GPUPATH_ERR_INVALID, "%s: the communicator is null", __func__);
    if (!status && gp_comm_of(comm)->id == GP_COMM_FOREIGN)
        gp_engine_comm_created(MPI_COMM_NULL, comm);
    return told(status);
}

static void record_cause(const gp_item_t *item)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    const gp_error_t *error = &item->request->error;
    if (error->why) {
        gp_set_cause("%s", error->why);
        return;
    }
    PMPI_Error_string(error->code, text, &(int){0});
    gp_set_cause("%s: %s", gp_call_name(item->message.call), text);
}

/* One that fails does not stop the others, whose peers would otherwise wait for ever. */
static gpupath_status_t carry_out(const gp_order_t *order)
{
    GP_TIME_CALL(order->call, order->caller);
    gp_item_t *items = NULL;
    gpupath_status_t first = gp_items_check(order, &items);
    if (first)
        return first;
    gp_synchronise_if_asked();
    gp_lock();
    for (gp_item_t *item = items; item < items + order->count; item++)
        item->request = gp_post_start(item->op, &item->checked);
    for (gp_item_t *item = items; item < items + order->count; item++)
        if (!item->request->unposted)
            gp_request_wait(item->request, 0);
    while (gp_progress_is_owed())
        gp_progress_spin();
    for (gp_item_t *item = items; item < items + order->count; item++) {
        gpupath_status_t status = gp_item_report(item);
        if (status && !first) {
            first = status;
            record_cause(item);
        }
        free(gp_request_retire(item->request).why);
    }
    gp_unlock();
    free(items);
    return first;
}

#define ORDER(call, ...) (&(gp_order_t){GP_CALL_##call, CALLER, __VA_ARGS__, comm})
#define ONE(op, peer)                                                                    \
    &(gpupath_message_t){                                                                \
        sizeof(gpupath_message_t), op, (void *)buffer, count, type, peer, tag, receipt}, \
        1

gpupath_status_t gpupath_send(const void *buffer, int64_t count, MPI_Datatype type, int to, int tag,
                              MPI_Comm comm, gpupath_receipt_t *receipt)
{
    return told(carry_out(ORDER(gpupath_send, ONE(GPUPATH_SEND, to))));
}

gpupath_status_t gpupath_recv(void *buffer, int64_t count, MPI_Datatype type, int from, int tag,
                              MPI_Comm comm, gpupath_receipt_t *receipt)
{
    return told(carry_out(ORDER(gpupath_recv, ONE(GPUPATH_RECV, from))));
}

gpupath_status_t gpupath_exchange(const gpupath_message_t *messages, int count, MPI_Comm comm)
{
    return told(carry_out(ORDER(gpupath_exchange, messages, count)));
}

gpupath_status_t gpupath_stream_send(const void *buffer, int64_t count, MPI_Datatype type, int to,
                                     int tag, MPI_Comm comm, gpupath_stream_t stream,
                                     gpupath_receipt_t *receipt)
{
    return told(gp_stream_enqueue(ORDER(gpupath_stream_send, ONE(GPUPATH_SEND, to)), stream));
}

gpupath_status_t gpupath_stream_recv(void *buffer, int64_t count, MPI_Datatype type, int from,
                                     int tag, MPI_Comm comm, gpupath_stream_t stream,
                                     gpupath_receipt_t *receipt)
{
    return told(gp_stream_enqueue(ORDER(gpupath_stream_recv, ONE(GPUPATH_RECV, from)), stream));
}

gpupath_status_t gpupath_stream_exchange(const gpupath_message_t *messages, int count,
                                         MPI_Comm comm, gpupath_stream_t stream)
{
    return told(gp_stream_enqueue(ORDER(gpupath_stream_exchange, messages, count), stream));
}
