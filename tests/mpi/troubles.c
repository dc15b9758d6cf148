/* Programs with one trouble each, and the same programs with the report's fix applied.
 *
 *   troubles NAME [fixed]
 *
 * Each even rank sends to the next, unless the program says otherwise. */
#include "support.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool fixed;

static void pass(void *data, int bytes)
{
    if (rank % 2 == 0)
        MPI_Send(data, bytes, MPI_BYTE, rank + 1, 0, WORLD); /* the send */
    else
        MPI_Recv(data, bytes, MPI_BYTE, rank - 1, 0, WORLD, MPI_STATUS_IGNORE); /* the receive */
}

static void stream(memory_t memory, int bytes, int count)
{
    buffer_t b = rank % 2 ? buffer(memory, (size_t)bytes) : filled(memory, (size_t)bytes, 1);
    for (int i = 0; i < count; i++)
        pass(b.data, bytes);
    CONSUME(&b, (size_t)bytes, 1);
}

static void brief(void)
{
    stream(DEVICE, 512 * KiB, 3);
}

static void bulk(void)
{
    stream(DEVICE, 2 * MiB, 8);
}

/* Simulated copies must be long to count on a busy machine. */
static void pool(void)
{
    bool simulated = driver_calls("cuInit") >= 0;
    stream(fixed ? DEVICE : POOL, simulated ? MiB : 64 * KiB, 1000);
}

static void pageable(void)
{
    CUDA(cudaFree(NULL));
    stream(fixed ? PINNED : PAGEABLE, 4 * MiB, 200);
}

static void without_cuda(void)
{
    stream(PAGEABLE, 4 * MiB, 200);
}

static void tiny(void)
{
    enum { NUMBERS = 20000, TOGETHER = 1000 };
    stream(DEVICE, fixed ? 8 * TOGETHER : 8, fixed ? NUMBERS / TOGETHER : NUMBERS);
}

/* Allocations that are too large to share one of the driver's blocks. */
static void churn(void)
{
    void *data = NULL;
    for (int i = 0; i < 400; i++) {
        if (!fixed || !data) {
            CUDA(cudaFree(data));
            CUDA(cudaMalloc(&data, 4 * (size_t)MiB));
        }
        pass(data, 64 * KiB);
    }
    CUDA(cudaFree(data));
}

/* Forty buffers that stay allocated. */
static void many_buffers(void)
{
    buffer_t buffers[40];
    for (size_t i = 0; i < COUNT(buffers); i++)
        buffers[i] = buffer(DEVICE, (size_t)64 * KiB);
    for (size_t i = 0; i < 12 * COUNT(buffers); i++)
        pass(buffers[i % COUNT(buffers)].data, 64 * KiB);
    for (size_t i = 0; i < COUNT(buffers); i++)
        release(&buffers[i]);
}

enum { FIRST_STEPS = 3, STEPS = 10, WORK_MS = 40 };

/* Rank 0 computes before it sends, or when fixed, after. Rank 1 needs the message to compute. */
static void late_in(memory_t memory, bool by_waitany)
{
    buffer_t b = buffer(memory, SMALL);
    for (int step = 0; step < FIRST_STEPS + STEPS; step++) {
        MPI_Request request;
        /* The first receives set the GPU up, and rank 0 would keep any lead that it gains
         * meanwhile. */
        if (step == FIRST_STEPS)
            MPI_Barrier(WORLD);
        if (rank == 0) {
            pause_ms(fixed ? 0 : WORK_MS);
            pass(b.data, SMALL);
            pause_ms(fixed ? WORK_MS / 2 : 0);
        } else if (by_waitany) {
            MPI_Irecv(b.data, SMALL, MPI_BYTE, 0, 0, WORLD, &request); /* the posting */
            pause_ms(fixed ? WORK_MS : 0);
            MPI_Waitany(1, &request, &(int){0}, MPI_STATUS_IGNORE);
        } else {
            pause_ms(fixed ? WORK_MS : 0);
            pass(b.data, SMALL);
        }
    }
    release(&b);
}

static void late(void)
{
    late_in(DEVICE, false);
}

static void late_posted(void)
{
    late_in(DEVICE, true);
}

static void late_host(void)
{
    late_in(PAGEABLE, false);
}

static void late_collective(void)
{
    buffer_t b = buffer_at(DEVICE, 8, 0);
    for (int step = 0; step < STEPS; step++) {
        pause_ms(rank == 0 ? WORK_MS : 0);
        MPI_Allreduce(MPI_IN_PLACE, b.data, 1, MPI_INT, MPI_MAX, WORLD); /* the reduction */
    }
    release(&b);
}

/* Rank 1 posts long before rank 0 sends, and computes meanwhile: nothing is lost. */
static void overlapped(void)
{
    buffer_t b = buffer(DEVICE, SMALL);
    for (int step = 0; step < STEPS; step++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank == 1)
            MPI_Irecv(b.data, SMALL, MPI_BYTE, 0, 0, WORLD, &request);
        pause_ms(WORK_MS);
        if (rank == 0)
            pass(b.data, SMALL);
        MPI_Barrier(WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    release(&b);
}

/* The sender has packed before the receive is posted. */
static void late_and_strided(void)
{
    enum { BYTES = 2 * MiB };
    MPI_Datatype gaps;
    buffer_t b = buffer(DEVICE, (size_t)2 * BYTES);
    MPI_Type_vector(BYTES / 8, 8, 16, MPI_BYTE, &gaps);
    MPI_Type_commit(&gaps);
    pause_ms(rank ? 200 : 0);
    if (rank == 0)
        MPI_Send(b.data, 1, gaps, 1, 0, WORLD);
    else
        pass(b.data, BYTES);
    MPI_Type_free(&gaps);
    release(&b);
}

/* Its receives are left pending. */
static void abandoned(void)
{
    enum { RECEIVES = 12000 };
    static MPI_Request requests[RECEIVES];
    static int words[RECEIVES];
    for (int i = 0; i < RECEIVES; i++)
        MPI_Irecv(&words[i], 1, MPI_INT, 0, i, WORLD, &requests[i]);
    MPI_Abort(WORLD, 3);
}

static void named(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, getenv("COMM_NAME"));
    if (rank == 0)
        send_one(DEVICE, LARGE, 1, 3, comm);
    else
        receive_one(DEVICE, LARGE, 0, 3, comm);
    MPI_Comm_free(&comm);
}

/* The rest never end. Here rank 0 sends with one tag, and rank 1 waits for another. */
static void wrong_tag(void)
{
    brief();
    if (rank == 0)
        send_one(DEVICE, LARGE, 1, 5, WORLD);
    else
        receive_one(DEVICE, LARGE, 0, 7, WORLD);
}

/* Rank 0 probes for rank 1, which receives from rank 2, which is in a collective. */
static void circle(void)
{
    buffer_t b = buffer_at(DEVICE, 8, 0);
    MPI_Request idle;
    if (rank == 0) {
        MPI_Irecv(b.data, 8, MPI_BYTE, MPI_ANY_SOURCE, 9, WORLD, &idle);
        MPI_Probe(1, 4, WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&idle, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        receive_one(PAGEABLE, SMALL, 2, 4, WORLD);
    } else {
        MPI_Allreduce(MPI_IN_PLACE, b.data, 1, MPI_INT, MPI_MAX, WORLD);
    }
}

/* Where the others wait in a collective, rank 0 is in another, and rank 3 is making a window. */
static void different_collectives(void)
{
    int one = 1;
    MPI_Comm three;
    MPI_Request request;
    MPI_Win window;
    MPI_Comm_split(WORLD, rank == 3, rank, &three);
    MPI_Barrier(three);
    if (rank == 0) {
        MPI_Ibarrier(three, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 3) {
        MPI_Win_create(&one, sizeof one, 1, MPI_INFO_NULL, WORLD, &window);
    } else {
        MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, three);
    }
}

static void *listen(void *tag)
{
    int word;
    MPI_Recv(&word, 1, MPI_INT, 1 - rank, *(int *)tag, WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

/* One thread of each rank waits for a word. The other is at work, or with ALL_THREADS_WAIT, waits
 * too. */
static void listeners(void)
{
    static int tags[] = {1, 2};
    pthread_t listener;
    pthread_create(&listener, NULL, listen, &tags[0]);
    if (getenv("ALL_THREADS_WAIT"))
        listen(&tags[1]);
    pthread_join(listener, NULL);
}

static void forgotten(void)
{
    if (rank == 1)
        receive_one(DEVICE, LARGE, 0, 7, WORLD);
}

static void aborted_when_done(void)
{
    brief();
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_Abort(WORLD, 7);
}

static void aborted(void)
{
    brief();
    MPI_Barrier(WORLD);
    if (rank == 1)
        receive_one(DEVICE, LARGE, 0, 7, WORLD);
    pause_ms(500);
    MPI_Abort(WORLD, 7);
}

/* As when someone clears the folder out from another node. */
static struct sigaction replaced;
static volatile sig_atomic_t signals_seen;

/* As a crash reporter's, it calls the one that it replaced. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    if (info->si_code > 0)
        _exit(100);
    if (signals_seen++ > 1)
        replaced.sa_sigaction(number, info, context);
}

/* BUS_ERRORS says what the program does about that signal after MPI_Init: "handle" or "block". */
static void file_is_cut(void)
{
    const char *stance = getenv("BUS_ERRORS");
    stance = stance ? stance : "";
    sigset_t all;
    sigfillset(&all);
    brief();
    if (strcmp(stance, "handle") == 0)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &replaced);
    if (strcmp(stance, "block") == 0)
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    pause_ms(2);
    MPI_Barrier(WORLD);
    glob_t files;
    EQUAL(glob("receipts/*", 0, NULL, &files), 0);
    for (size_t i = 0; rank == 0 && i < files.gl_pathc; i++)
        EQUAL(truncate(files.gl_pathv[i], 0), 0);
    globfree(&files);
    MPI_Barrier(WORLD);
    stream(DEVICE, SMALL, 3000);
    if (strcmp(stance, "handle") == 0) { /* any other is still the program's */
        raise(SIGBUS);
        EQUAL(signals_seen, 1);
    }
}

int main(int argc, char **argv)
{
    static const test_case_t programs[] = {{"brief", brief},
                                           {"bulk", bulk},
                                           {"pool", pool},
                                           {"pageable", pageable},
                                           {"without-cuda", without_cuda},
                                           {"tiny", tiny},
                                           {"churn", churn},
                                           {"many-buffers", many_buffers},
                                           {"late", late},
                                           {"late-posted", late_posted},
                                           {"late-host", late_host},
                                           {"late-collective", late_collective},
                                           {"overlapped", overlapped},
                                           {"named", named},
                                           {"abandoned", abandoned},
                                           {"wrong-tag", wrong_tag},
                                           {"circle", circle},
                                           {"forgotten", forgotten},
                                           {"aborted", aborted},
                                           {"aborted-when-done", aborted_when_done},
                                           {"late-and-strided", late_and_strided},
                                           {"different-collectives", different_collectives},
                                           {"listeners", listeners},
                                           {"file-is-cut", file_is_cut},
                                           {0}};
    CHECK(argc > 1);
    const test_case_t *program = case_named(programs, argv[1]);
    fixed = argc > 2;
    start(program->run == listeners ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    if (program->run != without_cuda && !getenv("KEEP_DEVICE_0"))
        choose_gpu();
    program->run();
    MPI_Finalize();
    return 0;
}
