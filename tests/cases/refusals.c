/* Calls that must fail clearly, and their neighbours that must not. */
#include "tests/mpi/support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define REFUSED(call) EQUAL(class_of(call), MPI_ERR_BUFFER)

static void refuse_one_sided(void *device, MPI_Win win)
{
    MPI_Request request;
    int host[2] = {0};
    REFUSED(MPI_Put(device, 1, MPI_INT, 0, 0, 1, MPI_INT, win));
    REFUSED(MPI_Rget(device, 1, MPI_INT, 0, 0, 1, MPI_INT, win, &request));
    REFUSED(MPI_Accumulate(device, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win));
    REFUSED(
        MPI_Get_accumulate(host, 1, MPI_INT, device, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win));
    REFUSED(MPI_Fetch_and_op(host, device, MPI_INT, 0, 0, MPI_SUM, win));
    REFUSED(MPI_Compare_and_swap(host, device, host + 1, MPI_INT, 0, 0, win));
    REFUSED(MPI_Win_attach(win, device, 64));
}

static MPI_Win shared_window(int **base)
{
    MPI_Win win;
    EQUAL(MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, WORLD, base, &win), MPI_SUCCESS);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    return win;
}

static void refusals(void)
{
    int *base, host[16];
    MPI_Win win;
    buffer_t device = buffer_at(DEVICE, SMALL, 0);
    buffer_t managed = buffer_at(MANAGED, SMALL, 0);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    REFUSED(MPI_Buffer_attach(device.data, SMALL));
    REFUSED(MPI_Free_mem(device.data));
    REFUSED(MPI_Win_create(rank ? (void *)device.data : host, 64, 1, MPI_INFO_NULL, WORLD, &win));
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Request request;
    REFUSED(
        MPI_Psend_init(device.data, 2, 4, MPI_INT, 1 - rank, 0, WORLD, MPI_INFO_NULL, &request));
#endif
    win = shared_window(&base);
    refuse_one_sided(device.data, win);

    MPI_Datatype both;
    MPI_Type_create_hindexed_block(
        2, 1, (MPI_Aint[]){(MPI_Aint)managed.data, (MPI_Aint)device.data}, MPI_INT, &both);
    MPI_Type_commit(&both);
    REFUSED(MPI_Put(MPI_BOTTOM, 1, both, 0, 0, 2, MPI_INT, win));
    MPI_Type_free(&both);

    /* Memory that the CPU can reach is let through. */
    *(int *)(void *)managed.data = 7 + rank;
    EQUAL(MPI_Put(managed.data, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win), MPI_SUCCESS);
    MPI_Win_fence(0, win);
    EQUAL(*base, 8 - rank);
    MPI_Win_free(&win);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    CONSUME(&device, 0, 0);
    release(&managed);
}

static void fatal_refusal(void)
{
    MPI_Win win;
    MPI_Win_create(buffer(DEVICE, SMALL).data, SMALL, 1, MPI_INFO_NULL, WORLD, &win);
}

/* With GPUSIM_FAIL=cpuReadsDevice, which lets any MPI stand for a CUDA-aware one. */
static void passed_through(void)
{
    int *base;
    MPI_Win win = shared_window(&base);
    buffer_t device = filled(DEVICE, 64, (unsigned)rank), got = buffer(PAGEABLE, 64);
    EQUAL(MPI_Put(device.data, 64, MPI_BYTE, 1 - rank, 0, 64, MPI_BYTE, win), MPI_SUCCESS);
    MPI_Win_fence(0, win);
    memcpy(got.data, base, 64);
    CONSUME(&got, 64, (unsigned)(1 - rank));
    MPI_Win_free(&win);
    release(&device);
}

/* On a CUDA-aware Open MPI 5, with its UCX component. */
static void device_window(void)
{
    MPI_Win win;
    buffer_t out = filled(DEVICE, SMALL, (unsigned)rank);
    buffer_t in = buffer(DEVICE, SMALL);
    MPI_Win_create(in.data, SMALL, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_fence(0, win);
    EQUAL(MPI_Put(out.data, SMALL, MPI_BYTE, 1 - rank, 0, SMALL, MPI_BYTE, win), MPI_SUCCESS);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    CONSUME(&in, SMALL, (unsigned)(1 - rank));
    release(&out);
}

static int query(void)
{
    int (*ask)(void);
    void *symbol = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    CHECK(symbol);
    memcpy(&ask, &symbol, sizeof ask);
    return ask();
}

static void query_says_yes(void)
{
    EQUAL(query(), 1);
}

static void query_says_no(void)
{
    EQUAL(query(), 0);
}

/* None of them may leave a placeholder or a note behind for the good message to trip over. */
static void bad_arguments(void)
{
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int bytes = SMALL; bytes <= LARGE; bytes += LARGE - SMALL) {
        buffer_t b = buffer(DEVICE, (size_t)bytes);
        EQUAL(class_of(MPI_Send(b.data, bytes, MPI_BYTE, ranks, 0, WORLD)), MPI_ERR_RANK);
        EQUAL(class_of(MPI_Send(b.data, bytes, MPI_BYTE, 1 - rank, -5, WORLD)), MPI_ERR_TAG);
        EQUAL(class_of(MPI_Send(b.data, -1, MPI_BYTE, 1 - rank, 0, WORLD)), MPI_ERR_COUNT);
        EQUAL(class_of(MPI_Send(b.data, bytes, MPI_DATATYPE_NULL, 1 - rank, 0, WORLD)),
              MPI_ERR_TYPE);
        EQUAL(class_of(MPI_Send(b.data, bytes, MPI_BYTE, 0, 0, MPI_COMM_NULL)), MPI_ERR_COMM);
        EQUAL(class_of(MPI_Irecv(b.data, bytes, MPI_BYTE, ranks, 0, WORLD, &request)),
              MPI_ERR_RANK);
        release(&b);
        (rank == 0 ? send_one : receive_one)(DEVICE, bytes, 1 - rank, 0, WORLD);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* For a run in which one staging copy is made to fail: both ranks must hear of it, and go on. */
static void staging_fails(void)
{
    buffer_t b = filled(DEVICE, 2 * (size_t)MiB, 1);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EQUAL(class_of(rank == 0 ? MPI_Send(b.data, 2 * MiB, MPI_BYTE, 1, 1, WORLD)
                             : MPI_Recv(b.data, 2 * MiB, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE)),
          MPI_ERR_OTHER);
    release(&b);
    (rank == 0 ? send_one : receive_one)(DEVICE, 2 * MiB, 1 - rank, 1, WORLD);
}

const test_case_t refusal_cases[] = {
    {"refusals", refusals},
    {"fatal-refusal", fatal_refusal},
    {"passed-through", passed_through},
    {"device-window", device_window},
    {"query-says-yes", query_says_yes},
    {"query-says-no", query_says_no},
    {"bad-arguments", bad_arguments},
    {"staging-fails", staging_fails},
    {0},
};
