/* The test of the gdr path: before a sender's first message, its test pattern is read as one. */
#include "base/map.h"
#include "base/status.h"
#include "cuda/stall.h"
#include "transport/gdr/gdr.h"
#include "transport/memory/pattern.h"

#include <stdlib.h>

/* NICs on rails that are not routed to each other never connect. Messages wait for this many of the
 * sender's answers, which come ten to a second, and are then staged while the test goes on. */
enum { PATIENCE_PONGS = 20 };

/* Between one context here and one test pattern of another rank. */
typedef struct check {
    gp_list_t node; /* in `running` */
    gp_list_t waiting;
    enum { UNTESTED, TESTING, PASSED, WRONG } state;
    gp_reason_t meanwhile; /* if set, messages do not wait for the test */
    unsigned pongs;
    gp_test_pattern_t *own;
    gp_transfer_t probe;
    gp_offer_t offer;
} check_t;

static gp_map_t checks;
static GP_LIST_DEFINE(running);
static GP_LIST_DEFINE(postponed);

static void refuse(gp_transfer_t *transfer, const gp_outcome_t *why)
{
    transfer->outcome.reason = why->reason;
    transfer->outcome.flags |= why->flags;
    transfer->outcome.one_buffer = why->one_buffer;
    transfer->outcome.error = GP_NO_DRIVER_ERROR;
    transfer->finished(transfer);
}

static void release_waiting(check_t *check, gp_outcome_t why)
{
    GP_LIST_DEFINE(released);
    gp_list_splice(&released, &check->waiting);
    for (gp_transfer_t *transfer; (transfer = GP_LIST_FIRST(&released, gp_transfer_t, node));) {
        gp_list_remove(&transfer->node);
        if (why.reason)
            refuse(transfer, &why);
        else
            gp_gdr_read(transfer);
    }
}

static gp_outcome_t judge(check_t *check)
{
    static gp_pattern_bytes_t wanted;
    bool same;
    if (check->probe.outcome.error != CUDA_SUCCESS)
        return check->probe.outcome;
    gp_test_pattern_bytes(&check->offer.test_pattern, &wanted);
    if (gp_test_pattern_compare(check->own, check->probe.buffer.address, &wanted, sizeof wanted,
                                &same) != CUDA_SUCCESS)
        return (gp_outcome_t){.reason = GP_REASON_UNCHECKED, .one_buffer = true};
    check->state = same ? PASSED : WRONG;
    if (same)
        return (gp_outcome_t){0};
    const gp_reason_info_t *why = gp_reason_info(GP_REASON_GDR_WRONG);
    gp_log("messages from rank %d are staged: %s; %s", check->probe.rank, why->text, why->fix);
    return (gp_outcome_t){.reason = GP_REASON_GDR_WRONG};
}

static void conclude(const void *argument)
{
    gp_transfer_t *probe = *(gp_transfer_t *const *)argument;
    check_t *check = GP_OWNER(probe, check_t, probe);
    if (gp_gpu_is_stalled()) {
        gp_postpone(&postponed, conclude, argument, sizeof(gp_transfer_t *));
        return;
    }
    check->state = UNTESTED;
    gp_outcome_t verdict = judge(check);
    if (verdict.reason == GP_REASON_NIC_UNREACHABLE)
        check->meanwhile = GP_REASON_NIC_UNREACHABLE;
    gp_list_remove(&check->node);
    gp_test_pattern_give_target(check->own, probe->buffer.address);
    release_waiting(check, verdict);
}

static void on_probed(gp_transfer_t *probe)
{
    conclude((const void *)&probe);
}

bool gp_gdr_checks_progress(void)
{
    return gp_postponed_resume(&postponed);
}

static check_t *check_of(const gp_transfer_t *transfer)
{
    gp_key_t key = gp_key(transfer->context->id << 32 | (uint32_t)transfer->rank,
                          transfer->offer->test_pattern.salt);
    check_t *check = gp_map_get(&checks, key);
    if (!check) {
        check = gp_alloc(sizeof *check);
        gp_list_init(&check->waiting);
        gp_map_put(&checks, key, check);
    }
    return check;
}

/* False if a GPU has no room for it yet. */
static bool prepare_test(check_t *check, const gp_transfer_t *transfer)
{
    char *target;
    check->own = gp_test_pattern_of(transfer->context);
    if (!check->own || gp_test_pattern_take_target(check->own, &target) != CUDA_SUCCESS)
        return false;
    check->state = TESTING;
    check->pongs = 0;
    check->offer = *transfer->offer;
    check->offer.sender = check->offer.test_pattern.sender;
    check->offer.address = check->offer.test_pattern.address;
    check->probe = (gp_transfer_t){.rank = transfer->rank,
                                   .buffer = check->own->transfer.buffer,
                                   .context = transfer->context,
                                   .bytes = sizeof(gp_pattern_bytes_t),
                                   .preferred = transfer->preferred,
                                   .offer = &check->offer,
                                   .finished = on_probed};
    check->probe.buffer.address = target;
    gp_list_append(&running, &check->node);
    return true;
}

void gp_gdr_check_and_read(gp_transfer_t *transfer)
{
    const gp_test_pattern_offer_t *other = &transfer->offer->test_pattern;
    bool waived = other->waived || gp_gdr.settings->peer_check == GP_NO;
    check_t *check = waived || !other->address ? NULL : check_of(transfer);
    if (waived || (check && check->state == PASSED)) {
        gp_gdr_read(transfer);
        return;
    }
    bool begins = check && check->state == UNTESTED && prepare_test(check, transfer);
    if (check && check->state == WRONG)
        refuse(transfer, &(gp_outcome_t){.reason = GP_REASON_GDR_WRONG});
    else if (!check || check->state == UNTESTED)
        refuse(transfer, &(gp_outcome_t){.reason = GP_REASON_UNCHECKED, .one_buffer = true});
    else if (check->meanwhile)
        refuse(transfer, &(gp_outcome_t){.reason = check->meanwhile,
                                         .one_buffer = check->meanwhile == GP_REASON_UNCHECKED});
    else
        gp_list_append(&check->waiting, &transfer->node);
    if (begins)
        gp_gdr_read(&check->probe);
}

void gp_gdr_checks_on_pong(int rank)
{
    GP_LIST_EACH (node, &running) {
        check_t *check = GP_OWNER(node, check_t, node);
        if (check->probe.rank == rank && ++check->pongs == PATIENCE_PONGS && !check->meanwhile) {
            check->meanwhile = GP_REASON_UNCHECKED;
            release_waiting(check, (gp_outcome_t){.reason = check->meanwhile, .one_buffer = true});
        }
    }
}

void gp_gdr_checks_close(void)
{
    gp_map_clear(&checks, free);
}
