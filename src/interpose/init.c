/* Starting, stopping, and what a program asks before it trusts MPI with device memory. */
#include "interpose/wrap.h"

int MPI_Init(int *argc, char ***argv)
{
    return gp_engine_init(argc, argv, MPI_THREAD_SINGLE, NULL);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return gp_engine_init(argc, argv, required, provided);
}

int MPI_Finalize(void)
{
    return gp_engine_finalize();
}

#if GP_WRAPS_MPI_4
/* The driver lets device memory be told apart, and refused, even if MPI_Init is never called. */
DEFINE(MPI_Session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session *session))
{
    gp_engine_load_driver();
    return PMPI_Session_init(info, handler, session);
}
#endif

DEFINE(MPIX_Query_cuda_support, (void))
{
    if (!gp_engine_only_watches())
        return gp_engine_load_driver();
    int (*own)(void) = gp_mpi_symbol("MPIX_Query_cuda_support");
    return own ? own() : 0;
}

#if GP_WRAPS_MPICH_EXTENSIONS
DEFINE(MPIX_GPU_query_support, (int kind, int *supported))
{
    int code = PMPIX_GPU_query_support(kind, supported);
    if (code == MPI_SUCCESS && kind == MPIX_GPU_SUPPORT_CUDA && !gp_engine_only_watches())
        *supported = gp_engine_load_driver();
    return code;
}
#endif
