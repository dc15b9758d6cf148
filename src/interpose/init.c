#include "interpose/wrap.h"

int MPI_Init(int *argc, char ***argv)
{
    return gpupath_engine_init(argc, argv, MPI_THREAD_SINGLE, NULL);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return gpupath_engine_init(argc, argv, required, provided);
}

/* The engine stops from a callback inside it, after the program's own. */
int MPI_Finalize(void)
{
    return PMPI_Finalize();
}
