#include "engine/pt2pt/request.h"

#include "engine/route/route.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

static GP_LIST_DEFINE(spares);
GP_LIST_DEFINE(gp_orphans);
static gp_map_t by_handle;

gp_request_t *gp_request_create(gp_request_kind_t kind, const gp_message_t *message,
                                gp_comm_t *comm)
{
    gp_request_t *request = GP_LIST_FIRST(&spares, gp_request_t, node);
    MPI_Request handle = request ? request->handle : MPI_REQUEST_NULL;
    if (request)
        gp_list_remove(&request->node);
    else
        request = gp_alloc(sizeof *request);
    memset(request, 0, sizeof *request);
    request->handle = handle;
    request->machine.kind = kind;
    request->message = *message;
    request->comm = comm;
    request->inner = MPI_REQUEST_NULL;
    request->status = gp_engine.empty_status;
    request->error.comm = MPI_COMM_NULL;
    gp_receipt_init(&request->receipt, GP_OP_SEND, message->call);
    gp_list_init(&request->node);
    gp_list_init(&request->listed);
    gp_comm_hold(comm);
    gp_request_set_state(request, GP_REQ_NEW);
    return request;
}

/* The lock keeps other writers out, so this needs no atomic addition. */
static void count(_Atomic unsigned *counter, int change)
{
    const unsigned before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + (unsigned)change, memory_order_relaxed);
}

/* The kernels are loaded here, because only the program's thread can choose a safe moment. */
static void use_context(gp_request_t *request)
{
    gp_context_t *context = request->transfer.context;
    request->receipt.gpu = gp_route_own_gpu(context);
    count(&context->messages_open, 1);
    count(&context->messages_begun, 1);
    if (request->view.spread.layout && !request->view.spread.piecemeal)
        gp_kernels_need(context);
    else if (request->machine.kind == GP_KIND_RECEIVE && gp_engine.settings.batch)
        gp_kernels_wish(context);
}

void gp_request_destroy(gp_request_t *request)
{
    if (request->holds_type)
        gp_type_release(request->message.type);
    if (request->transfer.context)
        count(&request->transfer.context->messages_open, -1);
    gp_request_set_state(request, GP_REQ_FREE);
    gp_comm_release(request->comm);
    request->comm = NULL;
    gp_request_free_temporary(request);
    free(request->error.why);
    gp_list_remove(&request->node);
    gp_list_insert_after(&spares, &request->node);
}

void gp_request_bind(gp_request_t *request, const gp_view_t *view)
{
    request->view = *view;
    request->transfer.buffer = view->buffer;
    request->receipt.call = request->message.call;
    request->receipt.memory = view->buffer.memory;
    if (!view->by_gpu || request->message.peer == MPI_PROC_NULL)
        return;
    request->unusable = gp_context_for(&view->buffer, &request->transfer.context);
    if (request->unusable == CUDA_SUCCESS)
        use_context(request);
    else
        request->transfer.context = NULL;
}

bool gp_request_can_use(gp_request_t *request, size_t bytes)
{
    const gp_view_t *view = &request->view;
    if (bytes > view->bytes - view->beyond)
        gp_request_fail(request, MPI_ERR_BUFFER, "%s", gp_view_overrun(view).text);
    else if (bytes && request->unusable != CUDA_SUCCESS)
        gp_request_fail_cuda(request, "preparing the buffer's CUDA context", request->unusable);
    else
        return true;
    return false;
}

/* A handle is complete from the start, so MPI calls these at once if it is ever given one. */
static int token_free(void *extra)
{
    (void)extra;
    if (gp_engine_running())
        gp_die("a request of gpupath's was given to MPI by a call that went round gpupath. A tool "
               "or a library must have found MPI's functions by a means of its own");
    return MPI_SUCCESS;
}

static int token_query(void *extra, MPI_Status *status)
{
    *status = gp_engine.empty_status;
    return token_free(extra);
}

static int token_cancel(void *extra, int complete)
{
    (void)complete;
    return token_free(extra);
}

MPI_Request gp_request_handle(gp_request_t *request)
{
    if (request->handle == MPI_REQUEST_NULL) {
        if (PMPI_Grequest_start(token_query, token_free, token_cancel, NULL, &request->handle) !=
            MPI_SUCCESS)
            gp_die("MPI has run out of requests");
        PMPI_Grequest_complete(request->handle);
        gp_map_put(&by_handle, GP_HANDLE_KEY(request->handle), request);
    }
    return request->handle;
}

void gp_request_alias(gp_request_t *request, MPI_Request handle)
{
    if (request)
        gp_map_put(&by_handle, GP_HANDLE_KEY(handle), request);
    else
        gp_map_remove(&by_handle, GP_HANDLE_KEY(handle));
}

gp_request_t *gp_request_find(MPI_Request handle)
{
    gp_request_t *request = gp_map_get(&by_handle, GP_HANDLE_KEY(handle));
    if (request && !request->comm)
        gp_die("a request was used again after it had completed or been freed");
    return request;
}

bool gp_request_test_inner(gp_request_t *request)
{
    int done = 1;
    if (request->inner == MPI_REQUEST_NULL)
        return true;
    int code = GP_ERROR_OF(PMPI_Test(&request->inner, &done, &request->status));
    if (code == MPI_SUCCESS)
        return done;
    request->inner = MPI_REQUEST_NULL;
    if (request->error.code == MPI_SUCCESS)
        request->error.code = code; /* MPI has called the handler already */
    return true;
}

bool gp_request_is_active(const gp_request_t *request)
{
    return !gp_request_is_persistent(request) || request->parts[0];
}

void gp_status_copy(const MPI_Status *from, MPI_Status *to)
{
    if (to == MPI_STATUS_IGNORE)
        return;
    MPI_Status copy = *from;
    copy.MPI_ERROR = to->MPI_ERROR;
    *to = copy;
}

void gp_request_get_status(const gp_request_t *request, MPI_Status *status)
{
    gp_status_copy(&(request->parts[0] ? request->parts[0] : request)->status, status);
}

gp_error_t gp_request_retire(gp_request_t *request)
{
    gp_error_t error = request->error;
    request->error.why = NULL;
    if (request->lesson && error.code == MPI_SUCCESS)
        gp_movers_learn(request->lesson, &request->receipt);
    if (error.comm != MPI_COMM_NULL)
        error.comm = gp_comm_to_raise_on(request->comm, error.comm);
    for (size_t i = 0; i < GP_COUNT(request->parts); i++) {
        if (!request->parts[i])
            continue;
        gp_error_t of_part = gp_request_retire(request->parts[i]);
        request->parts[i] = NULL;
        if (error.code == MPI_SUCCESS)
            error = of_part;
        else
            free(of_part.why);
    }
    if (!gp_request_is_persistent(request))
        gp_request_destroy(request);
    return error;
}

void gp_request_abandon(gp_request_t *request)
{
    if (!gp_request_is_composite(request)) {
        gp_list_append(&gp_orphans, &request->node);
        return;
    }
    for (size_t i = 0; i < GP_COUNT(request->parts); i++)
        if (request->parts[i])
            gp_request_abandon(request->parts[i]);
    gp_request_destroy(request);
}

static bool passes(const gp_request_t *request, gp_request_test_t *test, const void *argument)
{
    bool any = request && request->comm && test(request, argument);
    for (size_t i = 0; request && request->comm && i < GP_COUNT(request->parts) && !any; i++)
        any = passes(request->parts[i], test, argument);
    return any;
}

bool gp_requests_any(gp_request_test_t *test, const void *argument)
{
    size_t cursor = 0;
    for (const gp_request_t *request; (request = gp_map_next(&by_handle, &cursor));)
        if (passes(request, test, argument))
            return true;
    GP_LIST_EACH (node, &gp_orphans)
        if (passes(GP_OWNER(node, gp_request_t, node), test, argument))
            return true;
    return false;
}

void gp_requests_close(void)
{
    GP_LIST_EACH (node, &spares) {
        gp_request_t *request = GP_OWNER(node, gp_request_t, node);
        PMPI_Wait(&request->handle, MPI_STATUS_IGNORE);
        free(request);
    }
    gp_list_init(&spares);
    gp_map_clear(&by_handle, NULL);
}

void gp_request_fail(gp_request_t *request, int code, const char *format, ...)
{
    if (request->error.code != MPI_SUCCESS)
        return;
    va_list args;
    va_start(args, format);
    request->error = gp_error_of_list(code, request->message.comm,
                                      gp_call_name(request->message.call), format, args);
    va_end(args);
}

void gp_request_fail_cuda(gp_request_t *request, const char *doing, CUresult result)
{
    request->receipt.error = (uint16_t)result;
    gp_request_fail(request, MPI_ERR_OTHER, "%s failed with %s", doing, gp_driver_error(result));
}

void gp_request_free_temporary(gp_request_t *request)
{
    if (!request->scratch && !request->copy && !request->host_layout)
        return;
    gp_scratch_give(request->scratch);
    free(request->copy);
    gp_layout_destroy(request->host_layout);
    request->scratch = NULL;
    request->copy = NULL;
    request->host_layout = NULL;
}
