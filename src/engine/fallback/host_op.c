#include "engine/fallback/host_op.h"

#include "engine/control/absence.h"
#include "engine/progress/progress.h"
#include "engine/trace/receipt.h"

#include <stdlib.h>

static gp_map_t by_request;

gp_error_t gp_host_op_error(const gp_host_op_t *host_op, int code, const char *why)
{
    MPI_Comm handler = host_op->file    ? MPI_COMM_NULL
                       : !host_op->comm ? host_op->handle
                                        : gp_comm_to_raise_on(host_op->comm, host_op->handle);
    gp_error_t error = gp_error_of(code, handler, host_op->name, "%s", why);
    error.file = host_op->file;
    return error;
}

static gp_error_t conclude(gp_host_op_t *host_op, bool failed, CUresult result, const char *doing)
{
    char why[128];
    host_op->active = false;
    host_op->receipt.error = (uint16_t)result;
    if (host_op->comm)
        gp_receipt_end_collective(&host_op->receipt, host_op->receipt_handle,
                                  failed || result != CUDA_SUCCESS);
    if (result == CUDA_SUCCESS)
        return GP_NO_ERROR;
    snprintf(why, sizeof why, "%s failed with %s", doing, gp_driver_error(result));
    return gp_host_op_error(host_op, MPI_ERR_OTHER, why);
}

/* A rank that cannot read its data stays out of the call: the others must not get wrong data. */
gp_error_t gp_host_op_start(gp_host_op_t *host_op)
{
    if (host_op->out.bounce || host_op->in.bounce)
        gp_progress_await_gpu(0);
    host_op->receipt = host_op->blank;
    host_op->active = true;
    if (host_op->comm)
        host_op->receipt_handle = gp_receipt_begin(&host_op->receipt, host_op->caller);
    CUresult result = gp_host_copy_move(&host_op->out, GP_PACK, &host_op->receipt);
    if (result == CUDA_SUCCESS && host_op->in_use == GP_IN_UPDATED)
        result = gp_host_copy_move(&host_op->in, GP_PACK, &host_op->receipt);
    return result == CUDA_SUCCESS ? GP_NO_ERROR
                                  : conclude(host_op, true, result, "copying from the GPU");
}

gp_error_t gp_host_op_finish(gp_host_op_t *host_op, int code)
{
    if (!host_op->active)
        return GP_NO_ERROR;
    CUresult result = CUDA_SUCCESS;
    if (code == MPI_SUCCESS && host_op->in_use != GP_IN_IGNORED && host_op->in.bounce) {
        const gp_layout_t *layout = host_op->in.device.layout;
        gp_progress_await_gpu(layout ? layout->element.bytes : host_op->in.run_bytes);
        result = gp_host_copy_move(&host_op->in, GP_UNPACK, &host_op->receipt);
    }
    return conclude(host_op, code != MPI_SUCCESS, result, "copying to the GPU");
}

void gp_host_op_destroy(gp_host_op_t *host_op)
{
    gp_host_copy_close(&host_op->out);
    gp_host_copy_close(&host_op->in);
    if (host_op->comm)
        gp_comm_release(host_op->comm);
    free(host_op);
}

void gp_host_op_put(MPI_Request request, gp_host_op_t *host_op)
{
    gp_map_put(&by_request, GP_HANDLE_KEY(request), host_op);
}

gp_host_op_t *gp_host_op_take(MPI_Request request)
{
    gp_host_op_t *host_op =
        by_request.count ? gp_map_get(&by_request, GP_HANDLE_KEY(request)) : NULL;
    if (host_op)
        gp_map_remove(&by_request, GP_HANDLE_KEY(request));
    return host_op;
}

bool gp_host_op_is_kept(MPI_Request request)
{
    gp_lock();
    bool kept = gp_map_get(&by_request, GP_HANDLE_KEY(request)) != NULL;
    gp_unlock();
    return kept;
}

int gp_host_op_start_request(MPI_Request *request)
{
    gp_lock();
    gp_host_op_t *host_op = request ? gp_map_get(&by_request, GP_HANDLE_KEY(*request)) : NULL;
    bool starting = host_op && !host_op->active; /* else MPI reports the mistake */
    gp_error_t error = starting ? gp_host_op_start(host_op) : GP_NO_ERROR;
    if (error.code != MPI_SUCCESS && host_op->comm)
        gp_absence_announce(host_op->comm, host_op->number, error.why);
    gp_unlock();
    if (error.code != MPI_SUCCESS)
        return gp_error_raise(error);
    int code = PMPI_Start(request);
    if (starting && code != MPI_SUCCESS) {
        gp_lock();
        gp_host_op_finish(host_op, code);
        gp_unlock();
    }
    return code;
}

int gp_host_op_request_status(MPI_Request request, int *flag, MPI_Status *status)
{
    int code = PMPI_Request_get_status(request, flag, status);
    if (code != MPI_SUCCESS || !*flag)
        return code;
    gp_lock();
    gp_host_op_t *host_op = gp_map_get(&by_request, GP_HANDLE_KEY(request));
    gp_error_t error = host_op ? gp_host_op_finish(host_op, code) : GP_NO_ERROR;
    if (host_op && host_op->file)
        host_op->active = true; /* freeing the request may yet convert the data */
    gp_unlock();
    return gp_error_raise(error);
}

/* MPI lets a file's request be freed while it is active. Nothing would tell when it had ended. */
int gp_host_op_free_request(MPI_Request *request)
{
    gp_lock();
    gp_host_op_t *host_op = request ? gp_host_op_take(*request) : NULL;
    gp_unlock();
    if (!host_op)
        return PMPI_Request_free(request);
    int code = host_op->active ? PMPI_Wait(request, MPI_STATUS_IGNORE) : MPI_SUCCESS;
    gp_lock();
    gp_error_t error = gp_host_op_finish(host_op, code);
    gp_host_op_destroy(host_op);
    gp_unlock();
    if (*request != MPI_REQUEST_NULL)
        code = PMPI_Request_free(request);
    return error.code == MPI_SUCCESS ? code : gp_error_raise(error);
}

static void destroy_if_idle(void *host_op)
{
    if (!((gp_host_op_t *)host_op)->active)
        gp_host_op_destroy(host_op);
}

void gp_host_ops_close(void)
{
    gp_map_clear(&by_request, destroy_if_idle);
}
