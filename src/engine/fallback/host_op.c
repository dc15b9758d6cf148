#include "engine/fallback/host_op.h"

#include "engine/control/absence.h"
#include "engine/core/lock.h"
#include "engine/trace/receipt.h"

#include <stdlib.h>

static gp_map_t by_request;

gp_error_t gp_staging_error(const gp_staging_t *staging, int code, const char *why)
{
    MPI_Comm handler = staging->file    ? MPI_COMM_NULL
                       : !staging->comm ? staging->handle
                                        : gp_comm_to_raise_on(staging->comm, staging->handle);
    gp_error_t error = gp_error_of(code, handler, staging->name, "%s", why);
    error.file = staging->file;
    return error;
}

static gp_error_t conclude(gp_staging_t *staging, bool failed, CUresult result, const char *doing)
{
    char why[128];
    staging->active = false;
    staging->receipt.detail = (uint16_t)result;
    if (staging->comm)
        gp_tally_end_collective(&staging->receipt, staging->tally,
                                failed || result != CUDA_SUCCESS);
    if (result == CUDA_SUCCESS)
        return GP_NO_ERROR;
    snprintf(why, sizeof why, "%s failed with %s", doing, gp_driver_error(result));
    return gp_staging_error(staging, MPI_ERR_OTHER, why);
}

/* A rank that cannot read its data stays out of the call: the others must not get wrong data. */
gp_error_t gp_staging_start(gp_staging_t *staging)
{
    staging->receipt = staging->blank;
    staging->active = true;
    if (staging->comm)
        staging->tally = gp_tally_begin_collective(&staging->receipt, staging->caller);
    CUresult result = gp_mirror_copy(&staging->out, GP_PACK, &staging->receipt);
    if (result == CUDA_SUCCESS && staging->in_use == GP_IN_UPDATED)
        result = gp_mirror_copy(&staging->in, GP_PACK, &staging->receipt);
    return result == CUDA_SUCCESS ? GP_NO_ERROR
                                  : conclude(staging, true, result, "copying from the GPU");
}

gp_error_t gp_staging_finish(gp_staging_t *staging, int code)
{
    if (!staging->active)
        return GP_NO_ERROR;
    CUresult result = code == MPI_SUCCESS && staging->in_use != GP_IN_IGNORED
                          ? gp_mirror_copy(&staging->in, GP_UNPACK, &staging->receipt)
                          : CUDA_SUCCESS;
    return conclude(staging, code != MPI_SUCCESS, result, "copying to the GPU");
}

void gp_staging_destroy(gp_staging_t *staging)
{
    gp_mirror_close(&staging->out);
    gp_mirror_close(&staging->in);
    if (staging->comm)
        gp_comm_release(staging->comm);
    free(staging);
}

void gp_staging_put(MPI_Request request, gp_staging_t *staging)
{
    gp_map_put(&by_request, GP_HANDLE_KEY(request), staging);
}

gp_staging_t *gp_staging_take(MPI_Request request)
{
    gp_staging_t *staging =
        by_request.count ? gp_map_get(&by_request, GP_HANDLE_KEY(request)) : NULL;
    if (staging)
        gp_map_remove(&by_request, GP_HANDLE_KEY(request));
    return staging;
}

bool gp_staging_is_kept(MPI_Request request)
{
    gp_lock();
    bool kept = gp_map_get(&by_request, GP_HANDLE_KEY(request)) != NULL;
    gp_unlock();
    return kept;
}

int gp_staging_start_request(MPI_Request *request)
{
    gp_lock();
    gp_staging_t *staging = request ? gp_map_get(&by_request, GP_HANDLE_KEY(*request)) : NULL;
    bool starting = staging && !staging->active; /* else MPI reports the mistake */
    gp_error_t error = starting ? gp_staging_start(staging) : GP_NO_ERROR;
    if (error.code != MPI_SUCCESS && staging->comm)
        gp_absence_announce(staging->comm, staging->number, error.why);
    gp_unlock();
    if (error.code != MPI_SUCCESS)
        return gp_error_raise(error);
    int code = PMPI_Start(request);
    if (starting && code != MPI_SUCCESS) {
        gp_lock();
        gp_staging_finish(staging, code);
        gp_unlock();
    }
    return code;
}

int gp_staging_request_status(MPI_Request request, int *flag, MPI_Status *status)
{
    int code = PMPI_Request_get_status(request, flag, status);
    if (code != MPI_SUCCESS || !*flag)
        return code;
    gp_lock();
    gp_staging_t *staging = gp_map_get(&by_request, GP_HANDLE_KEY(request));
    gp_error_t error = staging ? gp_staging_finish(staging, code) : GP_NO_ERROR;
    if (staging && staging->file)
        staging->active = true; /* freeing the request may yet convert the data */
    gp_unlock();
    return gp_error_raise(error);
}

/* MPI lets a file's request be freed while it is active. Nothing would tell when it had ended. */
int gp_staging_free_request(MPI_Request *request)
{
    gp_lock();
    gp_staging_t *staging = request ? gp_staging_take(*request) : NULL;
    gp_unlock();
    if (!staging)
        return PMPI_Request_free(request);
    int code = staging->active ? PMPI_Wait(request, MPI_STATUS_IGNORE) : MPI_SUCCESS;
    gp_lock();
    gp_error_t error = gp_staging_finish(staging, code);
    gp_staging_destroy(staging);
    gp_unlock();
    if (*request != MPI_REQUEST_NULL)
        code = PMPI_Request_free(request);
    return error.code == MPI_SUCCESS ? code : gp_error_raise(error);
}

static void destroy_if_idle(void *staging)
{
    if (!((gp_staging_t *)staging)->active)
        gp_staging_destroy(staging);
}

void gp_stagings_close(void)
{
    gp_map_clear(&by_request, destroy_if_idle);
}
