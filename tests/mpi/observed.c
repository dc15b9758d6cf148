/* A fixed series of calls for a tool to watch, on device memory unless the argument is "host".
 * With "pmpi" the calls are the PMPI_ ones. */
#include "support.h"

#include <string.h>

static bool by_pmpi;

#define CALL(name) (by_pmpi ? PMPI_##name : MPI_##name)

static void exchange(memory_t memory, int bytes, MPI_Comm comm)
{
    MPI_Request requests[2];
    buffer_t out = filled(memory, (size_t)bytes, (unsigned)rank),
             in = buffer(memory, (size_t)bytes);
    for (int turn = 0; turn < 2; turn++) {
        if (rank == turn)
            CALL(Send)(out.data, bytes, MPI_BYTE, 1 - rank, 1, comm);
        else
            CALL(Recv)(in.data, bytes, MPI_BYTE, 1 - rank, 1, comm, MPI_STATUS_IGNORE);
    }
    EXPECT(&in, in.bytes, (unsigned)(1 - rank));
    wipe(&in);
    CALL(Irecv)(in.data, bytes, MPI_BYTE, 1 - rank, 2, comm, &requests[0]);
    CALL(Isend)(out.data, bytes, MPI_BYTE, 1 - rank, 2, comm, &requests[1]);
    for (int i = 0; i < 2; i++)
        CALL(Wait)(&requests[i], MPI_STATUS_IGNORE);
    EXPECT(&in, in.bytes, (unsigned)(1 - rank));
    CALL(Allreduce)(out.data, in.data, bytes, MPI_BYTE, MPI_BXOR, comm);
    CALL(Bcast)(out.data, bytes, MPI_BYTE, 0, comm);
    CONSUME(&out, out.bytes, 0);
    release(&in);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    memory_t memory = strcmp(mode, "host") == 0 ? PAGEABLE : DEVICE;
    MPI_Comm comm;
    by_pmpi = strcmp(mode, "pmpi") == 0;
    start(MPI_THREAD_SINGLE);
    choose_gpu();
    CALL(Comm_dup)(WORLD, &comm);
    exchange(memory, 4, WORLD);
    exchange(memory, SMALL, comm);
    exchange(memory, LARGE, comm);
    CALL(Barrier)(WORLD);
    CALL(Comm_free)(&comm);
    return MPI_Finalize();
}
