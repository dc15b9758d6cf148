#include "engine/pt2pt/payload.h"

#include "base/clock.h"

#include <stdlib.h>

bool gp_request_make_temporary(gp_request_t *request, size_t bytes, bool on_gpu, gp_buffer_t *room)
{
    request->scratch =
        on_gpu && !gp_queues_are_held() ? gp_scratch_take(request->transfer.context, bytes) : NULL;
    request->copy = request->scratch ? NULL : malloc(bytes);
    *room = request->scratch ? request->scratch->buffer : gp_host_buffer(request->copy);
    if (!room->address)
        gp_request_fail(request, MPI_ERR_NO_MEM, "cannot make a host copy of %zu bytes", bytes);
    return room->address != NULL;
}

bool gp_request_move(gp_request_t *request, gp_direction_t direction, const gp_buffer_t *packed,
                     size_t bytes)
{
    uint64_t began = gp_now();
    CUresult result =
        gp_view_move(&request->view, request->transfer.context, direction, packed, bytes);
    request->receipt.move_ns += gp_now() - began;
    request->receipt.flags |= gp_view_flags(&request->view);
    if (result != CUDA_SUCCESS)
        gp_request_fail_cuda(request,
                             direction == GP_PACK ? "copying the message from the GPU"
                                                  : "copying the message to the GPU",
                             result);
    return result == CUDA_SUCCESS;
}

bool gp_request_read_host_type(gp_request_t *request)
{
    bool read =
        gp_view_read_host_type(&request->view, request->message.type, &request->host_layout);
    if (!read)
        gp_request_fail(request, MPI_ERR_TYPE, GP_UNREADABLE_TYPE);
    return read;
}
