#include "engine/arguments.h"

#include <stdarg.h>

static int GP_PRINTF(3) reject(const gp_message_t *message, int code, const char *format, ...)
{
    char why[256];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    gp_log("%s: %s", gp_call_name(message->call), why);
    return gp_error_raise(
        (gp_error_t){code, code == MPI_ERR_COMM ? MPI_COMM_WORLD : message->comm, NULL});
}

int gp_check_envelope(const gp_message_t *message, gp_op_t op, gp_comm_t **comm)
{
    if (message->comm == MPI_COMM_NULL || !message->comm)
        return reject(message, MPI_ERR_COMM, "the communicator is null");
    *comm = gp_comm_of(message->comm);
    if (message->peer != MPI_PROC_NULL && !gp_is_peer(*comm, message->peer, op))
        return reject(message, MPI_ERR_RANK, "the communicator has no rank %d", message->peer);
    if (!gp_is_tag(message->tag, op))
        return reject(message, MPI_ERR_TAG, "MPI does not allow tag %d", message->tag);
    return MPI_SUCCESS;
}

int gp_check_buffer(const gp_message_t *message, gp_view_t *view)
{
    if (message->count < 0)
        return reject(message, MPI_ERR_COUNT, "the count is %d", message->count);
    if (message->type == MPI_DATATYPE_NULL || !message->type)
        return reject(message, MPI_ERR_TYPE, "the datatype is null");
    if (!gp_view_of(message->buffer, message->count, message->type, view) &&
        message->peer != MPI_PROC_NULL)
        return reject(message, MPI_ERR_TYPE,
                      "a datatype that is not one run of bytes cannot be used on device memory; "
                      "pack the data into a contiguous buffer first");
    return MPI_SUCCESS;
}

int gpupath_engine_refuse(const char *call)
{
    gp_log("%s was given device memory, which gpupath moves only in sends and receives; "
           "copy the data to host memory for this call",
           call);
    return MPI_ERR_BUFFER;
}
