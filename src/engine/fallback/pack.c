/* MPI_Pack and MPI_Unpack by a kernel. MPI's own packed form is the bytes and nothing else. */
#include "engine/fallback/pack.h"
#include "engine/progress/progress.h"
#include "engine/pt2pt/request.h"

bool gp_engine_pack(gp_operation_t *o, bool unpack, MPI_Count room, MPI_Count at, MPI_Count *bytes)
{
    const gp_descriptor_t *data = unpack ? &o->in : &o->out;
    gp_view_t view;
    gp_buffer_t packed;
    if (!gp_engine_running() || !gp_cu.loaded || data->count <= 0 || gp_type_is_null(data->type) ||
        !gp_view_of(data->buffer, data->count, data->type, &view) || !view.by_gpu || at < 0 ||
        room - at < (MPI_Count)view.bytes)
        return false;
    gp_buffer_classify(gp_displaced((unpack ? o->out : o->in).buffer, at), &packed);
    if (view.beyond ||
        (gp_memory_on_gpu(packed.memory) && gp_buffer_room(&packed, view.bytes) < view.bytes))
        return false; /* the way through host copies refuses it */

    gp_context_t *context;
    gp_lock();
    gp_progress_await_gpu(unpack ? view.bytes : 0);
    /* Asking for a buffer's context also waits for the program's own copies to it. */
    CUresult result =
        gp_memory_on_gpu(packed.memory) ? gp_context_for(&packed, &context) : CUDA_SUCCESS;
    if (result == CUDA_SUCCESS)
        result = gp_context_for(&view.buffer, &context);
    if (result == CUDA_SUCCESS)
        result = gp_view_move(&view, context, unpack ? GP_UNPACK : GP_PACK, &packed, view.bytes);
    gp_unlock();
    *bytes = result == CUDA_SUCCESS ? (MPI_Count)view.bytes : 0;
    if (result != CUDA_SUCCESS)
        o->code = gp_error_raise(gp_error_of(MPI_ERR_OTHER, o->comm, o->name,
                                             "copying failed with %s", gp_driver_error(result)));
    return true;
}
