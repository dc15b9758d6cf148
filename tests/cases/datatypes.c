#include "tests/mpi/support.h"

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

static long moving_calls(void)
{
    return driver_calls("cuMemcpyAsync") + driver_calls("cuMemcpyPeerAsync") +
           driver_calls("cuLaunchKernel") + driver_calls("cuPointerGetAttributes");
}

static void many_blocks(void)
{
    enum { BLOCKS = 100000 };
    static int places[BLOCKS], spread[3 * BLOCKS], packed[BLOCKS];
    MPI_Datatype types[2];
    for (int i = 0; i < BLOCKS; i++)
        places[i] = 3 * (BLOCKS - 1 - i) + i % 2;
    MPI_Type_create_indexed_block(BLOCKS, 1, places, MPI_INT, &types[0]);
    MPI_Type_vector(BLOCKS, 1, 3, MPI_INT, &types[1]);
    MPI_Datatype type = committed(types[rank]);
    buffer_t b = buffer_at(DEVICE, sizeof spread, 0);
    fill(&b, b.bytes, (unsigned)rank);

    long before = moving_calls();
    if (rank == 0)
        MPI_Send(b.data, 1, type, 1, 0, WORLD);
    else
        MPI_Recv(b.data, 1, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(moving_calls() - before < 100);

    make_pattern((unsigned char *)spread, sizeof spread, 0);
    for (int i = 0; i < BLOCKS; i++)
        packed[i] = spread[places[i]];
    copy_for(&b, spread, b.data, sizeof spread);
    for (size_t i = 0; rank == 1 && i < BLOCKS; i++)
        EQUAL(spread[3 * i], packed[i]);
    release(&b);
    MPI_Type_free(&types[0]);
    MPI_Type_free(&types[1]);
}

/* The host's part comes first, as a header would. */
static MPI_Datatype joining(const buffer_t parts[2], bool by_extent)
{
    MPI_Aint addresses[2];
    MPI_Datatype type, first;
    for (int i = 0; i < 2; i++)
        MPI_Get_address(parts[i].data, &addresses[i]);
    MPI_Type_create_hindexed_block(by_extent ? 1 : 2, SMALL, addresses, MPI_BYTE, &first);
    if (!by_extent)
        return committed(first);
    MPI_Type_create_resized(first, addresses[0], addresses[1] - addresses[0], &type);
    MPI_Type_free(&first);
    return committed(type);
}

static void host_and_device_in_one_type(void)
{
    for (int way = 0; way < 3; way++) {
        /* Open MPI 5 leaves no room for a host copy that spans from the heap to the device. */
        memory_t host = ON_OPEN_MPI_5 && way == 2 ? PINNED : PAGEABLE;
        buffer_t parts[] = {buffer(host, SMALL), buffer(DEVICE, SMALL)};
        MPI_Datatype type = joining(parts, way == 1);
        for (unsigned i = 0; rank == 0 && i < COUNT(parts); i++)
            fill(&parts[i], SMALL, i);
        if (way == 2)
            MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
        else if (rank == 0)
            MPI_Send(MPI_BOTTOM, 1 + way, type, 1, 0, WORLD);
        else
            MPI_Recv(MPI_BOTTOM, 1 + way, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
        for (unsigned i = 0; i < COUNT(parts); i++)
            CONSUME(&parts[i], SMALL, i);
        MPI_Type_free(&type);
    }
}

/* Two arrays that touch are one run of bytes, but no one copy or mapping may cover both. */
static void send_touching(size_t bytes, bool collective)
{
    buffer_t whole = buffer(DEVICE, 2 * bytes);
    char *arrays[32];
    size_t first = 0;
    MPI_Datatype type;
    for (size_t i = 0; i < COUNT(arrays); i++) {
        CUDA(cudaMalloc((void **)&arrays[i], bytes));
        first = i && arrays[i] == arrays[i - 1] + bytes ? i - 1 : first;
    }
    MPI_Type_create_hindexed_block(
        2, (int)bytes, (MPI_Aint[]){(MPI_Aint)arrays[first], (MPI_Aint)arrays[first + 1]}, MPI_BYTE,
        &type);
    type = committed(type);
    fill(&whole, whole.bytes, (unsigned)rank);
    for (size_t i = 0; i < 2; i++)
        copy_for(&whole, arrays[first + i], whole.data + i * bytes, bytes);
    if (collective)
        MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
    else if (rank == 0)
        MPI_Send(MPI_BOTTOM, 1, type, 1, 0, WORLD);
    else
        MPI_Recv(MPI_BOTTOM, 1, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < 2; i++)
        copy_for(&whole, whole.data + i * bytes, arrays[first + i], bytes);
    CONSUME(&whole, whole.bytes, 0);
    for (size_t i = 0; i < COUNT(arrays); i++)
        CUDA(cudaFree(arrays[i]));
    MPI_Type_free(&type);
}

static void touching_allocations(void)
{
    for (int i = 0; i < 4; i++)
        send_touching(i % 2 ? 2 * MiB : 4 * KiB, i / 2);
}

const test_case_t datatype_cases[] = {
    {"touching-allocations", touching_allocations},
    {"dense-datatypes", dense_datatypes},
    {"scattered-host-receive", scattered_host_receive},
    {"many-blocks", many_blocks},
    {"host-and-device-in-one-type", host_and_device_in_one_type},
    {0},
};
