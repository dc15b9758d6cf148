#include "engine/pt2pt/roll_call.h"

#include "engine/control/control.h"
#include "engine/pt2pt/unexpected.h"

typedef struct roll_call {
    uint64_t number, comm, placeholders;
    int source, tag;
    gp_errand_t errand;
} roll_call_t;

static size_t headers_in(const gp_envelope_t *envelope)
{
    size_t count = 0;
    GP_LIST_EACH (node, &envelope->unexpected)
        count++;
    return count;
}

static size_t placeholders_in(const gp_envelope_t *envelope)
{
    size_t count = 0;
    GP_LIST_EACH (node, &envelope->receives)
        count += gp_request_is(GP_OWNER(node, gp_request_t, listed), GP_REQ_WAIT_HEADER);
    return count;
}

void gp_roll_call_begin(gp_envelope_t *envelope)
{
    static uint64_t last_number;
    const size_t placeholders =
        envelope->roll_call || gp_control_is_finishing() ? 0 : placeholders_in(envelope);
    if (!placeholders || placeholders != headers_in(envelope))
        return;
    envelope->roll_call = ++last_number;
    roll_call_t call = {.number = envelope->roll_call,
                        .comm = envelope->comm,
                        .placeholders = placeholders,
                        .source = envelope->source,
                        .tag = envelope->tag};
    const gp_unexpected_t *first = GP_OWNER(envelope->unexpected.next, gp_unexpected_t, node);
    gp_errand_begin(&call.errand, first->transfer.rank, GP_ERRAND_ASK);
    gp_control_send(first->transfer.rank, GP_MSG_ROLL_CALL, &call, sizeof call, NULL);
}

void gp_roll_call_on_question(int rank, const void *message)
{
    gp_control_send(rank, GP_MSG_ROLL_ANSWER, message, sizeof(roll_call_t), NULL);
}

void gp_roll_call_on_answer(int rank, const void *message)
{
    roll_call_t call = *(const roll_call_t *)message;
    (void)rank;
    gp_errand_end(&call.errand);
    gp_envelope_t *envelope = gp_envelope_find(call.comm, call.source, call.tag);
    if (!envelope || envelope->roll_call != call.number) /* a header has been taken since */
        return;
    envelope->roll_call = 0;
    if (headers_in(envelope) == call.placeholders)
        envelope->accounted = call.placeholders;
}
