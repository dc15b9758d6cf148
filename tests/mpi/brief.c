/* A short job that takes every kind of path, for failing each of gpupath's calls in turn. On the
 * simulator it ends by checking that gpupath has given back what it took from the driver. */
#include "support.h"

#include <gpupath.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT_OF_INTS = 40 * KiB, BLOCKS = 300, BLOCK = 100 };

static void one_way(memory_t from, memory_t to, int bytes)
{
    static int tag;
    (rank == 0 ? send_one : receive_one)(rank == 0 ? from : to, bytes, 1 - rank, ++tag, WORLD);
}

/* Its blocks come out in the opposite order, and the second swap restores them. */
static void swap_strided(void)
{
    MPI_Datatype backwards;
    MPI_Type_vector(BLOCKS, BLOCK, -BLOCK, MPI_BYTE, &backwards);
    MPI_Type_commit(&backwards);
    const int bytes = BLOCKS * BLOCK;
    buffer_t out = filled(DEVICE, bytes, 7), in = buffer(DEVICE, bytes);
    MPI_Sendrecv(out.data + bytes - BLOCK, 1, backwards, 1 - rank, 0, in.data, bytes, MPI_BYTE,
                 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    wipe(&out);
    MPI_Sendrecv(in.data, bytes, MPI_BYTE, 1 - rank, 0, out.data + bytes - BLOCK, 1, backwards,
                 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    CONSUME(&out, bytes, 7);
    release(&in);
    MPI_Type_free(&backwards);
}

static void reduce(int count)
{
    static int host[COUNT_OF_INTS];
    buffer_t b = buffer_at(DEVICE, sizeof host, 0);
    for (int i = 0; i < count; i++)
        host[i] = i + rank;
    copy_for(&b, b.data, host, sizeof host);
    MPI_Allreduce(MPI_IN_PLACE, b.data, count, MPI_INT, MPI_SUM, WORLD);
    copy_for(&b, host, b.data, sizeof host);
    for (int i = 0; i < count; i++)
        EQUAL(host[i], 2 * i + 1);
    release(&b);
}

static void on_stream(void)
{
    buffer_t b = rank == 0 ? filled(DEVICE, SMALL, 9) : buffer(DEVICE, SMALL);
    if (rank == 0 ? gpupath_stream_send(b.data, SMALL, MPI_BYTE, 1, 0, WORLD, NULL, NULL)
                  : gpupath_stream_recv(b.data, SMALL, MPI_BYTE, 0, 0, WORLD, NULL, NULL)) {
        fprintf(stderr, "gpupath: %s\n", gpupath_last_error());
        end_job(1);
    }
    CONSUME(&b, SMALL, 9);
}

static long failures(const char *call)
{
    return ((long (*)(const char *))driver_function("gpusim_failures"))(call);
}

static void nothing_is_left(void)
{
    static const char *const pairs[][2] = {{"cuStreamCreateWithPriority", "cuStreamDestroy"},
                                           {"cuEventCreate", "cuEventDestroy"},
                                           {"cuMemAlloc", "cuMemFree"},
                                           {"cuMemHostAlloc", "cuMemFreeHost"},
                                           {"cuMemHostRegister", "cuMemHostUnregister"},
                                           {"cuIpcOpenMemHandle", "cuIpcCloseMemHandle"},
                                           {"cuModuleLoadData", "cuModuleUnload"},
                                           {"cuCtxPushCurrent", "cuCtxPopCurrent"},
                                           {"ucpMemMap", "ucpMemUnmap"}};
    /* Nothing can be given back to a context that cannot be entered, or that refuses it. */
    if (failures("cuIpcCloseMemHandle") || failures("cuCtxGetId") || failures("cuCtxPushCurrent") ||
        failures("cuCtxPopCurrent"))
        return;
    for (size_t i = 0; i < COUNT(pairs); i++) {
        long left = driver_calls(pairs[i][0]) - failures(pairs[i][0]) - driver_calls(pairs[i][1]);
        if (i == 2) /* the program's pool memory is freed by the same call */
            left += driver_calls("cuMemAllocAsync");
        if (left) {
            fprintf(stderr, "check failed: %ld of %s are left\n", left, pairs[i][0]);
            exit(3);
        }
    }
}

int main(void)
{
    start(MPI_THREAD_MULTIPLE);
    choose_gpu();
    one_way(DEVICE, DEVICE, SMALL);
    one_way(DEVICE, DEVICE, LARGE);
    one_way(DEVICE, DEVICE, 3 * MiB);
    one_way(POOL, DEVICE, LARGE);
    one_way(DEVICE, PAGEABLE, LARGE);
    one_way(PAGEABLE, DEVICE, LARGE);
    swap_strided();
    reduce(2);
    reduce(COUNT_OF_INTS);
    if (!getenv("NO_KERNELS"))
        on_stream();
    MPI_Finalize();
    if (driver_calls("cuInit") >= 0)
        nothing_is_left();
    return 0;
}
