/* The behaviour that gpupath leans on, held against the simulator and the real driver alike, which
 * keeps the first honest. With --simulator, also what only the simulator must always do. */
#include <cuda_runtime_api.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define CUDA(call) CHECK((call) == cudaSuccess)

enum { BYTES = 4 << 20 };

static void check_exports(void *device)
{
    void *pool;
    void *managed;
    cudaIpcMemHandle_t handle;
    CUDA(cudaMallocAsync(&pool, BYTES, NULL));
    CUDA(cudaMallocManaged(&managed, BYTES, cudaMemAttachGlobal));
    CHECK(cudaIpcGetMemHandle(&handle, pool) != cudaSuccess);
    CHECK(cudaIpcGetMemHandle(&handle, managed) != cudaSuccess);
    CUDA(cudaIpcGetMemHandle(&handle, device));
    CHECK(cudaIpcOpenMemHandle(&pool, handle, cudaIpcMemLazyEnablePeerAccess) != cudaSuccess);
}

static void check_rows(char *device)
{
    char rows[] = "abcdefgh";
    CUDA(cudaMemset(device, '.', 16));
    CUDA(cudaMemcpy2D(device, 4, rows, 2, 2, 2, cudaMemcpyHostToDevice));
    CUDA(cudaMemcpy(rows, device, 8, cudaMemcpyDeviceToHost));
    CHECK(strcmp(rows, "ab..cd..") == 0);
    CHECK(cudaMemcpy(rows, device + BYTES - 4, 8, cudaMemcpyDeviceToHost) != cudaSuccess);
}

static void check_boxes(void)
{
    char in[] = "abcdefgh";
    char out[] = "....";
    struct cudaMemcpy3DParms up = {
        .srcPtr = {in, 2, 2, 2}, .extent = {2, 2, 2}, .kind = cudaMemcpyDefault};
    CUDA(cudaMalloc3D(&up.dstPtr, up.extent));
    CUDA(cudaMemcpy3D(&up));
    struct cudaMemcpy3DParms face = {.srcPtr = up.dstPtr,
                                     .srcPos = {1, 0, 0},
                                     .dstPtr = {out, 1, 1, 2},
                                     .extent = {1, 2, 2},
                                     .kind = cudaMemcpyDefault};
    CUDA(cudaMemcpy3D(&face));
    CHECK(strcmp(out, "bdfh") == 0);
}

static void check_tuning(void)
{
    char bus_id[32];
    int device = -1;
    cudaMemPool_t pool;
    unsigned long long threshold = 1 << 30;
    unsigned long long read = 0;
    CUDA(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, 0));
    CUDA(cudaDeviceGetByPCIBusId(&device, bus_id));
    CUDA(cudaDeviceGetDefaultMemPool(&pool, device));
    CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    CUDA(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &read));
    CHECK(device == 0 && read == threshold);
}

static void check_copies_are_late(void *device)
{
    void *pinned;
    cudaStream_t stream;
    CUDA(cudaMallocHost(&pinned, 1));
    CUDA(cudaStreamCreate(&stream));
    *(char *)pinned = 0;
    CUDA(cudaMemcpyAsync(pinned, device, 1, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamQuery(stream) == cudaErrorNotReady && *(char *)pinned == 0);
    CUDA(cudaStreamSynchronize(stream));
    CHECK(*(char *)pinned == 'a');
}

static void on_fault(int signal)
{
    (void)signal;
    _exit(0);
}

int main(int argc, char **argv)
{
    void *first;
    void *device;
    CUDA(cudaMalloc(&first, BYTES));
    CUDA(cudaFree(first));
    CUDA(cudaMalloc(&device, BYTES));
    CHECK(device == first);
    check_exports(device);
    check_rows(device);
    check_boxes();
    check_tuning();
    if (argc > 1 && strcmp(argv[1], "--simulator") == 0)
        check_copies_are_late(device);

    signal(SIGSEGV, on_fault);
    fprintf(stderr, "the CPU read %d from device memory\n", *(volatile char *)device);
    return 1;
}
