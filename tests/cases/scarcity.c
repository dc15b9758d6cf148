/* Programs that leave gpupath little: stack, address space, device memory, or other ranks' help. */
#include "tests/mpi/support.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct errand {
    int gpu;
    buffer_t out, in;
    MPI_Datatype strided;
} errand_t;

static void *first_device_calls(void *argument)
{
    const errand_t *e = argument;
    MPI_Allreduce(e->out.data, e->in.data, LARGE / 4, MPI_INT, MPI_BOR, WORLD);
    MPI_Scan(e->out.data, e->in.data, 8, MPI_INT, MPI_BOR, WORLD);
    MPI_Sendrecv(e->out.data, 1, e->strided, 1 - rank, 0, e->in.data, 1, e->strided, 1 - rank, 0,
                 WORLD, MPI_STATUS_IGNORE);
    for (int bytes = SMALL; bytes <= LARGE; bytes += LARGE - SMALL)
        MPI_Sendrecv(e->out.data, bytes, MPI_BYTE, 1 - rank, 0, e->in.data, bytes, MPI_BYTE,
                     1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

/* With --threads. STACK_KIB is what the thread has. */
static void small_stack(void)
{
    pthread_t thread;
    pthread_attr_t small;
    errand_t e = {.out = buffer_at(DEVICE, LARGE, 0), .in = buffer_at(DEVICE, LARGE, 0)};
    const char *kib = getenv("STACK_KIB");
    CHECK(kib);
    fill(&e.out, LARGE, (unsigned)rank);
    MPI_Type_vector(1000, 100, 200, MPI_BYTE, &e.strided);
    MPI_Type_commit(&e.strided);
    pthread_attr_init(&small);
    size_t bytes = strtoul(kib, NULL, 10) * KiB, least = (size_t)PTHREAD_STACK_MIN;
    EQUAL(pthread_attr_setstacksize(&small, bytes > least ? bytes : least), 0);
    EQUAL(pthread_create(&thread, &small, first_device_calls, &e), 0);
    pthread_join(thread, NULL);
    CONSUME(&e.in, LARGE, (unsigned)(1 - rank));
    release(&e.out);
    MPI_Type_free(&e.strided);
}

/* The inner types are kept, since MPI would overflow its own stack in freeing them. */
static void deep_datatype(void)
{
    MPI_Datatype type;
    MPI_Type_vector(2, SMALL / 2, SMALL / 2, MPI_BYTE, &type);
    for (int depth = 0; depth < 60000; depth++)
        MPI_Type_create_resized(type, 0, SMALL + 1 + depth % 2, &type);
    MPI_Type_commit(&type);
    buffer_t out = filled(DEVICE, SMALL, (unsigned)rank), in = buffer(DEVICE, SMALL);
    MPI_Sendrecv(out.data, 1, type, 1 - rank, 0, in.data, SMALL, MPI_BYTE, 1 - rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    CONSUME(&in, SMALL, (unsigned)(1 - rank));
    release(&out);
}

static long lines_of(const char *path)
{
    long lines = 0;
    FILE *file = fopen(path, "r");
    CHECK(file);
    for (int c; (c = getc(file)) != EOF;)
        lines += c == '\n';
    fclose(file);
    return lines;
}

/* On one rank. Every other receive ends first, which must not cost a mapping each. */
static void receives_end_out_of_order(void)
{
    enum { PAIRS = 20000 };
    static MPI_Request requests[2][PAIRS];
    buffer_t in = buffer(DEVICE, MiB), out = filled(DEVICE, 8, 1);
    MPI_Comm comms[2];
    for (int half = 0; half < 2; half++)
        MPI_Comm_dup(MPI_COMM_SELF, &comms[half]);
    long mappings = lines_of("/proc/self/maps");
    for (int i = 0; i < 2 * PAIRS; i++)
        MPI_Irecv(in.data, MiB, MPI_BYTE, 0, 0, comms[i % 2], &requests[i % 2][i / 2]);
    for (int half = 0; half < 2; half++) {
        for (int i = 0; i < PAIRS; i++) {
            MPI_Send(out.data, 8, MPI_BYTE, 0, 0, comms[half]);
            MPI_Wait(&requests[half][i], MPI_STATUS_IGNORE);
        }
        CHECK(lines_of("/proc/self/maps") - mappings < PAIRS / 2);
        MPI_Comm_free(&comms[half]);
    }
    CONSUME(&in, 8, 1);
    release(&out);
}

static void allow_address_space(size_t more)
{
    char text[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = strtoul(text, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) + more;
    EQUAL(setrlimit(RLIMIT_AS, &limit), 0);
}

/* As under `ulimit -v`. The receives add up to far more than is left, and the program can still
 * have most of that. Each must get the message that MPI's order gives it. */
static void little_address_space(void)
{
    enum { RECEIVES = 60, ROOM = 128 * MiB, LEFT = 1024 * MiB };
    MPI_Request requests[RECEIVES], cancelled;
    MPI_Status statuses[RECEIVES];
    buffer_t in = buffer(DEVICE, ROOM + RECEIVES * LARGE);
    (rank == 0 ? send_one : receive_one)(DEVICE, LARGE, 1 - rank, 0, WORLD);
    allow_address_space(LEFT);
    for (int i = 0; i < RECEIVES && rank == 1; i++)
        MPI_Irecv(in.data + (size_t)i * LARGE, ROOM, MPI_BYTE, i % 3 ? 0 : MPI_ANY_SOURCE,
                  i % 2 ? i : MPI_ANY_TAG, WORLD, &requests[i]);
    MPI_Irecv(in.data, ROOM, MPI_BYTE, 1 - rank, RECEIVES, WORLD, &cancelled);
    void *own = mmap(NULL, LEFT / 2, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(own != MAP_FAILED);
    munmap(own, LEFT / 2);
    MPI_Barrier(WORLD);
    for (int i = 0; i < RECEIVES && rank == 0; i++)
        send_one(i % 4 < 2 ? DEVICE : PAGEABLE, i % 5 ? LARGE : SMALL, 1, i, WORLD);
    MPI_Waitall(rank == 1 ? RECEIVES : 0, requests, statuses);
    for (int i = 0; i < RECEIVES && rank == 1; i++) {
        buffer_t got = buffer(PAGEABLE, i % 5 ? LARGE : SMALL);
        EQUAL(statuses[i].MPI_TAG, i);
        EQUAL(bytes_in(&statuses[i]), (long long)got.bytes);
        copy_for(&in, got.data, in.data + (size_t)i * LARGE, got.bytes);
        CONSUME(&got, got.bytes, (unsigned)i);
    }
    int was_cancelled;
    MPI_Cancel(&cancelled);
    MPI_Wait(&cancelled, statuses);
    MPI_Test_cancelled(statuses, &was_cancelled);
    CHECK(was_cancelled);
    release(&in);
}

static int note_free(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)extra;
    *(bool *)value = true;
    return MPI_SUCCESS;
}

/* On one rank. A callback that communicates must run where the other ranks' do. */
static void free_is_not_put_off(void)
{
    enum { RECEIVES = 17000 };
    static MPI_Request requests[RECEIVES];
    buffer_t in = buffer(DEVICE, MiB);
    MPI_Comm comm;
    bool freed = false;
    int key;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_free, &key, NULL);
    MPI_Comm_set_attr(comm, key, &freed);
    for (int i = 0; i < RECEIVES; i++)
        MPI_Irecv(in.data, MiB, MPI_BYTE, 0, 0, comm, &requests[i]);
    MPI_Comm_free(&comm);
    CHECK(freed || !ON_OPEN_MPI); /* MPICH itself waits for the requests */
    for (int i = 0; i < RECEIVES; i++)
        MPI_Cancel(&requests[i]);
    MPI_Waitall(RECEIVES, requests, MPI_STATUSES_IGNORE);
    CHECK(freed);
    release(&in);
}

/* FULL_RANK's GPU has no room for twenty messages, and has for the last. */
static void gpu_is_full_at_first(void)
{
    void *fillers[64];
    size_t count = 0;
    buffer_t b = buffer(DEVICE, LARGE);
    const char *full = getenv("FULL_RANK");
    for (size_t bytes = (size_t)1 << 40; full && *full - '0' == rank && bytes >= KiB; bytes /= 2)
        count += cudaMalloc(&fillers[count], bytes) == cudaSuccess;
    for (unsigned round = 0; round <= 20; round++) {
        unsigned tag = round < 20 ? 1 : 2;
        while (tag == 2 && count)
            CUDA(cudaFree(fillers[--count]));
        if (tag == 2)
            pause_ms(150);
        if (rank == 0) {
            fill(&b, LARGE, tag);
            MPI_Send(b.data, LARGE, MPI_BYTE, 1, (int)tag, WORLD);
        } else {
            MPI_Recv(b.data, LARGE, MPI_BYTE, 0, (int)tag, WORLD, MPI_STATUS_IGNORE);
        }
        EXPECT(&b, LARGE, tag);
    }
    release(&b);
}

static void tend_for_ms(MPI_Request *requests, int count, int milliseconds)
{
    for (int done = 0; milliseconds-- > 0 && !done; pause_ms(1))
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
}

/* The ranks between the first and the last begin large transfers with rank 0, and leave MPI until
 * the last has finished its own. With INWARD they send, and otherwise they receive. */
static void others_are_away(void)
{
    enum { BYTES = 24 * MiB, MOST_RANKS = 16 };
    MPI_Request requests[MOST_RANKS];
    bool sends = (rank == 0) != (getenv("INWARD") != NULL);
    const int last = ranks - 1, count = rank == 0 ? last : 1;
    buffer_t buffers[MOST_RANKS];
    CHECK(ranks > 2 && ranks <= MOST_RANKS);
    for (int i = 0; i < count; i++)
        buffers[i] = sends ? filled(DEVICE, BYTES, 1) : buffer(DEVICE, BYTES);
    MPI_Barrier(WORLD);
    if (rank == last)
        pause_ms(400);
    else if (rank > 0)
        pause_ms(30 * rank);
    for (int i = 0; i < count; i++) {
        int peer = rank == 0 ? i + 1 : 0;
        if (sends)
            MPI_Isend(buffers[i].data, BYTES, MPI_BYTE, peer, 0, WORLD, &requests[i]);
        else
            MPI_Irecv(buffers[i].data, BYTES, MPI_BYTE, peer, 0, WORLD, &requests[i]);
    }
    if (rank == 0 || rank == last) {
        MPI_Wait(&requests[count - 1], MPI_STATUS_IGNORE);
        fclose(fopen(rank ? "last-is-done" : "first-is-done", "w"));
    } else {
        tend_for_ms(requests, 1, sends ? 12 : 1);
        for (int tries = 0; access("last-is-done", F_OK) != 0; tries++, pause_ms(10))
            CHECK(tries < 2000);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++)
        CONSUME(&buffers[i], BYTES, 1);
}

/* The connections that MPI has made stay open. */
static void leave_network(void)
{
    MPI_Barrier(WORLD);
    EQUAL(unshare(CLONE_NEWNET), 0);
}

const test_case_t scarcity_cases[] = {
    {"leave-network", leave_network},
    {"small-stack", small_stack},
    {"deep-datatype", deep_datatype},
    {"receives-end-out-of-order", receives_end_out_of_order},
    {"little-address-space", little_address_space},
    {"free-is-not-put-off", free_is_not_put_off},
    {"gpu-is-full-at-first", gpu_is_full_at_first},
    {"others-are-away", others_are_away},
    {0},
};
