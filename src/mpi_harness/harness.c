#include "mpi_harness/harness.h"

#include "base/hash.h"
#include "base/library.h"
#include "base/status.h"
#include "base/temporary.h"
#include "engine/engine.h"
#include "loader/engines.h"

#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];

#define CALLS(X)                \
    X(cuInit)                   \
    X(cuDeviceGetCount)         \
    X(cuDeviceGet)              \
    X(cuDevicePrimaryCtxRetain) \
    X(cuCtxSetCurrent)          \
    X(cuMemAlloc_v2) X(cuMemcpy) X(cuMemsetD8_v2) X(cuCtxSynchronize) X(cuGetErrorName)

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

/* Under another MPI's launcher, each process believes that it is alone. */
static void check_launcher(void)
{
    const char *started = getenv("OMPI_COMM_WORLD_SIZE");
    gp_mpi_library_t mpi;
    int ranks;
    started = started ? started : getenv("PMI_SIZE");
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!started || strtol(started, NULL, 10) == ranks || !gp_mpi_library_find(&mpi))
        return;
    gp_log("the launcher started %s ranks, and %s (%s) sees %d. Put the launcher's own MPI "
           "library on LD_LIBRARY_PATH, or choose another with --mpi",
           started, gp_mpi_library_version(mpi.handle).text, mpi.object.path, ranks);
    gp_harness_finish();
    exit(2);
}

void gp_harness_start(const char *command, const char *receipt_limit)
{
    if (!gp_temporary_make(command, folder)) {
        gp_log("%s: %s", folder, strerror(errno));
        exit(2);
    }
    setenv("GPUPATH_OUT", folder, 1);
    setenv("GPUPATH_SUMMARY", "off", 1);
    setenv("GPUPATH_RECEIPT_LIMIT", receipt_limit, 1);
    MPI_Init(NULL, NULL);
    check_launcher();
}

void gp_harness_open_receipts(gp_run_t *run)
{
    if (gp_run_open(folder, NULL, run) != GPUPATH_OK)
        stop("reading its own receipts", gp_cause());
}

void gp_harness_finish(void)
{
    gp_temporary_remove(folder);
    MPI_Finalize();
}

void gp_harness_open_gpu(void)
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

unsigned char *gp_harness_allocate(size_t bytes)
{
    CUdeviceptr address;
    unsigned char *pointer;
    check(cu.cuMemAlloc_v2(&address, bytes), "allocating GPU memory");
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

void gp_harness_copy(void *to, const void *from, size_t bytes)
{
    check(cu.cuMemcpy((CUdeviceptr)(uintptr_t)to, (CUdeviceptr)(uintptr_t)from, bytes), "copying");
    check(cu.cuCtxSynchronize(), "copying");
}

void gp_harness_clear(void *device, size_t bytes)
{
    check(cu.cuMemsetD8_v2((CUdeviceptr)(uintptr_t)device, 0, bytes), "clearing");
    check(cu.cuCtxSynchronize(), "clearing");
}

static void *of_engine(const char *name)
{
    __typeof__(gpupath_loader_symbol) *find = dlsym(RTLD_DEFAULT, "gpupath_loader_symbol");
    void *function = find ? find(name) : NULL;
    if (!function)
        stop("starting", "gpupath is not loaded; start this through the gpupath command");
    return function;
}

void gp_harness_prefer(gp_path_t path, gp_mover_mode_t mover)
{
    ((__typeof__(gpupath_engine_prefer) *)of_engine("gpupath_engine_prefer"))((int)path,
                                                                              (int)mover);
}

bool gp_harness_trusts_mpi(const char **why)
{
    return ((__typeof__(gpupath_engine_trusts_mpi) *)of_engine("gpupath_engine_trusts_mpi"))(why);
}

void gp_harness_pattern(unsigned char *host, size_t bytes, uint64_t seed)
{
    for (size_t at = 0; at < bytes; at += sizeof seed) {
        uint64_t word = gp_hash_pair(seed, at);
        memcpy(host + at, &word, sizeof word);
    }
}
