/* Rank 0 sends rank 1 every size from every kind of memory to every other, at odd offsets, and
 * prints what it sent, for matrix.jq to hold against the receipts.
 *
 *   matrix [LARGEST] */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

/* Around the eager limit, a control piece, the smallest chunk and the largest. */
static const int sizes[] = {
    0,       1, 7, 3936, 3937, 16 * KiB, 16 * KiB + 1, 65537, 256 * KiB + 1, MiB + 3, 32 * MiB + 5,
    64 * MiB};
static const size_t offsets[] = {1, 0, 4097, 7, 255};

static void transfer(memory_t from, memory_t to, int bytes, int tag)
{
    static const char *const calls[] = {"MPI_Send", "MPI_Isend", "MPI_Ssend", "MPI_Issend"};
    size_t mode = (size_t)(tag + tag / (int)COUNT(sizes)) % COUNT(calls);
    size_t offset = offsets[(size_t)(tag + rank) % COUNT(offsets)];
    buffer_t b = buffer_at(rank == 0 ? from : to, (size_t)bytes, offset);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    if (rank == 0)
        fill(&b, b.bytes, (unsigned)tag);
    else
        MPI_Irecv(b.data, bytes, MPI_BYTE, 0, tag, WORLD, &request);
    MPI_Barrier(WORLD); /* so that no receive is late, and each path is certain */

    if (rank == 0 && mode % 2 == 0)
        (mode ? MPI_Ssend : MPI_Send)(b.data, bytes, MPI_BYTE, 1, tag, WORLD);
    else if (rank == 0)
        (mode > 1 ? MPI_Issend : MPI_Isend)(b.data, bytes, MPI_BYTE, 1, tag, WORLD, &request);
    MPI_Wait(&request, &status);

    if (rank == 0) {
        printf("{\"tag\":%d,\"bytes\":%d,\"from\":\"%s\",\"to\":\"%s\",\"call\":\"%s\"}\n", tag,
               bytes, memory_names[from], memory_names[to], calls[mode]);
        wipe(&b);
    } else {
        EQUAL(bytes_in(&status), bytes);
        EXPECT(&b, b.bytes, (unsigned)tag);
    }
    release(&b);
}

int main(int argc, char **argv)
{
    long largest = argc > 1 ? strtol(argv[1], NULL, 10) : 64L * MiB;
    int tag = 0;
    start(MPI_THREAD_SINGLE);
    choose_gpu();
    for (memory_t from = PAGEABLE; from <= MANAGED; from++) {
        for (memory_t to = PAGEABLE; to <= MANAGED; to++) {
            /* Managed memory stays small, since running out of it can hang a GPU. */
            bool small_only = from == MANAGED || to == MANAGED ||
                              ((from == POOL || to == POOL) && (from < DEVICE || to < DEVICE));
            for (size_t i = 0; i < COUNT(sizes); i++, tag++)
                if (sizes[i] <= largest && (!small_only || sizes[i] < 2 * MiB))
                    transfer(from, to, sizes[i], tag);
        }
    }
    MPI_Finalize();
    return 0;
}
