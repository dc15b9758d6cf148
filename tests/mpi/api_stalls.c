/* The cases of `api` for plain calls on rank 1, while its GPU is stalled behind a stream that waits
 * for rank 0's message. STALL says how: by "free", or by a kernel's "first-use". */
#include "api.h"

#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { AWAITED = 99, INTS = 64 * KiB, LONG_ENOUGH_MS = 150 };

typedef struct stall {
    cudaStream_t stream;
    buffer_t awaited, spare;
    CUmodule module;
} stall_t;

/* gpupath's own kernels stand for the program's. */
static CUmodule load_module(void)
{
    static char image[16 * MiB];
    CUmodule module = NULL;
    const char *path = getenv("KERNELS");
    FILE *file = path ? fopen(path, "rb") : NULL;
    CHECK(file && fread(image, 1, sizeof image, file) > 0 && fclose(file) == 0);
    EQUAL(DRIVER(cuModuleLoadData)(&module, image), CUDA_SUCCESS);
    return module;
}

static stall_t prepare_stall(void)
{
    const char *how = getenv("STALL");
    stall_t stall = {.awaited = rank ? buffer(DEVICE, LARGE) : filled(DEVICE, LARGE, AWAITED),
                     .spare = buffer(DEVICE, 4 * (size_t)MiB)};
    CHECK(how);
    CUDA(cudaStreamCreateWithFlags(&stall.stream, cudaStreamNonBlocking));
    stall.module = strcmp(how, "first-use") == 0 ? load_module() : NULL;
    return stall;
}

static void hold_stream(const stall_t *stall)
{
    OK(gpupath_stream_recv(stall->awaited.data, LARGE, MPI_BYTE, 0, AWAITED, WORLD, stall->stream,
                           NULL));
}

/* Freeing returns only once the stream has gone on. */
static void begin_stall(stall_t *stall)
{
    CUfunction function;
    hold_stream(stall);
    if (stall->module)
        EQUAL(DRIVER(cuModuleGetFunction)(&function, stall->module, "gpupath_pack"), CUDA_SUCCESS);
    else
        release(&stall->spare);
}

/* Rank 0 first leaves time for rank 1 to get stuck. */
static void end_stall(const stall_t *stall)
{
    for (int i = 0, found; i < LONG_ENOUGH_MS; i++, pause_ms(1))
        MPI_Iprobe(1, AWAITED, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Send(stall->awaited.data, LARGE, MPI_BYTE, 1, AWAITED, WORLD);
}

/* Each rank's part in one. */
static void go_through_stall(stall_t *stall)
{
    if (rank == 1)
        begin_stall(stall);
    else
        end_stall(stall);
}

static void check_stall(stall_t *stall)
{
    CUDA(cudaStreamSynchronize(stall->stream));
    CONSUME(&stall->awaited, LARGE, AWAITED);
    if (rank == 0 || stall->module)
        release(&stall->spare);
    MPI_Barrier(WORLD);
}

/* Rank 1's half is posted before the stall, and rank 0's during it. */
static void pending_message(bool inbound, memory_t there, memory_t here, int bytes, int tag)
{
    stall_t stall = prepare_stall();
    const bool sending = inbound == (rank == 0);
    const memory_t memory = rank ? here : there;
    buffer_t b =
        sending ? filled(memory, (size_t)bytes, (unsigned)tag) : buffer(memory, (size_t)bytes);
    MPI_Request request;
    MPI_Barrier(WORLD);
    pause_ms(rank ? 0 : LONG_ENOUGH_MS);
    if (sending)
        MPI_Isend(b.data, bytes, MPI_BYTE, 1 - rank, tag, WORLD, &request);
    else
        MPI_Irecv(b.data, bytes, MPI_BYTE, 1 - rank, tag, WORLD, &request);
    go_through_stall(&stall);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_stall(&stall);
    CONSUME(&b, b.bytes, (unsigned)tag);
}

static void stall_with_receives_pending(void)
{
    pending_message(true, DEVICE, DEVICE, LARGE, 1);
    pending_message(true, DEVICE, DEVICE, SMALL, 2);
    pending_message(true, PAGEABLE, DEVICE, SMALL, 3);
    pending_message(true, POOL, MANAGED, LARGE, 4);
}

static void stall_with_sends_pending(void)
{
    pending_message(false, PAGEABLE, DEVICE, LARGE, 1);
    pending_message(false, DEVICE, POOL, LARGE, 2);
    pending_message(false, DEVICE, DEVICE, LARGE, 3);
}

static void stall_with_collective_pending(void)
{
    for (int large = 0; large <= 1; large++) {
        const int count = large ? INTS : 2;
        stall_t stall = prepare_stall();
        int *numbers = new_counting(count, rank);
        MPI_Request request;
        MPI_Barrier(WORLD);
        pause_ms(rank ? 0 : LONG_ENOUGH_MS);
        MPI_Iallreduce(MPI_IN_PLACE, numbers, count, MPI_INT, MPI_SUM, WORLD, &request);
        go_through_stall(&stall);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        check_stall(&stall);
        expect_counting(numbers, count, 1, 2);
    }
}

static void small_send(int *numbers)
{
    if (rank == 1)
        MPI_Send(numbers, 2, MPI_INT, 0, 1, WORLD);
    else
        MPI_Recv(numbers, 2, MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
    expect_counting(numbers, 2, 1, 1);
}

static void small_allreduce(int *numbers)
{
    MPI_Allreduce(MPI_IN_PLACE, numbers, 2, MPI_INT, MPI_SUM, WORLD);
    expect_counting(numbers, 2, 1, 2);
}

static void allreduce_on_one_rank(int *numbers)
{
    MPI_Allreduce(MPI_IN_PLACE, numbers, 2, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    expect_counting(numbers, 2, rank, 1);
}

static void pack(int *numbers)
{
    int packed[2], at = 0;
    MPI_Pack(numbers, 2, MPI_INT, packed, sizeof packed, &at, WORLD);
    CHECK(packed[0] == rank && packed[1] == rank + 1);
}

/* Calls that wait for a copy. */
static void calls_during_stall(void)
{
    void (*const calls[])(int *) = {small_send, small_allreduce, allreduce_on_one_rank, pack};
    for (size_t i = 0; i < COUNT(calls); i++) {
        stall_t stall = prepare_stall();
        int *numbers = new_counting(2, rank);
        MPI_Barrier(WORLD);
        go_through_stall(&stall);
        calls[i](numbers);
        check_stall(&stall);
    }
}

static void *free_spare(void *stall)
{
    choose_gpu();
    release(&((stall_t *)stall)->spare);
    return NULL;
}

/* Another thread is freeing memory when the call is made. */
static void call_beside_freeing_thread(void)
{
    stall_t stall = prepare_stall();
    buffer_t b = rank ? filled(POOL, SMALL, 1) : buffer(DEVICE, SMALL);
    pthread_t thread;
    if (rank == 1) {
        hold_stream(&stall);
        EQUAL(pthread_create(&thread, NULL, free_spare, &stall), 0);
        pause_ms(LONG_ENOUGH_MS);
        give_sign("freeing");
        MPI_Send(b.data, SMALL, MPI_BYTE, 0, 1, WORLD);
        pthread_join(thread, NULL);
    } else {
        await_sign("freeing");
        end_stall(&stall);
        MPI_Recv(b.data, SMALL, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    }
    check_stall(&stall);
    CONSUME(&b, SMALL, 1);
}

/* A staged message is matched before the stall, and its chunks come during it. */
static void stall_with_chunks_to_come(void)
{
    enum { BYTES = 9 * MiB };
    stall_t stall = prepare_stall();
    buffer_t b = rank ? buffer(DEVICE, BYTES) : filled(DEVICE, BYTES, 1);
    MPI_Request request;
    if (rank == 0) {
        MPI_Isend(b.data, BYTES, MPI_BYTE, 1, 1, WORLD, &request);
        end_stall(&stall);
    } else {
        MPI_Message matched;
        MPI_Mprobe(0, 1, WORLD, &matched, MPI_STATUS_IGNORE);
        MPI_Imrecv(b.data, BYTES, MPI_BYTE, &matched, &request);
        begin_stall(&stall);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_stall(&stall);
    CONSUME(&b, BYTES, 1);
}

/* With no stall, the stream's message comes only once the plain ones have, while rank 1 is out of
 * MPI. */
static void stream_follows_plain_messages(void)
{
    stall_t stall = prepare_stall();
    buffer_t in = buffer(DEVICE, LARGE), out = filled(POOL, LARGE, (unsigned)rank);
    MPI_Request requests[2];
    pause_ms(rank ? 0 : LONG_ENOUGH_MS);
    MPI_Irecv(in.data, LARGE, MPI_BYTE, 1 - rank, 1, WORLD, &requests[0]);
    MPI_Isend(out.data, LARGE, MPI_BYTE, 1 - rank, 1, WORLD, &requests[1]);
    if (rank == 1) {
        hold_stream(&stall);
        CUDA(cudaStreamSynchronize(stall.stream));
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (rank == 0)
        end_stall(&stall);
    check_stall(&stall);
    CONSUME(&in, LARGE, (unsigned)(1 - rank));
    release(&out);
}

/* The rest are for one hardware queue. Rank 1's stream holds it. */
static void one_byte_beside_held_queue(void)
{
    stall_t stall = prepare_stall();
    buffer_t b = rank ? buffer(DEVICE, 1) : filled(DEVICE, 1, 1);
    if (rank == 1) {
        hold_stream(&stall);
        MPI_Recv(b.data, 1, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Request request;
        MPI_Isend(b.data, 1, MPI_BYTE, 1, 1, WORLD, &request);
        end_stall(&stall);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    check_stall(&stall);
    CONSUME(&b, 1, 1);
}

/* The stream's message follows blocks of one byte, and a message of one byte more than a chunk. */
static void lone_bytes_beside_held_queue(void)
{
    enum { BYTES = 7, ODD = 256 * KiB + 1 };
    MPI_Datatype scattered;
    MPI_Type_indexed(5, (int[]){1, 1, 2, 1, 2}, (int[]){3, 0, 5, 4, 1}, MPI_BYTE, &scattered);
    MPI_Type_commit(&scattered);
    stall_t stall = prepare_stall();
    buffer_t few = rank ? buffer(DEVICE, BYTES) : filled(DEVICE, BYTES, 1);
    buffer_t many = rank ? buffer(DEVICE, ODD) : filled(DEVICE, ODD, 2);
    if (rank == 1) {
        hold_stream(&stall);
        MPI_Recv(few.data, 1, scattered, 0, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(many.data, ODD, MPI_BYTE, 0, 2, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(few.data, 1, scattered, 1, 1, WORLD);
        MPI_Send(many.data, ODD, MPI_BYTE, 1, 2, WORLD);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        end_stall(&stall);
    check_stall(&stall);
    CONSUME(&few, BYTES, 1);
    CONSUME(&many, ODD, 2);
    MPI_Type_free(&scattered);
}

/* A receive has its scratch on the GPU before the queue is held, and is unpacked afterwards. Then
 * the program packs and unpacks it within the GPU. */
static void unpacking_beside_held_queue(void)
{
    enum { HALF = 64 * KiB };
    MPI_Datatype halves;
    MPI_Type_indexed(2, (int[]){HALF, HALF}, (int[]){HALF, 0}, MPI_BYTE, &halves);
    MPI_Type_commit(&halves);
    stall_t stall = prepare_stall();
    buffer_t b = rank ? buffer(DEVICE, 2 * (size_t)HALF) : filled(DEVICE, 2 * (size_t)HALF, 1);
    buffer_t packed = buffer(DEVICE, b.bytes), again = buffer(DEVICE, b.bytes);
    MPI_Request request;
    if (rank == 0) {
        MPI_Isend(b.data, 1, halves, 1, 1, WORLD, &request);
        await_sign("held");
    } else {
        MPI_Message matched;
        MPI_Mprobe(0, 1, WORLD, &matched, MPI_STATUS_IGNORE);
        MPI_Imrecv(b.data, 1, halves, &matched, &request);
        hold_stream(&stall);
        give_sign("held");
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Pack(b.data, 1, halves, packed.data, 2 * HALF, &(int){0}, WORLD);
    MPI_Unpack(packed.data, 2 * HALF, &(int){0}, again.data, 1, halves, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 0)
        end_stall(&stall);
    check_stall(&stall);
    CONSUME(&b, b.bytes, 1);
    CONSUME(&again, again.bytes, 1);
    release(&packed);
    MPI_Type_free(&halves);
}

/* The stream's message follows a reduction that began before the queue was held, and a copy. */
static void reduction_beside_held_queue(void)
{
    enum { BYTES = 4 * INTS };
    stall_t stall = prepare_stall();
    int *numbers = new_counting(INTS, rank), *packed = new_counting(INTS, 0), at = 0;
    MPI_Request request;
    if (rank == 0)
        await_sign("reducing");
    MPI_Iallreduce(MPI_IN_PLACE, numbers, INTS, MPI_INT, MPI_SUM, WORLD, &request);
    if (rank == 1) {
        hold_stream(&stall);
        give_sign("reducing");
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Pack(numbers, INTS, MPI_INT, packed, BYTES, &at, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 0)
        end_stall(&stall);
    check_stall(&stall);
    expect_counting(packed, INTS, 1, 2);
}

const test_case_t stall_cases[] = {
    {"stall-with-receives-pending", stall_with_receives_pending},
    {"stall-with-sends-pending", stall_with_sends_pending},
    {"stall-with-collective-pending", stall_with_collective_pending},
    {"stall-during-calls", calls_during_stall},
    {"stall-by-another-thread", call_beside_freeing_thread},
    {"stall-with-chunks-to-come", stall_with_chunks_to_come},
    {"stall-none", stream_follows_plain_messages},
    {"stall-one-byte", one_byte_beside_held_queue},
    {"stall-lone-bytes", lone_bytes_beside_held_queue},
    {"stall-unpacking", unpacking_beside_held_queue},
    {"stall-reduction", reduction_beside_held_queue},
    {0},
};
