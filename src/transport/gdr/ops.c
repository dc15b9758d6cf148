/* The table of operations, and the sender's part. */
#include "transport/gdr/gdr.h"

#include "base/status.h"
#include "base/traps.h"
#include "cuda/stall.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Keeps the helper thread out of UCX. It is recursive because a transfer's end can start another.
 */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool used;
static size_t loans;
static GP_LIST_DEFINE(postponed);

static void enter(void)
{
    pthread_mutex_lock(&mutex);
    used = true;
}

static void gdr_open(const gp_channel_t *channel, const gp_settings_t *settings)
{
    gp_gdr = (gp_gdr_t){channel, settings};
}

static void gdr_offer(const gp_transfer_t *transfer, gp_offer_t *offer)
{
    (void)transfer, (void)offer;
}

static void gdr_start(gp_transfer_t *transfer)
{
    enter();
    gp_gdr_check_and_read(transfer);
    pthread_mutex_unlock(&mutex);
}

typedef struct question {
    int rank;
    gp_gdr_message_t ask;
} question_t;

static void gdr_deliver(int rank, const void *data);

static void ask_again(const void *argument)
{
    const question_t *question = argument;
    gdr_deliver(question->rank, &question->ask);
}

static void on_ask(int rank, const gp_gdr_message_t *ask)
{
    if (gp_gpu_is_stalled()) {
        gp_postpone(&postponed, ask_again, &(question_t){rank, *ask}, sizeof(question_t));
        return;
    }
    gp_rail_t *rail;
    gp_gdr_message_t answer = {.type = GP_GDR_ANSWER, .read = ask->read};
    answer.refusal = gp_rail_for(ask->sender, true, ask->preferred, &rail);
    if (!answer.refusal &&
        !(answer.loan = gp_registration_acquire(rail, ask->sender, ask->bytes))) {
        answer.refusal = GP_REASON_REGISTRATION_REFUSED;
        answer.one_buffer = rail->has_registered;
    }
    if (answer.refusal) {
        gp_gdr_tell(rank, &answer);
        return;
    }
    loans++;
    answer.nic = rail->nic.number;
    answer.forced = rail->nic.forced;
    answer.key_bytes = (uint32_t)answer.loan->key_bytes;
    answer.address_bytes = (uint32_t)rail->address_bytes;
    gp_gdr_message_t *whole = gp_alloc(sizeof answer + answer.key_bytes + answer.address_bytes);
    *whole = answer;
    memcpy(mempcpy(whole + 1, answer.loan->key, answer.key_bytes), rail->address,
           answer.address_bytes);
    gp_gdr_tell(rank, whole);
    free(whole);
}

static void gdr_deliver(int rank, const void *data)
{
    GP_HOLD_TRAPS;
    const gp_gdr_message_t *message = data;
    enter();
    switch (message->type) {
    case GP_GDR_ASK:
        on_ask(rank, message);
        break;
    case GP_GDR_ANSWER:
        gp_gdr_on_answer(message);
        break;
    case GP_GDR_RETURN:
        gp_registration_release(message->loan);
        loans--;
        break;
    case GP_GDR_PING:
        gp_gdr_tell(rank, &(gp_gdr_message_t){.type = GP_GDR_PONG});
        break;
    case GP_GDR_PONG:
        gp_gdr_on_pong(rank);
        gp_gdr_checks_on_pong(rank);
    }
    pthread_mutex_unlock(&mutex);
}

static bool gdr_progress(void)
{
    static bool busy;
    if (!used || pthread_mutex_trylock(&mutex) != 0)
        return busy;
    bool waiting = gp_postponed_resume(&postponed);
    waiting |= gp_gdr_checks_progress();
    /* A sender's worker has to answer the first connection. */
    if (loans)
        gp_rails_progress();
    busy = gp_gdr_read_progress() || loans || waiting;
    pthread_mutex_unlock(&mutex);
    return busy;
}

static void gdr_tend(void)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        return;
    gp_registrations_tend();
    pthread_mutex_unlock(&mutex);
}

static void gdr_close(void)
{
    gp_gdr_read_close();
    gp_gdr_checks_close();
    gp_registrations_close();
    gp_rails_close();
}

const gp_transport_ops_t gp_gdr_ops = {
    .traits = GP_NEEDS_PLAIN_MEMORY,
    .open = gdr_open,
    .offer = gdr_offer,
    .start = gdr_start,
    .deliver = gdr_deliver,
    .tend = gdr_tend,
    .progress = gdr_progress,
    .close = gdr_close,
};
