#include "report/join.h"

#include "base/hash.h"
#include "base/status.h"
#include "plan/plan.h"

#include <stdlib.h>

/* What one side saw. */
typedef struct side {
    uint64_t bytes;
    uint16_t evidence;
    uint8_t memory, gpu, path, reason;
    bool joinable;
} side_t;

/* The sends or the receives of one envelope, in order. */
typedef struct sides {
    side_t *all;
    size_t count;
} sides_t;

struct gp_join {
    gp_map_t envelopes;
    gp_map_t wildcards; /* of receives so far that took, or may take, a message that is not known */
};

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
    gp_map_put(counts, key, (void *)(count + 1)); /* NOLINT(performance-no-int-to-ptr) */
    return (long long)count;
}

static gp_key_t key_of(int rank, uint64_t comm, uint64_t envelope)
{
    return gp_key(gp_hash_pair(comm, (uint64_t)rank), envelope);
}

static side_t side_of(const gp_receipt_t *r)
{
    return (side_t){
        r->bytes, r->evidence, r->memory, r->gpu, r->path, r->reason, gp_receipt_delivered(r)};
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
    sides->all[sides->count] = side_of(r);
    sides->all[sides->count++].joinable &= !follows_wildcard(join, file->header.rank, r);
}

gp_join_t *gp_join_open(const gp_run_t *run, gpupath_status_t *status)
{
    gp_join_t *join = gp_alloc(sizeof *join);
    for (size_t i = 0; i < run->count && *status == GPUPATH_OK; i++)
        *status = gp_file_read(&run->files[i], GP_BLOCK_TRANSFERS, keep_side, join);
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
    free(join);
}

/* Whose view stands: a copy through the host at either end makes the whole way staged. */
static int weight_of(const side_t *side)
{
    return side->reason == GP_REASON_MPI_BY_BLOCK ? 4
           : side->path == GP_PATH_STAGED         ? 3
           : side->path == GP_PATH_PEER           ? 2
           : side->path == GP_PATH_NONE           ? 1
                                                  : 0;
}

static bool peer_was_possible(const gp_topo_t *machine, const side_t *sender,
                              const side_t *receiver)
{
    enum { SMALLEST_WORTH_IT = 64 << 10 };
    const gp_plan_request_t request = {.from = {GP_MEMORY_DEVICE, sender->gpu},
                                       .to = {GP_MEMORY_DEVICE, receiver->gpu},
                                       .bytes = sender->bytes,
                                       .same_node = true,
                                       .same_device = sender->gpu == receiver->gpu};
    return sender->bytes >= SMALLEST_WORTH_IT && sender->memory == GP_MEMORY_DEVICE &&
           receiver->memory == GP_MEMORY_DEVICE &&
           gp_plan_choose(machine, &request).path == GP_PATH_PEER;
}

static void settle_way(const side_t *sender, const side_t *receiver, const gp_topo_t *machine,
                       gp_receipt_t *r)
{
    const side_t *chief = weight_of(sender) > weight_of(receiver) ? sender : receiver;
    const side_t *other = chief == sender ? receiver : sender;
    const bool placed =
        machine && sender->gpu < machine->gpu_count && receiver->gpu < machine->gpu_count;
    r->path = chief->path;
    r->reason = chief->reason;
    r->evidence = chief->evidence;
    if (r->path == GP_PATH_PEER && !gp_memory_on_gpu(other->memory)) {
        r->path = GP_PATH_STAGED;
        r->reason = GP_REASON_MPI_STAGED;
    }
    /* The other side saw only a copy on its own GPU. */
    if (r->reason == GP_REASON_MPI_IPC && other->path == GP_PATH_NONE && other->evidence)
        r->reason = GP_REASON_MPI_IPC_ASIDE;
    if (r->reason == GP_REASON_MPI_STAGED && placed && peer_was_possible(machine, sender, receiver))
        r->reason = GP_REASON_MPI_MISSED_PEER;
    r->link = (gp_link_t){
        r->path == GP_PATH_HOST || r->path == GP_PATH_STAGED ? GP_LINK_MPI : GP_LINK_UNKNOWN, 0};
    if (r->path == GP_PATH_PEER && placed)
        r->link = sender->gpu == receiver->gpu ? (gp_link_t){GP_LINK_SAME_GPU, 0}
                                               : gp_topo_link(machine, sender->gpu, receiver->gpu);
}

/* NULL unless that receipt is there, and can be joined. */
static const side_t *side_at(const gp_join_t *join, gp_key_t key, long long sequence)
{
    const sides_t *sides = gp_map_get(&join->envelopes, key);
    return sides && (size_t)sequence < sides->count && sides->all[sequence].joinable
               ? &sides->all[sequence]
               : NULL;
}

void gp_join_apply(const gp_join_t *join, int rank, long long sequence, const gp_topo_t *machine,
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
    settle_way(sending ? own : other, sending ? other : own, machine, r);
}
