/* <gpupath.h>'s transfers and regions, on two ranks.
 *
 *   api [--threads] NAME... */
#include "support.h"

#include <gpupath.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) succeeds(__LINE__, call)
#define FAILS(call, status, phrase) \
    (EQUAL(call, status), CHECK(strstr(gpupath_last_error(), phrase)))
#define IS(text, wanted) CHECK((text) && strcmp(text, wanted) == 0)
#define RECEIPT          ((gpupath_receipt_t){.size = sizeof(gpupath_receipt_t)})

static void succeeds(int line, gpupath_status_t status)
{
    if (status != GPUPATH_OK)
        fail(__FILE__, line, "%s", gpupath_last_error());
}

static gpupath_message_t message(gpupath_op_t op, const buffer_t *b, int peer, int tag,
                                 gpupath_receipt_t *receipt)
{
    return (gpupath_message_t){
        sizeof(gpupath_message_t), op, b->data, (int64_t)b->bytes, MPI_BYTE, peer, tag, receipt};
}

static cudaStream_t new_stream(void)
{
    cudaStream_t stream;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

/* Prints each receipt, for the script to hold against the file's. */
static void pass(MPI_Comm comm, memory_t memory, size_t bytes, int tag)
{
    int me;
    gpupath_receipt_t r = RECEIPT;
    MPI_Comm_rank(comm, &me);
    buffer_t b = me == 0 ? filled(memory, bytes, (unsigned)tag) : buffer(memory, bytes + 9);
    OK(me == 0 ? gpupath_send(b.data, (int64_t)bytes, MPI_BYTE, 1, tag, comm, &r)
               : gpupath_recv(b.data, (int64_t)b.bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
                              &r));
    CONSUME(&b, bytes, (unsigned)tag);
    CHECK(r.status == GPUPATH_OK && r.peer == 1 - me && r.tag == tag && r.bytes == bytes);
    printf("{\"rank\":%d,\"tag\":%d,\"path\":\"%s\",\"link\":\"%s\",\"reason_code\":\"%s\","
           "\"memory\":\"%s\",\"timing\":\"%s\",\"start_us\":%.3f,\"move_us\":%.3f,\"simulated\":%"
           "s}\n",
           rank, tag, r.path, r.link, r.reason_code, r.memory, r.timing, r.start_us, r.move_us,
           r.simulated ? "true" : "false");
    fflush(stdout);
}

static void receipts(void)
{
    MPI_Comm reversed;
    pass(WORLD, DEVICE, LARGE, 1);
    pass(WORLD, DEVICE, SMALL, 2);
    pass(WORLD, PAGEABLE, LARGE, 3);
    pass(WORLD, MANAGED, LARGE, 4);
    pass(WORLD, DEVICE, 0, 5);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    OK(gpupath_comm_attach(reversed));
    pass(reversed, DEVICE, LARGE, 6);
    MPI_Comm_free(&reversed);
}

static void exchange(void)
{
    gpupath_receipt_t nobody = RECEIPT;
    buffer_t out = filled(DEVICE, 2 * (size_t)MiB, (unsigned)rank), in = buffer(DEVICE, out.bytes);
    const gpupath_message_t all[] = {message(GPUPATH_SEND, &out, 1 - rank, 0, NULL),
                                     message(GPUPATH_RECV, &in, 1 - rank, 0, NULL),
                                     message(GPUPATH_RECV, &out, MPI_PROC_NULL, 0, &nobody)};
    OK(gpupath_exchange(all, COUNT(all), WORLD));
    OK(gpupath_exchange(NULL, 0, WORLD));
    CHECK(nobody.peer == MPI_PROC_NULL && !nobody.bytes && !nobody.path);
    CONSUME(&in, in.bytes, (unsigned)(1 - rank));
    release(&out);
}

/* Rank 1 has more to answer than the way back holds, and then leaves gpupath. */
static void many_at_once(void)
{
    enum { MESSAGES = 3000, BYTES = 20 * KiB };
    static gpupath_message_t all[MESSAGES];
    buffer_t b = rank ? buffer(DEVICE, (size_t)MESSAGES * BYTES)
                      : filled(DEVICE, (size_t)MESSAGES * BYTES, 1);
    for (size_t i = 0; i < MESSAGES; i++)
        all[i] =
            message(rank ? GPUPATH_RECV : GPUPATH_SEND,
                    &(buffer_t){.data = b.data + i * BYTES, .bytes = BYTES}, 1 - rank, 0, NULL);
    for (int round = 0; round < 4; round++) {
        OK(gpupath_exchange(all, MESSAGES, WORLD));
        MPI_Barrier(WORLD);
    }
    CONSUME(&b, b.bytes, 1);
}

/* As a program built with a later header would have them. */
static void longer_structs(void)
{
    struct {
        gpupath_receipt_t known;
        long later;
    } receipt = {{.size = sizeof receipt}, 7};
    struct {
        gpupath_message_t known;
        long later;
    } all[2];
    buffer_t out = filled(DEVICE, SMALL, 1), in = buffer(DEVICE, SMALL);
    all[0].known = message(GPUPATH_RECV, &in, rank, 0, &receipt.known);
    all[1].known = message(GPUPATH_SEND, &out, rank, 0, NULL);
    all[0].known.size = all[1].known.size = sizeof *all;
    OK(gpupath_exchange(&all->known, 2, WORLD));
    CHECK(receipt.known.size == sizeof receipt && receipt.known.bytes == SMALL && !receipt.later);
    CONSUME(&in, SMALL, 1);
    release(&out);
}

/* None of these may run the error handler, which is the fatal one. */
static void mistakes(void)
{
    const gpupath_status_t bad = GPUPATH_ERR_INVALID;
    gpupath_receipt_t r = {0};
    buffer_t b = filled(DEVICE, LARGE, 1);
    FAILS(gpupath_send(b.data, 1, MPI_BYTE, 7, 0, WORLD, NULL), bad,
          "gpupath_send: the communicator has no rank 7");
    FAILS(gpupath_recv(b.data, -1, MPI_BYTE, 0, 0, WORLD, NULL), bad, "the count is -1");
    FAILS(gpupath_send(b.data, 1, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, NULL), bad, "tag");
    FAILS(gpupath_send(b.data, 1, MPI_DATATYPE_NULL, 0, 0, WORLD, NULL), bad, "datatype");
    FAILS(gpupath_send(b.data, 1, MPI_BYTE, 0, 0, MPI_COMM_NULL, NULL), bad, "null");
    FAILS(gpupath_send(NULL, 1, MPI_BYTE, 0, 0, WORLD, NULL), bad, "the buffer is NULL");
    FAILS(gpupath_send(b.data, 1, MPI_BYTE, 0, 0, WORLD, &r), bad, "the receipt's size is 0");
    FAILS(gpupath_exchange(NULL, 1, WORLD), bad, "NULL");
    FAILS(gpupath_comm_attach(MPI_COMM_NULL), bad, "null");
    const gpupath_message_t half_right[] = {message(GPUPATH_SEND, &b, 1 - rank, 0, NULL),
                                            message((gpupath_op_t)0, &b, 1 - rank, 0, NULL)};
    FAILS(gpupath_exchange(half_right, 2, WORLD), bad, "op is 0");

    r = RECEIPT;
    buffer_t in = buffer(DEVICE, SMALL);
    if (rank == 0) {
        OK(gpupath_send(b.data, LARGE, MPI_BYTE, 1, 1, WORLD, &r));
    } else {
        FAILS(gpupath_recv(in.data, SMALL, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &r),
              GPUPATH_ERR_TRUNCATED, "sent 307201 bytes to a buffer of 1000");
        CHECK(r.status == GPUPATH_ERR_TRUNCATED && r.tag == 1);
        EXPECT(&in, SMALL, 1);
    }
    EQUAL(r.bytes, SMALL);
    release(&in);
    release(&b);
}

static void plain_message(int tag)
{
    (rank == 0 ? send_one : receive_one)(DEVICE, SMALL, 1 - rank, tag, WORLD);
}

static void *in_no_region(void *unused)
{
    choose_gpu();
    plain_message(5);
    return unused;
}

/* Needs --threads, and the interposer. */
static void regions(void)
{
    char name[300];
    pthread_t thread;
    plain_message(0);
    OK(gpupath_region_begin("solve"));
    plain_message(1);
    OK(gpupath_region_begin("=halo <b>\"x\""));
    plain_message(2);
    OK(gpupath_region_end());
    FAILS(gpupath_region_begin(memset(name, 'x', 299 + (name[299] = 0))), GPUPATH_ERR_INVALID,
          "longer");
    plain_message(3);
    OK(gpupath_region_end());
    buffer_t b = buffer_at(DEVICE, 8, 0);
    MPI_Allreduce(MPI_IN_PLACE, b.data, 1, MPI_INT, MPI_MAX, WORLD);
    release(&b);
    EQUAL(pthread_create(&thread, NULL, in_no_region, NULL), 0);
    pthread_join(thread, NULL);
    OK(gpupath_region_end());
    plain_message(6);
    FAILS(gpupath_region_end(), GPUPATH_ERR_INVALID, "in no region");
    int made = 0;
    for (; snprintf(name, sizeof name, "%d", made), !gpupath_region_begin(name); made++)
        OK(gpupath_region_end());
    EQUAL(made, 4096 - 2);
    OK(gpupath_region_end());
}

/* Each buffer is written just before its message, and again or read just after. */
static void stream_order(void)
{
    cudaStream_t stream = new_stream();
    gpupath_receipt_t r = RECEIPT;
    buffer_t b = buffer(DEVICE, LARGE), before = filled(DEVICE, LARGE, (unsigned)rank);
    buffer_t after = buffer(DEVICE, LARGE);
    delay_stream(stream, 100 + 100 * rank);
    CUDA(cudaMemcpyAsync(b.data, before.data, LARGE, cudaMemcpyDefault, stream));
    OK(rank == 0 ? gpupath_stream_send(b.data, LARGE, MPI_BYTE, 1, 3, WORLD, stream, &r)
                 : gpupath_stream_recv(b.data, LARGE, MPI_BYTE, 0, 3, WORLD, stream, &r));
    CUDA(cudaMemcpyAsync(after.data, b.data, LARGE, cudaMemcpyDefault, stream));
    CUDA(cudaMemsetAsync(b.data, 0, LARGE, stream));
    CUDA(cudaStreamSynchronize(stream));
    CHECK(r.status == GPUPATH_OK && r.bytes == LARGE && r.peer == 1 - rank && r.tag == 3);
    IS(r.reason_code, "stream_ordered");
    IS(r.memory, "device");
    CONSUME(&after, LARGE, 0);
    release(&before);
    release(&b);
}

/* Rank 0 sends only once rank 1 has come back from queueing every receive. Meanwhile rank 1 frees
 * memory, which waits for its stream, and is told to unmap some. */
static void stream_does_not_block(void)
{
    enum { MESSAGES = 50 };
    cudaStream_t stream = new_stream();
    buffer_t all[MESSAGES], spare = buffer(DEVICE, 4 * (size_t)MiB);
    move(&spare, LARGE, 77);
    for (unsigned i = 0; i < MESSAGES; i++)
        all[i] = rank ? buffer(DEVICE, 1 + 9000 * i) : filled(DEVICE, 1 + 9000 * i, i);
    for (buffer_t *b = all; rank == 1 && b < all + MESSAGES; b++)
        OK(gpupath_stream_recv(b->data, (int64_t)b->bytes, MPI_BYTE, 0, 0, WORLD, stream, NULL));
    CHECK(rank == 0 || cudaStreamQuery(stream) == cudaErrorNotReady);
    MPI_Barrier(WORLD);
    release(&spare);
    for (buffer_t *b = all; rank == 0 && b < all + MESSAGES; b++)
        MPI_Send(b->data, (int)b->bytes, MPI_BYTE, 1, 0, WORLD);
    CUDA(cudaStreamSynchronize(stream));
    for (unsigned i = 0; i < MESSAGES; i++)
        CONSUME(&all[i], all[i].bytes, i);
}

/* To a plain receive, shorter than the buffer, empty, and from each kind of memory. */
static void stream_sizes(void)
{
    static const size_t sizes[] = {0, 1, 31, SMALL, LARGE, 5 * MiB};
    cudaStream_t stream = new_stream();
    for (int i = 0; i < 18; i++) {
        size_t bytes = sizes[i % COUNT(sizes)];
        memory_t memory = (memory_t[]){DEVICE, POOL, MANAGED}[i / COUNT(sizes)];
        gpupath_receipt_t r = RECEIPT;
        buffer_t b =
            rank ? buffer_at(memory, bytes + 64, i % 2) : filled(memory, bytes, (unsigned)i);
        if (rank == 0) {
            OK(gpupath_stream_send(b.data, (int64_t)bytes, MPI_BYTE, 1, i, WORLD, stream, NULL));
            OK(gpupath_stream_send(b.data, (int64_t)bytes, MPI_BYTE, 1, i, WORLD, stream, &r));
        } else {
            receive_one(DEVICE, (int)bytes, 0, i, WORLD);
            OK(gpupath_stream_recv(b.data, (int64_t)b.bytes, MPI_BYTE, MPI_ANY_SOURCE, i, WORLD,
                                   stream, &r));
        }
        CUDA(cudaStreamSynchronize(stream));
        EQUAL(r.bytes, (long long)bytes);
        CONSUME(&b, bytes, (unsigned)i);
    }
}

/* There and back through a type with a long table. It and the communicator are freed at once. */
static void stream_datatype(void)
{
    enum { BLOCKS = 200 };
    int lengths[BLOCKS], places[BLOCKS], bytes = 0;
    MPI_Datatype type;
    MPI_Comm comm;
    for (int i = BLOCKS - 1; i >= 0; bytes += lengths[i--])
        lengths[i] = 1 + i * i % 23, places[i] = bytes;
    MPI_Type_indexed(BLOCKS, lengths, places, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Comm_dup(WORLD, &comm);
    cudaStream_t stream = new_stream();
    buffer_t out = filled(DEVICE, (size_t)bytes, (unsigned)rank);
    buffer_t packed = buffer(DEVICE, out.bytes), in = buffer(DEVICE, out.bytes);
    gpupath_message_t there[] = {message(GPUPATH_SEND, &out, 1 - rank, 0, NULL),
                                 message(GPUPATH_RECV, &packed, 1 - rank, 0, NULL)};
    gpupath_message_t back[] = {message(GPUPATH_SEND, &packed, 1 - rank, 0, NULL),
                                message(GPUPATH_RECV, &in, 1 - rank, 0, NULL)};
    there[0].type = back[1].type = type;
    there[0].count = back[1].count = 1;
    pause_ms(100 * rank);
    OK(gpupath_stream_exchange(there, 2, comm, stream));
    OK(gpupath_stream_exchange(back, 2, comm, stream));
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    CUDA(cudaStreamSynchronize(stream));
    CONSUME(&in, in.bytes, (unsigned)rank);
    release(&packed);
    release(&out);
}

static void *bounce_on_own_stream(void *tag)
{
    choose_gpu();
    cudaStream_t stream = new_stream();
    buffer_t *b = tag, *other = b + 1;
    for (int round = 0; round < 200; round++) {
        const gpupath_message_t swap[] = {
            message(GPUPATH_RECV, round % 2 ? b : other, 1 - rank, (int)b->bytes, NULL),
            message(GPUPATH_SEND, round % 2 ? other : b, 1 - rank, (int)b->bytes, NULL)};
        OK(gpupath_stream_exchange(swap, 2, WORLD, stream));
        if (round + 1 < 200)
            CUDA(cudaMemsetAsync(swap[1].buffer, 0, b->bytes, stream));
    }
    CUDA(cudaStreamSynchronize(stream));
    return NULL;
}

static void stream_threads(void)
{
    pthread_t threads[2];
    buffer_t pairs[COUNT(threads)][2];
    for (unsigned i = 0; i < COUNT(threads); i++) {
        pairs[i][0] = filled(DEVICE, SMALL + 20000 * i, 2 * i + (unsigned)rank);
        pairs[i][1] = buffer(DEVICE, pairs[i][0].bytes);
    }
    for (size_t i = 0; i < COUNT(threads); i++)
        EQUAL(pthread_create(&threads[i], NULL, bounce_on_own_stream, pairs[i]), 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        pthread_join(threads[i], NULL);
    for (unsigned i = 0; i < COUNT(threads); i++) {
        CONSUME(&pairs[i][0], pairs[i][0].bytes, 2 * i + (unsigned)rank);
        release(&pairs[i][1]);
    }
}

static void stream_truncation(void)
{
    cudaStream_t stream = new_stream();
    gpupath_receipt_t r = RECEIPT;
    buffer_t in = buffer(DEVICE, SMALL);
    if (!getenv("FATAL"))
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    FAILS(gpupath_stream_recv(&r, 1, MPI_BYTE, 0, 0, WORLD, stream, NULL), GPUPATH_ERR_INVALID,
          "not memory of the stream's GPU");
    if (rank == 0) {
        send_one(DEVICE, LARGE, 1, 4, WORLD);
    } else {
        OK(gpupath_stream_recv(in.data, SMALL, MPI_BYTE, 0, 4, WORLD, stream, &r));
        CUDA(cudaStreamSynchronize(stream));
        EQUAL(r.status, GPUPATH_ERR_TRUNCATED);
        EXPECT(&in, SMALL, 4);
    }
    release(&in);
}

/* MPI_Finalize must wait for it. */
static void stream_left_running(void)
{
    buffer_t b = filled(DEVICE, LARGE, 8);
    cudaStream_t stream = new_stream();
    pause_ms(200 * rank);
    if (rank == 0)
        OK(gpupath_stream_send(b.data, LARGE, MPI_BYTE, 1, 8, WORLD, stream, NULL));
    else
        receive_one(DEVICE, LARGE, 0, 8, WORLD);
}

static void stream_then_reset(void)
{
    MPI_Comm comm;
    for (int round = 0; round < 3; round++) {
        cudaStream_t stream = new_stream();
        buffer_t b = rank ? buffer(DEVICE, LARGE) : filled(DEVICE, LARGE, 9);
        MPI_Comm_dup(WORLD, &comm);
        OK(gpupath_comm_attach(comm));
        pause_ms(30 * !rank); /* the thread that serves streams grows drowsy */
        gpupath_message_t m = message(rank ? GPUPATH_RECV : GPUPATH_SEND, &b, 1 - rank, 9, NULL);
        OK(gpupath_stream_exchange(&m, 1, comm, stream));
        CUDA(cudaStreamSynchronize(stream));
        MPI_Comm_free(&comm);
        if (round == 0)
            CONSUME(&b, LARGE, 9);
        CUDA(cudaDeviceReset());
    }
}

/* On the simulator, which fails rank 1's launch, or its stream. */
static void stream_broken(void)
{
    static gpupath_receipt_t r = {.size = sizeof r};
    cudaStream_t stream = new_stream();
    buffer_t b = buffer(DEVICE, LARGE);
    if (rank == 0) {
        pause_ms(200);
        send_one(DEVICE, LARGE, 1, 5, WORLD);
    } else if (gpupath_stream_recv(b.data, LARGE, MPI_BYTE, 0, 5, WORLD, stream, &r)) {
        CUDA(cudaStreamSynchronize(stream));
        CHECK(r.status == GPUPATH_ERR_CUDA && r.cuda_error && !r.bytes && !r.path);
    } else {
        EQUAL(r.status, GPUPATH_ERR_UNAVAILABLE);
    }
}

static void stream_needs_threads(void)
{
    int level;
    MPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE)
        FAILS(gpupath_stream_send(NULL, 0, MPI_BYTE, 0, 0, WORLD, NULL, NULL),
              GPUPATH_ERR_UNAVAILABLE, "needs MPI_THREAD_MULTIPLE");
}

static void stream_captured(void)
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    bool real = cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess;
    FAILS(gpupath_stream_send(NULL, 0, MPI_BYTE, 0, 0, WORLD, stream, NULL), GPUPATH_ERR_INVALID,
          "cannot be captured");
    CHECK(!real || cudaStreamEndCapture(stream, &graph) == cudaSuccess);
}

/* Without the interposer. */
static void to_plain_receive(size_t bytes)
{
    buffer_t b = rank == 0 ? filled(DEVICE, bytes, 1) : buffer(PAGEABLE, bytes);
    if (rank == 0)
        OK(gpupath_send(b.data, (int)bytes, MPI_BYTE, 1, 1, WORLD, NULL));
    else
        MPI_Recv(b.data, (int)bytes, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    if (bytes > SMALL)
        MPI_Barrier(WORLD);
    CONSUME(&b, bytes, 1);
}

static void small_to_plain_receive(void)
{
    to_plain_receive(SMALL);
}

static void large_to_plain_receive(void)
{
    to_plain_receive(LARGE);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {{"receipts", receipts},
                                        {"exchange", exchange},
                                        {"many-at-once", many_at_once},
                                        {"longer-structs", longer_structs},
                                        {"mistakes", mistakes},
                                        {"regions", regions},
                                        {"small-to-plain-receive", small_to_plain_receive},
                                        {"large-to-plain-receive", large_to_plain_receive},
                                        {"stream-order", stream_order},
                                        {"stream-does-not-block", stream_does_not_block},
                                        {"stream-sizes", stream_sizes},
                                        {"stream-datatype", stream_datatype},
                                        {"stream-threads", stream_threads},
                                        {"stream-truncation", stream_truncation},
                                        {"stream-left-running", stream_left_running},
                                        {"stream-then-reset", stream_then_reset},
                                        {"stream-broken", stream_broken},
                                        {"stream-needs-threads", stream_needs_threads},
                                        {"stream-captured", stream_captured},
                                        {0}};
    bool threads = argc > 1 && strcmp(argv[1], "--threads") == 0;
    FAILS(gpupath_init(), GPUPATH_ERR_UNAVAILABLE, "after MPI_Init");
    FAILS(gpupath_exchange(NULL, 0, WORLD), GPUPATH_ERR_UNAVAILABLE, "not running");
    start(threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    OK(gpupath_init());
    choose_gpu();
    for (int i = 1 + threads; i < argc; i++)
        case_named(cases, argv[i])->run();
    MPI_Finalize();
    FAILS(gpupath_init(), GPUPATH_ERR_UNAVAILABLE, "before MPI_Finalize");
    return 0;
}
