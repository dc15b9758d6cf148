/* Times each collective from 8 B to 64 MiB, to show any size that is slower than a larger one.
 *
 *   collectives [host] [LARGEST]
 *
 * It prints a call, the bytes of its vector or block, microseconds for each call, and GB/s. */
#include "fail.h"
#include "timing.h"

#include <string.h>

enum { LARGEST = 64 << 20, MOST_RANKS = 64, WARM_STEPS = 12 };
static const double round_seconds = 0.001;

static int *out, *in, rank, ranks, counts[MOST_RANKS], places[MOST_RANKS];
static MPI_Comm ring;
static MPI_Request request;

#define WORLD          MPI_COMM_WORLD
#define OUT            out, n, MPI_INT
#define IN             in, n, MPI_INT
#define VARIED(buffer) buffer, counts, places, MPI_INT
#define SUM            out, in, n, MPI_INT, MPI_SUM

/* Each with what the first number that the last rank receives must be, when all that are sent
 * are 1. */
/* clang-format off */
#define CALLS(X)                                                                 \
    X(bcast,          1,         MPI_Bcast(rank ? in : out, n, MPI_INT, 0, WORLD)) \
    X(gather,         1,         MPI_Gather(OUT, IN, ranks - 1, WORLD))          \
    X(gatherv,        1,         MPI_Gatherv(OUT, VARIED(in), ranks - 1, WORLD)) \
    X(scatter,        1,         MPI_Scatter(OUT, IN, 0, WORLD))                 \
    X(allgather,      1,         MPI_Allgather(OUT, IN, WORLD))                  \
    X(alltoall,       1,         MPI_Alltoall(OUT, IN, WORLD))                   \
    X(alltoallv,      1,         MPI_Alltoallv(VARIED(out), VARIED(in), WORLD))  \
    X(neighbours,     1,         MPI_Neighbor_alltoall(OUT, IN, ring))           \
    X(reduce,         ranks,     MPI_Reduce(SUM, ranks - 1, WORLD))              \
    X(allreduce,      ranks,     MPI_Allreduce(SUM, WORLD))                      \
    X(reduce_scatter, ranks,     MPI_Reduce_scatter_block(SUM, WORLD))           \
    X(scan,           ranks,     MPI_Scan(SUM, WORLD))                           \
    X(exscan,         ranks - 1, MPI_Exscan(SUM, WORLD))                         \
    X(iallreduce,     ranks,     MPI_Iallreduce(SUM, WORLD, &request); MPI_Wait(&request, MPI_STATUS_IGNORE)) \
    X(ialltoall,      1,         MPI_Ialltoall(OUT, IN, WORLD, &request); MPI_Wait(&request, MPI_STATUS_IGNORE))
/* clang-format on */

#define STEP(name, result, call)                \
    static void name(int bytes)                 \
    {                                           \
        const int n = bytes / (int)sizeof(int); \
        (void)n;                                \
        call;                                   \
    }
CALLS(STEP)

static void run(const char *name, void (*step)(int), int bytes, int result)
{
    int got = 0;
    for (int i = 0; i < ranks; i++)
        places[i] = i * (counts[i] = bytes / (int)sizeof(int));
    seconds_each(step, bytes, WARM_STEPS);
    CUDA(cudaMemcpy(in, &got, sizeof got, cudaMemcpyDefault));
    CUDA(cudaDeviceSynchronize());
    seconds_each(step, bytes, 1);
    CUDA(cudaMemcpy(&got, in, sizeof got, cudaMemcpyDefault));
    if (rank == ranks - 1 && got != result)
        fail(name, "wrong data received");
    const int steps = 1 + (int)(round_seconds / seconds_each(step, bytes, 3));
    const double each = median_seconds(step, bytes, steps);
    if (!rank)
        printf("%s\t%d\t%.3f\t%.3f\n", name, bytes, each * 1e6, bytes / each / 1e9);
    fflush(stdout);
}

static int *ones(size_t bytes, int on_host)
{
    int *host = malloc(bytes), *device;
    if (!host)
        fail("malloc", "out of memory");
    for (size_t i = 0; host && i < bytes / sizeof *host; i++)
        host[i] = 1;
    if (on_host)
        return host;
    CUDA(cudaMalloc((void **)&device, bytes));
    CUDA(cudaMemcpy(device, host, bytes, cudaMemcpyDefault));
    free(host);
    return device;
}

int main(int argc, char **argv)
{
    static const int sizes[] = {8,         512,       8 << 10, 32 << 10, 64 << 10,
                                128 << 10, 256 << 10, 1 << 20, 8 << 20,  LARGEST};
    int devices;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    const int on_host = argc > 1 && strcmp(argv[1], "host") == 0;
    const long largest = argc > 1 + on_host ? strtol(argv[1 + on_host], NULL, 10) : LARGEST;
    if (ranks < 2 || ranks > MOST_RANKS || largest < *sizes || largest > LARGEST)
        fail("usage", "run on 2 to 64 ranks: collectives [host] [8 to 67108864]");
    CUDA(cudaGetDeviceCount(&devices));
    CUDA(cudaSetDevice(rank % devices));
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
    out = ones((size_t)largest * (size_t)ranks, on_host);
    in = ones((size_t)largest * (size_t)ranks, on_host);
#define RUN(name, result, call)                                                      \
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && sizes[i] <= largest; i++) \
        run(#name, name, sizes[i], result);
    CALLS(RUN)
    MPI_Finalize();
    return 0;
}
