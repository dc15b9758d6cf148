#include "accept/accept.h"
#include "base/hash.h"
#include "base/library.h"
#include "base/status.h"

#include <cuda.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* Odd offsets, and bytes on both sides that must not change. */
enum { BEFORE = 257, AFTER = 256, GUARD = 0xa5 };

const gp_trial_t gp_trials[] = {
    {"GPU to GPU, 1 MiB", true, true, GP_PATH_NONE, (1 << 20) - 3},
    {"GPU to GPU", true, true, GP_PATH_NONE, 0},
    {"GPU to GPU, --path peer", true, true, GP_PATH_PEER, 0},
    {"GPU to GPU, --path gdr", true, true, GP_PATH_GDR, 0},
    {"GPU to GPU, --path staged", true, true, GP_PATH_STAGED, 0},
    {"GPU to GPU, small", true, true, GP_PATH_NONE, 1001},
    {"GPU to host", true, false, GP_PATH_NONE, 0},
    {"host to GPU", false, true, GP_PATH_NONE, 0},
    {"host to host", false, false, GP_PATH_NONE, 0},
};

#define CALLS(X)                \
    X(cuInit)                   \
    X(cuDeviceGetCount)         \
    X(cuDeviceGet)              \
    X(cuDevicePrimaryCtxRetain) \
    X(cuCtxSetCurrent) X(cuMemAlloc_v2) X(cuMemcpy) X(cuCtxSynchronize) X(cuGetErrorName)

static struct driver {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name cannot be wrapped */
#define FIELD(name) __typeof__(name) *name;
    CALLS(FIELD)
} cu;

static _Noreturn void stop(const char *doing, const char *why)
{
    gp_log("%s: %s; see `gpupath doctor`", doing, why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(CUresult result, const char *doing)
{
    const char *name = NULL;
    if (result == CUDA_SUCCESS)
        return;
    cu.cuGetErrorName(result, &name);
    stop(doing, name ? name : "an unknown error");
}

/* By rank on the node, as `--bind=by-rank` expects. */
static void open_gpu(void)
{
#define SYMBOL(name) {#name, offsetof(struct driver, name), false},
    static const gp_symbol_t symbols[] = {CALLS(SYMBOL)};
    bool simulated;
    MPI_Comm node;
    int local_rank;
    int count;
    CUdevice device;
    CUcontext context;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    if (gp_library_open("libcuda.so.1", symbols, GP_COUNT(symbols), &cu, &simulated) != GPUPATH_OK)
        stop("loading the CUDA driver", gp_cause());
    check(cu.cuInit(0), "starting the CUDA driver");
    check(cu.cuDeviceGetCount(&count), "counting GPUs");
    check(cu.cuDeviceGet(&device, local_rank % count), "choosing a GPU");
    check(cu.cuDevicePrimaryCtxRetain(&context, device), "making a context");
    check(cu.cuCtxSetCurrent(context), "making a context");
}

typedef struct buffers {
    unsigned char *host[2], *gpu[2]; /* to send, and to receive */
    unsigned char *expected;
} buffers_t;

static void make_message(unsigned char *whole, size_t bytes, uint64_t seed)
{
    for (size_t at = 0; at < bytes; at += sizeof seed) {
        uint64_t word = gp_hash_pair(seed, at);
        memcpy(whole + BEFORE + at, &word, sizeof word);
    }
    memset(whole, GUARD, BEFORE);
    memset(whole + BEFORE + bytes, GUARD, AFTER);
}

static void copy(void *to, const void *from, size_t bytes)
{
    check(cu.cuMemcpy((CUdeviceptr)(uintptr_t)to, (CUdeviceptr)(uintptr_t)from, bytes), "copying");
    check(cu.cuCtxSynchronize(), "copying");
}

/* Returns how many bytes arrived wrong. */
static uint64_t run(const buffers_t *b, int tag, size_t bytes, int rank, int to, int from)
{
    const gp_trial_t *trial = &gp_trials[tag];
    size_t whole = BEFORE + bytes + AFTER;
    make_message(b->host[0], bytes,
                 gp_hash_pair((uint64_t)rank << 32 | (uint32_t)to, (uint64_t)tag));
    make_message(b->expected, bytes,
                 gp_hash_pair((uint64_t)from << 32 | (uint32_t)rank, (uint64_t)tag));
    memset(b->host[1], GUARD, whole);
    copy(b->gpu[0], b->host[0], whole);
    copy(b->gpu[1], b->host[1], whole);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Sendrecv((trial->from_gpu ? b->gpu : b->host)[0] + BEFORE, (int)bytes, MPI_BYTE, to, tag,
                 (trial->to_gpu ? b->gpu : b->host)[1] + BEFORE, (int)bytes, MPI_BYTE, from, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD); /* a rank that went on to check would stall the others' timing */
    if (trial->to_gpu)
        copy(b->host[1], b->gpu[1], whole);
    uint64_t wrong = 0;
    for (size_t at = memcmp(b->host[1], b->expected, whole) ? 0 : whole; at < whole; at++)
        wrong += b->host[1][at] != b->expected[at];
    return wrong;
}

void gp_accept_exchange(size_t largest, uint64_t *wrong)
{
    void (*prefer)(int path);
    void *symbol = dlsym(RTLD_DEFAULT, "gpupath_engine_prefer");
    int rank;
    int ranks;
    size_t whole = BEFORE + largest + AFTER;
    buffers_t b = {{gp_alloc(whole), gp_alloc(whole)}, .expected = gp_alloc(whole)};
    if (!symbol)
        stop("starting", "gpupath is not loaded; run this as `gpupath accept`");
    memcpy(&prefer, &symbol, sizeof symbol);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    open_gpu();
    for (int i = 0; i < 2; i++) {
        CUdeviceptr address;
        check(cu.cuMemAlloc_v2(&address, whole), "allocating GPU memory");
        memcpy(&b.gpu[i], &address, sizeof address);
    }
    for (int tag = 0; tag < GP_TRIALS; tag++) {
        prefer((int)gp_trials[tag].preferred);
        for (int shift = 1; shift < ranks; shift++) {
            int from = (rank + ranks - shift) % ranks;
            wrong[from * GP_TRIALS + tag] =
                run(&b, tag, gp_trials[tag].bytes ? gp_trials[tag].bytes : largest, rank,
                    (rank + shift) % ranks, from);
        }
    }
    prefer(GP_PATH_NONE);
    free(b.expected);
    free(b.host[0]);
    free(b.host[1]);
}
