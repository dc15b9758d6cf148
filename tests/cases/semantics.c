/* What MPI promises of a send and a receive. */
#include "tests/mpi/support.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const memory_t either[] = {PAGEABLE, DEVICE};
static const int sizes[] = {0, SMALL, LARGE};
static int errors_raised;

static void traffic(void)
{
    for (int tag = 0; tag < 6; tag++) {
        int bytes = tag ? 2 * MiB + tag : SMALL;
        if (rank == 0)
            send_one(DEVICE, bytes, 1, tag, WORLD);
        else if (rank == 1)
            receive_one(DEVICE, bytes, 0, tag, WORLD);
    }
}

static void all_pairs(void)
{
    for (int from = 0; from < ranks; from++) {
        for (int to = 0; to < ranks; to++) {
            if (rank == from && to != from)
                send_one(DEVICE, LARGE, to, from, WORLD);
            if (rank == to && to != from)
                receive_one(DEVICE, LARGE, from, from, WORLD);
        }
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature */
static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    errors_raised++;
}

static void truncate_one(MPI_Comm comm, memory_t from, memory_t to, int bytes, int room)
{
    if (rank == 0) {
        send_one(from, bytes, 1, 5, comm);
        send_one(from, bytes, 1, 5, comm);
        return;
    }
    buffer_t in = buffer(to, (size_t)room);
    errors_raised = 0;
    int code = MPI_Recv(in.data, room, MPI_BYTE, 0, 5, comm, MPI_STATUS_IGNORE);
    EQUAL(class_of(code), MPI_ERR_TRUNCATE);
    EQUAL(errors_raised, 1);
    /* What MPI leaves in the buffer is its own affair; what lies beyond is not. */
    if (from != DEVICE || getenv("MPI_GOES_FIRST"))
        fill(&in, (size_t)room, 5);
    CONSUME(&in, (size_t)room, 5);
    receive_one(to, bytes, 0, 5, comm); /* the next message is not disturbed */
}

static void truncation(void)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    if (!ON_OPEN_MPI) /* MPICH 4.0 raises a host message's error there */
        MPI_Comm_set_errhandler(WORLD, handler);
    for (size_t to = 0; to < COUNT(either); to++) {
        for (size_t size = 1; size < COUNT(sizes); size++) {
            truncate_one(comm, DEVICE, either[to], sizes[size], sizes[size] - 1);
            truncate_one(comm, DEVICE, either[to], sizes[size], 0);
        }
    }
    truncate_one(comm, PAGEABLE, DEVICE, SMALL, 10);
    /* Open MPI overruns this one. The guard page turns that away, but over TCP by a crash. */
    if (!getenv("OVER_TCP"))
        truncate_one(comm, PAGEABLE, DEVICE, 8 * MiB, 10);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);
}

/* Prints the state that the receipt is due. */
static void handled_host_truncation(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (rank == 0) {
        send_one(PAGEABLE, SMALL, 1, 5, WORLD);
    } else {
        buffer_t in = buffer(DEVICE, 10);
        errors_raised = 0;
        int code = MPI_Recv(in.data, 10, MPI_BYTE, 0, 5, WORLD, MPI_STATUS_IGNORE);
        EQUAL(class_of(code), MPI_ERR_TRUNCATE);
        EQUAL(errors_raised, 1);
        release(&in);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}

static void host_message_is_truncated(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int room = 10; room < 3 * MiB; room *= 8) {
        buffer_t in = buffer(DEVICE, (size_t)room);
        if (rank == 0)
            send_one(PAGEABLE, 32 * MiB, 1, 5, WORLD);
        else
            EQUAL(class_of(MPI_Recv(in.data, room, MPI_BYTE, 0, 5, WORLD, MPI_STATUS_IGNORE)),
                  MPI_ERR_TRUNCATE);
        release(&in);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void fatal_truncation(void)
{
    if (rank == 0)
        send_one(DEVICE, LARGE, 1, 0, WORLD);
    else
        receive_one(DEVICE, SMALL, 0, 0, WORLD);
}

/* Unsafe by the standard, and common. */
static void both_send_first(void)
{
    for (int tag = 0; tag < 20; tag++)
        send_one(DEVICE, tag * 100, 1 - rank, tag, WORLD);
    for (int tag = 19; tag >= 0; tag--)
        receive_one(either[tag % 2], tag * 100, 1 - rank, tag, WORLD);
}

static void synchronous_send_waits(void)
{
    for (size_t size = 0; size < COUNT(sizes); size++) {
        if (rank == 1) {
            MPI_Barrier(WORLD);
            receive_one(DEVICE, sizes[size], 0, 1, WORLD);
            continue;
        }
        MPI_Request request;
        buffer_t out = filled(DEVICE, (size_t)sizes[size], 1);
        MPI_Issend(out.data, sizes[size], MPI_BYTE, 1, 1, WORLD, &request);
        for (double until = MPI_Wtime() + 0.05; MPI_Wtime() < until;) {
            int done;
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            CHECK(!done);
        }
        MPI_Barrier(WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        release(&out);
    }
}

/* One side is stuck in a call that gpupath does not see, until the other's blocking call returns.
 */
static void progress_in_barrier(void)
{
    for (int i = 0; i < 8; i++) {
        int source = i & 2 ? MPI_ANY_SOURCE : 0;
        bool blocks = rank == i / 4;
        MPI_Request request = MPI_REQUEST_NULL;
        buffer_t b = rank == 0 ? filled(DEVICE, LARGE, 2) : buffer(either[i & 1], LARGE);
        if (rank == 0)
            MPI_Isend(b.data, LARGE, MPI_BYTE, 1, 2, WORLD, &request);
        else
            MPI_Irecv(b.data, LARGE, MPI_BYTE, source, 2, WORLD, &request);
        if (blocks)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CONSUME(&b, LARGE, 2);
    }
}

static void exchange(memory_t from, memory_t to, int bytes, int peer, MPI_Comm comm)
{
    MPI_Status status;
    buffer_t out = filled(from, (size_t)bytes, (unsigned)rank);
    buffer_t in = buffer(to, (size_t)bytes);
    MPI_Sendrecv(out.data, bytes, MPI_BYTE, peer, 3, in.data, bytes, MPI_BYTE, peer, MPI_ANY_TAG,
                 comm, &status);
    EQUAL(status.MPI_SOURCE, peer);
    EQUAL(bytes_in(&status), peer == MPI_PROC_NULL ? 0 : bytes);
    CONSUME(&in, (size_t)bytes_in(&status), (unsigned)(comm == WORLD ? peer : rank));
    release(&out);
}

static void sendrecv(void)
{
    for (size_t i = 0; i < 4 * COUNT(sizes); i++) {
        memory_t from = either[i & 1];
        memory_t to = either[i >> 1 & 1];
        exchange(from, to, sizes[i / 4], 1 - rank, WORLD);
        exchange(from, to, sizes[i / 4], rank, WORLD);
        exchange(from, to, sizes[i / 4], 0, MPI_COMM_SELF);
        exchange(from, to, sizes[i / 4], MPI_PROC_NULL, WORLD);
    }
}

static void sendrecv_replace(void)
{
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        MPI_Status status;
        int bytes = sizes[i / 2];
        buffer_t b =
            filled(either[(i + (size_t)rank * (i / 2)) % 2], (size_t)bytes, (unsigned)rank);
        MPI_Sendrecv_replace(b.data, bytes, MPI_BYTE, 1 - rank, 4, 1 - rank, 4, WORLD, &status);
        EQUAL(bytes_in(&status), bytes);
        CONSUME(&b, (size_t)bytes, (unsigned)(1 - rank));
    }
}

static void buffered_and_ready_sends(void)
{
    static char space[2 * (LARGE + MPI_BSEND_OVERHEAD)];
    for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
        int bytes = sizes[i / 2];
        buffer_t b =
            rank == 0 ? filled(either[i % 2], (size_t)bytes, 6) : buffer(DEVICE, (size_t)bytes);
        MPI_Request request = MPI_REQUEST_NULL;
        void *detached;
        int detached_bytes;
        MPI_Buffer_attach(space, sizeof space);
        if (rank == 0)
            MPI_Bsend(b.data, bytes, MPI_BYTE, 1, 7, WORLD);
        else
            MPI_Irecv(b.data, bytes, MPI_BYTE, 0, 6, WORLD, &request);
        MPI_Barrier(WORLD); /* the buffered send returned with no receive posted */
        if (rank == 0)
            MPI_Rsend(b.data, bytes, MPI_BYTE, 1, 6, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(&b, (size_t)bytes, 6);
        if (rank == 1) {
            wipe(&b);
            MPI_Recv(b.data, bytes, MPI_BYTE, 0, 7, WORLD, MPI_STATUS_IGNORE);
        }
        MPI_Buffer_detach(&detached, &detached_bytes);
        CONSUME(&b, (size_t)bytes, 6);
    }
}

/* Messages held by a probe can be received in any order, however long they are held. */
static void matched_probes(void)
{
    enum { HELD = 3 };
    buffer_t buffers[HELD];
    MPI_Request requests[HELD];
    MPI_Message messages[HELD];
    MPI_Status status;
    for (int i = 0; i < HELD; i++) {
        buffers[i] = buffer(DEVICE, (size_t)sizes[i]);
        if (rank == 0) {
            fill(&buffers[i], (size_t)sizes[i], (unsigned)i);
            MPI_Isend(buffers[i].data, sizes[i], MPI_BYTE, 1, 8, WORLD, &requests[i]);
        } else {
            MPI_Mprobe(MPI_ANY_SOURCE, 8, WORLD, &messages[i], &status);
            EQUAL(bytes_in(&status), sizes[i]);
        }
    }
    if (rank == 0)
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE); /* the small one needs no receive */
    MPI_Barrier(WORLD);
    for (int i = HELD - 1; i >= 0; i--) {
        if (rank == 0) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        } else {
            MPI_Mrecv(buffers[i].data, sizes[i], MPI_BYTE, &messages[i], &status);
            EQUAL(bytes_in(&status), sizes[i]);
            CHECK(messages[i] == MPI_MESSAGE_NULL && status.MPI_SOURCE == 0 && status.MPI_TAG == 8);
        }
        CONSUME(&buffers[i], (size_t)sizes[i], (unsigned)i);
    }
    MPI_Mprobe(MPI_PROC_NULL, 8, WORLD, &messages[0], &status);
    CHECK(messages[0] == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(NULL, 0, MPI_BYTE, &messages[0], &status);
    EQUAL(status.MPI_SOURCE, MPI_PROC_NULL);
}

/* The receipts should show tags 0 and 1 as waiting, and not as a slow path. */
static void late_ranks(void)
{
    traffic(); /* pays for setting up */
    for (int late = 0; late < 2; late++) {
        MPI_Barrier(WORLD);
        if (rank == late)
            pause_ms(400);
        if (rank == 0)
            send_one(DEVICE, MiB, 1, 100 + late, WORLD);
        else
            receive_one(DEVICE, MiB, 0, 100 + late, WORLD);
    }
}

typedef struct worker {
    pthread_t thread;
    int tag;
    buffer_t out, in;
} worker_t;

/* It makes no CUDA call, so it has no context, and must have none afterwards. */
static void *exchange_in_thread(void *argument)
{
    const worker_t *w = argument;
    for (int i = 0; i < 30; i++) {
        int bytes = i % 2 ? LARGE : SMALL;
        MPI_Request request;
        MPI_Message message;
        MPI_Status status;
        MPI_Isend(w->out.data, bytes, MPI_BYTE, 1 - rank, w->tag, WORLD, &request);
        if (i % 3) {
            MPI_Recv(w->in.data, LARGE, MPI_BYTE, MPI_ANY_SOURCE, w->tag, WORLD, &status);
        } else {
            MPI_Mprobe(1 - rank, w->tag, WORLD, &message, &status);
            MPI_Mrecv(w->in.data, LARGE, MPI_BYTE, &message, &status);
        }
        EQUAL(bytes_in(&status), bytes);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    void *context = argument;
    EQUAL(((int (*)(void **))driver_function("cuCtxGetCurrent"))(&context), 0);
    CHECK(context == NULL);
    return NULL;
}

static void threads(void)
{
    worker_t workers[6];
    for (int i = 0; i < (int)COUNT(workers); i++)
        workers[i] = (worker_t){.tag = i,
                                .out = filled(i % 3 ? DEVICE : POOL, LARGE, (unsigned)i),
                                .in = buffer(i % 4 ? DEVICE : PAGEABLE, LARGE)};
    for (worker_t *w = workers; w < workers + COUNT(workers); w++)
        EQUAL(pthread_create(&w->thread, NULL, exchange_in_thread, w), 0);
    for (worker_t *w = workers; w < workers + COUNT(workers); w++)
        pthread_join(w->thread, NULL);
    for (worker_t *w = workers; w < workers + COUNT(workers); w++) {
        CONSUME(&w->in, LARGE, (unsigned)w->tag);
        release(&w->out);
    }
}

/* Rank 1 never touches CUDA. */
static void rank_without_gpu(void)
{
    if (rank == 0)
        choose_gpu();
    for (size_t i = 0; i < 2 * COUNT(sizes); i++)
        (rank == (int)i % 2 ? send_one : receive_one)(rank ? PAGEABLE : DEVICE, sizes[i / 2],
                                                      1 - rank, (int)i, WORLD);
}

static int traffic_callback(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    traffic();
    return MPI_SUCCESS;
}

/* As libraries do, to clean up. */
static void traffic_in_finalize(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, traffic_callback, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void killed(void)
{
    MPI_Request request;
    traffic();
    MPI_Irecv(buffer(DEVICE, LARGE).data, LARGE, MPI_BYTE, 1 - rank, 77, WORLD, &request);
    MPI_Barrier(WORLD);
    raise(SIGKILL);
}

/* The message is waiting, so MPI may copy all of it inside the call that posts the receive. */
static void host_message_waits(void)
{
    buffer_t b = rank == 0 ? filled(PAGEABLE, 16 * MiB, 1) : buffer(PAGEABLE, 16 * MiB);
    if (rank == 0) {
        MPI_Send(b.data, 16 * MiB, MPI_BYTE, 1, 1, WORLD);
    } else {
        MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(b.data, 16 * MiB, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    }
    CONSUME(&b, 16 * MiB, 1);
}

const test_case_t semantics_cases[] = {
    {"host-message-waits", host_message_waits},
    {"traffic", traffic},
    {"all-pairs", all_pairs},
    {"truncation", truncation},
    {"handled-host-truncation", handled_host_truncation},
    {"host-message-is-truncated", host_message_is_truncated},
    {"fatal-truncation", fatal_truncation},
    {"both-send-first", both_send_first},
    {"synchronous-send-waits", synchronous_send_waits},
    {"progress-in-barrier", progress_in_barrier},
    {"sendrecv", sendrecv},
    {"sendrecv-replace", sendrecv_replace},
    {"buffered-and-ready-sends", buffered_and_ready_sends},
    {"matched-probes", matched_probes},
    {"late-ranks", late_ranks},
    {"threads", threads},
    {"rank-without-gpu", rank_without_gpu},
    {"traffic-in-finalize", traffic_in_finalize},
    {"killed", killed},
    {0},
};
