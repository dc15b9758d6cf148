/* Calls that must fail clearly, and their neighbours that must not. */
#include "support.h"

#include <stdlib.h>

#define REFUSED(call) EQUAL(class_of(call), MPI_ERR_BUFFER)

static void refuse_collectives(void *device, void *host)
{
    MPI_Request request;
    const int ones[] = {1, 1};
    const int at[] = {0, 1};
    REFUSED(MPI_Bcast(device, 1, MPI_INT, 0, WORLD));
    REFUSED(MPI_Allreduce(host, device, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(MPI_Allreduce(MPI_IN_PLACE, device, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(MPI_Iallreduce(device, host, 1, MPI_INT, MPI_SUM, WORLD, &request));
    REFUSED(MPI_Reduce(device, host, 1, MPI_INT, MPI_SUM, 0, WORLD));
    REFUSED(MPI_Scan(device, host, 1, MPI_INT, MPI_SUM, WORLD));
    REFUSED(MPI_Gather(device, 1, MPI_INT, host, 1, MPI_INT, 0, WORLD));
    REFUSED(MPI_Scatter(host, 1, MPI_INT, device, 1, MPI_INT, 0, WORLD));
    REFUSED(MPI_Allgather(host, 1, MPI_INT, device, 1, MPI_INT, WORLD));
    REFUSED(MPI_Alltoall(device, 1, MPI_INT, host, 1, MPI_INT, WORLD));
    REFUSED(MPI_Alltoallv(host, ones, at, MPI_INT, device, ones, at, MPI_INT, WORLD));
    REFUSED(MPI_Reduce_scatter(device, host, ones, MPI_INT, MPI_SUM, WORLD));
}

static void refuse_the_rest(void *device, void *host)
{
    MPI_Win win;
    MPI_File file;
    void *base;
    int position = 0;
    REFUSED(MPI_Pack(device, 1, MPI_INT, host, 64, &position, WORLD));
    REFUSED(MPI_Win_create(device, 64, 1, MPI_INFO_NULL, WORLD, &win));
    EQUAL(MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_SUCCESS);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    REFUSED(MPI_Put(device, 1, MPI_INT, 0, 0, 1, MPI_INT, win));
    MPI_Win_free(&win);
    EQUAL(MPI_File_open(WORLD, "refused.tmp",
                        MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                        &file),
          MPI_SUCCESS);
    REFUSED(MPI_File_write_at(file, 0, device, 1, MPI_INT, MPI_STATUS_IGNORE));
    MPI_File_close(&file);
}

static void refusals(void)
{
    int host[16] = {rank + 1};
    buffer_t device = buffer_at(DEVICE, SMALL, 0);
    buffer_t managed = buffer_at(MANAGED, SMALL, 0);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    refuse_collectives(device.data, host);
    refuse_the_rest(device.data, host);

    /* Buffers that MPI ignores, and memory that the CPU can reach, are let through. */
    EQUAL(MPI_Bcast(device.data, 0, MPI_INT, 0, WORLD), MPI_SUCCESS);
    EQUAL(MPI_Reduce(host, rank ? (void *)device.data : host + 1, 1, MPI_INT, MPI_SUM, 0, WORLD),
          MPI_SUCCESS);
    EQUAL(host[1], rank ? 0 : 3);
    EQUAL(MPI_Allreduce(host, managed.data, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    EQUAL(*(int *)(void *)managed.data, 3);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    CONSUME(&device, 0, 0);
    release(&managed);
}

static void fatal_refusal(void)
{
    MPI_Bcast(buffer(DEVICE, SMALL).data, 1, MPI_BYTE, 0, WORLD);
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
    {"bad-arguments", bad_arguments},
    {"staging-fails", staging_fails},
    {0},
};
