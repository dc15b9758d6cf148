#include "engine/core/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_ABORTED = 2 };

gp_error_t gp_error_of_list(int code, MPI_Comm comm, const char *call, const char *format,
                            va_list args)
{
    char why[512];
    int used = snprintf(why, sizeof why, "%s: ", call);
    vsnprintf(why + used, sizeof why - (size_t)used, format, args);
    return (gp_error_t){.code = code, .comm = comm, .why = gp_text_copy(why)};
}

gp_error_t gp_error_of(int code, MPI_Comm comm, const char *call, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    gp_error_t error = gp_error_of_list(code, comm, call, format, args);
    va_end(args);
    return error;
}

gp_state_t gp_state_after(int code)
{
    int error_class;
    if (code == MPI_SUCCESS)
        return GP_STATE_DONE;
    PMPI_Error_class(code, &error_class);
    return error_class == MPI_ERR_TRUNCATE ? GP_STATE_TRUNCATED : GP_STATE_FAILED;
}

static _Noreturn void abort_with(int status)
{
    usleep(100000); /* MPICH's launcher drops what it has not yet read of standard error */
    PMPI_Abort(MPI_COMM_WORLD, status);
    _exit(status);
}

void gp_abort_job(const char *format, ...)
{
    char why[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    gp_log("%s", why);
    abort_with(EXIT_ABORTED);
}

/* Frees the handle. */
static bool is_fatal(MPI_Errhandler handler)
{
    bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    PMPI_Errhandler_free(&handler);
    return fatal;
}

/* MPI's own fatal handler would blame MPI_Comm_call_errhandler, which the program never called. */
static _Noreturn void do_as_fatal_handler(int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    PMPI_Error_string(code, text, &(int){0});
    gp_log("the job ends, since the error handler is MPI_ERRORS_ARE_FATAL: %s", text);
    abort_with(code);
}

int gp_error_raise_failure(gp_error_t error)
{
    MPI_Errhandler handler;
    bool raise = error.file || error.comm != MPI_COMM_NULL;
    if (error.file)
        PMPI_File_get_errhandler(error.file, &handler);
    else if (raise)
        PMPI_Comm_get_errhandler(error.comm, &handler);
    bool fatal = raise && is_fatal(handler);
    /* A program that handles errors understands truncation; the other codes say too little. */
    if (error.why && (error.code != MPI_ERR_TRUNCATE || fatal))
        gp_log("%s", error.why);
    free(error.why);
    if (fatal)
        do_as_fatal_handler(error.code);
    if (error.file)
        PMPI_File_call_errhandler(error.file, error.code);
    else if (raise)
        PMPI_Comm_call_errhandler(error.comm, error.code);
    return error.code;
}

int gp_error_raise_on_window(MPI_Win win, int code)
{
    MPI_Errhandler handler;
    PMPI_Win_get_errhandler(win, &handler);
    if (is_fatal(handler))
        do_as_fatal_handler(code);
    PMPI_Win_call_errhandler(win, code);
    return code;
}
