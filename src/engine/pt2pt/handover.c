#include "engine/pt2pt/handover.h"

#include "engine/taps/trust.h"
#include "engine/taps/verdict.h"

#include <limits.h>
#include <stdlib.h>

static const gp_context_t *last_context;

/* A collective's own messages are left out, since their two sides' views could not be joined.
 * So is everything once a stream has been held: MPI would not keep off a stalled GPU. */
bool gp_handover_takes_kind(const gp_request_t *request)
{
    const gp_view_t *view = &request->view;
    return view->buffer.memory == GP_MEMORY_DEVICE && view->bytes && !view->spread.layout &&
           !view->beyond && (!view->derived || view->bytes <= INT_MAX) && !request->from_copy &&
           (request->message.peer != MPI_ANY_SOURCE || gp_trust_wildcards()) &&
           request->comm->id != GP_COMM_FOREIGN && request->comm->id != GP_COMM_PRIVATE &&
           !gp_call_is_own(request->message.call) && !gp_queues_held_spell();
}

bool gp_handover_takes_buffer(const gp_request_t *request)
{
    return gp_handover_takes_kind(request) &&
           gp_trust_memory(request->view.buffer.address, request->view.bytes);
}

/* An older UCX, and ob1, copy in whichever context is current. */
bool gp_handover_suits(const gp_request_t *request)
{
    return gp_handover_takes_buffer(request) && gp_context_is_current(request->transfer.context);
}

void gp_handover_watch(gp_request_t *request, const void *address)
{
    gp_sighting_t *sighting = request->sighting = gp_alloc(sizeof *sighting);
    (request->machine.kind == GP_KIND_SEND ? &sighting->read : &sighting->written)->bytes =
        (gp_interval_t){.from = (uintptr_t)address, .to = (uintptr_t)address + request->view.bytes};
    sighting->all_on_gpu = true;
    gp_sighting_add(sighting);
    last_context = request->transfer.context;
}

void gp_handover_judge(gp_request_t *request)
{
    gp_sighting_remove(request->sighting);
    gp_verdict_give(request->sighting, false, &request->receipt);
    gp_writer_set_flag(gp_engine.writer, GP_FILE_HANDED_OVER);
    if (request->machine.kind == GP_KIND_RECEIVE)
        request->lesson = request->sighting->may_be_staged ? GP_LESSON_STAGED_TIME : GP_LESSON_TIME;
    free(request->sighting);
    request->sighting = NULL;
}

void gp_handover_let_be(gp_request_t *request)
{
    if (!request->sighting)
        return;
    gp_sighting_remove(request->sighting);
    free(request->sighting);
    request->sighting = NULL;
}

void gp_handover_adopt_context(void)
{
    static _Thread_local const gp_context_t *adopted;
    if (adopted == last_context)
        return;
    if (adopted)
        gp_context_leave();
    adopted = last_context && gp_context_alive(last_context) &&
                      gp_context_enter(last_context) == CUDA_SUCCESS
                  ? last_context
                  : NULL;
    last_context = adopted;
}

void gp_handover_warm_up(gp_context_t *context)
{
    enum { BYTES = 8 };
    gp_scratch_t *scratch = gp_mpi_sends_by_cuda_ucx() ? gp_scratch_take(context, BYTES) : NULL;
    char *room = scratch ? scratch->buffer.address : NULL;
    if (room && gp_trust_memory(room, 2 * (size_t)BYTES) &&
        gp_context_enter(context) == CUDA_SUCCESS) {
        PMPI_Sendrecv(room, BYTES, MPI_BYTE, gp_engine.rank, GP_TAG_SELF, room + BYTES, BYTES,
                      MPI_BYTE, gp_engine.rank, GP_TAG_SELF, gp_engine.comm, MPI_STATUS_IGNORE);
        gp_context_leave();
    }
    gp_scratch_give(scratch);
}
