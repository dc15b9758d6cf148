/* Allocations and contexts that come and go. Rank 0 sends, and rank 1 maps. */
#include "tests/mpi/support.h"

#include <cuda.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* -1 on a real GPU. */
static long open_mappings(void)
{
    long opens = driver_calls("cuIpcOpenMemHandle");
    return opens < 0 ? -1 : opens - driver_calls("cuIpcCloseMemHandle");
}

static void reused_address(void)
{
    const char *previous = NULL;
    int recurrences = 0;
    for (int round = 0; round < 50; round++) {
        buffer_t out = buffer(DEVICE, 2 * (size_t)MiB);
        recurrences += out.data == previous;
        previous = out.data;
        move(&out, LARGE, round);
        release(&out);
    }
    CHECK(rank != 0 || recurrences > 0);
    CHECK(open_mappings() <= 1);
}

static void overlapping_allocations(void)
{
    for (int round = 0; round < 4; round++) {
        buffer_t pieces[4];
        int count = round % 2 ? 1 : 4;
        for (int i = 0; i < count; i++)
            pieces[i] = buffer(DEVICE, (size_t)(8 * MiB / count - KiB));
        for (int i = count - 1; i >= 0; i--)
            move(&pieces[i], pieces[i].bytes, 10 * round + i);
        for (int i = 0; i < count; i++)
            release(&pieces[i]);
    }
}

/* The driver packs these into one block, which IPC maps whole. */
static void small_allocations(void)
{
    buffer_t pieces[40];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < (int)COUNT(pieces); i++)
            if (round == 0 || i % 2)
                pieces[i] = buffer(DEVICE, 17 * (size_t)KiB + (size_t)round);
        for (int i = 0; i < (int)COUNT(pieces); i++)
            move(&pieces[i], pieces[i].bytes, 100 * round + i);
        for (int i = 0; i < (int)COUNT(pieces); i++)
            if (round == 2 || i % 2)
                release(&pieces[i]);
    }
}

/* With MOST_MAPPINGS set to the bound that the cache was given. */
static void bounded_cache(void)
{
    const char *bound = getenv("MOST_MAPPINGS");
    buffer_t pieces[6];
    CHECK(bound);
    for (int i = 0; i < (int)COUNT(pieces); i++) {
        pieces[i] = buffer(DEVICE, MiB);
        move(&pieces[i], MiB, i);
        CHECK(open_mappings() <= strtol(bound, NULL, 10));
    }
    for (int i = 0; i < (int)COUNT(pieces); i++)
        release(&pieces[i]);
}

static void mapping_is_kept_then_dropped(void)
{
    size_t before = 0, after = 0, total;
    const size_t bytes = 256 * (size_t)MiB;
    buffer_t out = buffer(DEVICE, rank == 0 ? bytes : 0);
    long opens = driver_calls("cuIpcOpenMemHandle");
    for (int tag = 0; tag < 5; tag++)
        move(&out, LARGE, tag);
    if (rank == 1 && opens >= 0)
        EQUAL(driver_calls("cuIpcOpenMemHandle") - opens, 1);
    MPI_Barrier(WORLD);
    CUDA(cudaMemGetInfo(&before, &total));
    MPI_Barrier(WORLD);
    release(&out);

    /* Time in MPI is all that it should take for the memory to return to the GPU. */
    int held = 1;
    for (double until = MPI_Wtime() + 20; held; CHECK(MPI_Wtime() < until)) {
        int found;
        for (int i = 0; i < 100; i++)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
        CUDA(cudaMemGetInfo(&after, &total));
        held = opens >= 0 ? open_mappings() > 0 : rank == 0 && after < before + bytes / 2;
        MPI_Allreduce(MPI_IN_PLACE, &held, 1, MPI_INT, MPI_LOR, WORLD);
    }
}

/* A failing open is not tried again for each message. */
static void opened_at_most_twice(void)
{
    CHECK(driver_calls("cuIpcOpenMemHandle") <= 2);
}

static int active_contexts(void)
{
    int gpus = 0;
    int count = 0;
    CUDA(cudaGetDeviceCount(&gpus));
    for (int gpu = 0; gpu < gpus; gpu++) {
        unsigned flags;
        int active = 0;
        EQUAL(DRIVER(cuDevicePrimaryCtxGetState)(gpu, &flags, &active), CUDA_SUCCESS);
        count += active;
    }
    return count;
}

/* Run with --no-gpu. It ends with the device reset, which MPI_Finalize must survive. */
static void device_reset(void)
{
    (rank == 0 ? send_one : receive_one)(PAGEABLE, SMALL, 1 - rank, 0, WORLD);
    EQUAL(active_contexts(), 0);
    for (int round = 0; round < 3; round++) {
        choose_gpu();
        (rank == 0 ? send_one : receive_one)(DEVICE, SMALL, 1 - rank, round, WORLD);
        (rank == 0 ? send_one : receive_one)(DEVICE, LARGE, 1 - rank, round, WORLD);
        (rank == 0 ? send_one : receive_one)(POOL, LARGE, 1 - rank, round, WORLD);
        EQUAL(active_contexts(), 1);
        if (rank == round || round == 2)
            CUDA(cudaDeviceReset());
    }
}

/* cudaMemcpy and cudaMemset may return early, and programs send straight after them. */
static void send_after_memcpy(void)
{
    static unsigned char host[LARGE];
    for (int round = 0; round < 4; round++) {
        int bytes = round % 2 ? LARGE : SMALL;
        buffer_t b = buffer(round < 2 ? DEVICE : POOL, (size_t)bytes);
        for (unsigned salt = 0; salt < 2; salt++) {
            make_pattern(host, (size_t)bytes, salt);
            if (rank == 0) {
                CUDA(cudaMemcpy(b.data, host, (size_t)bytes, cudaMemcpyHostToDevice));
                MPI_Send(b.data, bytes, MPI_BYTE, 1, 0, WORLD);
            } else {
                CUDA(cudaMemset(b.data, 0, (size_t)bytes));
                MPI_Recv(b.data, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
            }
            EXPECT(&b, (size_t)bytes, salt);
        }
        release(&b);
    }
}

/* On a real GPU only, with --no-gpu: a context that is not the primary one, nor current in MPI. */
static void own_context(void)
{
    enum { INTS = 100 * KiB };
    static int host[INTS];
    CUcontext context, current;
    union {
        CUdeviceptr address;
        int *pointer;
    } data = {0};
    CUresult (*create)(CUcontext *, unsigned, CUdevice) =
        (CUresult(*)(CUcontext *, unsigned, CUdevice))driver_function("cuCtxCreate_v2");
    EQUAL(DRIVER(cuInit)(0), CUDA_SUCCESS);
    EQUAL(create(&context, 0, 0), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemAlloc_v2)(&data.address, sizeof host), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemsetD32_v2)(data.address, 1 + (unsigned)rank, INTS), CUDA_SUCCESS);
    DRIVER(cuCtxPopCurrent_v2)(&current);
    MPI_Allreduce(MPI_IN_PLACE, data.pointer, INTS, MPI_INT, MPI_SUM, WORLD);
    MPI_Sendrecv(data.pointer, INTS, MPI_INT, 1 - rank, 0, host, INTS, MPI_INT, 1 - rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    for (size_t i = 0; i < INTS; i++)
        EQUAL(host[i], 3);
    DRIVER(cuCtxGetCurrent)(&current);
    CHECK(!current && !active_contexts());
    EQUAL(DRIVER(cuCtxDestroy_v2)(context), CUDA_SUCCESS);
}

/* As a Fortran program built for debugging does. */
static void trap_arithmetic(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
}

static void over_4_gib(void)
{
    const int doubles = (1 << 29) + 4;
    const size_t bytes = (size_t)doubles * sizeof(double);
    MPI_Status status;
    buffer_t b = rank == 0 ? filled(DEVICE, bytes, 4) : buffer(DEVICE, bytes);
    if (rank == 0) {
        MPI_Send(b.data, doubles, MPI_DOUBLE, 1, 0, WORLD);
    } else {
        MPI_Recv(b.data, doubles, MPI_DOUBLE, 0, 0, WORLD, &status);
        EQUAL(bytes_in(&status), (long long)bytes);
        EXPECT(&b, bytes, 4);
    }
    release(&b);
}

const test_case_t memory_cases[] = {
    {"reused-address", reused_address},
    {"overlapping-allocations", overlapping_allocations},
    {"small-allocations", small_allocations},
    {"bounded-cache", bounded_cache},
    {"mapping-is-kept-then-dropped", mapping_is_kept_then_dropped},
    {"opened-at-most-twice", opened_at_most_twice},
    {"device-reset", device_reset},
    {"send-after-memcpy", send_after_memcpy},
    {"own-context", own_context},
    {"trap-arithmetic", trap_arithmetic},
    {"over-4-gib", over_4_gib},
    {0},
};
