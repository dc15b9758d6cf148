/* A halo exchange on the GPU, as an ordinary MPI program that knows nothing of gpupath.
 *
 *   mpirun -n 4 gpupath run -- ./halo [STEPS [by-hand]]
 *
 * The ranks form a ring, and each owns a slab of planes with a ghost plane at either end. Each step
 * refreshes the slab, exchanges ghosts straight from device memory, and checks every value.
 * With `by-hand` the planes go through pinned host memory, as they must on an MPI that is not
 * CUDA-aware. */
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PLANE = 512 * 512, PLANES = 4, UPWARD = 1, DOWNWARD = 2 };

static void check(cudaError_t error, const char *what)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "halo: %s: %s\n", what, cudaGetErrorString(error));
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static double *plane_of(double *slab, int plane)
{
    return slab + (size_t)plane * PLANE;
}

static double value_at(int step, int rank, int plane, int cell)
{
    return step * 1e9 + (rank * PLANES + plane) * 1e6 + cell;
}

/* Rank order on the node picks the GPU. */
static void choose_gpu(void)
{
    MPI_Comm node;
    int local_rank;
    int gpus = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    check(cudaGetDeviceCount(&gpus), "looking for GPUs");
    check(cudaSetDevice(local_rank % gpus), "choosing a GPU");
}

static void exchange(double *slab, int below, int above)
{
    MPI_Request requests[4];
    MPI_Irecv(plane_of(slab, 0), PLANE, MPI_DOUBLE, below, UPWARD, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(plane_of(slab, PLANES + 1), PLANE, MPI_DOUBLE, above, DOWNWARD, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Isend(plane_of(slab, PLANES), PLANE, MPI_DOUBLE, above, UPWARD, MPI_COMM_WORLD,
              &requests[2]);
    MPI_Isend(plane_of(slab, 1), PLANE, MPI_DOUBLE, below, DOWNWARD, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void copy_plane(double *to, double *from, int plane)
{
    check(cudaMemcpy(plane_of(to, plane), plane_of(from, plane), PLANE * sizeof *to,
                     cudaMemcpyDefault),
          "staging a plane");
}

static void exchange_by_hand(double *slab, double *pinned, int below, int above)
{
    copy_plane(pinned, slab, 1);
    copy_plane(pinned, slab, PLANES);
    exchange(pinned, below, above);
    copy_plane(slab, pinned, 0);
    copy_plane(slab, pinned, PLANES + 1);
}

int main(int argc, char **argv)
{
    static double host[(PLANES + 2) * PLANE];
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int steps = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 20;
    int below = (rank + ranks - 1) % ranks;
    int above = (rank + 1) % ranks;

    void *slab = NULL, *pinned = NULL;
    choose_gpu();
    check(cudaMalloc(&slab, sizeof host), "allocating the slab");
    if (argc > 2 && strcmp(argv[2], "by-hand") == 0)
        check(cudaMallocHost(&pinned, sizeof host), "allocating pinned memory");

    long wrong = 0;
    for (int step = 0; step < steps; step++) {
        for (int plane = 1; plane <= PLANES; plane++)
            for (int cell = 0; cell < PLANE; cell++)
                plane_of(host, plane)[cell] = value_at(step, rank, plane, cell);
        check(cudaMemcpy(slab, host, sizeof host, cudaMemcpyHostToDevice), "filling the slab");
        /* MPI knows nothing of streams: the data must be ready before it is sent. */
        check(cudaDeviceSynchronize(), "waiting for the GPU");

        if (pinned)
            exchange_by_hand(slab, pinned, below, above);
        else
            exchange(slab, below, above);

        check(cudaMemcpy(host, slab, sizeof host, cudaMemcpyDeviceToHost), "reading the slab");
        for (int cell = 0; cell < PLANE; cell++) {
            wrong += plane_of(host, 0)[cell] != value_at(step, below, PLANES, cell);
            wrong += plane_of(host, PLANES + 1)[cell] != value_at(step, above, 1, cell);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("halo: %d steps on %d ranks, %ld wrong values\n", steps, ranks, wrong);
    if (pinned)
        check(cudaFreeHost(pinned), "freeing pinned memory");
    check(cudaFree(slab), "freeing the slab");
    MPI_Finalize();
    return wrong != 0;
}
