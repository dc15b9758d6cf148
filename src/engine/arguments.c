#include "engine/arguments.h"

static int reject(const gp_message_t *message, int code)
{
    return gp_error_raise(
        (gp_error_t){code, code == MPI_ERR_COMM ? MPI_COMM_WORLD : message->comm, NULL});
}

static int explain(const gp_message_t *message, int code, const char *what, int value)
{
    gp_log("%s: %s %d", gp_call_name(message->call), what, value);
    return reject(message, code);
}

int gp_check_envelope(const gp_message_t *message, gp_op_t op, gp_comm_t **comm)
{
    if (message->comm == MPI_COMM_NULL || !message->comm) {
        gp_log("%s: the communicator is null", gp_call_name(message->call));
        return reject(message, MPI_ERR_COMM);
    }
    *comm = gp_comm_of(message->comm);
    if (message->peer != MPI_PROC_NULL && !gp_is_peer(*comm, message->peer, op))
        return explain(message, MPI_ERR_RANK, "the communicator has no rank", message->peer);
    if (!gp_is_tag(message->tag, op))
        return explain(message, MPI_ERR_TAG, "MPI does not allow tag", message->tag);
    return MPI_SUCCESS;
}

int gp_check_buffer(const gp_message_t *message, gp_view_t *view)
{
    const char *call = gp_call_name(message->call);
    if (message->count < 0)
        return explain(message, MPI_ERR_COUNT, "the count is", message->count);
    if (message->type == MPI_DATATYPE_NULL || !message->type)
        gp_log("%s: the datatype is null", call);
    else if (gp_view_of(message->buffer, message->count, message->type, view) ||
             message->peer == MPI_PROC_NULL)
        return MPI_SUCCESS;
    else
        gp_log("%s: a datatype that is not one run of bytes cannot be used on device memory; "
               "pack the data into a contiguous buffer first",
               call);
    return reject(message, MPI_ERR_TYPE);
}

int gpupath_engine_refuse(const char *call)
{
    gp_log("%s was given device memory, which gpupath moves only in sends and receives; "
           "copy the data to host memory for this call",
           call);
    return MPI_ERR_BUFFER;
}
