/* Adding receipts up. */
#ifndef GP_RECORD_TOTAL_H
#define GP_RECORD_TOTAL_H

#include "base/hash.h"
#include "base/map.h"
#include "record/format.h"

#include <string.h>

/* Equal for the receipts that one total holds: all but the communicator, tag, thread, size within
 * its class, times and costs. Messages are told apart by peer, and collectives by call. */
typedef struct gp_total_kind {
    uint64_t whose, where, why;
} gp_total_kind_t;

static inline gp_total_kind_t gp_total_kind(const gp_receipt_t *r)
{
    uint32_t whom = r->op == GP_OP_COLLECTIVE ? r->call : (uint32_t)r->peer;
    uint32_t ends = r->memory | r->peer_memory << 8 | r->gpu << 16 | (uint32_t)r->peer_gpu << 24;
    uint32_t way =
        r->link.class_ | r->link.number << 8 | r->path << 16 | (uint32_t)r->algorithm << 24;
    uint32_t how = r->reason | r->size_class << 8 | r->state << 16 | r->op << 20 | r->timing << 23 |
                   (uint32_t)r->delay << 26 | (uint32_t)(r->blocked_ns != 0) << 29 |
                   (uint32_t)r->mover << 30;
    return (gp_total_kind_t){(uint64_t)whom << 32 | (uint32_t)r->evidence << 16 | r->site,
                             (uint64_t)ends << 32 | way,
                             (uint64_t)how << 32 | (uint32_t)r->flags << 16 | r->error};
}

static inline gp_key_t gp_total_key(gp_total_kind_t kind)
{
    return gp_key(kind.whose, gp_hash_pair(kind.where, kind.why));
}

/* The total of one receipt. */
static inline gp_receipt_t gp_total_of(const gp_receipt_t *receipt)
{
    gp_receipt_t total = *receipt;
    total.count = 1;
    total.tag = 0;
    total.thread = 0;
    memset(total.costs, 0, sizeof total.costs);
    if (total.op == GP_OP_COLLECTIVE)
        total.peer = GP_NO_RANK;
    else
        total.call = 0;
    return total;
}

static inline void gp_total_add(gp_receipt_t *total, const gp_receipt_t *more, uint64_t count)
{
    total->count += count;
    total->bytes += more->bytes;
    total->wait_ns += more->wait_ns;
    total->move_ns += more->move_ns;
    total->delay_ns += more->delay_ns;
    total->blocked_ns += more->blocked_ns;
}

static inline void gp_total_subtract(gp_receipt_t *total, const gp_receipt_t *one)
{
    total->count--;
    total->bytes -= one->bytes;
    total->wait_ns -= one->wait_ns;
    total->move_ns -= one->move_ns;
    total->delay_ns -= one->delay_ns;
    total->blocked_ns -= one->blocked_ns;
}

#endif
