/* MPI-IO, through host copies. */
#include "interpose/wrap.h"

/* A rank that has failed still makes the call, with no data, since others may be waiting in it. */
static int after_empty_call(int error, int code, MPI_Request *request)
{
    if (request && code == MPI_SUCCESS)
        PMPI_Wait(request, MPI_STATUS_IGNORE);
    return error;
}

/* `side` is `in` for a read, and `out` for a write. */
#define IO(function, c, side, of_form, request, parameters, arguments)                   \
    int MPI_File_##function##c parameters                                                \
    {                                                                                    \
        TIMED(File_##function);                                                          \
        gp_operation_t o = {.name = "MPI_File_" #function #c,                            \
                            .form = GP_FORM_##of_form,                                   \
                            .side = {.buffer = side, .count = count, .type = type},      \
                            .file = file};                                               \
        const void *OTHER_THAN_##side __attribute__((unused));                           \
        if (!gp_engine_operation_begin(&o)) {                                            \
            side = (void *)&o;                                                           \
            count = 0;                                                                   \
            return after_empty_call(o.code, PMPI_File_##function##c arguments, request); \
        }                                                                                \
        CALL_MPI(o, out, in, PMPI_File_##function##c arguments, request);                \
    }

#define OTHER_THAN_in  out
#define OTHER_THAN_out in
#define POINTER_in     void *in
#define POINTER_out    const void *out

/* At the file's own position, or at one that is given. */
#define DECLARE_HERE(side, number) MPI_File file, POINTER_##side, number count, MPI_Datatype type
#define DECLARE_AT(side, number) \
    MPI_File file, MPI_Offset at, POINTER_##side, number count, MPI_Datatype type
#define PASS_HERE(side) file, side, count, type
#define PASS_AT(side)   file, at, side, count, type

#define BLOCKING(function, where, side, c, number)                                              \
    IO(function, c, side, BLOCKING, NULL, (DECLARE_##where(side, number), MPI_Status * status), \
       (PASS_##where(side), status))
#define WITH_TWIN(function, where, side, c, number) \
    BLOCKING(function, where, side, c, number)      \
    IO(i##function, c, side, NONBLOCKING, request,  \
       (DECLARE_##where(side, number), MPI_Request * request), (PASS_##where(side), request))
#define BEGIN(function, where, side, c, number)                                 \
    IO(function##_begin, c, side, SPLIT, NULL, (DECLARE_##where(side, number)), \
       (PASS_##where(side)))

#define FORMS(verb, ...)                        \
    WITH_TWIN(verb, HERE, __VA_ARGS__)          \
    WITH_TWIN(verb##_all, HERE, __VA_ARGS__)    \
    WITH_TWIN(verb##_shared, HERE, __VA_ARGS__) \
    WITH_TWIN(verb##_at, AT, __VA_ARGS__)       \
    WITH_TWIN(verb##_at_all, AT, __VA_ARGS__)   \
    BLOCKING(verb##_ordered, HERE, __VA_ARGS__) \
    BEGIN(verb##_all, HERE, __VA_ARGS__)        \
    BEGIN(verb##_ordered, HERE, __VA_ARGS__)    \
    BEGIN(verb##_at_all, AT, __VA_ARGS__)

#define READS_AND_WRITES(c, number, place) FORMS(read, in, c, number) FORMS(write, out, c, number)

EACH_WIDTH(READS_AND_WRITES)

/* MPI took the buffer at the beginning, and does not look at this one. */
#define END(function, side)                                                          \
    WRAP(File_##function##_end, TIMED(File_##function##_end),                        \
         (MPI_File file, POINTER_##side, MPI_Status * status), (file, side, status), \
         gp_engine_split_end(file, PMPI_File_##function##_end(file, side, status)))
#define ENDS(verb, side) END(verb##_all, side) END(verb##_ordered, side) END(verb##_at_all, side)

ENDS(read, in)
ENDS(write, out)
