#include "accept/accept.h"
#include "base/hash.h"
#include "base/status.h"
#include "mpi_harness/harness.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* Odd offsets, and bytes on both sides that must not change. */
enum { BEFORE = 257, AFTER = 256, GUARD = 0xa5 };

const gp_trial_t gp_trials[] = {
    {"GPU to GPU, 1 MiB", true, true, .preferred = GP_PATH_NONE, .bytes = (1 << 20) - 3},
    {"GPU to GPU", true, true, .preferred = GP_PATH_NONE, .bytes = 0},
    {"GPU to GPU, --path peer", true, true, .preferred = GP_PATH_PEER, .bytes = 0},
    {"GPU to GPU, --path gdr", true, true, .preferred = GP_PATH_GDR, .bytes = 0},
    {"GPU to GPU, --path staged", true, true, .preferred = GP_PATH_STAGED, .bytes = 0},
    {"GPU to GPU, small", true, true, .preferred = GP_PATH_NONE, .bytes = 1001},
    {"GPU to GPU, by MPI", true, true, .preferred = GP_PATH_NONE, .bytes = 0, .by_mpi = true},
    {"GPU to GPU, small, by MPI", true, true, .preferred = GP_PATH_NONE, .bytes = 1001,
     .by_mpi = true},
    {"GPU to host", true, false, .preferred = GP_PATH_NONE, .bytes = 0},
    {"host to GPU", false, true, .preferred = GP_PATH_NONE, .bytes = 0},
    {"host to host", false, false, .preferred = GP_PATH_NONE, .bytes = 0},
};

typedef struct buffers {
    unsigned char *host[2], *gpu[2]; /* to send, and to receive */
    unsigned char *expected;
} buffers_t;

static void make_message(unsigned char *whole, size_t bytes, uint64_t seed)
{
    gp_harness_pattern(whole + BEFORE, bytes, seed);
    memset(whole, GUARD, BEFORE);
    memset(whole + BEFORE + bytes, GUARD, AFTER);
}

/* Returns how many bytes arrived wrong. */
static uint64_t run(const buffers_t *b, int tag, size_t bytes, int rank, int to, int from)
{
    const gp_trial_t *trial = &gp_trials[tag];
    size_t whole = BEFORE + bytes + AFTER;
    make_message(b->host[0], bytes,
                 gp_hash_pair((uint64_t)rank << 32 | (uint32_t)to, (uint64_t)tag));
    make_message(b->expected, bytes,
                 gp_hash_pair((uint64_t)from << 32 | (uint32_t)rank, (uint64_t)tag));
    memset(b->host[1], GUARD, whole);
    gp_harness_copy(b->gpu[0], b->host[0], whole);
    gp_harness_copy(b->gpu[1], b->host[1], whole);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Sendrecv((trial->from_gpu ? b->gpu : b->host)[0] + BEFORE, (int)bytes, MPI_BYTE, to, tag,
                 (trial->to_gpu ? b->gpu : b->host)[1] + BEFORE, (int)bytes, MPI_BYTE, from, tag,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD); /* a rank that went on to check would stall the others' timing */
    if (trial->to_gpu)
        gp_harness_copy(b->host[1], b->gpu[1], whole);
    uint64_t wrong = 0;
    for (size_t at = memcmp(b->host[1], b->expected, whole) ? 0 : whole; at < whole; at++)
        wrong += b->host[1][at] != b->expected[at];
    return wrong;
}

void gp_accept_exchange(size_t largest, uint64_t *wrong)
{
    int rank;
    int ranks;
    size_t whole = BEFORE + largest + AFTER;
    buffers_t b = {{gp_alloc(whole), gp_alloc(whole)}, .expected = gp_alloc(whole)};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    gp_harness_open_gpu();
    for (int i = 0; i < 2; i++)
        b.gpu[i] = gp_harness_allocate(whole);
    for (int tag = 0; tag < GP_TRIALS; tag++) {
        const gp_trial_t *trial = &gp_trials[tag];
        if (trial->by_mpi && !gp_harness_trusts_mpi(&(const char *){NULL}))
            continue;
        gp_harness_prefer(trial->preferred, trial->by_mpi ? GP_MOVE_BY_MPI : GP_MOVE_BY_GPUPATH);
        for (int shift = 1; shift < ranks; shift++) {
            int from = (rank + ranks - shift) % ranks;
            /* MPI's time includes its setting up, so it is the second that is shown. */
            for (int times = trial->by_mpi ? 2 : 1; times--;)
                wrong[from * GP_TRIALS + tag] += run(&b, tag, trial->bytes ? trial->bytes : largest,
                                                     rank, (rank + shift) % ranks, from);
        }
    }
    gp_harness_prefer(GP_PATH_NONE, GP_MOVE_BY_GPUPATH);
    free(b.expected);
    free(b.host[0]);
    free(b.host[1]);
}
