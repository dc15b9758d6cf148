#include "transport/peer/check.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/status.h"
#include "cuda/launch.h"
#include "transport/memory/mappings.h"
#include "transport/memory/pattern.h"

#include <stdlib.h>
#include <string.h>

/* In the order in which they are tested. The first is also how a write is read back. */
typedef enum means { COPY_READS, KERNEL_READS, COPY_WRITES, KERNEL_WRITES, MEANS } means_t;

/* Between one context here and one test pattern of another rank. */
typedef struct verdict {
    means_t next; /* those before it have passed */
    gp_reason_t against;
    int rank;
} verdict_t;

/* The test that is under way. A kernel's may outlast the call that began it, behind the program's
 * own kernels. */
static struct {
    verdict_t *verdict; /* NULL if there is none */
    gp_test_pattern_t *own;
    gp_mapping_t *mapping;
    char *target;
    CUdeviceptr write_slot;
    gp_launch_t launch;
    gp_pattern_bytes_t wanted;
} trial;

static const gp_settings_t *settings;
static void (*tell_mapped)(int rank, uint64_t id);
static gp_map_t verdicts;
static int own_rank;

void gp_peer_check_open(const gp_settings_t *given, int rank, void (*mapped)(int rank, uint64_t id))
{
    own_rank = rank;
    settings = given;
    tell_mapped = mapped;
}

/* On a stream of its own, which is given up if the copy never ends. */
static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    const gp_context_t *context = trial.own->transfer.context;
    CUstream stream;
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = gp_stream_create(&stream);
    if (result == CUDA_SUCCESS) {
        result = gp_cu.copy_peer(to, context->handle, from, context->handle, bytes, stream);
        uint64_t deadline = gp_now() + settings->peer_timeout * GP_SECOND;
        if (result == CUDA_SUCCESS)
            while ((result = gp_cu.stream_query(stream)) == CUDA_ERROR_NOT_READY &&
                   gp_now() < deadline)
                continue;
        if (result != CUDA_ERROR_NOT_READY) {
            gp_cu.stream_wait(stream);
            gp_cu.stream_destroy(stream);
        }
    }
    gp_context_leave();
    return result;
}

static void condemn(gp_reason_t reason)
{
    trial.verdict->against = reason;
    gp_log("messages from rank %d are staged: %s; %s%s", trial.verdict->rank,
           gp_reason_info(reason)->text, gp_reason_info(reason)->fix,
           trial.own->stuck ? ". CUDA calls that wait for the whole GPU may now hang; --path "
                              "staged avoids the test"
                            : "");
}

/* For good: freeing anything would wait for that copy. */
static void abandon_trial(void)
{
    trial.own->stuck = true;
    trial.own->transfer.context->holds++;
}

/* Once its data has moved, or failed to. An error says nothing of the link. */
static CUresult end_trial(CUresult result)
{
    bool writes = trial.verdict->next >= COPY_WRITES, same = false;
    if (result == CUDA_SUCCESS && writes)
        result = copy(gp_address(trial.target), trial.write_slot, GP_WRITE_SLOT_BYTES);
    if (result == CUDA_ERROR_NOT_READY) {
        abandon_trial();
        condemn(GP_REASON_PEER_STALLED);
        trial.verdict = NULL;
        return CUDA_SUCCESS;
    }
    if (result == CUDA_SUCCESS)
        result = gp_test_pattern_compare(
            trial.own, trial.target,
            (char *)&trial.wanted + (writes ? trial.verdict->next * GP_WRITE_SLOT_BYTES : 0),
            writes ? GP_WRITE_SLOT_BYTES : sizeof trial.wanted, &same);
    if (same)
        trial.verdict->next++;
    else if (result == CUDA_SUCCESS)
        condemn(GP_REASON_PEER_WRONG);
    gp_test_pattern_give_target(trial.own, trial.target);
    gp_mapping_release(trial.mapping);
    trial.verdict = NULL;
    return result;
}

static CUresult await_kernel(uint64_t patience)
{
    CUresult result;
    uint64_t deadline = gp_now() + patience;
    while ((result = gp_launch_query(&trial.launch)) == CUDA_ERROR_NOT_READY)
        if (gp_now() >= deadline)
            return result;
    return end_trial(result);
}

/* A read takes the other's pattern. A write puts a part of this rank's on a write slot of the
 * other's.
 */
static CUresult run_trial(const gp_test_pattern_offer_t *other, uint64_t patience)
{
    static gp_copy_job_t job;
    means_t means = trial.verdict->next;
    bool writes = means >= COPY_WRITES;
    CUdeviceptr there =
        trial.mapping->import.address + (gp_address(other->address) - other->allocation.base);
    trial.write_slot = there + offsetof(gp_test_pattern_layout_t, write_slots) +
                       (size_t)(own_rank % GP_TEST_PATTERN_WRITE_SLOTS) * GP_WRITE_SLOT_BYTES;
    CUdeviceptr to = writes ? trial.write_slot : gp_address(trial.target);
    CUdeviceptr from =
        writes ? gp_address(trial.own->offer.address) + (size_t)means * GP_WRITE_SLOT_BYTES : there;
    size_t bytes = writes ? GP_WRITE_SLOT_BYTES : sizeof trial.wanted;
    gp_test_pattern_bytes(writes ? &trial.own->offer : other, &trial.wanted);
    if (means == COPY_READS || means == COPY_WRITES)
        return end_trial(copy(to, from, bytes));
    job.count = job.tiles = 0;
    gp_copy_job_add(&job, to, from, bytes);
    CUresult result = gp_launch_copies(trial.own->transfer.context, &job, &trial.launch);
    return result == CUDA_SUCCESS ? await_kernel(patience) : end_trial(result);
}

static bool refuse(gp_transfer_t *transfer, gp_reason_t reason, CUresult error)
{
    transfer->outcome.reason = reason;
    transfer->outcome.error = error;
    transfer->outcome.one_buffer = reason == GP_REASON_UNCHECKED;
    return false;
}

/* False, with the outcome set, if it could not be finished. */
static bool test_next(gp_transfer_t *transfer, verdict_t *verdict, uint64_t patience)
{
    const gp_test_pattern_offer_t *other = &transfer->offer->test_pattern;
    gp_test_pattern_t *own = gp_test_pattern_of(transfer->context);
    bool by_kernel = verdict->next == KERNEL_READS || verdict->next == KERNEL_WRITES;
    uint64_t opening_ns;
    if (own && own->stuck)
        return refuse(transfer, GP_REASON_PEER_STALLED, GP_NO_DRIVER_ERROR);
    if (!own || trial.verdict || !gp_test_pattern_has_target(own))
        return refuse(transfer, GP_REASON_UNCHECKED, GP_NO_DRIVER_ERROR);
    CUresult result = gp_mapping_acquire(transfer->rank, &other->allocation, transfer->context,
                                         &trial.mapping, &opening_ns);
    if (result != CUDA_SUCCESS)
        return refuse(transfer, GP_REASON_OPEN_FAILED, result);
    if (opening_ns)
        tell_mapped(transfer->rank, other->allocation.id);
    result = gp_test_pattern_take_target(own, &trial.target);
    if (result == CUDA_SUCCESS) {
        trial.verdict = verdict;
        trial.own = own;
        result = run_trial(other, patience);
    } else {
        gp_mapping_release(trial.mapping);
    }
    return result == CUDA_SUCCESS ||
           refuse(transfer, by_kernel ? GP_REASON_UNCHECKED : GP_REASON_COPY_FAILED, result);
}

static bool is_due(const gp_transfer_t *transfer)
{
    const CUuuid *there = &transfer->offer->gpu.uuid;
    return !transfer->offer->test_pattern.waived && settings->peer_check != GP_NO &&
           (settings->peer_check == GP_YES ||
            memcmp(there, &transfer->context->gpu.uuid, sizeof *there) != 0);
}

static verdict_t *verdict_on(const gp_transfer_t *transfer)
{
    gp_key_t key = gp_key(transfer->context->id << 32 | (uint32_t)transfer->rank,
                          transfer->offer->test_pattern.allocation.id);
    verdict_t *verdict = gp_map_get(&verdicts, key);
    if (!verdict) {
        verdict = gp_alloc(sizeof *verdict);
        verdict->rank = transfer->rank;
        gp_map_put(&verdicts, key, verdict);
    }
    return verdict;
}

bool gp_peer_check(gp_transfer_t *transfer, gp_map_use_t use, bool *by_kernel)
{
    const gp_test_pattern_offer_t *other = &transfer->offer->test_pattern;
    if (!is_due(transfer))
        return true;
    if (!other->address || other->allocation.error != CUDA_SUCCESS)
        return refuse(transfer, GP_REASON_UNCHECKED, GP_NO_DRIVER_ERROR);
    verdict_t *verdict = verdict_on(transfer);
    means_t last = use == GP_MAP_READS_AND_WRITES             ? KERNEL_WRITES
                   : use == GP_MAP_KERNEL_READS || *by_kernel ? KERNEL_READS
                                                              : COPY_READS;
    /* A copy engine can stand in for a kernel that is kept waiting. */
    uint64_t patience = use == GP_MAP_READS ? 20 * GP_MILLISECOND : GP_SECOND;
    const gp_outcome_t planned = transfer->outcome;
    if (trial.verdict)
        await_kernel(0);
    while (!verdict->against && verdict->next <= last) {
        if (test_next(transfer, verdict, patience))
            continue;
        if (use != GP_MAP_READS || verdict->next == COPY_READS)
            return false;
        transfer->outcome = planned;
        *by_kernel = false;
        return true;
    }
    return !verdict->against || refuse(transfer, verdict->against, GP_NO_DRIVER_ERROR);
}

void gp_peer_check_overdue(const gp_transfer_t *transfer, uint64_t ns)
{
    static bool said;
    if (said || ns < settings->peer_timeout * GP_SECOND)
        return;
    said = true;
    gp_log(
        "a peer copy of %s from rank %d has not ended after %d s. A kernel may be keeping it off "
        "the GPU, or the link may be broken: see `gpupath doctor`, and try --path staged",
        gp_size_name(transfer->bytes).text, transfer->rank, (int)settings->peer_timeout);
}

void gp_peer_check_close(void)
{
    if (trial.verdict)
        await_kernel(GP_SECOND);
    if (trial.verdict)
        abandon_trial();
    gp_map_clear(&verdicts, free);
}
