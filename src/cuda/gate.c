#include "cuda/gate.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Each block reads the label across PCIe. */
enum {
    LINE = 128,
    LEAST_ROOM = 256 << 10,
    FEWEST_MESSAGES = 64,
    LARGEST_WORD = 16,
    MOST_BLOCKS = 512
};

struct gp_gate_words {
    _Alignas(LINE) uint32_t turn;
};

#define WORDS_BYTES ((GP_GATE_PASSED + 1) * sizeof(struct gp_gate_words))

/* The parcels follow it, and then two labels for each message. */
typedef struct gp_gate_room {
    _Alignas(LINE) struct gp_gate_room *older;
} room_t;

typedef struct gp_gate_table {
    struct gp_gate_table *older;
    gp_scratch_t *scratch;
} table_t;

size_t gp_parcel_bytes(size_t bytes)
{
    return (bytes + LINE - 1) / LINE * LINE;
}

size_t gp_gate_table_bytes(const gp_spread_t *spread)
{
    return spread->layout && spread->layout->steps > GP_FEW_STEPS
               ? spread->layout->steps * sizeof(gp_step_t)
               : 0;
}

static CUresult pin(const gp_gate_t *gate, size_t bytes, void **memory)
{
    CUresult result = gp_context_enter(gate->context);
    if (result == CUDA_SUCCESS) {
        result = gp_cu.host_alloc(memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
        gp_context_leave();
    }
    return result;
}

/* A page of gpupath's own. The driver's would vanish under its reader in a device reset. */
static CUresult make_words(gp_gate_t *gate)
{
    void *page =
        mmap(NULL, WORDS_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = gp_context_enter(gate->context);
    if (result == CUDA_SUCCESS) {
        result = gp_cu.host_register(page, WORDS_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
        if (result == CUDA_SUCCESS &&
            (result = gp_cu.host_device_address(&gate->words_on_gpu, page, 0)) != CUDA_SUCCESS)
            gp_cu.host_unregister(page);
        gp_context_leave();
    }
    if (result == CUDA_SUCCESS)
        gate->words = page;
    else
        munmap(page, WORDS_BYTES);
    return result;
}

/* What is short at least doubles, so there are few older ones. */
static CUresult grow_room(gp_gate_t *gate, size_t messages, size_t bytes)
{
    void *memory = NULL;
    bytes = bytes > gate->room_bytes ? gp_max(bytes, 2 * gate->room_bytes) : gate->room_bytes;
    bytes = gp_max(bytes, LEAST_ROOM);
    messages = gp_max(gp_max(2 * messages, FEWEST_MESSAGES), gate->messages);
    CUresult result =
        pin(gate, sizeof(room_t) + bytes + 2 * messages * sizeof(gp_label_t), &memory);
    if (result == CUDA_SUCCESS) {
        *(room_t *)memory = (room_t){gate->room};
        gate->room = memory;
        gate->room_bytes = bytes;
        gate->messages = messages;
    }
    return result;
}

static CUresult grow_table(gp_gate_t *gate, size_t bytes)
{
    bytes = gp_max(bytes, 2 * gate->table_bytes);
    table_t table = {gate->table, gp_scratch_take(gate->context, bytes)};
    if (!table.scratch)
        return CUDA_ERROR_OUT_OF_MEMORY;
    gate->table = memcpy(gp_alloc(sizeof table), &table, sizeof table);
    gate->table_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult gp_gate_reserve(gp_gate_t *gate, size_t messages, size_t room_bytes, size_t table_bytes)
{
    CUresult result = gp_kernels_load(gate->context);
    if (result == CUDA_SUCCESS && !gate->words)
        result = make_words(gate);
    if (result == CUDA_SUCCESS && (messages > gate->messages || room_bytes > gate->room_bytes))
        result = grow_room(gate, messages, room_bytes);
    if (result == CUDA_SUCCESS && table_bytes > gate->table_bytes)
        result = grow_table(gate, table_bytes);
    return result;
}

gp_parcel_t gp_gate_parcel(const gp_gate_t *gate, size_t number, gp_direction_t direction,
                           size_t offset)
{
    char *parcels = (char *)(gate->room + 1);
    gp_label_t *labels = (void *)(parcels + gate->room_bytes);
    return (gp_parcel_t){&labels[2 * number + (direction == GP_UNPACK)], parcels + offset};
}

void gp_gate_destroy(gp_gate_t *gate)
{
    for (table_t *table; (table = gate->table); free(table)) {
        gate->table = table->older;
        gp_scratch_give(table->scratch);
    }
    /* Freeing would wait for a copy that is stuck; and after a fault MPI may still write here. */
    if (gate->context->holds || gate->context->fault || !gate->words)
        return;
    /* A device reset has taken the pinned memory along. */
    if (gp_context_alive(gate->context)) {
        if (gp_context_enter(gate->context) != CUDA_SUCCESS)
            return;
        for (room_t *room; (room = gate->room); gp_cu.host_free(room))
            gate->room = room->older;
        gp_cu.host_unregister(gate->words);
        gp_context_leave();
    }
    munmap(gate->words, WORDS_BYTES);
}

/* A receive may bring less than its buffer holds, which only a kernel can find out in time. */
CUresult gp_gate_queue_copy(const gp_gate_t *gate, CUstream stream, const gp_spread_t *spread,
                            size_t bytes, gp_direction_t direction, gp_parcel_t parcel)
{
    if (!bytes)
        return CUDA_SUCCESS;
    if (!spread->layout && !parcel.label)
        return gp_cu.copy(gp_address(parcel.data), gp_address(spread->base), bytes, stream);

    gp_pack_job_t job = {
        .base = gp_address(spread->base), .unpack = direction == GP_UNPACK, .root.size = bytes};
    uint64_t bits =
        LARGEST_WORD | (spread->layout ? gp_spread_job(spread, direction, &job) | bytes : job.base);
    job.packed = gp_address(parcel.data);
    job.label = gp_address(parcel.label);
    job.word_bytes = (uint32_t)(bits & -bits);
    job.words = bytes / job.word_bytes;
    job.table_bytes = gp_gate_table_bytes(spread);
    if (job.table_bytes) { /* the driver has read pageable memory by the time that it returns */
        job.table = gp_address(gate->table->scratch->buffer.address);
        CUresult result =
            gp_cu.copy(job.table, gp_address(spread->layout->table), job.table_bytes, stream);
        if (result != CUDA_SUCCESS)
            return result;
    }
    unsigned blocks = (unsigned)gp_min(job.words / GP_THREADS + 1, MOST_BLOCKS);
    return gp_cu.launch(gate->context->kernels.functions[GP_KERNEL_PACK], blocks, 1, 1, GP_THREADS,
                        1, 1, 0, stream, (void *[]){&job}, NULL);
}

CUresult gp_gate_queue_word(const gp_gate_t *gate, CUstream stream, gp_gate_word_t word,
                            uint32_t turn)
{
    CUdeviceptr address = gate->words_on_gpu + word * sizeof *gate->words;
    return word == GP_GATE_OPENED
               ? gp_cu.stream_hold(stream, address, turn, CU_STREAM_WAIT_VALUE_GEQ)
               : gp_cu.stream_write(stream, address, turn, CU_STREAM_WRITE_VALUE_DEFAULT);
}

/* Turns wrap, as they do for the driver. */
bool gp_gate_shows(const gp_gate_t *gate, gp_gate_word_t word, uint32_t turn)
{
    return (int32_t)(__atomic_load_n(&gate->words[word].turn, __ATOMIC_ACQUIRE) - turn) >= 0;
}

void gp_gate_set(const gp_gate_t *gate, gp_gate_word_t word, uint32_t turn)
{
    __atomic_store_n(&gate->words[word].turn, turn, __ATOMIC_RELEASE);
}
