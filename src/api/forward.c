/* libgpupath's calls that take MPI's types. Each is passed to the engine for the program's MPI. */
#define GPUPATH_NO_MPI

#include "base/shared.h"
#include "base/status.h"
#include "loader/engines.h"
#include "loader/words.h"

#include <stdatomic.h>

#pragma weak gpupath_loader_symbol

void gpupath_private_set_cause(const char *cause)
{
    gp_set_cause("%s", cause);
}

/* The interposer may be another installation's, and then its engine is the one that runs. */
static void *find(const char *name)
{
    gp_mpi_library_t mpi;
    void *function = gpupath_loader_symbol ? gpupath_loader_symbol(name) : NULL;
    if (function)
        return function;
    if (!gp_mpi_library_find(&mpi))
        return gp_fail(NULL, "%s: the program has loaded no MPI library", name);
    void *engine = gp_engine_open(&mpi);
    return engine ? gp_real_dlsym()(engine, name) : NULL;
}

#define FORWARD(name, arguments)                                                     \
    int name(GP_PARAMETERS(arguments));                                              \
    int name(GP_PARAMETERS(arguments))                                               \
    {                                                                                \
        static void *_Atomic found;                                                  \
        void *function = found;                                                      \
        if (!function)                                                               \
            found = function = find(#name);                                          \
        return function ? GP_PASS_ON(function, arguments) : GPUPATH_ERR_UNAVAILABLE; \
    }

FORWARD(gpupath_init, 0)
FORWARD(gpupath_comm_attach, 1)
FORWARD(gpupath_send, 7)
FORWARD(gpupath_recv, 7)
FORWARD(gpupath_exchange, 3)
FORWARD(gpupath_stream_send, 8)
FORWARD(gpupath_stream_recv, 8)
FORWARD(gpupath_stream_exchange, 4)
