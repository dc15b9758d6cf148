/* MPICH 5 returns MPI_SUCCESS once a handler of the program's own has run. So that receipts stay
 * true, those handlers are called through one that notes the error. */
#include "base/status.h"
#include "interpose/wrap.h"

#include <stdlib.h>

#if GP_WRAPS_MPICH_EXTENSIONS
typedef void handler_x_t(MPI_Comm comm, int code, void *state);
typedef void destructor_t(void *state);
#define PARAMETERS_X \
    (handler_x_t * function, destructor_t * destructor, void *state, MPI_Errhandler *made)

GP_DECLARE_MPI(MPIX_Comm_create_errhandler_x, PARAMETERS_X)

/* Fortran's handlers come in the second form. */
typedef struct handler {
    MPI_Comm_errhandler_function *plain;
    handler_x_t *with_state;
    destructor_t *destructor;
    void *state;
} handler_t;

static void note_error(MPI_Comm comm, int code, void *state)
{
    const handler_t *handler = state;
    if (handler->plain)
        handler->plain(&comm, &(int){code}, 0);
    else
        handler->with_state(comm, code, handler->state);
    gp_handled_error = code; /* last, since the handler may call MPI */
}

static void destroy(void *state)
{
    handler_t *handler = state;
    if (handler->destructor)
        handler->destructor(handler->state);
    free(handler);
}

static int create(handler_t handler, MPI_Errhandler *made)
{
    handler_t *kept = gp_alloc(sizeof *kept);
    *kept = handler;
    int code = PMPIX_Comm_create_errhandler_x(note_error, destroy, kept, made);
    if (code != MPI_SUCCESS)
        free(kept);
    return code;
}

DEFINE(MPI_Comm_create_errhandler, (MPI_Comm_errhandler_function * function, MPI_Errhandler *made))
{
    return function && PMPIX_Comm_create_errhandler_x ? create((handler_t){.plain = function}, made)
                                                      : PMPI_Comm_create_errhandler(function, made);
}

DEFINE(MPIX_Comm_create_errhandler_x, PARAMETERS_X)
{
    return create((handler_t){NULL, function, destructor, state}, made);
}
#endif
