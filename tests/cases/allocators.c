/* Memory from every allocator that programs use. Rank 0 sends, and rank 1 maps. */
#include "tests/mpi/support.h"

#include <cuda.h>
#include <stdlib.h>

#define BY_DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

enum { PIECE = 2 * MiB };

typedef union address {
    CUdeviceptr number;
    char *pointer;
} address_t;

static CUmemLocation this_gpu(void)
{
    int gpu = 0;
    CUDA(cudaGetDevice(&gpu));
    CUDA(cudaFree(NULL));
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, gpu};
}

static buffer_t buffer_in(address_t address, size_t skipped, size_t bytes)
{
    return (buffer_t){DEVICE, address.pointer, address.pointer + skipped, bytes, skipped};
}

static void map_piece(CUdeviceptr at, CUmemAllocationProp kind)
{
    CUmemGenericAllocationHandle memory;
    kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location = this_gpu();
    const CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    EQUAL(DRIVER(cuMemCreate)(&memory, PIECE, &kind, 0), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemMap)(at, PIECE, 0, memory, 0), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemRelease)(memory), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemSetAccess)(at, PIECE, &access, 1), CUDA_SUCCESS);
}

static address_t map_two_pieces(CUmemAllocationProp kind)
{
    address_t range = {0};
    this_gpu();
    EQUAL(DRIVER(cuMemAddressReserve)(&range.number, 4 * (size_t)PIECE, 0, 0, 0), CUDA_SUCCESS);
    map_piece(range.number, kind);
    map_piece(range.number + PIECE, kind);
    return range;
}

/* One message across two physical pieces. */
static void send_mapped(unsigned char compression)
{
    const address_t range =
        map_two_pieces((CUmemAllocationProp){.allocFlags.compressionType = compression});
    buffer_t out = buffer_in(range, KiB, 3 * (size_t)MiB);
    move(&out, out.bytes, 0);

    /* Kernels read and write it too. */
    MPI_Datatype halves;
    MPI_Type_vector(2, MiB, -MiB, MPI_BYTE, &halves);
    MPI_Type_commit(&halves);
    buffer_t in = buffer(DEVICE, 2 * (size_t)MiB);
    fill(&out, in.bytes, (unsigned)rank);
    MPI_Sendrecv_replace(out.data + MiB, 1, halves, 1 - rank, 1, 1 - rank, 1, WORLD,
                         MPI_STATUS_IGNORE);
    copy_for(&in, in.data, out.data, in.bytes);
    CONSUME(&in, in.bytes, (unsigned)(1 - rank));
    MPI_Type_free(&halves);
}

static void vmm(void)
{
    int compresses = 0;
    const int gpu = this_gpu().id;
    DRIVER(cuDeviceGetAttribute)
    (&compresses, CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED, gpu);
    send_mapped(CU_MEM_ALLOCATION_COMP_NONE);
    if (compresses)
        send_mapped(CU_MEM_ALLOCATION_COMP_GENERIC);
}

/* Tags 1 to 4 lie in one piece, which is another after the second of them. Tag 5 spans two. */
static void shareable_vmm(void)
{
    const CUmemAllocationProp kind = {.requestedHandleTypes = BY_DESCRIPTOR};
    const address_t range = map_two_pieces(kind);
    const buffer_t inside = buffer_in(range, PIECE + KiB + 1, MiB);
    const buffer_t across = buffer_in(range, MiB, PIECE);
    for (int tag = 1; tag <= 4; tag++) {
        move(&inside, inside.bytes, tag);
        if (tag == 2) {
            EQUAL(DRIVER(cuMemUnmap)(range.number + PIECE, PIECE), CUDA_SUCCESS);
            map_piece(range.number + PIECE, kind);
        }
    }
    move(&across, across.bytes, 5);

    /* The same memory at a lower address. */
    CUmemGenericAllocationHandle memory;
    const CUmemAccessDesc access = {this_gpu(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    EQUAL(DRIVER(cuMemRetainAllocationHandle)(&memory, inside.data), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemUnmap)(range.number + PIECE, PIECE), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemUnmap)(range.number, PIECE), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemMap)(range.number, PIECE, 0, memory, 0), CUDA_SUCCESS);
    EQUAL(DRIVER(cuMemSetAccess)(range.number, PIECE, &access, 1), CUDA_SUCCESS);
    const buffer_t lower = buffer_in(range, KiB, MiB);
    move(&lower, lower.bytes, 6);
}

/* Two allocations at a time, whose addresses come again. */
static void shareable_pool(void)
{
    CUmemoryPool pool;
    const CUmemPoolProps kind = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .handleTypes = BY_DESCRIPTOR,
                                 .location = this_gpu()};
    EQUAL(DRIVER(cuMemPoolCreate)(&pool, &kind), CUDA_SUCCESS);
    for (int round = 0, tag = 1; round < 3; round++) {
        address_t allocations[2] = {0};
        for (size_t i = 0; i < COUNT(allocations); i++)
            EQUAL(DRIVER(cuMemAllocFromPoolAsync)(&allocations[i].number, PIECE, pool, NULL),
                  CUDA_SUCCESS);
        for (size_t i = 0; i < 3 * COUNT(allocations); i++) {
            const buffer_t out = buffer_in(allocations[i % COUNT(allocations)], KiB + 1, MiB);
            move(&out, out.bytes, tag++);
        }
        for (size_t i = 0; i < COUNT(allocations); i++)
            EQUAL(DRIVER(cuMemFreeAsync)(allocations[i].number, NULL), CUDA_SUCCESS);
        CUDA(cudaStreamSynchronize(NULL));
    }
    EQUAL(DRIVER(cuMemPoolDestroy)(pool), CUDA_SUCCESS);
}

/* More than was once kept mapped, in one allocation. */
static void large_arena(void)
{
    const size_t bytes = (size_t)33 << 30;
    void *arena = NULL;
    if (rank == 0)
        CUDA(cudaMalloc(&arena, bytes));
    for (int tag = 0; tag < 6; tag++) {
        const buffer_t out =
            buffer_in((address_t){.pointer = arena}, rank ? 0 : bytes / 6 * (size_t)tag, LARGE);
        move(&out, out.bytes, tag);
    }
    CHECK(driver_calls("cuIpcOpenMemHandle") <= 1);
    CUDA(cudaFree(arena));
}

/* Tags below 10 each have an allocation to themselves. The rest share one. */
static void fleeting_allocations(void)
{
    for (int tag = 0; tag < 10; tag++) {
        (rank == 0 ? send_one : receive_one)(DEVICE, LARGE, 1 - rank, tag, WORLD);
        let_ranks_settle();
    }
    buffer_t out = buffer(DEVICE, LARGE);
    for (int tag = 10; tag < 16; tag++)
        move(&out, out.bytes, tag);
    release(&out);
}

static size_t free_bytes(void)
{
    size_t bytes = 0, total;
    CUDA(cudaMemGetInfo(&bytes, &total));
    return bytes;
}

/* Rank 1 calls no MPI between the free and the memory's return. Nor does rank 0, unless it is to
 * send from its next allocation. */
static void freed_without_mpi(void)
{
    const size_t bytes = (driver_calls("cuInit") < 0 ? 256 : 32) * (size_t)MiB;
    buffer_t out = buffer(DEVICE, rank == 0 ? bytes : 0);
    for (int tag = 0; tag < 3; tag++)
        move(&out, LARGE, tag);
    buffer_t next = filled(DEVICE, LARGE, 5);
    let_ranks_settle();
    const size_t before = free_bytes();
    const long closed = driver_calls("cuIpcCloseMemHandle");
    MPI_Barrier(WORLD);
    release(&out);
    const bool sends_on = getenv("SENDS_ON");
    MPI_Request request = MPI_REQUEST_NULL;
    if (sends_on && rank == 0) {
        MPI_Isend(next.data, LARGE, MPI_BYTE, 1, 5, WORLD, &request);
        MPI_Test(&request, &(int){0}, MPI_STATUS_IGNORE);
    }
    if (rank == (closed < 0 ? 0 : 1)) {
        for (int tries = 0; closed < 0 ? free_bytes() < before + bytes / 2
                                       : driver_calls("cuIpcCloseMemHandle") == closed;
             pause_ms(1))
            CHECK(++tries < 2000);
        give_sign("returned");
    }
    await_sign("returned");
    if (sends_on && rank == 1)
        receive_one(DEVICE, LARGE, 0, 5, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    release(&next);
}

const test_case_t allocator_cases[] = {
    {"vmm", vmm},
    {"shareable-vmm", shareable_vmm},
    {"shareable-pool", shareable_pool},
    {"large-arena", large_arena},
    {"fleeting-allocations", fleeting_allocations},
    {"freed-without-mpi", freed_without_mpi},
    {0},
};
