/* <gpupath.h>'s transfers and regions, on two ranks.
 *
 *   api [--threads] NAME... */
#include "api.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
                                        {0}};
    bool threads = argc > 1 && strcmp(argv[1], "--threads") == 0;
    FAILS(gpupath_init(), GPUPATH_ERR_UNAVAILABLE, "after MPI_Init");
    FAILS(gpupath_exchange(NULL, 0, WORLD), GPUPATH_ERR_UNAVAILABLE, "not running");
    start(threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    OK(gpupath_init());
    choose_gpu();
    for (int i = 1 + threads; i < argc; i++) {
        const test_case_t *table = strstr(argv[i], "stall")    ? stall_cases
                                   : strstr(argv[i], "stream") ? stream_cases
                                                               : cases;
        case_named(table, argv[i])->run();
    }
    MPI_Finalize();
    FAILS(gpupath_init(), GPUPATH_ERR_UNAVAILABLE, "before MPI_Finalize");
    return 0;
}
