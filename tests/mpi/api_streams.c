/* The cases of `api` for stream-ordered transfers. */
#include "api.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static cudaStream_t new_stream(void)
{
    cudaStream_t stream;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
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

static bool went_by_peer_copy(const gpupath_receipt_t *r)
{
    return r->path && !strcmp(r->path, "peer");
}

/* Exchanges messages of tag 0 until each rank has mapped the other's outbox, if it can. On a busy
 * host the GPU may seem stalled, which puts that off. Both ranks see the same two paths. */
static void open_outboxes(cudaStream_t stream, size_t bytes)
{
    enum { MOST_ROUNDS = 30 };
    gpupath_receipt_t sent = RECEIPT, received = RECEIPT;
    buffer_t out = filled(DEVICE, bytes, (unsigned)rank), in = buffer(DEVICE, bytes);
    const gpupath_message_t swap[] = {message(GPUPATH_RECV, &in, 1 - rank, 0, &received),
                                      message(GPUPATH_SEND, &out, 1 - rank, 0, &sent)};
    for (int round = 0; round < MOST_ROUNDS; round++) {
        OK(gpupath_stream_exchange(swap, 2, WORLD, stream));
        CUDA(cudaStreamSynchronize(stream));
        if (went_by_peer_copy(&sent) && went_by_peer_copy(&received))
            break;
        pause_ms(round);
    }
    CONSUME(&in, bytes, (unsigned)(1 - rank));
    release(&out);
}

/* Rank 1 maps the outbox as it posts its second receive, while rank 0 is in no call. */
static void stream_mapped_meanwhile(void)
{
    cudaStream_t stream = new_stream();
    for (int tag = 0; tag < 2; tag++) {
        buffer_t b = rank ? buffer(DEVICE, LARGE) : filled(DEVICE, LARGE, (unsigned)tag);
        const char *posted = tag ? "second" : "first";
        if (rank == 0) {
            await_sign(posted);
            OK(gpupath_stream_send(b.data, LARGE, MPI_BYTE, 1, tag, WORLD, stream, NULL));
        } else {
            OK(gpupath_stream_recv(b.data, LARGE, MPI_BYTE, 0, tag, WORLD, stream, NULL));
            give_sign(posted);
        }
        CUDA(cudaStreamSynchronize(stream));
        CONSUME(&b, LARGE, (unsigned)tag);
        let_ranks_settle();
        /* Until rank 1's stream no longer counts as held, and rank 0 has left MPI. */
        pause_ms(300 * rank);
    }
}

/* One way, all queued at once, from one buffer that the stream keeps refilling. */
static void stream_pipeline(void)
{
    enum { MESSAGES = 12 };
    cudaStream_t stream = new_stream();
    buffer_t all[MESSAGES], b = buffer(DEVICE, LARGE);
    open_outboxes(stream, LARGE);
    for (unsigned i = 0; i < MESSAGES; i++)
        all[i] = rank ? buffer(DEVICE, LARGE) : filled(DEVICE, LARGE, i);
    for (unsigned i = 0; i < MESSAGES; i++) {
        if (rank == 0) {
            CUDA(cudaMemcpyAsync(b.data, all[i].data, LARGE, cudaMemcpyDefault, stream));
            OK(gpupath_stream_send(b.data, LARGE, MPI_BYTE, 1, 1, WORLD, stream, NULL));
        } else {
            OK(gpupath_stream_recv(all[i].data, LARGE, MPI_BYTE, 0, 1, WORLD, stream, NULL));
        }
    }
    CUDA(cudaStreamSynchronize(stream));
    for (unsigned i = 0; i < MESSAGES; i++)
        CONSUME(&all[i], LARGE, i);
    release(&b);
}

/* More small sends than an outbox has halves, before any is received. */
static void stream_runs_ahead(void)
{
    enum { MESSAGES = 6 };
    cudaStream_t stream = new_stream();
    open_outboxes(stream, LARGE);
    /* Rank 1 gives the outbox back a little after its stream has passed. */
    pause_ms(300);
    get_acquainted(LARGE);
    for (int tag = 1; tag <= MESSAGES && rank == 0; tag++) {
        buffer_t b = filled(DEVICE, SMALL, (unsigned)tag);
        OK(gpupath_stream_send(b.data, SMALL, MPI_BYTE, 1, tag, WORLD, stream, NULL));
        release(&b);
    }
    MPI_Barrier(WORLD);
    for (int tag = MESSAGES; tag >= 1 && rank == 1; tag--)
        receive_one(DEVICE, SMALL, 0, tag, WORLD);
}

/* The sender frees its buffer at once, and so can start no copy until the message has gone. The
 * last receive comes after a device reset. */
static void stream_to_plain_receives(void)
{
    const memory_t kinds[] = {PAGEABLE, PINNED, DEVICE, POOL, MANAGED, PAGEABLE};
    cudaStream_t stream = new_stream();
    open_outboxes(stream, LARGE);
    for (int tag = 1; tag <= (int)COUNT(kinds); tag++) {
        const char sign[] = {'r', (char)('0' + tag), '\0'};
        if (rank == 0) {
            buffer_t b = filled(DEVICE, LARGE, (unsigned)tag);
            OK(gpupath_stream_send(b.data, LARGE, MPI_BYTE, 1, tag, WORLD, stream, NULL));
            release(&b);
            await_sign(sign);
        } else {
            if (tag == (int)COUNT(kinds))
                CUDA(cudaDeviceReset());
            receive_one(kinds[tag - 1], LARGE, 0, tag, WORLD);
            give_sign(sign);
        }
    }
}

/* Rank 1 holds STREAMS streams, for messages that follow its plain calls. */
static void streams_beside_plain_calls(void)
{
    enum { MOST = 32, INTS = 64 * KiB };
    const char *asked = getenv("STREAMS");
    const int streams = asked ? (int)strtol(asked, NULL, 10) : MOST;
    MPI_Datatype gaps;
    MPI_Type_vector(100, 1, 2, MPI_INT, &gaps);
    MPI_Type_commit(&gaps);
    buffer_t late[MOST], pool = rank ? filled(POOL, LARGE, 7) : buffer(DEVICE, LARGE);
    buffer_t plain = rank ? buffer(DEVICE, LARGE) : filled(DEVICE, LARGE, 8);
    int *numbers = new_counting(INTS, rank);
    cudaStream_t held[MOST];
    for (int i = 0; i < streams; i++) {
        late[i] = rank ? buffer(DEVICE, SMALL) : filled(DEVICE, SMALL, (unsigned)i);
        held[i] = new_stream();
    }
    for (int i = 0; i < streams && rank == 1; i++)
        OK(gpupath_stream_recv(late[i].data, SMALL, MPI_BYTE, 0, 100 + i, WORLD, held[i], NULL));
    MPI_Sendrecv((rank ? pool : plain).data, LARGE, MPI_BYTE, 1 - rank, 1,
                 (rank ? plain : pool).data, LARGE, MPI_BYTE, 1 - rank, 1, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, numbers, INTS, MPI_INT, MPI_SUM, WORLD);
    MPI_Sendrecv_replace(numbers, 1, gaps, 1 - rank, 2, 1 - rank, 2, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < streams && rank == 0; i++)
        MPI_Send(late[i].data, SMALL, MPI_BYTE, 1, 100 + i, WORLD);
    CUDA(cudaDeviceSynchronize());
    for (int i = 0; i < streams; i++)
        CONSUME(&late[i], SMALL, (unsigned)i);
    CONSUME(&pool, LARGE, 7);
    CONSUME(&plain, LARGE, 8);
    expect_counting(numbers, INTS, 1, 2);
    MPI_Type_free(&gaps);
}

/* On the simulator, where rank 1's stream faults. */
static void stream_never_starts(void)
{
    cudaStream_t stream = new_stream();
    buffer_t out = buffer(DEVICE, LARGE), in = buffer(DEVICE, LARGE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 1) {
        const gpupath_message_t both[] = {message(GPUPATH_RECV, &in, 0, 5, NULL),
                                          message(GPUPATH_SEND, &out, 0, 5, NULL)};
        OK(gpupath_stream_exchange(both, 2, WORLD, stream));
    } else {
        EQUAL(class_of(MPI_Recv(in.data, LARGE, MPI_BYTE, 1, 5, WORLD, MPI_STATUS_IGNORE)),
              MPI_ERR_OTHER);
        MPI_Send(out.data, LARGE, MPI_BYTE, 1, 5, WORLD);
    }
    MPI_Barrier(WORLD);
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

/* Rank 1 frees memory, which waits for its stream, while a plain receive of its own is matched. */
static void stream_beside_host_receive(void)
{
    cudaStream_t stream = new_stream();
    MPI_Request request;
    buffer_t first = rank ? buffer(PAGEABLE, LARGE) : filled(DEVICE, LARGE, 1);
    buffer_t second = rank ? buffer(DEVICE, LARGE) : filled(DEVICE, LARGE, 2);
    buffer_t spare = buffer(DEVICE, LARGE);
    open_outboxes(stream, LARGE);
    if (rank == 0) {
        pause_ms(300);
        OK(gpupath_stream_send(first.data, LARGE, MPI_BYTE, 1, 1, WORLD, stream, NULL));
        OK(gpupath_stream_send(second.data, LARGE, MPI_BYTE, 1, 2, WORLD, stream, NULL));
        release(&spare);
    } else {
        MPI_Irecv(first.data, LARGE, MPI_BYTE, 0, 1, WORLD, &request);
        OK(gpupath_stream_recv(second.data, LARGE, MPI_BYTE, 0, 2, WORLD, stream, NULL));
        release(&spare);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CONSUME(&first, LARGE, 1);
    CONSUME(&second, LARGE, 2);
}

const test_case_t stream_cases[] = {
    {"stream-order", stream_order},
    {"stream-does-not-block", stream_does_not_block},
    {"stream-sizes", stream_sizes},
    {"stream-datatype", stream_datatype},
    {"stream-threads", stream_threads},
    {"stream-truncation", stream_truncation},
    {"stream-left-running", stream_left_running},
    {"stream-then-reset", stream_then_reset},
    {"stream-broken", stream_broken},
    {"stream-mapped-meanwhile", stream_mapped_meanwhile},
    {"stream-pipeline", stream_pipeline},
    {"stream-runs-ahead", stream_runs_ahead},
    {"stream-to-plain-receives", stream_to_plain_receives},
    {"stream-beside-host-receive", stream_beside_host_receive},
    {"streams-beside-plain-calls", streams_beside_plain_calls},
    {"stream-never-starts", stream_never_starts},
    {"stream-needs-threads", stream_needs_threads},
    {"stream-captured", stream_captured},
    {0},
};
