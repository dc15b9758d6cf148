#include "report/join.h"

#include "base/hash.h"
#include "base/status.h"
#include "plan/plan.h"

#include <stdlib.h>
#include <string.h>

/* What one side saw. */
typedef struct side {
    uint64_t bytes;
    uint16_t evidence; /* among the join's texts */
    uint8_t memory, gpu, path, reason;
    bool joinable : 1, nic_near : 1, tcp : 1;
} side_t;

/* The sends or the receives of one envelope, in order. */
typedef struct sides {
    side_t *all;
    size_t count;
} sides_t;

struct gp_join {
    gp_map_t envelopes;
    gp_map_t wildcards; /* of receives so far that took, or may take, a message that is not known */

    /* Evidence, numbered for the whole run. Number 0 is none. */
    char **texts;
    size_t text_count;
    gp_map_t by_text, by_pair; /* to numbers */
    gp_facts_t facts;          /* of the file that is being read */
};

static void *as_value(uintptr_t number)
{
    return (void *)number; /* NOLINT(performance-no-int-to-ptr) */
}

/* 0 too if there is no number left. */
static uint16_t number_of(gp_join_t *join, const char *text)
{
    gp_key_t key = gp_key(gp_hash_text(0, text), gp_hash_text(1, text));
    uintptr_t number = (uintptr_t)gp_map_get(&join->by_text, key);
    if (!number && *text && join->text_count + 1 < GP_EVIDENCE_KEYS) {
        join->texts = gp_grow(join->texts, join->text_count, sizeof *join->texts);
        join->texts[join->text_count] = gp_text_copy(text);
        gp_map_put(&join->by_text, key, as_value(number = ++join->text_count));
    }
    return (uint16_t)number;
}

const char *gp_join_evidence(const gp_join_t *join, unsigned key)
{
    size_t number = key - (size_t)GP_EVIDENCE_KEYS;
    return join && number - 1 < join->text_count ? join->texts[number - 1] : NULL;
}

/* The sender's lanes, and then those that only the receiver saw. */
static uint16_t unite(gp_join_t *join, uint16_t senders, uint16_t receivers)
{
    if (!senders || !receivers || senders == receivers)
        return senders ? senders : receivers;
    uintptr_t number = (uintptr_t)gp_map_get(&join->by_pair, gp_key(senders, receivers));
    if (number)
        return (uint16_t)number;
    char text[1024] = "", *more = gp_text_copy(join->texts[receivers - 1]), *rest;
    char *seen =
        gp_text_format(GP_EVIDENCE_SEPARATOR "%s" GP_EVIDENCE_SEPARATOR, join->texts[senders - 1]);
    gp_text_append(text, sizeof text, "%s", join->texts[senders - 1]);
    for (char *lane = strtok_r(more, GP_EVIDENCE_SEPARATOR, &rest); lane;
         lane = strtok_r(NULL, GP_EVIDENCE_SEPARATOR, &rest)) {
        char *whole = gp_text_format(GP_EVIDENCE_SEPARATOR "%s" GP_EVIDENCE_SEPARATOR, lane);
        if (!strstr(seen, whole))
            gp_text_append(text, sizeof text, GP_EVIDENCE_SEPARATOR "%s", lane);
        free(whole);
    }
    free(seen);
    free(more);
    if ((number = number_of(join, text)))
        gp_map_put(&join->by_pair, gp_key(senders, receivers), as_value(number));
    return (uint16_t)number;
}

static bool may_match(const gp_receipt_t *r)
{
    return r->state != GP_STATE_CANCELLED && !(r->flags & GP_FLAG_UNPOSTED);
}

static bool is_numbered(const gp_receipt_t *r)
{
    return r->op != GP_OP_COLLECTIVE && r->peer >= 0 && r->tag >= 0 && r->comm != GP_COMM_FOREIGN &&
           may_match(r);
}

static uint64_t envelope_of(bool receiving, int peer, int tag)
{
    return (uint64_t)receiving << 63 | (uint64_t)peer << 32 | (uint32_t)tag;
}

long long gp_sequence_of(gp_map_t *counts, const gp_receipt_t *r)
{
    if (!is_numbered(r))
        return -1;
    gp_key_t key = gp_key(r->comm, envelope_of(r->op == GP_OP_RECV, r->peer, r->tag));
    uintptr_t count = (uintptr_t)gp_map_get(counts, key);
    gp_map_put(counts, key, as_value(count + 1));
    return (long long)count;
}

static gp_key_t key_of(int rank, uint64_t comm, uint64_t envelope)
{
    return gp_key(gp_hash_pair(comm, (uint64_t)rank), envelope);
}

static side_t side_of(gp_join_t *join, const gp_receipt_t *r)
{
    return (side_t){
        r->bytes,
        r->evidence ? number_of(join, gp_facts_text(&join->facts, GP_FACT_EVIDENCE, r->evidence))
                    : 0,
        r->memory,
        r->gpu,
        r->path,
        r->reason,
        .joinable = gp_receipt_delivered(r) && r->mover == GP_MOVER_MPI,
        .nic_near = r->flags & GP_FLAG_NIC_NEAR,
        .tcp = r->flags & GP_FLAG_TCP};
}

static gp_key_t pattern_of(int rank, uint64_t comm, int peer, int tag)
{
    return key_of(rank, comm, (uint64_t)(uint32_t)peer << 32 | (uint32_t)tag);
}

/* After such a wildcard, a receive's number may not be its send's. */
static bool follows_wildcard(const gp_join_t *join, int rank, const gp_receipt_t *r)
{
    return r->op == GP_OP_RECV && join->wildcards.count &&
           (gp_map_get(&join->wildcards, pattern_of(rank, r->comm, GP_NO_RANK, r->tag)) ||
            gp_map_get(&join->wildcards, pattern_of(rank, r->comm, r->peer, -1)) ||
            gp_map_get(&join->wildcards, pattern_of(rank, r->comm, GP_NO_RANK, -1)));
}

static void keep_side(const gp_file_t *file, const gp_receipt_t *r, void *argument)
{
    gp_join_t *join = argument;
    if (r->op == GP_OP_RECV && may_match(r) && !is_numbered(r))
        gp_map_put(&join->wildcards, pattern_of(file->header.rank, r->comm, r->peer, r->tag), join);
    if (!is_numbered(r))
        return;
    gp_key_t key =
        key_of(file->header.rank, r->comm, envelope_of(r->op == GP_OP_RECV, r->peer, r->tag));
    sides_t *sides = gp_map_get(&join->envelopes, key);
    if (!sides)
        gp_map_put(&join->envelopes, key, sides = gp_alloc(sizeof *sides));
    sides->all = gp_grow(sides->all, sides->count, sizeof *sides->all);
    sides->all[sides->count] = side_of(join, r);
    sides->all[sides->count++].joinable &= !follows_wildcard(join, file->header.rank, r);
}

gp_join_t *gp_join_open(const gp_run_t *run, gpupath_status_t *status)
{
    gp_join_t *join = gp_alloc(sizeof *join);
    for (size_t i = 0; i < run->count && *status == GPUPATH_OK; i++) {
        *status = gp_file_facts(&run->files[i], &join->facts);
        if (*status == GPUPATH_OK)
            *status = gp_file_read(&run->files[i], GP_BLOCK_TRANSFERS, keep_side, join);
        gp_facts_clear(&join->facts);
    }
    return join;
}

static void free_sides(void *sides)
{
    free(((sides_t *)sides)->all);
    free(sides);
}

void gp_join_close(gp_join_t *join)
{
    if (!join)
        return;
    gp_map_clear(&join->envelopes, free_sides);
    gp_map_clear(&join->wildcards, NULL);
    gp_map_clear(&join->by_text, NULL);
    gp_map_clear(&join->by_pair, NULL);
    while (join->text_count)
        free(join->texts[--join->text_count]);
    free(join->texts);
    free(join);
}

static int weight_of(const side_t *side)
{
    return gp_view_weight(side->path) + (side->reason == GP_REASON_MPI_BY_BLOCK);
}

static bool peer_was_possible(const gp_topo_t *machine, const side_t *sender,
                              const side_t *receiver)
{
    const gp_plan_request_t request = {.from = {GP_MEMORY_DEVICE, sender->gpu},
                                       .to = {GP_MEMORY_DEVICE, receiver->gpu},
                                       .bytes = sender->bytes,
                                       .same_node = true,
                                       .same_device = sender->gpu == receiver->gpu};
    return gp_plan_choose(machine, &request).path == GP_PATH_PEER;
}

static void settle_way(const side_t *sender, const side_t *receiver, gp_join_place_t place,
                       gp_receipt_t *r)
{
    const side_t *chief = weight_of(sender) > weight_of(receiver) ? sender : receiver;
    const side_t *other = chief == sender ? receiver : sender;
    const gp_topo_t *machine = place.machine;
    const bool placed =
        machine && sender->gpu < machine->gpu_count && receiver->gpu < machine->gpu_count;
    r->path = chief->path;
    r->reason = chief->reason;
    if (r->path == GP_PATH_PEER && !gp_memory_on_gpu(other->memory)) {
        r->path = GP_PATH_STAGED;
        r->reason = GP_REASON_MPI_STAGED;
    }
    /* The other side saw only a copy on its own GPU. */
    if (r->reason == GP_REASON_MPI_IPC && other->path == GP_PATH_NONE && other->evidence)
        r->reason = GP_REASON_MPI_IPC_ASIDE;
    const bool needless =
        r->reason == GP_REASON_MPI_STAGED && r->bytes >= GP_SMALLEST_WORTH_DIRECT &&
        sender->memory == GP_MEMORY_DEVICE && receiver->memory == GP_MEMORY_DEVICE;
    if (place.apart && (sender->tcp || receiver->tcp) && r->reason != GP_REASON_MPI_BY_BLOCK)
        r->reason = GP_REASON_MPI_TCP;
    else if (needless && place.apart && sender->nic_near && receiver->nic_near)
        r->reason = GP_REASON_MPI_MISSED_GDR;
    else if (needless && placed && peer_was_possible(machine, sender, receiver))
        r->reason = GP_REASON_MPI_MISSED_PEER;
    if (r->path == GP_PATH_PEER && placed)
        r->link = sender->gpu == receiver->gpu ? (gp_link_t){GP_LINK_SAME_GPU, 0}
                                               : gp_topo_link(machine, sender->gpu, receiver->gpu);
    else if (r->link.class_ != GP_LINK_NIC)
        r->link = gp_link_of_mpi(r->path);
}

/* NULL unless that receipt is there, and can be joined. */
static const side_t *side_at(const gp_join_t *join, gp_key_t key, long long sequence)
{
    const sides_t *sides = gp_map_get(&join->envelopes, key);
    return sides && (size_t)sequence < sides->count && sides->all[sequence].joinable
               ? &sides->all[sequence]
               : NULL;
}

void gp_join_apply(gp_join_t *join, int rank, long long sequence, gp_join_place_t place,
                   gp_receipt_t *r)
{
    const bool sending = r->op == GP_OP_SEND;
    if (sequence < 0 || r->mover != GP_MOVER_MPI || !r->bytes)
        return;
    const side_t *own =
        side_at(join, key_of(rank, r->comm, envelope_of(!sending, r->peer, r->tag)), sequence);
    const side_t *other =
        side_at(join, key_of(r->peer, r->comm, envelope_of(sending, rank, r->tag)), sequence);
    /* Threads that share an envelope may have reached MPI in another order than their receipts. */
    if (!own || !other || other->bytes != own->bytes)
        return;
    r->peer_memory = other->memory;
    r->peer_gpu = other->gpu;
    const side_t *sender = sending ? own : other, *receiver = sending ? other : own;
    uint16_t evidence = unite(join, sender->evidence, receiver->evidence);
    r->evidence = evidence ? GP_EVIDENCE_KEYS + evidence : r->evidence;
    settle_way(sender, receiver, place, r);
}
