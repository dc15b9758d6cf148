#include "engine/progress/block.h"

#include "engine/pt2pt/outcome.h"

void gp_request_wait(gp_request_t *request, uint64_t since)
{
    if (gp_request_poll(request))
        return;
    gp_request_await(request, GP_AWAITED_SURELY, &since);
    /* Advice on the mover is read only in a pass, and a wait for MPI alone may make none. */
    if (request->sighting)
        gp_progress();
    do
        gp_progress_spin();
    while (!gp_request_poll(request));
}

int gp_request_hand_over(gp_request_t *request, MPI_Request *handle, MPI_Status *status)
{
    gp_error_t error = GP_NO_ERROR;
    gp_lock();
    if (handle) {
        *handle = gp_request_handle(request);
    } else {
        gp_request_wait(request, 0);
        gp_request_get_status(request, status);
        error = gp_request_retire(request);
    }
    gp_unlock();
    return gp_error_raise(error);
}
