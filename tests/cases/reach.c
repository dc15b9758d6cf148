/* Calls and processes that could escape gpupath. */
#include "tests/mpi/support.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void receive_goes_round(void)
{
    buffer_t in = buffer(PAGEABLE, SMALL);
    if (rank == 0)
        send_one(DEVICE, SMALL, 1, 5, WORLD);
    else
        BEHIND_GPUPATH(Recv)(in.data, SMALL, MPI_BYTE, 0, 5, WORLD, MPI_STATUS_IGNORE);
    release(&in);
}

static void empty_send_goes_round(void)
{
    if (rank == 0)
        BEHIND_GPUPATH(Send)(NULL, 0, MPI_BYTE, 1, 5, WORLD);
    else
        receive_one(DEVICE, 0, 0, 5, WORLD);
}

static void wait_goes_round(void)
{
    MPI_Request request;
    buffer_t in = buffer(DEVICE, SMALL);
    MPI_Irecv(in.data, SMALL, MPI_BYTE, 1 - rank, 5, WORLD, &request);
    send_one(DEVICE, SMALL, 1 - rank, 5, WORLD);
    BEHIND_GPUPATH(Wait)(&request, MPI_STATUS_IGNORE);
    CONSUME(&in, SMALL, 5);
}

/* A message that waits long for its receive is no sign of that. */
static void late_is_not_lost(void)
{
    if (rank == 0)
        send_one(DEVICE, SMALL, 1, 5, WORLD);
    for (double began = MPI_Wtime(); MPI_Wtime() < began + 5.5;)
        MPI_Iprobe(0, 6, WORLD, &(int){0}, MPI_STATUS_IGNORE);
    if (rank == 1)
        receive_one(DEVICE, SMALL, 0, 5, WORLD);
}

/* Nor are messages that are queued at a sender which looks in on MPI now and then. The receiver
 * frees their communicator meanwhile. */
static void queued_is_not_lost(void)
{
    enum { MESSAGES = 4000, BYTES = 4 * KiB };
    static MPI_Request requests[MESSAGES];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    buffer_t b = rank ? buffer(DEVICE, (size_t)MESSAGES * BYTES)
                      : filled(DEVICE, (size_t)MESSAGES * BYTES, 1);
    for (int i = 0; i < 20; i++)
        (rank == i % 2 ? send_one : receive_one)(DEVICE, 8, 1 - rank, 0, comm);
    for (int i = 0; i < MESSAGES && rank == 1; i++)
        MPI_Irecv(b.data + (size_t)i * BYTES, BYTES, MPI_BYTE, 0, i, comm, &requests[i]);
    MPI_Barrier(WORLD);
    pause_ms(rank ? 700 : 100);
    for (int i = 0; i < MESSAGES && rank == 0; i++)
        MPI_Isend(b.data + (size_t)i * BYTES, BYTES, MPI_BYTE, 1, i, comm, &requests[i]);
    for (int look = 0, done = 0; look < (rank ? 1 : 12) && !done; look++) {
        pause_ms(rank ? 0 : look ? 400 : 3000);
        MPI_Testall(MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
    }
    MPI_Comm_free(&comm);
    MPI_Wait(&requests[MESSAGES - 1], MPI_STATUS_IGNORE);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    CONSUME(&b, b.bytes, 1);
}

static struct {
    buffer_t in;
    MPI_Message message;
} claimed;

/* An optimising compiler makes this a jump, so that the call seems to come from MPI. */
static int receive_by_tail_call(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    return PMPI_Mrecv(claimed.in.data, LARGE, MPI_BYTE, &claimed.message, MPI_STATUS_IGNORE);
}

static void tail_call_from_callback(void)
{
    int key;
    if (rank == 0) {
        send_one(DEVICE, LARGE, 1, 5, WORLD);
        return;
    }
    claimed.in = buffer(PAGEABLE, LARGE);
    MPI_Mprobe(0, 5, WORLD, &claimed.message, MPI_STATUS_IGNORE);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, receive_by_tail_call, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    CONSUME(&claimed.in, LARGE, 5);
}

/* The children run this case too, and exchange device buffers with each other and the parent. */
static void spawn(void)
{
    MPI_Comm other;
    char self[PATH_MAX] = "";
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
        MPI_Comm_spawn(self, (char *[]){(char[]){"spawn"}, NULL}, 2, MPI_INFO_NULL, 0, WORLD,
                       &other, MPI_ERRCODES_IGNORE);
        send_one(DEVICE, LARGE, 0, 1, other);
        receive_one(DEVICE, LARGE, 1, 3, other);
    } else if (rank == 0) {
        receive_one(DEVICE, LARGE, 0, 1, other);
        send_one(DEVICE, LARGE, 1, 2, WORLD);
    } else {
        receive_one(DEVICE, LARGE, 0, 2, WORLD);
        send_one(DEVICE, LARGE, 0, 3, other);
    }
    MPI_Comm_disconnect(&other);
}

/* gpupath stands in front of dlsym, which must still search from where its caller is. */
static void lookups_are_unchanged(void)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    CHECK(libc && dlsym(RTLD_NEXT, "MPI_Send") == dlsym(RTLD_DEFAULT, "MPI_Send"));
    CHECK(dlsym(libc, "getpid") == dlsym(RTLD_NEXT, "getpid"));
    CHECK(!dlsym(libc, "MPI_Send") && dlerror());
    CHECK(!dlsym(RTLD_DEFAULT, "MPI_No_such_call") && dlerror());
    CHECK(dlsym(RTLD_DEFAULT, "PMPI_Recv") && !dlerror());
}

const test_case_t reach_cases[] = {
    {"receive-goes-round", receive_goes_round},
    {"empty-send-goes-round", empty_send_goes_round},
    {"wait-goes-round", wait_goes_round},
    {"late-is-not-lost", late_is_not_lost},
    {"queued-is-not-lost", queued_is_not_lost},
    {"tail-call-from-callback", tail_call_from_callback},
    {"spawn", spawn},
    {"lookups-are-unchanged", lookups_are_unchanged},
    {0},
};
