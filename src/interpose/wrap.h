/* The shapes that wrappers have. */
#ifndef GP_INTERPOSE_WRAP_H
#define GP_INTERPOSE_WRAP_H

#include "engine/engine.h"
#include "engine/trace/caller.h"
#include "engine/trace/stay.h"

#define LIST(...) __VA_ARGS__

/* Begins a wrapper, which must also be listed in loader/calls.h. */
#define DEFINE(name, parameters) GP_DECLARE_MPI(name, parameters) int name parameters

/* Expands a table once for each width of count that this MPI has. It is given the suffix of the
 * calls' names, and the types of counts and of displacements. */
#if GP_WRAPS_LARGE_COUNTS
#define EACH_WIDTH(table) table(, int, int) table(_c, MPI_Count, MPI_Aint)
#else
#define EACH_WIDTH(table) table(, int, int)
#endif

#define DEVICE(buffer, count, type) gp_engine_on_device(buffer, count, type)
#define DEVICE_AT(buffer)           DEVICE(buffer, 1, MPI_BYTE)

/* One of these is a wrapper's first statement. A blocking send or receive times itself, since a
 * short one can do that with its receipt's readings of the clock. */
#define TIMED(call) \
    SELF_TIMED;     \
    GP_TIME_CALL(GP_CALL_##call, caller)
#define SELF_TIMED const void *const caller = CALLER
#define UNTIMED    (void)0

/* Defines MPI_name as `engine_call`, or as MPI's own while the engine is not running. */
#define WRAP(name, timing, parameters, arguments, engine_call)              \
    DEFINE(MPI_##name, parameters)                                          \
    {                                                                       \
        timing;                                                             \
        return gp_engine_running() ? (engine_call) : PMPI_##name arguments; \
    }

/* The same for a call that matters to receipts alone, and so also while gpupath only watches. */
#define RECORD(name, timing, parameters, arguments, engine_call)              \
    DEFINE(MPI_##name, parameters)                                            \
    {                                                                         \
        timing;                                                               \
        return gp_engine_recording() ? (engine_call) : PMPI_##name arguments; \
    }

/* The same as WRAP, for a call that is also watched. The statement `before` comes first, and then
 * the function `after` is given MPI's code between its two lists of arguments. */
#define WATCH(name, parameters, arguments, engine_call, ...) \
    CARRY_AS(name, TIMED(name), false, parameters, arguments, engine_call, __VA_ARGS__)

/* The same for a call with a buffer. A program that has only a session never starts the engine. */
#define CARRY(...) CARRY_AS(__VA_ARGS__)
#define CARRY_AS(name, timing, on_device, parameters, arguments, engine_call, before, after, \
                 first, last)                                                                \
    DEFINE(MPI_##name, parameters)                                                           \
    {                                                                                        \
        timing;                                                                              \
        if (gp_engine_running())                                                             \
            return engine_call;                                                              \
        if (gp_engine.watching) {                                                            \
            LIST before;                                                                     \
            int returned, code = GP_ERROR_OF(returned = PMPI_##name arguments);              \
            after(LIST first code LIST last);                                                \
            return returned;                                                                 \
        }                                                                                    \
        if (on_device)                                                                       \
            gp_engine_check_support("MPI_" #name);                                           \
        return PMPI_##name arguments;                                                        \
    }

/* Makes MPI's own call, with `out` and `in` replaced by whatever stands in for them. */
#define RUN_OPERATION(operation, sent, received, mpi_call, request) \
    if (!gp_engine_operation_begin(&(operation)))                   \
        return (operation).code;                                    \
    CALL_MPI(operation, sent, received, mpi_call, request)

#define CALL_MPI(operation, sent, received, mpi_call, request)                               \
    (sent) = (void *)(operation).out.buffer;                                                 \
    (received) = (void *)(operation).in.buffer;                                              \
    if ((operation).watched) {                                                               \
        int returned;                                                                        \
        gp_watch_operated((operation).watched, GP_ERROR_OF(returned = (mpi_call)), request); \
        return returned;                                                                     \
    }                                                                                        \
    return (operation).host_op || (operation).persistent                                     \
               ? gp_engine_operation_end(&(operation), GP_ERROR_OF(mpi_call), request)       \
               : (mpi_call)

#define NUMBERS(array)         \
    {                          \
        array, sizeof *(array) \
    }

#endif
