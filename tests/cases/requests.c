/* The Wait and Test forms, and the rest of a request's life. */
#include "config.h"

#include "tests/mpi/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SEND, RECEIVE, NOTHING, BARRIER, INACTIVE, MIXED };

typedef enum form { WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, FORMS } form_t;

/* Completes what it can, files the statuses by request, and returns false once none is active. */
static bool complete_some(form_t form, MPI_Request *requests, MPI_Status *statuses,
                          int *completions)
{
    MPI_Status got[MIXED];
    int indices[MIXED] = {SEND, RECEIVE, NOTHING, BARRIER, INACTIVE};
    int done = MIXED;
    int flag = 1;
    if (form == WAITALL)
        MPI_Waitall(MIXED, requests, got);
    else if (form == TESTALL)
        MPI_Testall(MIXED, requests, &flag, got);
    else if (form == WAITANY)
        MPI_Waitany(MIXED, requests, indices, got);
    else if (form == TESTANY)
        MPI_Testany(MIXED, requests, indices, &flag, got);
    else
        (form == WAITSOME ? MPI_Waitsome : MPI_Testsome)(MIXED, requests, &done, indices, got);

    if (!flag) {
        CHECK(form != TESTALL ||
              (requests[SEND] != MPI_REQUEST_NULL && requests[BARRIER] != MPI_REQUEST_NULL));
        return true;
    }
    if (form == WAITANY || form == TESTANY)
        done = indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
    for (int i = 0; i < done; i++) {
        statuses[indices[i]] = got[i];
        completions[indices[i]]++;
    }
    return done != MPI_UNDEFINED && form > TESTALL;
}

static void wait_forms(void)
{
    for (form_t form = WAITALL; form < FORMS; form++) {
        MPI_Request requests[MIXED];
        MPI_Status statuses[MIXED] = {0};
        int completions[MIXED] = {0};
        buffer_t out = filled(DEVICE, LARGE, form);
        buffer_t in = buffer(DEVICE, LARGE);
        requests[NOTHING] = MPI_REQUEST_NULL;
        MPI_Recv_init(in.data, 1, MPI_BYTE, 1 - rank, 99, WORLD, &requests[INACTIVE]);
        MPI_Irecv(in.data, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[RECEIVE]);
        MPI_Ibarrier(WORLD, &requests[BARRIER]);
        MPI_Isend(out.data, LARGE, MPI_BYTE, 1 - rank, (int)form, WORLD, &requests[SEND]);
        requests[SEND] = MPI_Request_f2c(MPI_Request_c2f(requests[SEND]));
        while (complete_some(form, requests, statuses, completions))
            continue;

        for (int i = 0; i < MIXED; i++) {
            EQUAL(completions[i], form <= TESTALL || (i != NOTHING && i != INACTIVE));
            EQUAL(requests[i] == MPI_REQUEST_NULL, i != INACTIVE);
        }
        EQUAL(statuses[RECEIVE].MPI_SOURCE, 1 - rank);
        EQUAL(statuses[RECEIVE].MPI_TAG, form);
        EQUAL(bytes_in(&statuses[RECEIVE]), LARGE);
        if (form <= TESTALL)
            CHECK(statuses[INACTIVE].MPI_SOURCE == MPI_ANY_SOURCE &&
                  bytes_in(&statuses[NOTHING]) == 0);
        MPI_Request_free(&requests[INACTIVE]);
        CONSUME(&in, LARGE, form);
        release(&out);
        MPI_Barrier(WORLD);
    }
}

static void error_in_status(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (rank == 0) {
        for (int tag = 0; tag < 2; tag++)
            send_one(DEVICE, LARGE, 1, tag, comm);
        MPI_Comm_free(&comm);
        return;
    }
    MPI_Request requests[2];
    MPI_Status statuses[2];
    buffer_t in[] = {buffer(DEVICE, LARGE), buffer(DEVICE, SMALL)};
    for (int i = 0; i < 2; i++)
        MPI_Irecv(in[i].data, (int)in[i].bytes, MPI_BYTE, 0, i, comm, &requests[i]);
    MPI_Comm_free(&comm); /* its handler still counts */
    EQUAL(class_of(MPI_Waitall(2, requests, statuses)), MPI_ERR_IN_STATUS);
    EQUAL(statuses[0].MPI_ERROR, MPI_SUCCESS);
    EQUAL(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    for (int i = 0; i < 2; i++)
        CONSUME(&in[i], in[i].bytes, (unsigned)i);
}

/* The communicator and the datatype are freed first, which MPI allows. */
static void persistent(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    buffer_t out = buffer(DEVICE, LARGE);
    buffer_t in = buffer(rank ? PAGEABLE : DEVICE, LARGE);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(LARGE, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Recv_init(in.data, 1, type, 1 - rank, 0, comm, &requests[0]);
    MPI_Send_init(out.data, 1, type, 1 - rank, 0, comm, &requests[1]);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    for (unsigned step = 0; step < 4; step++) {
        fill(&out, LARGE, step);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
        EQUAL(bytes_in(&statuses[0]), LARGE);
        EXPECT(&in, LARGE, step);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    release(&out);
    release(&in);
}

/* A cancelled receive is empty too, and must not take the next message's note. */
static void cancel(void)
{
    MPI_Request request;
    MPI_Status status;
    int cancelled;
    buffer_t in = buffer(DEVICE, LARGE);
    MPI_Irecv(in.data, LARGE, MPI_BYTE, 1 - rank, 1, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Barrier(WORLD);
    (rank == 0 ? send_one : receive_one)(DEVICE, LARGE, 1 - rank, 1, WORLD);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    CONSUME(&in, 0, 0);
}

static void free_and_peek(void)
{
    MPI_Request request;
    MPI_Status status;
    buffer_t b = rank == 0 ? filled(DEVICE, LARGE, 2) : buffer(DEVICE, LARGE);
    if (rank == 0) {
        MPI_Isend(b.data, LARGE, MPI_BYTE, 1, 2, WORLD, &request);
        MPI_Request_free(&request);
        CHECK(request == MPI_REQUEST_NULL);
    } else {
        MPI_Irecv(b.data, LARGE, MPI_BYTE, 0, 2, WORLD, &request);
        for (int done = 0; !done;)
            MPI_Request_get_status(request, &done, &status);
        EQUAL(bytes_in(&status), LARGE);
        EXPECT(&b, LARGE, 2);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    release(&b);
}

/* The last case of its run: everything is still to do when MPI_Finalize begins. */
static void freed_at_finalize(void)
{
    enum { MESSAGES = 1500 };
    buffer_t b = filled(DEVICE, LARGE + MESSAGES, 0);
    for (int i = 0; i <= MESSAGES; i++) {
        MPI_Request request;
        int bytes = i < MESSAGES ? 1 : LARGE;
        if (rank == 0)
            MPI_Isend(b.data + i, bytes, MPI_BYTE, 1, 0, WORLD, &request);
        else
            MPI_Irecv(b.data + i, bytes, MPI_BYTE, 0, 0, WORLD, &request);
        MPI_Request_free(&request);
    }
    if (rank == 1)
        pause_ms(200);
    MPI_Finalize();
    exit(0);
}

/* The receiver's answer arrives although the sender only ever sends and frees. */
static void send_and_free_only(void)
{
    buffer_t b = filled(DEVICE, LARGE, 0);
    MPI_Request request;
    if (rank == 1) {
        receive_one(DEVICE, LARGE, 0, 0, WORLD);
        fclose(fopen("received", "w"));
        return;
    }
    MPI_Isend(b.data, LARGE, MPI_BYTE, 1, 0, WORLD, &request);
    for (int tries = 0; access("received", F_OK) != 0; tries++, pause_ms(1)) {
        CHECK(tries < 20000);
        MPI_Request_free(&request);
        MPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, WORLD, &request);
    }
    MPI_Request_free(&request);
}

/* The empty message makes gpupath look at the truncated receive long before the program does. */
static void error_comes_from_its_own_wait(void)
{
    char bytes[8] = "";
    MPI_Request request;
    if (rank == 0) {
        MPI_Send(bytes, sizeof bytes, MPI_BYTE, 1, 0, WORLD);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, WORLD);
        return;
    }
    if (!ON_OPEN_MPI) /* it can call the handler as soon as gpupath looks; the code must still wait
                       */
        MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Irecv(bytes, 1, MPI_BYTE, 0, 0, WORLD, &request);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EQUAL(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)), MPI_ERR_TRUNCATE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Slices of one buffer, both ways at once. */
static void flood_with(int messages, int bytes)
{
    size_t whole = (size_t)messages * (size_t)bytes;
    MPI_Request *requests = calloc(2 * (size_t)messages, sizeof(MPI_Request));
    buffer_t out = filled(DEVICE, whole, (unsigned)rank);
    buffer_t in = buffer(DEVICE, whole);
    CHECK(requests);
    for (int i = 0; i < messages; i++) {
        size_t at = (size_t)i * (size_t)bytes;
        MPI_Isend(out.data + at, bytes, MPI_BYTE, 1 - rank, i % 3, WORLD, &requests[i]);
        MPI_Irecv(in.data + at, bytes, MPI_BYTE, 1 - rank, i % 2 ? i % 3 : MPI_ANY_TAG, WORLD,
                  &requests[messages + i]);
    }
    MPI_Waitall(2 * messages, requests, MPI_STATUSES_IGNORE);
    CONSUME(&in, whole, (unsigned)(1 - rank));
    release(&out);
    free(requests);
}

static void flood(void)
{
    flood_with(64, LARGE);
    flood_with(2000, 5);
}

static void isendrecv(void)
{
#if HAVE_DECL_MPI_ISENDRECV
    MPI_Request request;
    MPI_Status status;
    buffer_t out = filled(DEVICE, LARGE, (unsigned)rank);
    buffer_t in = buffer(DEVICE, LARGE);
    MPI_Isendrecv(out.data, LARGE, MPI_BYTE, 1 - rank, 0, in.data, LARGE, MPI_BYTE, 1 - rank, 0,
                  WORLD, &request);
    MPI_Wait(&request, &status);
    EQUAL(bytes_in(&status), LARGE);
    CONSUME(&in, LARGE, (unsigned)(1 - rank));
    release(&out);
#else
    fail(__FILE__, __LINE__, "this MPI has no MPI_Isendrecv");
#endif
}

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
static void peek_at_several(void)
{
    buffer_t b = buffer(DEVICE, LARGE);
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Status statuses[3];
    int flag = 1, index, found, indices[3];
    MPI_Recv_init(b.data, LARGE, MPI_BYTE, 1 - rank, 1, WORLD, &requests[1]);
    MPI_Request_get_status_some(2, requests, &found, indices, statuses);
    EQUAL(found, MPI_UNDEFINED);
    MPI_Irecv(b.data, LARGE, MPI_BYTE, 1 - rank, 0, WORLD, &requests[2]);
    MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);
    MPI_Barrier(WORLD);
    send_one(DEVICE, LARGE, 1 - rank, 0, WORLD);
    while (!flag)
        MPI_Request_get_status_all(3, requests, &flag, statuses);
    EQUAL(bytes_in(&statuses[2]), LARGE);
    MPI_Request_get_status_any(3, requests, &index, &flag, statuses);
    CHECK(flag && index == 2 && statuses[0].MPI_SOURCE == 1 - rank);
    MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[1]);
    CONSUME(&b, LARGE, 0);
}
#endif

const test_case_t request_cases[] = {
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    {"peek-at-several", peek_at_several},
#endif
    {"wait-forms", wait_forms},
    {"error-in-status", error_in_status},
    {"persistent", persistent},
    {"cancel", cancel},
    {"free-and-peek", free_and_peek},
    {"flood", flood},
    {"freed-at-finalize", freed_at_finalize},
    {"send-and-free-only", send_and_free_only},
    {"error-comes-from-its-own-wait", error_comes_from_its_own_wait},
    {"isendrecv", isendrecv},
    {0},
};
