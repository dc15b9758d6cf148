/* What the hardware allows between two processes, with no MPI in the timed loop:
 * the floors that the yardstick's figures are held against.
 *
 *   mpirun -n 2 ./floors */
#include <cuda.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KiB = 1 << 10, MiB = 1 << 20, SPAN = 256 * MiB, BATCH = 64, EDGE = 256 };

#define CU(call)                                                       \
    do {                                                               \
        CUresult r_ = (call);                                          \
        if (r_ != CUDA_SUCCESS) {                                      \
            fprintf(stderr, "floors: %s: error %d\n", #call, (int)r_); \
            MPI_Abort(MPI_COMM_WORLD, 3);                              \
        }                                                              \
    } while (0)

static int rank;
static CUstream stream;
static CUdeviceptr mine, theirs, pinned;
static char *pageable;
static atomic_long *turn;
static long turns;

static void pull(size_t n)
{
    CU(cuMemcpyAsync(mine, theirs + SPAN, n, stream));
}
static void to_host(size_t n)
{
    CU(cuMemcpyAsync(pinned, mine, n, stream));
}
static void from_host(size_t n)
{
    CU(cuMemcpyAsync(mine, pinned, n, stream));
}
static void host_copy(size_t n)
{
    memcpy(pageable, (void *)pinned, n);
}
static void stage(size_t n)
{
    rank == 0 ? to_host(n) : from_host(n);
}

static void pull_each(size_t n)
{
    for (size_t i = 0; i < BATCH; i++)
        CU(cuMemcpyAsync(mine + 2 * i * n, theirs + SPAN + 2 * i * n, n, stream));
}

static void pull_batch(size_t n)
{
    CUdeviceptr to[BATCH], from[BATCH];
    size_t sizes[BATCH], first = 0;
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    for (size_t i = 0; i < BATCH; i++) {
        to[i] = mine + 2 * i * n;
        from[i] = theirs + SPAN + 2 * i * n;
        sizes[i] = n;
    }
    CU(cuMemcpyBatchAsync(to, from, sizes, BATCH, &order, &first, 1, stream));
}

/* One face of a 256^3 grid of doubles, in rows of n bytes. */
static void pull_face(size_t n)
{
    CUDA_MEMCPY2D face = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = theirs + SPAN,
                          .srcPitch = n * EDGE,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = mine,
                          .dstPitch = n * EDGE,
                          .WidthInBytes = n,
                          .Height = 512 * KiB / n};
    CU(cuMemcpy2DAsync(&face, stream));
}

typedef enum { ALONE, IN_TURN, TOGETHER } sharing;

static void measure(const char *name, void (*issue)(size_t), size_t n, size_t moved, sharing how)
{
    static const char *const SHARING[] = {"alone", "in-turn", "together"};
    int steps = moved >= 16 * MiB ? 20 : 200;
    double start = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = -4; i < steps; i++) {
        if (i == 0)
            start = MPI_Wtime();
        int my_step = how == TOGETHER || rank == (how == ALONE ? 0 : i & 1);
        if (my_step) {
            issue(n);
            CU(cuStreamSynchronize(stream));
        }
        atomic_fetch_add(turn, 1);
        for (turns += 2; atomic_load(turn) < turns;) {
        }
    }
    double each = (MPI_Wtime() - start) / steps;
    if (rank == 0)
        printf("%s-%s\t%zu\t%.3f\t%.3f\n", name, SHARING[how], n, each * 1e6,
               (double)moved / each / 1e9);
}

int main(int argc, char **argv)
{
    int devices, unit;
    CUcontext context;
    CUipcMemHandle exported, imported;
    MPI_Win window;
    MPI_Aint size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate_shared(sizeof *turn, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &turn, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &turn);
    if (rank == 0)
        atomic_store(turn, 0);
    CU(cuInit(0));
    CU(cuDeviceGetCount(&devices));
    CU(cuDevicePrimaryCtxRetain(&context, rank % devices));
    CU(cuCtxSetCurrent(context));
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuMemAlloc(&mine, 2 * (size_t)SPAN));
    CU(cuMemHostAlloc((void **)&pinned, SPAN, 0));
    pageable = malloc(SPAN);
    for (size_t i = 0; i < SPAN; i++)
        pageable[i] = ((char *)pinned)[i] = (char)(i * 2654435761u >> 13);
    CU(cuMemcpy(mine + SPAN, pinned, SPAN));
    CU(cuIpcGetMemHandle(&exported, mine));
    MPI_Sendrecv(&exported, sizeof exported, MPI_BYTE, 1 - rank, 0, &imported, sizeof imported,
                 MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double start = MPI_Wtime();
    CU(cuIpcOpenMemHandle(&theirs, imported, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    if (rank == 0)
        printf("ipc-open\t0\t%.3f\t0\n", (MPI_Wtime() - start) * 1e6);

    static const size_t SIZES[] = {8, 4 * KiB, 64 * KiB, 256 * KiB, MiB, 16 * MiB, 64 * MiB, SPAN};
    for (size_t i = 0; i < sizeof SIZES / sizeof *SIZES; i++) {
        size_t n = SIZES[i];
        measure("peer", pull, n, n, ALONE);
        measure("peer", pull, n, n, IN_TURN);
        measure("to-host", to_host, n, n, ALONE);
        measure("from-host", from_host, n, n, ALONE);
        measure("stage", stage, n, n, IN_TURN);
        measure("stage", stage, n, n, TOGETHER);
        if (n > MiB)
            continue;
        measure("peer-x64", pull_each, n, BATCH * n, ALONE);
        measure("peer-batch64", pull_batch, n, BATCH * n, ALONE);
    }
    measure("host-copy", host_copy, SPAN, SPAN, ALONE);
    measure("face", pull_face, 8, 512 * KiB, ALONE);
    measure("face", pull_face, 8, 512 * KiB, TOGETHER);
    measure("face", pull_face, 2 * KiB, 512 * KiB, ALONE);
    measure("face", pull_face, 2 * KiB, 512 * KiB, TOGETHER);

    CU(cuIpcCloseMemHandle(theirs));
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
