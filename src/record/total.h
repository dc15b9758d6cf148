/* Adding receipts up. */
#ifndef GP_RECORD_TOTAL_H
#define GP_RECORD_TOTAL_H

#include "base/map.h"
#include "record/format.h"

/* Equal for the receipts that one total holds. Every CUresult is below 1024. */
static inline gp_key_t gp_total_key(const gp_receipt_t *r)
{
    uint32_t whose = r->op == GP_OP_COLLECTIVE ? r->call : (uint32_t)r->peer;
    uint32_t why = gp_receipt_error(r) << 22 |
                   (uint32_t)(r->reason << 14 | r->size_class << 7 | (r->flags & ~GP_FLAG_COSTS));
    uint32_t where = (uint32_t)r->gpu << 24 | (uint32_t)(r->peer_gpu << 16 | r->link.number << 8 |
                                                         r->link.class_ << 4 | r->path);
    uint32_t how =
        (uint32_t)r->site << 16 | (uint32_t)(r->state << 12 | r->op << 10 | r->timing << 8 |
                                             r->delay << 6 | r->memory << 3 | r->peer_memory);
    return gp_key((uint64_t)whose << 32 | why, (uint64_t)where << 32 | how);
}

/* The total of one receipt. */
static inline gp_receipt_t gp_total_of(const gp_receipt_t *receipt)
{
    gp_receipt_t total = *receipt;
    total.count = 1;
    total.tag = 0;
    total.detail = (uint16_t)gp_receipt_error(receipt);
    total.flags &= ~GP_FLAG_COSTS;
    total.call = total.op == GP_OP_COLLECTIVE ? total.call : 0;
    return total;
}

static inline void gp_total_add(gp_receipt_t *total, const gp_receipt_t *more, uint64_t count)
{
    total->count += count;
    total->bytes += more->bytes;
    total->wait_ns += more->wait_ns;
    total->move_ns += more->move_ns;
    total->delay_ns += more->delay_ns;
}

#endif
