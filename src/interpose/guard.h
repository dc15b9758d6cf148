/* Calls that gpupath does not carry refuse device memory by name, instead of crashing inside MPI.
 */
#ifndef GP_INTERPOSE_GUARD_H
#define GP_INTERPOSE_GUARD_H

#include "interpose/wrap.h"

#define DEVICE(buffer, count, type) gpupath_engine_on_device(buffer, count, type)
/* For a buffer with several counts or types. */
#define DEVICE_AT(buffer) gpupath_engine_on_device(buffer, 1, MPI_DATATYPE_NULL)

static inline int raise_on_Comm(MPI_Comm comm, int code)
{
    PMPI_Comm_call_errhandler(comm, code);
    return code;
}

static inline int raise_on_Win(MPI_Win win, int code)
{
    PMPI_Win_call_errhandler(win, code);
    return code;
}

static inline int raise_on_File(MPI_File file, int code)
{
    PMPI_File_call_errhandler(file, code);
    return code;
}

#define LIST(...) __VA_ARGS__

/* `kind` and `object` say whose error handler to call. */
#define GUARD(name, kind, object, on_device, parameters, arguments)                 \
    WRAP(name, parameters, arguments,                                               \
         (on_device) ? raise_on_##kind(object, gpupath_engine_refuse("MPI_" #name)) \
                     : PMPI_##name arguments)

/* A call, and its twin that returns a request. */
#define GUARD_BOTH(name, twin, kind, object, on_device, parameters, arguments)     \
    GUARD(name, kind, object, on_device, parameters, arguments)                    \
    GUARD(twin, kind, object, on_device, (LIST parameters, MPI_Request * request), \
          (LIST arguments, request))

#endif
