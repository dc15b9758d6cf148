#include "engine/pt2pt/packing.h"

#include "base/clock.h"

#include <stdlib.h>

typedef struct gp_packing {
    gp_list_t node;
    gp_request_t *request;
    gp_direction_t direction;
    gp_event_t *ended;
    uint64_t began, looked;
    void (*then)(gp_request_t *, struct gp_unexpected *);
    struct gp_unexpected *unexpected;
} packing_t;

static gp_list_t under_way[] = {{&under_way[0], &under_way[0]}, {&under_way[1], &under_way[1]}};
static uint64_t last_ended;

bool gp_packing_start(gp_request_t *request, gp_direction_t direction, size_t bytes)
{
    const uint64_t now = gp_now();
    gp_event_t *ended;
    if (!request->scratch || !gp_view_queue(&request->view, request->transfer.context, direction,
                                            request->scratch->buffer.address, bytes, &ended))
        return false;
    request->packing = gp_alloc(sizeof *request->packing);
    *request->packing = (packing_t){
        .request = request, .direction = direction, .ended = ended, .began = now, .looked = now};
    gp_list_append(&under_way[direction], &request->packing->node);
    request->receipt.flags |= gp_view_flags(&request->view);
    return true;
}

void gp_packing_then(gp_request_t *request, void (*then)(gp_request_t *, struct gp_unexpected *),
                     struct gp_unexpected *unexpected)
{
    if (!request->packing) {
        then(request, unexpected);
        return;
    }
    request->packing->then = then;
    request->packing->unexpected = unexpected;
}

/* One that ended while the program was away is charged for as long as it was seen to run. */
static bool has_ended(packing_t *packing)
{
    const CUresult result = gp_event_query(packing->ended);
    const uint64_t now = gp_now(), began = gp_max(packing->began, last_ended);
    if (result == CUDA_ERROR_NOT_READY) {
        packing->looked = now;
        return false;
    }
    const packing_t done = *packing;
    last_ended = gp_was_watched(began, done.looked, now) ? now : gp_max(began, done.looked);
    done.request->receipt.move_ns += last_ended - began;
    done.request->packing = NULL;
    gp_event_release(done.ended);
    gp_list_remove(&packing->node);
    free(packing);
    if (result != CUDA_SUCCESS)
        gp_request_fail_cuda(done.request, "copying the message within the GPU", result);
    if (done.then)
        done.then(done.request, done.unexpected);
    return true;
}

void gp_packing_await(gp_request_t *request)
{
    while (request->packing && !has_ended(request->packing))
        continue;
}

bool gp_packing_progress(gp_direction_t direction)
{
    for (packing_t *first; (first = GP_LIST_FIRST(&under_way[direction], packing_t, node));)
        if (!has_ended(first))
            return true;
    return false;
}
