/* Random traffic, with buffers allocated and freed throughout. Every byte is checked, and memory
 * and descriptors must be flat over the second half.
 *
 *   soak SECONDS [SEED] */
#include "random.h"

#include <dirent.h>
#include <gpupath.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_MESSAGES = 16, KEPT = 8, LARGEST = 4 * MiB, SAMPLES = 6 };

typedef struct side {
    buffer_t b;
    bool receives;
    unsigned salt;
} side_t;

static unsigned seed;
static long long messages, bytes_received;
/* Allocations of odd sizes that outlive their round, so that addresses come back in no order. */
static buffer_t kept[KEPT];

static void renew_one(dice_t *own)
{
    buffer_t *b = &kept[roll(own, KEPT)];
    if (b->allocation)
        release(b);
    *b = buffer(DEVICE, (size_t)roll(own, LARGEST));
}

static size_t random_size(dice_t *dice)
{
    return (size_t)roll(dice, 1 + (LARGEST >> roll(dice, 20)));
}

static side_t prepare(memory_t memory, size_t bytes, bool receives, unsigned salt)
{
    messages += receives;
    bytes_received += receives ? (long long)bytes : 0;
    return (side_t){receives ? buffer(memory, bytes) : filled(memory, bytes, salt), receives, salt};
}

/* A send's buffer must be unchanged too. */
static void check_all(side_t *sides, int count)
{
    for (side_t *s = sides; s < sides + count; s++)
        CONSUME(&s->b, s->b.bytes, s->salt);
}

/* Both ends take the blocks backwards, so the bytes end where they began. */
static void post(const side_t *s, int block, int peer, int tag, MPI_Comm comm, MPI_Request *request)
{
    MPI_Datatype type = MPI_BYTE;
    int count = (int)s->b.bytes;
    char *at = s->b.data + (block ? count - block : 0);
    if (block) {
        MPI_Type_vector(count / block, block, -block, MPI_BYTE, &type);
        MPI_Type_commit(&type);
    }
    if (s->receives)
        MPI_Irecv(at, block ? 1 : count, type, peer, tag, comm, request);
    else
        (tag ? MPI_Isend : MPI_Issend)(at, block ? 1 : count, type, peer, tag, comm, request);
    if (block)
        MPI_Type_free(&type);
}

static void many_at_once(dice_t *all, dice_t *own, unsigned round, MPI_Comm comm)
{
    side_t sides[2 * MOST_MESSAGES];
    MPI_Request requests[COUNT(sides)];
    int mine = 0;
    for (int i = 1 + roll(all, MOST_MESSAGES); i > 0; i--) {
        const int ends[] = {roll(all, ranks), roll(all, ranks)}, tag = roll(all, 3);
        /* Open MPI misreads a stride of -1 byte in host memory. */
        int block = roll(all, 4) ? 0 : 2 + roll(all, 300);
        size_t bytes = block ? (size_t)block * (1 + random_size(all) / 1024) : random_size(all);
        for (int end = 0; end < 2; end++) {
            if (ends[end] != rank)
                continue;
            sides[mine] = prepare(random_memory(own), bytes, end, round * 64 + (unsigned)i);
            post(&sides[mine], block, ends[!end], tag, comm, &requests[mine]);
            mine++;
        }
    }
    MPI_Waitall(mine, requests, MPI_STATUSES_IGNORE);
    check_all(sides, mine);
}

static void round_the_ring(dice_t *all, dice_t *own, unsigned round, cudaStream_t stream)
{
    size_t bytes = random_size(all);
    int next = (rank + 1) % ranks, last = (rank + ranks - 1) % ranks;
    side_t s[] = {
        prepare(stream ? DEVICE : random_memory(own), bytes, false, round + (unsigned)rank),
        prepare(stream ? POOL : random_memory(own), bytes, true, round + (unsigned)last)};
    const gpupath_message_t both[] = {
        {sizeof *both, GPUPATH_SEND, s[0].b.data, (int64_t)bytes, MPI_BYTE, next, 0, NULL},
        {sizeof *both, GPUPATH_RECV, s[1].b.data, (int64_t)bytes, MPI_BYTE, last, 0, NULL}};
    gpupath_region_begin("ring");
    if (stream && gpupath_stream_exchange(both, 2, WORLD, stream) == GPUPATH_OK)
        CUDA(cudaStreamSynchronize(stream));
    else
        MPI_Sendrecv(s[0].b.data, (int)bytes, MPI_BYTE, next, 0, s[1].b.data, (int)bytes, MPI_BYTE,
                     last, 0, WORLD, MPI_STATUS_IGNORE);
    gpupath_region_end();
    check_all(s, 2);
}

/* A pattern is its own bitwise OR. */
static void collective(dice_t *all, dice_t *own, unsigned round, MPI_Comm comm)
{
    size_t bytes = random_size(all);
    int root = roll(all, ranks + 1);
    side_t s[] = {prepare(random_memory(own), bytes, false, round),
                  prepare(random_memory(own), bytes, rank != root, round)};
    if (root < ranks)
        MPI_Bcast(s[1].b.data, (int)bytes, MPI_BYTE, root, comm);
    else
        MPI_Allreduce(s[0].b.data, s[1].b.data, (int)bytes, MPI_BYTE, MPI_BOR, comm);
    check_all(s, 2);
}

static void play(unsigned round, cudaStream_t stream)
{
    dice_t all = dice_of(seed, round, 0), own = dice_of(seed, round, 1 + (unsigned)rank);
    MPI_Comm comm = WORLD;
    int kind = roll(&all, 8);
    if (!roll(&all, 8))
        MPI_Comm_dup(WORLD, &comm);
    renew_one(&own);
    if (kind < 4)
        many_at_once(&all, &own, round, comm);
    else if (kind < 6)
        round_the_ring(&all, &own, round, kind == 5 ? stream : NULL);
    else
        collective(&all, &own, round, comm);
    if (comm != WORLD)
        MPI_Comm_free(&comm);
}

enum { RESIDENT, HEAP, ON_GPU, DESCRIPTORS, MEASURES };

static void measure(long long *most)
{
    size_t free_bytes, total;
    char line[128] = "", *resident;
    for (buffer_t *b = kept; b < kept + KEPT; *b++ = (buffer_t){0})
        if (b->allocation)
            release(b);
    CUDA(cudaDeviceSynchronize());
    /* Long enough for other ranks to unmap what has been freed. */
    for (int i = 0, found; i < 2; i++, MPI_Barrier(WORLD))
        for (double until = MPI_Wtime() + 0.15; MPI_Wtime() < until;)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
    malloc_trim(0);
    CUDA(cudaMemGetInfo(&free_bytes, &total));
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file) && strtoll(line, &resident, 10) > 0);
    fclose(file);
    most[RESIDENT] = strtoll(resident, NULL, 10) * sysconf(_SC_PAGESIZE) / KiB;
    most[HEAP] = (long long)(mallinfo2().uordblks + mallinfo2().hblkhd) / KiB;
    most[ON_GPU] = (long long)(total - free_bytes) / KiB;
    most[DESCRIPTORS] = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        most[DESCRIPTORS]++;
    CHECK(folder && closedir(folder) == 0);
    MPI_Allreduce(MPI_IN_PLACE, most, MEASURES, MPI_LONG_LONG, MPI_MAX, WORLD);
}

int main(int argc, char **argv)
{
    /* In KiB: pools that are bounded may still meet a new peak. Short runs are still filling them.
     */
    const long long slack[MEASURES] = {16 * KiB, KiB, 32 * KiB, 0};
    long long samples[SAMPLES][MEASURES] = {0};
    cudaStream_t stream;
    CHECK(argc > 1);
    double seconds = strtod(argv[1], NULL);
    /* The GPU's free memory swings by tens of MiB, so its sample is the mean of several. */
    const unsigned readings = seconds < 60 ? 1 : 16;
    seed = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 1;
    start(getenv("NO_STREAMS") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
    choose_gpu();
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    double began = MPI_Wtime();
    for (unsigned round = 0, reading = 0; reading < SAMPLES * readings; round++) {
        play(round, stream);
        int due = MPI_Wtime() - began > seconds * (reading + 1) / (SAMPLES * readings);
        MPI_Bcast(&due, 1, MPI_INT, 0, WORLD);
        if (!due)
            continue;
        long long *m = samples[reading++ / readings], sums[] = {messages, bytes_received};
        const long long earlier = m[ON_GPU];
        measure(m);
        m[ON_GPU] = earlier + m[ON_GPU] / readings;
        if (reading % readings)
            continue;
        MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_LONG_LONG, MPI_SUM, WORLD);
        if (rank == 0)
            printf("%4.0f s: %lld messages, %lld MiB, all right; in KiB, resident %lld, heap %lld, "
                   "GPU %lld; %lld descriptors\n",
                   MPI_Wtime() - began, sums[0], sums[1] / MiB, m[RESIDENT], m[HEAP], m[ON_GPU],
                   m[DESCRIPTORS]);
        fflush(stdout);
    }
    for (int i = seconds < 60 ? DESCRIPTORS : 0; i < MEASURES; i++)
        CHECK(samples[SAMPLES - 1][i] <= samples[SAMPLES / 2 - 1][i] + slack[i]);
    MPI_Finalize();
    return 0;
}
