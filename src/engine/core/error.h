/* Errors that gpupath finds, and how they reach the program's error handler. */
#ifndef GP_ENGINE_CORE_ERROR_H
#define GP_ENGINE_CORE_ERROR_H

#include "base/status.h"
#include "engine/core/mpi_compat.h"
#include "record/format.h"

#include <stdarg.h>

/* An error that is yet to be given to the program. */
typedef struct gp_error {
    int code;
    MPI_Comm comm; /* whose handler to call; MPI_COMM_NULL if there is no need */
    char *why;     /* begins with the call's name; NULL if MPI found the error */
    MPI_File file; /* whose handler to call instead, if it is set */
} gp_error_t;

#define GP_NO_ERROR ((gp_error_t){.code = MPI_SUCCESS, .comm = MPI_COMM_NULL})

gp_error_t gp_error_of(int code, MPI_Comm comm, const char *call, const char *format, ...)
    GP_PRINTF(4);
gp_error_t gp_error_of_list(int code, MPI_Comm comm, const char *call, const char *format,
                            va_list args) __attribute__((format(printf, 4, 0)));
int gp_error_raise_failure(gp_error_t error);

/* Calls the handler if that is still to do, and returns the code. Call without the lock. */
static inline int gp_error_raise(gp_error_t error)
{
    return error.code == MPI_SUCCESS ? MPI_SUCCESS : gp_error_raise_failure(error);
}

/* The same for a window. The cause has been printed. */
int gp_error_raise_on_window(MPI_Win win, int code);

/* The state of a receipt whose transfer ended with MPI's `code`. */
gp_state_t gp_state_after(int code);

/* Prints the cause, and ends every rank. */
_Noreturn void gp_abort_job(const char *format, ...) GP_PRINTF(1);

#endif
