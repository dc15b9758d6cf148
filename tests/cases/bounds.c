/* Counts that run past their allocation, and buffers that only seem to. */
#include "tests/mpi/support.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REFUSED(call) EQUAL(class_of(call), MPI_ERR_BUFFER)

static char *on_gpu(size_t bytes)
{
    void *memory;
    CUDA(cudaMalloc(&memory, bytes));
    return memory;
}

/* Nothing of the failure may be left for this to trip over. */
static void exchange_as_usual(void)
{
    (rank == 0 ? send_one : receive_one)(DEVICE, LARGE, 1 - rank, 0, WORLD);
    CUDA(cudaDeviceSynchronize());
}

static void send_overruns(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int bytes = 4 * KiB; bytes <= 4 * MiB; bytes *= 4) {
        char *small = on_gpu((size_t)bytes), *beyond = on_gpu((size_t)bytes);
        buffer_t in = buffer(DEVICE, 2 * (size_t)bytes);
        MPI_Datatype quarters;
        MPI_Type_vector(3, bytes / 4, bytes / 2, MPI_BYTE, &quarters);
        MPI_Type_commit(&quarters);
        if (rank == 0) {
            REFUSED(MPI_Send(small, 2 * bytes, MPI_BYTE, 1, 0, WORLD));
            REFUSED(MPI_Send(small + bytes - 1, 2, MPI_BYTE, 1, 0, WORLD));
            REFUSED(MPI_Send(small, 1, quarters, 1, 0, WORLD));
        }
        for (int i = 0; i < 3 && rank == 1; i++)
            EQUAL(class_of(MPI_Recv(in.data, 2 * bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE)),
                  MPI_ERR_OTHER);
        CONSUME(&in, 0, 0);
        MPI_Type_free(&quarters);
        CUDA(cudaFree(small));
        CUDA(cudaFree(beyond));
        exchange_as_usual();
    }
}

/* A receive may name more than it has, as long as no more comes. */
static void receive_overruns(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 4; i++) {
        int bytes = i % 2 ? LARGE : SMALL;
        memory_t from = i / 2 ? PAGEABLE : DEVICE;
        buffer_t in = buffer(DEVICE, (size_t)bytes), neighbour = buffer(DEVICE, (size_t)bytes);
        if (rank == 0) {
            send_one(from, 3 * bytes, 1, 1, WORLD);
            send_one(from, bytes, 1, 2, WORLD);
        } else {
            REFUSED(MPI_Recv(in.data, 3 * bytes, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE));
            EQUAL(MPI_Recv(in.data, 3 * bytes, MPI_BYTE, 0, 2, WORLD, MPI_STATUS_IGNORE), 0);
        }
        CONSUME(&in, rank ? in.bytes : 0, 2);
        CONSUME(&neighbour, 0, 0);
    }
}

/* Only the start of one element arrives, and that much fits. */
static void short_message_fits(void)
{
    MPI_Datatype alternate;
    MPI_Type_vector(100000, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    int got[20], *out = new_counting(10, 100), *in = new_counting(20, 0);
    MPI_Sendrecv(out, 10, MPI_INT, 1 - rank, 0, in, 1, alternate, 1 - rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    CUDA(cudaMemcpy(got, in, sizeof got, cudaMemcpyDefault));
    for (int i = 0; i < 20; i++)
        EQUAL(got[i], i % 2 ? i : 100 + i / 2);
    MPI_Type_free(&alternate);
}

/* Rank 1 is at fault, or with EVERY_RANK all are. */
static void collective_overruns(void)
{
    char *out = on_gpu(MiB), *in = on_gpu(rank == 1 || getenv("EVERY_RANK") ? MiB / 2 : MiB);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int code = getenv("EVERY_RANK") || getenv("BY_MPI")
                   ? MPI_Scan(out, in, MiB / 8, MPI_C_FLOAT_COMPLEX, MPI_PROD, WORLD)
                   : MPI_Allreduce(out, in, MiB / 4, MPI_INT, MPI_SUM, WORLD);
    if (getenv("BY_MPI"))
        MPI_Barrier(WORLD); /* a rank that is in MPI's own call can never leave it */
    EQUAL(class_of(code), rank == 1 || getenv("EVERY_RANK") ? MPI_ERR_BUFFER : MPI_ERR_OTHER);
    if (rank < 2)
        exchange_as_usual();
}

/* Three mappings follow each other in a reservation that has room for a fourth. */
static void across_mappings(void)
{
    const size_t piece = 2 * (size_t)MiB;
    CUdeviceptr range;
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUDA(cudaGetDevice(&kind.location.id));
    CUDA(cudaFree(NULL));
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    EQUAL(DRIVER(cuMemAddressReserve)(&range, 4 * piece, 0, 0, 0), CUDA_SUCCESS);
    for (size_t i = 0; i < 3; i++) {
        CUmemGenericAllocationHandle memory;
        EQUAL(DRIVER(cuMemCreate)(&memory, piece, &kind, 0), CUDA_SUCCESS);
        EQUAL(DRIVER(cuMemMap)(range + i * piece, piece, 0, memory, 0), CUDA_SUCCESS);
    }
    EQUAL(DRIVER(cuMemSetAccess)(range, 3 * piece, &access, 1), CUDA_SUCCESS);
    buffer_t b = {.memory = DEVICE, .before = 256, .bytes = 3 * piece - 512};
    memcpy(&b.allocation, &range, sizeof range);
    b.data = b.allocation + b.before;
    wipe(&b);
    fill(&b, b.bytes, (unsigned)rank);
    MPI_Sendrecv_replace(b.data, (int)b.bytes, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, WORLD,
                         MPI_STATUS_IGNORE);
    EXPECT(&b, b.bytes, (unsigned)(1 - rank));
    MPI_Bcast(b.data, (int)b.bytes, MPI_BYTE, 0, WORLD);
    EXPECT(&b, b.bytes, 1);

    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int bytes = (int)b.bytes + KiB;
    EQUAL(class_of(rank == 0 ? MPI_Send(b.data, bytes, MPI_BYTE, 1, 0, WORLD)
                             : MPI_Recv(b.data, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE)),
          rank == 0 ? MPI_ERR_BUFFER : MPI_ERR_OTHER);
    exchange_as_usual();
}

/* Host memory of which the first, the middle or the last third is pinned. */
static void partly_pinned(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < 6; i++) {
        const size_t third = i % 2 ? 128 * page : page, count = 3 * third / sizeof(int);
        int *host = aligned_alloc(page, 3 * third), *device = new_counting((int)count, 0);
        char *pinned = (char *)host + i / 2 * third;
        CUDA(cudaHostRegister(pinned, third, 0));
        MPI_Allreduce(device, host, (int)count, MPI_INT, MPI_SUM, WORLD);
        for (size_t k = 0; k < count; k++)
            EQUAL(host[k], (long long)k * ranks);
        MPI_Allreduce(host, device, (int)count, MPI_INT, MPI_MAX, WORLD);
        expect_counting(device, (int)count, 0, ranks);
        memset(host, 0, 3 * third);
        MPI_Sendrecv(device, (int)count, MPI_INT, 1 - rank, 0, host, (int)count, MPI_INT, 1 - rank,
                     0, WORLD, MPI_STATUS_IGNORE);
        for (size_t k = 0; k < count; k++)
            EQUAL(host[k]++, (long long)k * ranks);
        MPI_Sendrecv(host, (int)count, MPI_INT, 1 - rank, 0, device, (int)count, MPI_INT, 1 - rank,
                     0, WORLD, MPI_STATUS_IGNORE);
        expect_counting(device, (int)count, 1, ranks);
        CUDA(cudaHostUnregister(pinned));
        free(host);
    }
}

const test_case_t bounds_cases[] = {
    {"send-overruns", send_overruns},
    {"receive-overruns", receive_overruns},
    {"short-message-fits", short_message_fits},
    {"collective-overruns", collective_overruns},
    {"across-mappings", across_mappings},
    {"partly-pinned", partly_pinned},
    {0},
};
