/* Seeded random datatypes: each call is made on host buffers and then on others, and must leave the
 * same bytes and status. Each rank sends to the next.
 *
 *   datatypes SEED TRIALS [FIRST]
 *
 * With TRACE set it names each call before making it. */
#include "random.h"

#include <stdio.h>
#include <stdlib.h>

enum { ATTACHED = 64 * MiB };

typedef enum way {
    NONBLOCKING,
    SYNCHRONOUS,
    BUFFERED,
    PERSISTENT,
    MATCHED,
    REPLACING,
    PACKED,
    WAYS
} way_t;

typedef struct trial {
    way_t way;
    MPI_Datatype out_type, in_type;
    int out_count, in_count, next, previous;
    twins_t out, in, packed;
} trial_t;

static void post(const trial_t *t, int on, MPI_Datatype out_type, MPI_Datatype in_type,
                 MPI_Request *requests)
{
    MPI_Message message;
    (t->way == PERSISTENT    ? W(MPI_Send_init)
     : t->way == SYNCHRONOUS ? W(MPI_Issend)
     : t->way == BUFFERED
         ? W(MPI_Ibsend)
         : W(MPI_Isend))(t->out.at[on], t->out_count, out_type, t->next, 0, WORLD, &requests[1]);
    if (t->way == MATCHED) {
        MPI_Mprobe(t->previous, 0, WORLD, &message, MPI_STATUS_IGNORE);
        W(MPI_Imrecv)(t->in.at[on], t->in_count, in_type, &message, requests);
    } else {
        (t->way == PERSISTENT ? W(MPI_Recv_init) : W(MPI_Irecv))(t->in.at[on], t->in_count, in_type,
                                                                 t->previous, 0, WORLD, requests);
    }
}

/* The datatypes are freed while they are in use. */
static void exchange(const trial_t *t, int on, MPI_Status *status)
{
    MPI_Datatype out_type, in_type;
    MPI_Request requests[2];
    MPI_Type_dup(t->out_type, &out_type);
    MPI_Type_dup(t->in_type, &in_type);
    post(t, on, out_type, in_type, requests);
    MPI_Type_free(&out_type);
    MPI_Type_free(&in_type);
    for (int round = 0; round < (t->way == PERSISTENT ? 2 : 1); round++) {
        if (t->way == PERSISTENT)
            MPI_Startall(2, requests);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[0], status);
    }
    for (int i = 0; i < 2 && t->way == PERSISTENT; i++)
        MPI_Request_free(&requests[i]);
}

static void pack_and_unpack(const trial_t *t, int on, MPI_Status *status)
{
    number_t room = (number_t)t->packed.copies[0].bytes;
    number_t at = room % 5;
    W(MPI_Pack)(t->out.at[on], t->out_count, t->out_type, t->packed.at[on], room, &at, WORLD);
    EQUAL(at, room % 5 + (number_t)size_of(t->out_type) * t->out_count);
    W(MPI_Sendrecv_replace)
    (t->packed.at[on], room, MPI_PACKED, t->next, 0, t->previous, 0, WORLD, status);
    at = room % 5;
    W(MPI_Unpack)(t->packed.at[on], room, &at, t->in.at[on], t->out_count, t->in_type, WORLD);
}

static void replace(const trial_t *t, int on, MPI_Status *status)
{
    EQUAL(W(MPI_Sendrecv_replace)(t->in.at[on], t->in_count, t->in_type, t->next, 0, t->previous, 0,
                                  WORLD, status),
          MPI_SUCCESS);
}

static void run_trial(unsigned seed, unsigned number)
{
    dice_t all = dice_of(seed, number, 0);
    dice_t mine = dice_of(seed, number, 1 + (unsigned)rank);
    trial_t t = {.way = roll(&all, WAYS),
                 .next = (rank + 1) % ranks,
                 .previous = (rank + ranks - 1) % ranks};
    bool alike = t.way >= REPLACING || roll(&all, 3) == 0;
    MPI_Datatype base = alike && !ON_MPICH_4_0 ? MPI_DATATYPE_NULL : random_base(&all);
    t.out_type = random_type(&all, base, roll(&all, 4));
    if (alike)
        MPI_Type_dup(t.out_type, &t.in_type);
    else
        t.in_type = random_type(&mine, base, roll(&mine, 4));
    int wanted = roll(&all, 2) ? 8 * KiB : 200 * KiB;
    t.out_count = roll(&all, 2 + (int)((size_t)wanted / size_of(t.out_type)));
    size_t bytes = size_of(t.out_type) * (size_t)t.out_count;
    /* The message often ends inside an element. */
    t.in_count = alike ? t.out_count : (int)(bytes / size_of(t.in_type)) + 1 + roll(&mine, 2);
    t.out = twins_for(&mine, random_memory(&mine), t.out_type, t.out_count);
    t.in = twins_for(&mine, random_memory(&mine), t.in_type, t.in_count);
    t.packed = twins_for(&mine, random_memory(&mine), MPI_BYTE,
                         t.way == PACKED ? (MPI_Count)bytes + 9 : 0);

    MPI_Status statuses[2];
    for (int on = 0; on < 2; on++) {
        if (getenv("TRACE"))
            fprintf(stderr, "rank %d, trial %u on %s: way %d, %zu bytes to %zu\n", rank, number,
                    on ? "the GPU" : "the host", t.way, bytes,
                    size_of(t.in_type) * (size_t)t.in_count);
        (t.way == PACKED      ? pack_and_unpack
         : t.way == REPLACING ? replace
                              : exchange)(&t, on, &statuses[on]);
    }
    int counts[2];
    for (int on = 0; on < 2; on++)
        MPI_Get_count(&statuses[on], t.in_type, &counts[on]);
    EQUAL(counts[1], counts[0]);
    EQUAL(bytes_in(&statuses[1]), bytes_in(&statuses[0]));
    twins_check(&t.out, "what was sent", number);
    twins_check(&t.packed, "the packed form", number);
    twins_check(&t.in, "what was received", number);
    MPI_Type_free(&t.out_type);
    MPI_Type_free(&t.in_type);
}

int main(int argc, char **argv)
{
    static char attached[ATTACHED];
    start(MPI_THREAD_SINGLE);
    CHECK(argc > 2);
    choose_gpu();
    MPI_Buffer_attach(attached, ATTACHED);
    unsigned first = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;
    for (unsigned i = 0; i < strtoul(argv[2], NULL, 10); i++)
        run_trial((unsigned)strtoul(argv[1], NULL, 10), first + i);
    MPI_Finalize();
    return 0;
}
