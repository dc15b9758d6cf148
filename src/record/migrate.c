#include "record/migrate.h"

#include "base/hash.h"
#include "base/safe_text.h"
#include "base/status.h"
#include "plan/candidate.h"

#include <string.h>

typedef struct slot_v2 {
    uint64_t comm_or_count, bytes, start_ns, wait_ns, move_ns;
    int32_t peer, tag;
    uint16_t detail; /* a CUresult, or with V2_FLAG_COSTS two costs */
    uint8_t op, call, memory, peer_memory, gpu, peer_gpu, path;
    gp_link_t link;
    uint8_t reason, timing, flags, size_class;
    /* In version 1 the state comes here, and ends the slot. */
    uint8_t delay;
    uint64_t delay_ns;
    uint16_t site;
    uint8_t awaited, unused[4], state;
} slot_v2_t;

enum { V1_SLOT_BYTES = 64, V2_FLAG_COSTS = 128 };

_Static_assert(sizeof(slot_v2_t) == 80 && offsetof(slot_v2_t, delay) == V1_SLOT_BYTES - 1,
               "these layouts are released");

gp_receipt_t gp_migrate_slot(const gp_file_header_t *header, const char *slot)
{
    slot_v2_t old = {0};
    memcpy(&old, slot, header->slot_bytes - 1);
    gp_receipt_t receipt = {.comm = old.comm_or_count,
                            .bytes = old.bytes,
                            .start_ns = old.start_ns,
                            .wait_ns = old.wait_ns,
                            .move_ns = old.move_ns,
                            .delay_ns = old.delay_ns,
                            .peer = old.peer,
                            .tag = old.tag,
                            .site = old.site,
                            .flags = old.flags & ~V2_FLAG_COSTS,
                            .op = old.op,
                            .call = old.call,
                            .memory = old.memory,
                            .peer_memory = old.peer_memory,
                            .gpu = old.gpu,
                            .peer_gpu = old.peer_gpu,
                            .path = old.path,
                            .link = old.link,
                            .reason = old.reason,
                            .timing = old.timing,
                            .delay = old.delay,
                            .size_class = old.size_class,
                            .awaited = old.awaited,
                            .state = (uint8_t)slot[header->slot_bytes - 1]};
    if (old.flags & V2_FLAG_COSTS) {
        receipt.costs[GP_CANDIDATE_PEER] = old.detail & UINT8_MAX;
        receipt.costs[GP_CANDIDATE_STAGED] = old.detail >> 8;
    } else {
        receipt.error = old.detail;
    }
    gp_receipt_settle_mover(&receipt);
    return receipt;
}

void gp_migrate_header(gp_file_header_t *header)
{
    if (header->version == 1) {
        memset(&header->machine, 0, sizeof *header - GP_LEAST_HEADER_BYTES);
        header->machine = gp_hash_text(0, header->host);
        header->slot_bytes = V1_SLOT_BYTES;
    } else {
        header->slot_bytes = sizeof(slot_v2_t);
        header->probe = gp_migrate_slot(header, (const char *)&header->probe);
    }
}

/* Each slot has a device's name, its number and a state. */
bool gp_migrate_nics(const char *slots, size_t bytes, gp_facts_t *facts)
{
    char device[V1_SLOT_BYTES - 2];
    for (const char *slot = slots; slot + V1_SLOT_BYTES <= slots + bytes; slot += V1_SLOT_BYTES) {
        if (slot[V1_SLOT_BYTES - 1] == GP_STATE_UNUSED)
            return false;
        memcpy(device, slot, sizeof device);
        device[sizeof device - 1] = '\0';
        gp_text_make_printable(device);
        uint8_t number = (uint8_t)slot[sizeof device];
        gp_facts_add(facts, &(gp_fact_t){.kind = GP_FACT_NIC, .key = number, .a = GP_NO_GPU},
                     device);
    }
    return true;
}
