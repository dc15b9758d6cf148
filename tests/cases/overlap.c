/* Transfers beside a program that is doing something else. Rank 0 sends, and rank 1 receives. */
#include "tests/mpi/support.h"

#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct sign {
    char name[32];
} sign_t;

static sign_t numbered(const char *name, int number)
{
    sign_t sign;
    snprintf(sign.name, sizeof sign.name, "%s-%d", name, number);
    return sign;
}

static buffer_t source_or_target(memory_t from, memory_t to, size_t bytes, int salt)
{
    return rank == 0 ? filled(from, bytes, (unsigned)salt) : buffer(to, bytes);
}

static MPI_Request post(const buffer_t *b, int tag)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Isend(b->data, (int)b->bytes, MPI_BYTE, 1, tag, WORLD, &request);
    else
        MPI_Irecv(b->data, (int)b->bytes, MPI_BYTE, 0, tag, WORLD, &request);
    return request;
}

/* Every kind of message, from the very first one. */
static void sender_is_away(void)
{
    const memory_t pairs[][2] = {
        {DEVICE, DEVICE}, {DEVICE, PAGEABLE}, {POOL, DEVICE}, {MANAGED, DEVICE}};
    const size_t sizes[] = {LARGE, SMALL, 9 * (size_t)MiB};
    int tag = 0;
    for (size_t pair = 0; pair < COUNT(pairs); pair++) {
        for (size_t size = 0; size < COUNT(sizes); size++, tag++) {
            buffer_t b = source_or_target(pairs[pair][0], pairs[pair][1], sizes[size], tag);
            MPI_Barrier(WORLD);
            MPI_Request request = post(&b, tag);
            if (rank == 0)
                await_sign(numbered("received", tag).name);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            give_sign(numbered("received", tag).name);
            CONSUME(&b, b.bytes, (unsigned)tag);
        }
    }
}

/* Each has asked the other for a queue, and rank 0 leaves before it has heard of rank 1's. */
static void first_exchange_while_away(void)
{
    MPI_Request request;
    buffer_t out = filled(DEVICE, 9 * (size_t)MiB, 1);
    if (rank == 1)
        await_sign("left");
    MPI_Isend(out.data, (int)out.bytes, MPI_BYTE, 1 - rank, 1, WORLD, &request);
    if (rank == 0) {
        give_sign("left");
        await_sign("received");
    }
    receive_one(PAGEABLE, (int)out.bytes, 1 - rank, 1, WORLD);
    give_sign("received");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    release(&out);
}

/* More than its queue to the receiver holds. */
static void sender_has_backlog(void)
{
    enum { MESSAGES = 60, BYTES = 16 * KiB };
    MPI_Request requests[MESSAGES];
    get_acquainted(LARGE);
    buffer_t b = source_or_target(DEVICE, PAGEABLE, (size_t)MESSAGES * BYTES, 1);
    if (rank == 1)
        await_sign("posted");
    for (int i = 0; i < MESSAGES; i++)
        requests[i] = post(&(buffer_t){.data = b.data + (size_t)i * BYTES, .bytes = BYTES}, 1);
    if (rank == 0) {
        give_sign("posted");
        await_sign("all-received");
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    give_sign("all-received");
    CONSUME(&b, b.bytes, 1);
}

/* It has matched the message, and left. */
static void receiver_is_away(void)
{
    get_acquainted(LARGE);
    buffer_t b = source_or_target(DEVICE, DEVICE, 32 * (size_t)MiB, 1);
    int done;
    if (rank == 1)
        MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Request request = post(&b, 1);
    if (rank == 1) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        await_sign("sent");
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    give_sign("sent");
    CONSUME(&b, b.bytes, 1);
}

static double seconds_of_cpu(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A send is pending, and its receiver is nowhere near. */
static void sleeper_uses_no_core(void)
{
    int level;
    get_acquainted(LARGE);
    buffer_t b = source_or_target(DEVICE, DEVICE, LARGE, 1);
    MPI_Request request = rank == 0 ? post(&b, 1) : MPI_REQUEST_NULL;
    const double before = seconds_of_cpu(CLOCK_PROCESS_CPUTIME_ID);
    pause_ms(500);
    CHECK(seconds_of_cpu(CLOCK_PROCESS_CPUTIME_ID) - before < 0.1);
    if (rank == 1)
        request = post(&b, 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Query_thread(&level);
    EQUAL(level, MPI_THREAD_SINGLE);
    CONSUME(&b, b.bytes, 1);
}

/* Calls that never run Open MPI's progress loop. The message is staged. */
static void sender_polls_a_window(void)
{
    MPI_Win window;
    MPI_Aint bytes;
    int unit, *own, *flag;
    MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, WORLD, &own, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &flag);
    *own = 0;
    buffer_t b = source_or_target(DEVICE, PAGEABLE, 3 * (size_t)MiB, 1);
    MPI_Barrier(WORLD);
    MPI_Win_lock_all(0, window);
    MPI_Request request = post(&b, 1);
    while (rank == 0 && !__atomic_load_n(flag, __ATOMIC_ACQUIRE))
        MPI_Win_sync(window);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    CONSUME(&b, b.bytes, 1);
}

/* Asked to, Open MPI would sleep in the fence. */
static void sender_is_in_a_fence(void)
{
    MPI_Win window;
    MPI_Info hints;
    int *own;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "blocking_fence", "true");
    MPI_Win_allocate_shared(sizeof *own, sizeof *own, hints, WORLD, &own, &window);
    MPI_Info_free(&hints);
    buffer_t b = source_or_target(DEVICE, PAGEABLE, 3 * (size_t)MiB, 1);
    pause_ms(100 * rank);
    MPI_Request request = post(&b, 1);
    if (rank == 1)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, window);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_free(&window);
    CONSUME(&b, b.bytes, 1);
}

/* To the driver, a stream that waits for a word is as a kernel that does. */
typedef struct waiting_kernel {
    cudaStream_t stream;
    unsigned *word;
} waiting_kernel_t;

static waiting_kernel_t start_waiting_kernel(cudaStream_t stream)
{
    void *word;
    CUDA(cudaMallocHost(&word, sizeof(unsigned)));
    *(unsigned *)word = 0;
    EQUAL(DRIVER(cuStreamWaitValue32_v2)(stream, (uintptr_t)word, 1, CU_STREAM_WAIT_VALUE_GEQ),
          CUDA_SUCCESS);
    return (waiting_kernel_t){stream, word};
}

static void end_waiting_kernel(waiting_kernel_t kernel)
{
    __atomic_store_n(kernel.word, 1, __ATOMIC_RELEASE);
    CUDA(cudaStreamSynchronize(kernel.stream));
    CUDA(cudaFreeHost(kernel.word));
}

/* Rank 1's kernel runs from before the job's first message until after the last. Meanwhile rank 0
 * frees what it has sent, and gets the same addresses again. */
static void kernel_awaits_messages(void)
{
    enum { MESSAGES = 24, BLOCKS = 4000, BLOCK = 8 };
    buffer_t in[MESSAGES];
    cudaStream_t stream;
    MPI_Datatype gaps;
    MPI_Type_vector(BLOCKS, BLOCK, 2 * BLOCK, MPI_BYTE, &gaps);
    MPI_Type_commit(&gaps);
    if (rank == 0) {
        for (int tag = 0; tag < MESSAGES; tag++)
            send_one(tag % 3 ? DEVICE : POOL, tag % 2 ? SMALL : LARGE, 1, tag, WORLD);
        send_one(DEVICE, BLOCKS * BLOCK, 1, MESSAGES, WORLD);
        MPI_Type_free(&gaps);
        return;
    }
    buffer_t spread = buffer(DEVICE, 2 * (size_t)BLOCKS * BLOCK);
    buffer_t packed = buffer(DEVICE, (size_t)BLOCKS * BLOCK);
    for (int tag = 0; tag < MESSAGES; tag++)
        in[tag] = buffer(tag % 4 ? DEVICE : POOL, tag % 2 ? SMALL : LARGE);
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const waiting_kernel_t kernel = start_waiting_kernel(stream);
    for (int tag = 0; tag < MESSAGES; tag++)
        MPI_Recv(in[tag].data, (int)in[tag].bytes, MPI_BYTE, 0, tag, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(spread.data, 1, gaps, 0, MESSAGES, WORLD, MPI_STATUS_IGNORE);
    end_waiting_kernel(kernel);

    for (int tag = 0; tag < MESSAGES; tag++)
        CONSUME(&in[tag], in[tag].bytes, (unsigned)tag);
    MPI_Sendrecv(spread.data, 1, gaps, 1, 0, packed.data, BLOCKS * BLOCK, MPI_BYTE, 1, 0, WORLD,
                 MPI_STATUS_IGNORE);
    CONSUME(&packed, packed.bytes, MESSAGES);
    release(&spread);
    CUDA(cudaStreamDestroy(stream));
    MPI_Type_free(&gaps);
}

/* Rank 1's kernel has begun, and its receive comes long after rank 0 has freed what it sent. */
static void kernel_precedes_receive(void)
{
    cudaStream_t stream;
    waiting_kernel_t kernel = {0};
    buffer_t old = buffer(DEVICE, 4 * (size_t)MiB);
    buffer_t b = source_or_target(DEVICE, DEVICE, LARGE, 9);
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (int tag = 0; tag < 3; tag++)
        move(&old, LARGE, tag);
    if (rank == 1) {
        kernel = start_waiting_kernel(stream);
        give_sign("launched");
        pause_ms(500);
    } else {
        await_sign("launched");
        release(&old);
        pause_ms(200);
    }
    MPI_Request request = post(&b, 9);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1) {
        end_waiting_kernel(kernel);
        release(&old);
    }
    CONSUME(&b, b.bytes, 9);
    CUDA(cudaStreamDestroy(stream));
}

/* The job's first large message is left to the progress thread. */
static void first_message_unattended(void)
{
    buffer_t b = source_or_target(DEVICE, DEVICE, LARGE, 1);
    pause_ms(rank ? 0 : 100);
    MPI_Request request = post(&b, 1);
    pause_ms(500);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CONSUME(&b, b.bytes, 1);
}

/* The same beside a kernel on each rank. */
static void first_message_beside_kernel(void)
{
    cudaStream_t stream;
    buffer_t b = source_or_target(DEVICE, DEVICE, LARGE, 1);
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MPI_Request request = rank == 1 ? post(&b, 1) : MPI_REQUEST_NULL;
    const waiting_kernel_t kernel = start_waiting_kernel(stream);
    MPI_Barrier(WORLD);
    if (rank == 0)
        request = post(&b, 1);
    pause_ms(500);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    end_waiting_kernel(kernel);
    CONSUME(&b, b.bytes, 1);
    CUDA(cudaStreamDestroy(stream));
}

enum { KERNELS = 100 };

static void *end_kernels(void *word)
{
    for (int turn = 0; turn < KERNELS; turn++, pause_ms(20))
        __atomic_add_fetch((unsigned *)word, 1, __ATOMIC_RELEASE);
    return NULL;
}

/* Rank 1 stays out of MPI, and always has a kernel queued, while rank 0 frees what it sent. */
static void freed_beside_endless_kernels(void)
{
    cudaStream_t stream;
    unsigned *word;
    buffer_t old = buffer(DEVICE, 32 * (size_t)MiB);
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CUDA(cudaMallocHost((void **)&word, sizeof *word));
    *word = 0;
    for (int tag = 0; tag < 3; tag++)
        move(&old, LARGE, tag);
    const long closed = driver_calls("cuIpcCloseMemHandle");
    pthread_t clock;
    if (rank == 1) {
        EQUAL(pthread_create(&clock, NULL, end_kernels, word), 0);
        for (unsigned turn = 1; driver_calls("cuIpcCloseMemHandle") == closed; turn++) {
            CHECK(turn < KERNELS);
            DRIVER(cuStreamWaitValue32_v2)(stream, (uintptr_t)word, turn, CU_STREAM_WAIT_VALUE_GEQ);
            give_sign("computing");
            while (__atomic_load_n(word, __ATOMIC_ACQUIRE) + 2 < turn)
                pause_ms(1);
        }
        pthread_join(clock, NULL);
    } else {
        await_sign("computing");
    }
    release(&old);
    CUDA(cudaFreeHost(word));
    CUDA(cudaStreamDestroy(stream));
}

/* With LONGEST_MS, which the test's faults would exceed. */
static double longest_seconds(void)
{
    const char *text = getenv("LONGEST_MS");
    CHECK(text);
    return strtod(text, NULL) / 1e3;
}

/* Once the buffers have been used a little, a kernel on the default stream costs them nothing. */
static void pool_beside_default_stream(void)
{
    enum { FIRST = 20, TIMED = 50 };
    const double half_of_stream_wait = 0.01;
    buffer_t b = source_or_target(POOL, POOL, LARGE, 1);
    waiting_kernel_t kernel = {0};
    double began = 0;
    int slow_posts = 0;
    for (int i = 0; i < FIRST + TIMED; i++) {
        if (i == FIRST) {
            kernel = start_waiting_kernel(NULL);
            began = MPI_Wtime();
        }
        const double posted = MPI_Wtime();
        MPI_Request request = post(&b, 1);
        slow_posts += i >= FIRST && MPI_Wtime() - posted > half_of_stream_wait;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK(slow_posts < TIMED / 2);
    CHECK(MPI_Wtime() - began < longest_seconds());
    end_waiting_kernel(kernel);
    CONSUME(&b, b.bytes, 1);
}

/* With a kernel that waits long for the GPU's cores, and two GPUs. */
static void few_copies_wait_for_cores(void)
{
    enum { MESSAGES = 100 };
    buffer_t b = source_or_target(DEVICE, DEVICE, LARGE, 1);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Request request = post(&b, 1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK(rank == 0 || driver_calls("cuLaunchKernel") > 0);
    CHECK(driver_calls("cuLaunchKernel") < MESSAGES / 5);
    CONSUME(&b, b.bytes, 1);
}

static void poll_briefly(const buffer_t *b, int count, MPI_Datatype type)
{
    MPI_Request request = MPI_REQUEST_NULL;
    for (int done = 0; !done;) {
        const double began = MPI_Wtime();
        if (request == MPI_REQUEST_NULL && rank == 0)
            MPI_Isend(b->data, count, type, 1, 1, WORLD, &request);
        else if (request == MPI_REQUEST_NULL)
            MPI_Irecv(b->data, count, type, 0, 1, WORLD, &request);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(MPI_Wtime() - began < longest_seconds());
    }
}

/* Plain messages, and then the odd and even columns of a grid, short and long. */
static void calls_return_at_once(void)
{
    get_acquainted(LARGE);
    for (int large = 0; large <= 1; large++) {
        const int rows = large ? 30000 : 100;
        buffer_t b = source_or_target(DEVICE, DEVICE, 16 * (size_t)rows, 1);
        poll_briefly(&b, (int)b.bytes, MPI_BYTE);
        EXPECT(&b, b.bytes, 1);
        if (rank == 1)
            wipe(&b);
        MPI_Datatype column;
        MPI_Type_vector(rows, 8, 16, MPI_BYTE, &column);
        MPI_Type_commit(&column);
        poll_briefly(&b, 1, column);
        poll_briefly(&(buffer_t){.data = b.data + 8}, 1, column);
        MPI_Type_free(&column);
        CONSUME(&b, b.bytes, 1);
    }
}

static void messages_pass_waves(void)
{
    get_acquainted(LARGE);
    buffer_t b = source_or_target(DEVICE, DEVICE, LARGE, 1);
    const double began = MPI_Wtime();
    MPI_Request request = post(&b, 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(MPI_Wtime() - began < longest_seconds());
    CHECK(rank == 0 || driver_calls("cuLaunchKernel") > 0);
    CONSUME(&b, b.bytes, 1);
}

/* On three ranks, of an MPI that needs a sender's help with a large message. Rank 1's wildcard
 * receive matches rank 2's, and rank 2 leaves. */
static void behind_a_busy_match(void)
{
    enum { TAG = 5, BYTES = 8 * MiB };
    MPI_Request request = MPI_REQUEST_NULL;
    buffer_t host = rank == 2 ? filled(PAGEABLE, BYTES, 2) : buffer(PAGEABLE, BYTES);
    get_acquainted(LARGE);
    if (rank == 2) {
        MPI_Isend(host.data, BYTES, MPI_BYTE, 1, TAG, WORLD, &request);
        give_sign("left");
        await_sign("overtaken");
    } else if (rank == 1) {
        await_sign("left");
        MPI_Probe(2, TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(host.data, BYTES, MPI_BYTE, MPI_ANY_SOURCE, TAG, WORLD, &request);
        give_sign("matched");
        receive_one(DEVICE, LARGE, 0, TAG, WORLD);
        receive_one(DEVICE, 0, 0, TAG, WORLD);
        MPI_Send(NULL, 0, MPI_BYTE, 0, TAG, WORLD);
        give_sign("overtaken");
    } else {
        await_sign("matched");
        send_one(DEVICE, LARGE, 1, TAG, WORLD);
        send_one(DEVICE, 0, 1, TAG, WORLD);
        MPI_Recv(NULL, 0, MPI_BYTE, 1, TAG, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CONSUME(&host, rank ? BYTES : 0, 2);
}

/* The least of several rounds, in seconds of this thread's time on a core. */
static double cost_of_host_messages(void)
{
    double least = 1e9;
    for (int round = 0; round < 10; round++) {
        const double began = seconds_of_cpu(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0, in, done; i < 1000; i++) {
            MPI_Request request;
            MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
            MPI_Send(&i, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
            do
                MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            while (!done);
        }
        const double seconds = seconds_of_cpu(CLOCK_THREAD_CPUTIME_ID) - began;
        least = seconds < least ? seconds : least;
    }
    return least;
}

/* On one rank. A header that nothing has received yet sets gpupath looking for its receive. */
static void idle_wildcards(void)
{
    enum { RECEIVES = 3000 };
    static MPI_Request requests[RECEIVES + 1];
    static int boxes[RECEIVES];
    MPI_Isend(NULL, 0, MPI_INT, 0, RECEIVES, WORLD, &requests[RECEIVES]);
    MPI_Probe(0, RECEIVES, WORLD, MPI_STATUS_IGNORE);
    const double alone = cost_of_host_messages();
    for (int i = 0; i < RECEIVES; i++)
        MPI_Irecv(&boxes[i], 1, MPI_INT, MPI_ANY_SOURCE, i, WORLD, &requests[i]);
    const double beside = cost_of_host_messages();
    printf("%.2f us alone, %.2f beside idle receives\n", alone * 1e3, beside * 1e3);
    CHECK(!ON_OPEN_MPI || beside < 5 * alone); /* MPICH itself searches them all */
    MPI_Recv(NULL, 0, MPI_INT, 0, RECEIVES, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < RECEIVES; i++)
        MPI_Cancel(&requests[i]);
    MPI_Waitall(RECEIVES + 1, requests, MPI_STATUSES_IGNORE);
}

static void *listen_for_word(void *word)
{
    MPI_Recv(word, 1, MPI_INT, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    return NULL;
}

/* On one rank, with --threads. */
static void idle_listener(void)
{
    pthread_t listener;
    int word = 0;
    const double alone = cost_of_host_messages();
    EQUAL(pthread_create(&listener, NULL, listen_for_word, &word), 0);
    pause_ms(100);
    const double beside = cost_of_host_messages();
    printf("%.2f us alone, %.2f beside a listener\n", alone * 1e3, beside * 1e3);
    CHECK(beside < 2 * alone);
    MPI_Send(&(int){7}, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
    pthread_join(listener, NULL);
    EQUAL(word, 7);
}

const test_case_t overlap_cases[] = {
    {"sender-is-away", sender_is_away},
    {"first-exchange-while-away", first_exchange_while_away},
    {"sender-has-backlog", sender_has_backlog},
    {"receiver-is-away", receiver_is_away},
    {"sleeper-uses-no-core", sleeper_uses_no_core},
    {"sender-polls-a-window", sender_polls_a_window},
    {"kernel-awaits-messages", kernel_awaits_messages},
    {"sender-is-in-a-fence", sender_is_in_a_fence},
    {"kernel-precedes-receive", kernel_precedes_receive},
    {"first-message-unattended", first_message_unattended},
    {"first-message-beside-kernel", first_message_beside_kernel},
    {"freed-beside-endless-kernels", freed_beside_endless_kernels},
    {"pool-beside-default-stream", pool_beside_default_stream},
    {"few-copies-wait-for-cores", few_copies_wait_for_cores},
    {"calls-return-at-once", calls_return_at_once},
    {"messages-pass-waves", messages_pass_waves},
    {"behind-a-busy-match", behind_a_busy_match},
    {"idle-wildcards", idle_wildcards},
    {"idle-listener", idle_listener},
    {0},
};
