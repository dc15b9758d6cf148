/* Programs in which one rank keeps the others waiting. Each rank prints its own time in MPI.
 *
 *   waits NAME SLOW...
 *   waits random SEED [balanced]
 *
 * SLOW are the ranks that work longer in each step. A random program picks one, and a part of the
 * run. With WAITS_ON_HOST set, no buffer is on a GPU. */
#include "random.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 6, EXTRA_MS = 40, BYTES = 256 * KiB, MOST_RANKS = 8 };

static double inside;
static buffer_t out, in, host;
static int bytes = BYTES, extra_ms;

#define TIMED(...)                     \
    do {                               \
        double began = MPI_Wtime();    \
        __VA_ARGS__;                   \
        inside += MPI_Wtime() - began; \
    } while (0)

static int next(void)
{
    return (rank + 1) % ranks;
}

static int previous(void)
{
    return (rank + ranks - 1) % ranks;
}

static void pass_along(int last)
{
    if (rank > 0 && rank <= last)
        MPI_Recv(in.data, bytes, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank < last)
        MPI_Ssend(out.data, bytes, MPI_BYTE, rank + 1, 0, WORLD); /* the send */
}

static void pair(void)
{
    TIMED(pass_along(1));
}

static void chain(void)
{
    TIMED(pass_along(ranks - 1));
}

static void host_chain(void)
{
    if (rank > 0)
        TIMED(MPI_Recv(host.data, 8, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE));
    if (rank < ranks - 1)
        TIMED(MPI_Send(host.data, 8, MPI_BYTE, rank + 1, 0, WORLD));
}

static void allreduce(void)
{
    TIMED(MPI_Allreduce(out.data, in.data, bytes / 4, MPI_INT, MPI_MAX, WORLD)); /* the reduction */
}

static void host_allreduce(void)
{
    TIMED(MPI_Allreduce(MPI_IN_PLACE, host.data, 1, MPI_INT, MPI_MAX, WORLD));
}

static void barrier(void)
{
    TIMED(MPI_Barrier(WORLD));
}

static void broadcast(void)
{
    TIMED(MPI_Bcast(host.data, 8, MPI_BYTE, 2, WORLD));
}

static void ibarrier(void)
{
    MPI_Request request;
    TIMED(MPI_Ibarrier(WORLD, &request), MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void ialltoall(void)
{
    MPI_Request request;
    TIMED(MPI_Ialltoall(out.data, bytes / MOST_RANKS, MPI_BYTE, in.data, bytes / MOST_RANKS,
                        MPI_BYTE, WORLD, &request),
          MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void ring(void)
{
    TIMED(MPI_Sendrecv(out.data, bytes, MPI_BYTE, next(), 1, in.data, bytes, MPI_BYTE, previous(),
                       1, WORLD, MPI_STATUS_IGNORE));
}

static void post_halo(MPI_Request requests[4])
{
    MPI_Irecv(in.data, bytes, MPI_BYTE, previous(), 2, WORLD, &requests[0]);
    MPI_Irecv((char *)in.data + bytes, bytes, MPI_BYTE, next(), 3, WORLD, &requests[1]);
    MPI_Isend(out.data, bytes, MPI_BYTE, next(), 2, WORLD, &requests[2]);
    MPI_Isend(out.data, bytes, MPI_BYTE, previous(), 3, WORLD, &requests[3]);
}

static void halo(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    TIMED(post_halo(requests), MPI_Waitall(4, requests, statuses));
}

static void test_loop(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    TIMED(post_halo(requests));
    TIMED(for (int done = 0; !done;) MPI_Testall(4, requests, &done, statuses));
}

static void probe(void)
{
    MPI_Request request;
    TIMED(MPI_Isend(host.data, 8, MPI_BYTE, next(), 4, WORLD, &request),
          MPI_Probe(previous(), 4, WORLD, MPI_STATUS_IGNORE),
          MPI_Recv((char *)host.data + 8, 8, MPI_BYTE, previous(), 4, WORLD, MPI_STATUS_IGNORE),
          MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/* Every rank posts in good time, and the slow one then stays away from MPI. */
static void away(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    TIMED(MPI_Irecv(in.data, bytes, MPI_BYTE, previous(), 5, WORLD, &requests[0]),
          MPI_Barrier(WORLD));
    pause_ms(extra_ms ? 0 : 3); /* until the slow one is surely away */
    TIMED(MPI_Issend(out.data, bytes, MPI_BYTE, next(), 5, WORLD, &requests[1]));
    pause_ms(2 + extra_ms);
    TIMED(MPI_Waitall(2, requests, statuses));
}

/* The loop is interrupted now and then, as it is by the system. */
static void polled_chain(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank > 0)
        TIMED(MPI_Irecv(host.data, 8, MPI_BYTE, rank - 1, 0, WORLD, &request));
    for (int done = 0; !done;) {
        const double until = MPI_Wtime() + 2e-3;
        TIMED(do MPI_Test(&request, &done, MPI_STATUS_IGNORE);
              while (!done && MPI_Wtime() < until));
        usleep(1);
    }
    if (rank < ranks - 1)
        TIMED(MPI_Send(host.data, 8, MPI_BYTE, rank + 1, 0, WORLD));
}

static void sparse_exchange(void)
{
    MPI_Request request;
    int found;
    TIMED(MPI_Ibarrier(WORLD, &request));
    TIMED(for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE))
              MPI_Iprobe(MPI_ANY_SOURCE, 6, WORLD, &found, MPI_STATUS_IGNORE));
}

static void farm(void)
{
    pause_ms(rank ? EXTRA_MS : 0);
    for (int i = 1; i < ranks && rank == 0; i++)
        MPI_Recv(host.data, 8, MPI_BYTE, MPI_ANY_SOURCE, 7, WORLD, MPI_STATUS_IGNORE);
    if (rank)
        MPI_Send(host.data, 8, MPI_BYTE, 0, 7, WORLD);
}

static jmp_buf escape;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void jump(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    longjmp(escape, 1);
}

/* A root that is no rank is an error. MPICH would keep a lock of its own after the jump. */
static void after_jump(void)
{
    static bool jumped;
    MPI_Errhandler handler;
    if (!jumped && ON_OPEN_MPI && !setjmp(escape)) {
        jumped = true;
        MPI_Comm_create_errhandler(jump, &handler);
        MPI_Comm_set_errhandler(WORLD, handler);
        MPI_Bcast(host.data, 1, MPI_BYTE, ranks, WORLD);
    }
    barrier();
}

static void *post(void *requests)
{
    post_halo(requests);
    return NULL;
}

static void poster(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    pthread_t thread;
    pthread_create(&thread, NULL, post, requests);
    pthread_join(thread, NULL);
    TIMED(MPI_Waitall(4, requests, statuses));
}

/* No rank is named for this: it is timed, and not traced. */
static void split(void)
{
    MPI_Comm comm;
    TIMED(MPI_Comm_split(WORLD, 0, rank, &comm), MPI_Comm_free(&comm));
}

static void *listen(void *unused)
{
    int word;
    MPI_Recv(&word, 1, MPI_INT, previous(), 9, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

static int run_random(int seed, bool balanced)
{
    enum { RANDOM_STEPS = 16, WORK_MS = 15 };
    static void (*const patterns[])(void) = {
        allreduce, host_allreduce, barrier, ibarrier, ialltoall, ring, halo, test_loop, probe};
    dice_t dice = dice_of((unsigned)seed, 0, 0);
    const int slow = roll(&dice, ranks), first = roll(&dice, RANDOM_STEPS / 2),
              last = first + RANDOM_STEPS / 2;
    void (*const own[])(void) = {patterns[roll(&dice, COUNT(patterns))],
                                 patterns[roll(&dice, COUNT(patterns))],
                                 patterns[roll(&dice, COUNT(patterns))]};
    bytes = 64 << roll(&dice, 11);
    for (int step = 0; step < RANDOM_STEPS; step++) {
        pause_ms(balanced
                     ? 2 * WORK_MS
                     : WORK_MS + (rank == slow && step >= first && step < last ? EXTRA_MS : 0));
        own[roll(&dice, COUNT(own))]();
    }
    return slow;
}

int main(int argc, char **argv)
{
    static const test_case_t programs[] = {{"pair", pair},
                                           {"chain", chain},
                                           {"host-chain", host_chain},
                                           {"allreduce", allreduce},
                                           {"host-allreduce", host_allreduce},
                                           {"barrier", barrier},
                                           {"broadcast", broadcast},
                                           {"ibarrier", ibarrier},
                                           {"ialltoall", ialltoall},
                                           {"halo", halo},
                                           {"test-loop", test_loop},
                                           {"probe", probe},
                                           {"away", away},
                                           {"split", split},
                                           {"listener", halo},
                                           {"poster", poster},
                                           {"farm", farm},
                                           {"after-jump", after_jump},
                                           {"polled-chain", polled_chain},
                                           {"sparse-exchange", sparse_exchange},
                                           {0}};
    CHECK(argc > 2);
    const bool listens = strcmp(argv[1], "listener") == 0;
    pthread_t listener;
    start(listens || strcmp(argv[1], "poster") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    choose_gpu();
    const memory_t memory = getenv("WAITS_ON_HOST") ? PAGEABLE : DEVICE;
    out = filled(memory, BYTES, 1);
    in = buffer(memory, (size_t)2 * BYTES);
    host = buffer_at(PAGEABLE, 16, 0);
    if (listens)
        pthread_create(&listener, NULL, listen, NULL);
    barrier();
    int slow = (int)strtol(argv[2], NULL, 10);
    for (int i = 2; i < argc; i++)
        extra_ms += strtol(argv[i], NULL, 10) == rank ? EXTRA_MS : 0;
    if (strcmp(argv[1], "random") == 0) {
        slow = run_random(slow, argc > 3);
    } else {
        void (*const step)(void) = case_named(programs, argv[1])->run;
        for (int i = 0; i < STEPS; i++) {
            pause_ms(step == away ? 0 : 5 + extra_ms);
            step();
        }
    }
    if (listens) {
        TIMED(MPI_Send(&rank, 1, MPI_INT, next(), 9, WORLD));
        pthread_join(listener, NULL);
    }
    printf("{\"rank\":%d,\"slow\":%d,\"mpi_s\":%.6f}\n", rank, slow, inside);
    return MPI_Finalize();
}
