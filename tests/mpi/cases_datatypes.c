#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { INTS = 30000, BYTES = INTS * sizeof(int) };

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

/* Each is INTS ints in one run, which begins `shift` bytes from the pointer. */
static MPI_Datatype dense_type(int which, MPI_Aint *shift)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    *shift = 0;
    if (which == 0) {
        MPI_Type_vector(INTS / 3, 3, 3, MPI_INT, &type);
    } else if (which == 1) {
        MPI_Type_indexed(3, (int[]){10, 0, INTS - 10}, (int[]){2, 999, 12}, MPI_INT, &type);
        *shift = 2 * sizeof(int);
    } else if (which == 2) {
        MPI_Type_create_struct(2, (int[]){8, INTS - 2}, (MPI_Aint[]){-16, -8},
                               (MPI_Datatype[]){MPI_CHAR, MPI_INT}, &type);
        *shift = -16;
    } else if (which == 3) {
        MPI_Type_create_subarray(2, (int[]){7, INTS / 2}, (int[]){2, INTS / 2}, (int[]){3, 0},
                                 MPI_ORDER_C, MPI_INT, &type);
        *shift = 3 * BYTES / 2;
    } else {
        MPI_Type_create_hindexed_block(2, INTS / 2, (MPI_Aint[]){0, BYTES / 2}, MPI_INT, &type);
    }
    return committed(type);
}

static void dense_datatypes(void)
{
    for (int i = 0; i < 10; i++) {
        MPI_Aint shift;
        MPI_Status status;
        int count;
        MPI_Datatype type = dense_type(i / 2, &shift);
        buffer_t b =
            rank == 0 ? filled(i % 2 ? DEVICE : PAGEABLE, BYTES, 1) : buffer(DEVICE, BYTES);
        if (rank == 0) {
            MPI_Send(b.data - shift, 1, type, 1, 0, WORLD);
        } else {
            MPI_Recv(b.data - shift, 1, type, 0, 0, WORLD, &status);
            MPI_Get_count(&status, type, &count);
            EQUAL(count, 1);
        }
        CONSUME(&b, BYTES, 1);
        MPI_Type_free(&type);
    }
}

/* The message ends part-way through the type, which is freed before it arrives. */
static void scatter_on_host(int ints)
{
    size_t bytes = (size_t)ints * sizeof(int);
    if (rank == 0) {
        MPI_Barrier(WORLD);
        send_one(DEVICE, (int)bytes, 1, 1, WORLD);
        return;
    }
    static int spread[2 * INTS];
    static int packed[INTS];
    MPI_Datatype type;
    MPI_Request request;
    MPI_Type_vector(INTS, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    memset(spread, 0, sizeof spread);
    MPI_Irecv(spread, 1, type, 0, 1, WORLD, &request);
    MPI_Type_free(&type);
    MPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    make_pattern((unsigned char *)packed, bytes, 1);
    for (int i = 0; i < 2 * INTS; i++)
        EQUAL(spread[i], i % 2 == 0 && i / 2 < ints ? packed[i / 2] : 0);
}

static void scattered_host_receive(void)
{
    scatter_on_host(11);
    scatter_on_host(INTS - 1);

    /* Host messages keep every datatype, also where gpupath must copy them. */
    int values[] = {rank, -1, rank + 10, -1};
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Sendrecv_replace(values, 1, type, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(values[0] == 1 - rank && values[1] == -1 && values[2] == 11 - rank);
    MPI_Type_free(&type);
}

/* All but the first two have no gap, and would pass a test of sizes alone. */
static void scattered_device_is_refused(void)
{
    MPI_Datatype types[7];
    MPI_Type_vector(4, 1, 2, MPI_INT, &types[0]);
    MPI_Type_dup(MPI_DOUBLE_INT, &types[1]);
    MPI_Type_indexed(2, (int[]){1, 1}, (int[]){1, 0}, MPI_INT, &types[2]);
    MPI_Type_vector(4, 1, -1, MPI_INT, &types[3]);
    MPI_Type_contiguous(3, types[2], &types[4]);
    MPI_Type_create_struct(1, (int[]){1}, (MPI_Aint[]){0}, &types[2], &types[5]);
    MPI_Type_create_hindexed(3, (int[]){1, 1, 1}, (MPI_Aint[]){0, 0, 8}, MPI_INT, &types[6]);

    buffer_t b = buffer(DEVICE, SMALL);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (size_t i = 0; i < COUNT(types); i++) {
        MPI_Request request;
        MPI_Type_commit(&types[i]);
        EQUAL(class_of(MPI_Send(b.data + 64, 2, types[i], 1 - rank, 0, WORLD)), MPI_ERR_TYPE);
        EQUAL(class_of(MPI_Irecv(b.data + 64, 2, types[i], 1 - rank, 0, WORLD, &request)),
              MPI_ERR_TYPE);
    }
    for (size_t i = 0; i < COUNT(types); i++)
        MPI_Type_free(&types[i]);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    CONSUME(&b, 0, 0);
}

const test_case_t datatype_cases[] = {
    {"dense-datatypes", dense_datatypes},
    {"scattered-host-receive", scattered_host_receive},
    {"scattered-device-is-refused", scattered_device_is_refused},
    {0},
};
