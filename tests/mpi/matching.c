/* Random schedules of host, device and empty messages against wildcards and probes. Whatever order
 * things complete in, the nth receive to match an envelope must hold that envelope's nth message.
 *
 *   matching SEED ROUNDS */
#include "support.h"

#include <stdlib.h>

enum { MESSAGES = 16, TAGS = 3, ROOM = 40000, MOST_RANKS = 8, KINDS = DEVICE + 1 };

/* On RING each rank hears only from the one before it, so any pattern's match can be foretold. On
 * CROWD it hears from everyone, itself too. */
enum { RING, CROWD };

typedef struct message {
    int comm, source, tag, bytes;
    memory_t memory;
    bool synchronous, spoken_for, checked;
    unsigned salt;
} message_t;

typedef struct receive {
    int comm;
    buffer_t *buffer;
    MPI_Status status;
} receive_t;

static MPI_Comm comms[2];
static message_t plan[MOST_RANKS][MESSAGES]; /* by destination; the same on every rank */
static buffer_t outs[KINDS][MOST_RANKS * MESSAGES], ins[KINDS][MESSAGES];
static receive_t receives[MESSAGES];
static MPI_Request requests[MESSAGES], sends[MOST_RANKS * MESSAGES];
static int posted, sent;
static unsigned common_dice, own_dice;

static int roll(unsigned *dice, int sides)
{
    return rand_r(dice) % sides;
}

static void make_plan(void)
{
    for (int to = 0; to < ranks; to++) {
        for (int i = 0; i < MESSAGES; i++) {
            static const int longest[] = {0, 200, ROOM, ROOM};
            message_t *m = &plan[to][i];
            *m = (message_t){.comm = roll(&common_dice, 3) ? RING : CROWD};
            m->source = m->comm == RING ? (to + ranks - 1) % ranks : roll(&common_dice, ranks);
            m->tag = roll(&common_dice, TAGS);
            m->bytes = longest[roll(&common_dice, COUNT(longest))];
            m->bytes = roll(&common_dice, m->bytes + 1);
            m->memory = roll(&common_dice, 3) ? DEVICE : (memory_t)roll(&common_dice, 2);
            m->synchronous = roll(&common_dice, 5) == 0;
            m->salt = (unsigned)rand_r(&common_dice);
        }
    }
}

/* Returns false when there are no more. */
static bool send_next(int *cursor)
{
    for (; *cursor < ranks * MESSAGES; ++*cursor) {
        int to = *cursor % ranks;
        const message_t *m = &plan[to][*cursor / ranks];
        if (m->source != rank)
            continue;
        buffer_t *out = &outs[m->memory][sent];
        if (!out->data)
            *out = buffer(m->memory, ROOM);
        fill(out, (size_t)m->bytes, m->salt);
        (m->synchronous ? MPI_Issend : MPI_Isend)(out->data, m->bytes, MPI_BYTE, to, m->tag,
                                                  comms[m->comm], &sends[sent++]);
        ++*cursor;
        return true;
    }
    return false;
}

/* Marks the first message that a pattern would take. */
static const message_t *speak_for(int comm, int tag)
{
    for (message_t *m = plan[rank]; m < plan[rank] + MESSAGES; m++) {
        if (!m->spoken_for && m->comm == comm && (tag == MPI_ANY_TAG || tag == m->tag)) {
            m->spoken_for = true;
            return m;
        }
    }
    fail(__FILE__, __LINE__, "a probe found a message that was never sent");
}

static void probe_and_receive(receive_t *r, int source, int tag, MPI_Request *request)
{
    MPI_Comm comm = comms[r->comm];
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status seen = {0};
    int found = 0;
    int how = roll(&own_dice, 4);
    if (how == 0)
        MPI_Probe(source, tag, comm, &seen);
    while (how == 1 && !found)
        MPI_Iprobe(source, tag, comm, &found, &seen);
    if (how == 2)
        MPI_Mprobe(source, tag, comm, &message, &seen);
    while (how == 3 && !found)
        MPI_Improbe(source, tag, comm, &found, &message, &seen);

    /* Room for exactly what the probe said, so that too small an answer truncates. */
    int bytes = (int)bytes_in(&seen);
    const message_t *m = speak_for(r->comm, seen.MPI_TAG);
    if (r->comm == RING && bytes != m->bytes)
        fail(__FILE__, __LINE__, "wrong message: a probe said %d bytes, not %d", bytes, m->bytes);
    if (how < 2)
        MPI_Irecv(r->buffer->data, bytes, MPI_BYTE, seen.MPI_SOURCE, seen.MPI_TAG, comm, request);
    else if (roll(&own_dice, 2))
        MPI_Imrecv(r->buffer->data, bytes, MPI_BYTE, &message, request);
    else
        MPI_Mrecv(r->buffer->data, bytes, MPI_BYTE, &message, &r->status);
}

static void receive_next(bool may_block)
{
    const message_t *wanted;
    do
        wanted = &plan[rank][roll(&own_dice, MESSAGES)];
    while (wanted->spoken_for);
    MPI_Request *request = &requests[posted];
    receive_t *r = &receives[posted];
    *r = (receive_t){.comm = wanted->comm, .buffer = &ins[roll(&own_dice, KINDS)][posted]};
    *request = MPI_REQUEST_NULL;
    posted++;

    int how = may_block ? roll(&own_dice, 6) : 0;
    bool probing = how >= 4;
    int source = r->comm == CROWD || roll(&own_dice, 2) ? MPI_ANY_SOURCE : wanted->source;
    int tag = (r->comm == RING || probing) && roll(&own_dice, 2) ? MPI_ANY_TAG : wanted->tag;
    if (probing) {
        probe_and_receive(r, source, tag, request);
        return;
    }
    speak_for(r->comm, tag);
    if (how == 3)
        MPI_Recv(r->buffer->data, ROOM, MPI_BYTE, source, tag, comms[r->comm], &r->status);
    else
        MPI_Irecv(r->buffer->data, ROOM, MPI_BYTE, source, tag, comms[r->comm], request);
}

static void complete_some(bool may_block)
{
    MPI_Status statuses[MESSAGES];
    int indices[MESSAGES] = {0};
    int done = 0;
    int flag;
    int how = roll(&own_dice, may_block ? 6 : 4);
    indices[0] = posted - 1 - roll(&own_dice, 2) * roll(&own_dice, posted); /* the latest, often */
    if (how < 2 && requests[indices[0]] != MPI_REQUEST_NULL)
        MPI_Test(&requests[indices[0]], &done, statuses);
    if (how == 2)
        MPI_Testany(posted, requests, indices, &flag, statuses);
    if (how == 3)
        MPI_Testsome(posted, requests, &done, indices, statuses);
    if (how == 4)
        MPI_Waitany(posted, requests, indices, statuses);
    if (how == 5)
        MPI_Waitsome(posted, requests, &done, indices, statuses);
    if (how == 2 || how == 4)
        done = indices[0] != MPI_UNDEFINED;
    for (int i = 0; i < done; i++)
        receives[indices[i]].status = statuses[i];
}

static void check(const receive_t *r)
{
    for (message_t *m = plan[rank]; m < plan[rank] + MESSAGES; m++) {
        if (m->checked || m->comm != r->comm || m->source != r->status.MPI_SOURCE ||
            m->tag != r->status.MPI_TAG)
            continue;
        m->checked = true;
        if (bytes_in(&r->status) != m->bytes)
            fail(__FILE__, __LINE__, "wrong message: %lld bytes, not %d", bytes_in(&r->status),
                 m->bytes);
        EXPECT(r->buffer, (size_t)m->bytes, m->salt);
        wipe(r->buffer);
        return;
    }
    fail(__FILE__, __LINE__, "wrong message: its envelope was never sent");
}

static void play_round(void)
{
    int cursor = 0;
    posted = sent = 0;
    make_plan();
    /* Nothing blocks until this rank has posted all its sends, so no schedule can deadlock. */
    for (bool sending = true; sending || posted < MESSAGES;) {
        int move = roll(&own_dice, 8);
        if (move < 4 && sending)
            sending = send_next(&cursor);
        else if (move < 7 && posted < MESSAGES)
            receive_next(!sending);
        else if (posted)
            complete_some(!sending);
    }
    for (int i = MESSAGES - 1; i >= 0; i--)
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Wait(&requests[i], &receives[i].status);
    MPI_Waitall(sent, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; i++)
        check(&receives[i]);
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    start(MPI_THREAD_SINGLE);
    CHECK(argc == 3 && ranks <= MOST_RANKS);
    choose_gpu();
    common_dice = (unsigned)strtoul(argv[1], NULL, 10);
    own_dice = common_dice * 31 + (unsigned)rank + 1;
    comms[RING] = WORLD;
    MPI_Comm_dup(WORLD, &comms[CROWD]);
    for (int kind = 0; kind < KINDS; kind++)
        for (int i = 0; i < MESSAGES; i++)
            ins[kind][i] = buffer((memory_t)kind, ROOM);
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--)
        play_round();
    MPI_Comm_free(&comms[CROWD]);
    MPI_Finalize();
    return 0;
}
