#include "engine/calls/arguments.h"

#include "base/memory.h"
#include "engine/core/lock.h"
#include "engine/trace/recent.h"
#include "engine/trace/stay.h"

#include <stdarg.h>

static int GP_PRINTF(3) reject(const gp_message_t *message, int code, const char *format, ...)
{
    char why[256];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    gp_set_cause("%s: %s", gp_call_name(message->call), why);
    if (gp_call_is_own(message->call))
        return code;
    gp_log("%s", gp_cause());
    return gp_error_raise(
        (gp_error_t){.code = code, .comm = code == MPI_ERR_COMM ? MPI_COMM_WORLD : message->comm});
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

/* Such as a type that is not committed. In the call that gpupath makes for the program's, MPI would
 * blame the wrong one, and run the handler under the lock. */
static int ask_mpi(const gp_message_t *message)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int code = GP_WIDEST(PMPI_Send)(message->buffer, message->count, message->type, MPI_PROC_NULL,
                                    0, gp_engine.lenient);
    if (code == MPI_SUCCESS)
        return code;
    PMPI_Error_class(code, &code);
    PMPI_Error_string(code, text, &(int){0});
    return reject(message, code, "MPI refuses the buffer or the datatype: %s", text);
}

/* Spares most host messages a call to the driver. */
static bool view_if_pageable(const gp_message_t *m, gp_view_t *view)
{
    const size_t size = gp_is_heap_or_stack(m->buffer) ? gp_type_plain_size(m->type) : 0;
    if (!size)
        return false;
    gp_lock();
    const gp_memory_t memory = gp_recent_look(m->buffer, gp_call_began(m->call))->memory;
    gp_unlock();
    *view = (gp_view_t){.buffer = gp_host_buffer(m->buffer),
                        .bytes = size * (size_t)m->count,
                        .spread = {.base = (char *)m->buffer, .count = (uint64_t)m->count}};
    return memory == GP_MEMORY_PAGEABLE;
}

int gp_check_buffer(const gp_message_t *message, gp_view_t *view)
{
    if (message->count < 0)
        return reject(message, MPI_ERR_COUNT, "the count is %lld", (long long)message->count);
    if (gp_type_is_null(message->type))
        return reject(message, MPI_ERR_TYPE, "the datatype is null");
    if (view_if_pageable(message, view))
        return MPI_SUCCESS;
    if (!gp_view_of(message->buffer, message->count, message->type, view) &&
        message->peer != MPI_PROC_NULL)
        return reject(message, MPI_ERR_TYPE, GP_UNREADABLE_TYPE);
    bool doubtful = view->derived || (!message->buffer && view->bytes);
    return doubtful && message->peer != MPI_PROC_NULL && !gp_call_is_own(message->call)
               ? ask_mpi(message)
               : MPI_SUCCESS;
}
