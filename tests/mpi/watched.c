/* Programs for `gpupath watch`. They check every byte, and run just as well without gpupath.
 *
 *   watched PROGRAM [MEMORY]      the memory is pageable unless it is named */
#include "support.h"

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 128 * KiB };

static memory_t memory;

static void send_in_mode(int mode, const buffer_t *b, int tag)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (mode < 2)
        (mode ? MPI_Ssend : MPI_Send)(b->data, BYTES, MPI_BYTE, 1, tag, WORLD);
    else if (mode == 2)
        MPI_Isend(b->data, BYTES, MPI_BYTE, 1, tag, WORLD, &request);
    else
        MPI_Send_init(b->data, BYTES, MPI_BYTE, 1, tag, WORLD, &request);
    if (mode > 2)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (mode > 2)
        MPI_Request_free(&request);
}

/* Each way to complete the second of two requests. */
static void complete_in_way(int way, MPI_Request *requests)
{
    int done = 0, indices[2];
    if (way == 0)
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    else if (way == 1)
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    else if (way == 2)
        MPI_Waitany(2, requests, indices, MPI_STATUS_IGNORE);
    else if (way == 3)
        MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
    while (way > 3 && !done) {
        if (way == 4)
            MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
        else if (way == 5)
            MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
        else if (way == 6)
            MPI_Testany(2, requests, indices, &done, MPI_STATUS_IGNORE);
        else
            MPI_Testsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
    }
}

/* Its receipt can have the sender, the tag and the size only from a status that it ignores. */
static void receive_in_form(int form, int way, const buffer_t *b)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Message message;
    if (form == 0)
        MPI_Irecv(b->data, 2 * BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    else if (form == 1)
        MPI_Recv_init(b->data, 2 * BYTES, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &requests[1]);
    else if (form == 2)
        MPI_Recv(b->data, 2 * BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 MPI_STATUS_IGNORE);
    else
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    if (form == 1)
        MPI_Startall(1, &requests[1]);
    if (form == 3)
        MPI_Mrecv(b->data, 2 * BYTES, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    if (form == 4)
        MPI_Imrecv(b->data, 2 * BYTES, MPI_BYTE, &message, &requests[1]);
    if (requests[1] != MPI_REQUEST_NULL)
        complete_in_way(way, requests);
    if (form == 1)
        MPI_Request_free(&requests[1]);
}

/* 40 messages, by tag. */
static void forms(void)
{
    enum { MODES = 4, FORMS = 5, WAYS = 8 };
    for (int tag = 0; tag < FORMS * WAYS; tag++) {
        buffer_t b = rank ? buffer(memory, 2 * BYTES) : filled(memory, BYTES, (unsigned)tag);
        if (rank)
            receive_in_form(tag / WAYS, tag % WAYS, &b);
        else
            send_in_mode(tag % MODES, &b, tag);
        CONSUME(&b, BYTES, (unsigned)tag);
    }
}

/* On host memory: what ends in some other way than by arriving whole. */
static void endings(void)
{
    enum { SHARING = 100, CANCELLED = 1, TRUNCATED, FREED, EXCHANGED };
    MPI_Request requests[SHARING];
    MPI_Comm comm;
    int numbers[SHARING] = {0}, other = 1 - rank;
    MPI_Comm_split(WORLD, 0, other, &comm);
    MPI_Comm_set_name(comm, "reversed");
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < SHARING; i++) /* these sends are complete at once, and may share a handle */
        if (rank)
            MPI_Irecv(&numbers[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &requests[i]);
        else
            MPI_Isend(&numbers[i], 1, MPI_INT, 0, 0, comm, &requests[i]);
    MPI_Comm_free(&comm);
    MPI_Waitall(SHARING, requests, MPI_STATUSES_IGNORE);
    if (rank) {
        MPI_Irecv(numbers, 1, MPI_INT, 0, CANCELLED, WORLD, requests);
        MPI_Cancel(requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        EQUAL(class_of(MPI_Recv(numbers, 1, MPI_INT, 0, TRUNCATED, WORLD, MPI_STATUS_IGNORE)),
              MPI_ERR_TRUNCATE);
        MPI_Recv(numbers, 1, MPI_INT, 0, FREED, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(numbers, 2, MPI_INT, 1, TRUNCATED, WORLD);
        MPI_Isend(numbers, 1, MPI_INT, 1, FREED, WORLD, requests);
        MPI_Request_free(requests);
    }
    EQUAL(class_of(MPI_Send(numbers, 1, MPI_INT, ranks, 0, WORLD)), MPI_ERR_RANK);
    MPI_Send(numbers, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Sendrecv(&rank, 1, MPI_INT, other, EXCHANGED, &numbers[1], 1, MPI_INT, other, EXCHANGED,
                 WORLD, MPI_STATUS_IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, &numbers[1], 1, MPI_INT, MPI_SUM, WORLD, requests);
    MPI_Bcast(&numbers[2], 3, MPI_INT, 0, WORLD);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    EQUAL(numbers[1], 1);
}

/* A message's tag says which path it must take: 0 and 1 modulo 3 have an end on the host, or are
 * small, and 2 goes from GPU to GPU. */
static void *one_thread(void *argument)
{
    enum { EACH = 250 };
    const int first = *(int *)argument * EACH;
    buffer_t buffers[EACH];
    MPI_Request requests[EACH];
    choose_gpu();
    for (int i = 0, tag = first; i < EACH; i++, tag++) {
        size_t bytes = tag % 3 ? BYTES : 8;
        buffers[i] = rank ? buffer(tag % 3 == 1 ? PAGEABLE : DEVICE, bytes)
                          : filled(DEVICE, bytes, (unsigned)tag);
    }
    for (int i = 0; i < EACH; i++)
        if (rank)
            MPI_Irecv(buffers[i].data, (int)buffers[i].bytes, MPI_BYTE, 0, first + i, WORLD,
                      &requests[i]);
        else
            MPI_Isend(buffers[i].data, (int)buffers[i].bytes, MPI_BYTE, 1, first + i, WORLD,
                      &requests[i]);
    MPI_Waitall(EACH, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < EACH; i++)
        CONSUME(&buffers[i], buffers[i].bytes, (unsigned)(first + i));
    return NULL;
}

static void threads(void)
{
    pthread_t all[4];
    int numbers[] = {0, 1, 2, 3};
    for (size_t i = 0; i < COUNT(all); i++)
        EQUAL(pthread_create(&all[i], NULL, one_thread, &numbers[i]), 0);
    for (size_t i = 0; i < COUNT(all); i++)
        pthread_join(all[i], NULL);
}

/* Rank 0 sends one buffer twice at once: with tags 0 and 1, and then with 2, which it frees, and 3.
 */
static void one_buffer(void)
{
    buffer_t b = filled(DEVICE, BYTES, 7);
    MPI_Request requests[2];
    for (int tag = 0; tag < 4; tag += 2) {
        for (int i = 0; i < 2 && !rank; i++)
            MPI_Isend(b.data, BYTES, MPI_BYTE, 1, tag + i, WORLD, &requests[i]);
        if (tag && !rank)
            MPI_Request_free(requests);
        MPI_Barrier(WORLD);
        for (int i = 0; i < 2 && rank; i++) {
            buffer_t in = buffer(DEVICE, BYTES);
            MPI_Recv(in.data, BYTES, MPI_BYTE, 0, tag + i, WORLD, MPI_STATUS_IGNORE);
            CONSUME(&in, BYTES, 7);
        }
        if (!rank)
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Barrier(WORLD);
    release(&b);
}

static void blocks(void)
{
    enum { BLOCKS = 64, EACH = 256 };
    MPI_Datatype type;
    MPI_Type_vector(BLOCKS, EACH, 2 * EACH, MPI_INT, &type);
    MPI_Type_commit(&type);
    int *data = new_counting(2 * BLOCKS * EACH, rank ? -1 : 0);
    if (rank)
        MPI_Recv(data, 1, type, 0, 0, WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(data, 1, type, 1, 0, WORLD);
    expect_counting(data + 2 * EACH, EACH, 2 * EACH, 1);
    MPI_Type_free(&type);
    MPI_Allreduce(MPI_IN_PLACE, data, BLOCKS * EACH, MPI_INT, MPI_SUM, WORLD);
    expect_counting(data, EACH, 0, 2);
}

static void large(void)
{
    buffer_t b = rank ? buffer(memory, 4 * MiB) : filled(memory, 4 * MiB, 0);
    MPI_Request request;
    if (rank)
        MPI_Irecv(b.data, 4 * MiB, MPI_BYTE, 0, 0, WORLD, &request);
    else
        MPI_Isend(b.data, 4 * MiB, MPI_BYTE, 1, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CONSUME(&b, 4 * MiB, 0);
}

static void to_self(void)
{
    buffer_t out = filled(DEVICE, BYTES, 0), in = buffer(DEVICE, BYTES);
    MPI_Sendrecv(out.data, BYTES, MPI_BYTE, rank, 0, in.data, BYTES, MPI_BYTE, rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    CONSUME(&in, BYTES, 0);
    release(&out);
}

static int errors_heard;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes its type */
static void hear(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    errors_heard += *code != MPI_SUCCESS;
}

/* Prints what the program learns of a truncated persistent receive whose status it ignores. */
static void persistent_error(void)
{
    int numbers[2] = {0};
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(hear, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Errhandler_free(&handler);
    for (int testing = 0; testing < 2; testing++) {
        MPI_Request request = MPI_REQUEST_NULL;
        int code = MPI_SUCCESS;
        if (rank)
            MPI_Send(numbers, 2, MPI_INT, 0, 0, WORLD);
        MPI_Barrier(WORLD);
        if (rank)
            continue;
        MPI_Recv_init(numbers, 1, MPI_INT, 1, 0, WORLD, &request);
        MPI_Start(&request);
        for (int done = 0; testing && !done && code == MPI_SUCCESS;)
            code = MPI_Testall(1, &request, &done, MPI_STATUSES_IGNORE);
        if (!testing)
            code = MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
        printf("class %d, %d heard\n", class_of(code), errors_heard);
        if (request != MPI_REQUEST_NULL)
            MPI_Request_free(&request);
    }
}

/* Open MPI gives a buffered send a new handle if it is started while its last message is still
 * there. */
static void restarted(void)
{
    enum { ROUNDS = 4 };
    static char room[ROUNDS * (BYTES + MPI_BSEND_OVERHEAD)], data[BYTES];
    MPI_Request request;
    MPI_Buffer_attach(room, sizeof room);
    MPI_Bsend_init(data, BYTES, MPI_BYTE, 1, 0, WORLD, &request);
    for (int i = 0; i < ROUNDS && !rank; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < ROUNDS && rank; i++)
        MPI_Recv(data, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

/* A freed wildcard receive takes a message from the host, and a plain receive one from a GPU. */
static void lost_wildcard(void)
{
    static char unread[BYTES];
    MPI_Request request;
    if (rank) {
        MPI_Irecv(unread, BYTES, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
        MPI_Request_free(&request);
        receive_one(DEVICE, BYTES, 0, 0, WORLD);
    } else {
        send_one(PAGEABLE, BYTES, 1, 0, WORLD);
        send_one(DEVICE, BYTES, 1, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

/* One datatype for a number on the host, and after it one on the GPU. */
static void mixed(void)
{
    static int on_host;
    MPI_Aint places[2];
    MPI_Datatype type;
    MPI_Get_address(&on_host, &places[0]);
    MPI_Get_address(new_counting(1, 0), &places[1]);
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Request request;
    MPI_Irecv(MPI_BOTTOM, 1, type, 1 - rank, 0, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
}

static void *send_on_cue(void *unused)
{
    while (access("go", F_OK) != 0)
        pause_ms(20);
    MPI_Send(NULL, 0, MPI_BYTE, !rank, 2 - rank, WORLD);
    return unused;
}

/* Both ranks are blocked until the file "go" exists. */
static void probes(void)
{
    pthread_t sender;
    MPI_Message message;
    EQUAL(pthread_create(&sender, NULL, send_on_cue, NULL), 0);
    if (rank) {
        MPI_Mprobe(0, 2, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(NULL, 0, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Probe(1, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
    }
    EQUAL(pthread_join(sender, NULL), 0);
}

/* What a program can tell of its MPI. */
static void surroundings(void)
{
    int level, tasks = 0;
    int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    DIR *folder = opendir("/proc/self/task");
    CHECK(folder);
    while (readdir(folder))
        tasks++;
    closedir(folder);
    MPI_Query_thread(&level);
    if (!rank)
        printf("thread level %d, %d tasks, CUDA-aware %d\n", level, tasks, query && query());
}

int main(int argc, char **argv)
{
    static const test_case_t programs[] = {{"forms", forms},
                                           {"endings", endings},
                                           {"threads", threads},
                                           {"one-buffer", one_buffer},
                                           {"blocks", blocks},
                                           {"large", large},
                                           {"to-self", to_self},
                                           {"persistent-error", persistent_error},
                                           {"restarted", restarted},
                                           {"lost-wildcard", lost_wildcard},
                                           {"mixed", mixed},
                                           {"probes", probes},
                                           {"surroundings", surroundings},
                                           {0}};
    CHECK(argc > 1);
    const test_case_t *program = case_named(programs, argv[1]);
    while (argc > 2 && strcmp(argv[2], memory_names[memory]) != 0)
        CHECK(++memory <= MANAGED);
    start(program->run == threads || program->run == probes ? MPI_THREAD_MULTIPLE
                                                            : MPI_THREAD_SINGLE);
    choose_gpu();
    program->run();
    MPI_Finalize();
    return 0;
}
