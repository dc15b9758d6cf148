/* Ends a benchmark's job, and says why. */
#ifndef BENCHMARKS_FAIL_H
#define BENCHMARKS_FAIL_H

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>

static void fail(const char *what, const char *why)
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fprintf(stderr, "rank %d: %s: %s\n", rank, what, why);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

#define CUDA(call)                               \
    do {                                         \
        cudaError_t e_ = (call);                 \
        if (e_ != cudaSuccess)                   \
            fail(#call, cudaGetErrorString(e_)); \
    } while (0)

#endif
