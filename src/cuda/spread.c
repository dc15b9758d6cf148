#include "cuda/spread.h"

#include "base/settings.h"
#include "base/status.h"
#include "cuda/scratch.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_WORD = 16, LARGEST_WINDOW = 16 << 20 };

typedef struct survey {
    gp_buffer_t found;
    bool any, mixed;
} survey_t;

static void look_at(survey_t *survey, const void *address)
{
    gp_buffer_t buffer;
    gp_buffer_classify(address, &buffer);
    if (gp_memory_on_gpu(buffer.memory) && !survey->any) {
        survey->found = buffer;
        survey->any = true;
    }
    gp_buffer_t *found = &survey->found;
    if (found->memory == GP_MEMORY_MANAGED && gp_memory_on_gpu(buffer.memory))
        found->memory = buffer.memory;            /* the CPU cannot reach all of it */
    found->sync_memops &= buffer.id == found->id; /* it holds for one allocation only */
    survey->mixed |= !gp_memory_on_gpu(buffer.memory) || buffer.ordinal != found->ordinal ||
                     (buffer.owner && found->owner && buffer.owner != found->owner);
}

bool gp_spread_survey(gp_spread_t *spread, gp_buffer_t *found)
{
    gp_piece_t all = gp_layout_times(spread->layout, spread->count);
    survey_t survey = {0};
    if (!all.bytes)
        return false;
    look_at(&survey, gp_displaced(spread->base, all.low));
    look_at(&survey, gp_displaced(spread->base, all.high - 1));
    for (size_t i = 0; i < spread->layout->island_count; i++)
        look_at(&survey, gp_displaced(spread->base, spread->layout->islands[i]));
    if (survey.any)
        *found = survey.found;
    spread->piecemeal = survey.mixed;
    return survey.any;
}

/* One byte would need the GPU's cores. With a neighbour it makes two rows, for a copy engine. */
static bool write_pair(gp_context_t *context, const gp_spread_t *spread, const gp_step_t *root,
                       const char *packed, uint64_t first)
{
    uint64_t run;
    char *places[2];
    for (uint64_t i = 0; i < 2; i++)
        places[i] = gp_displaced(spread->base,
                                 gp_step_locate(root, spread->layout->table, first + i, &run));
    const bool swapped = gp_address(places[1]) < gp_address(places[0]);
    const gp_rows_t device = {places[swapped],
                              gp_address(places[!swapped]) - gp_address(places[swapped])};
    const gp_rows_t host = {context->pinned->bounce, 1};
    host.first[0] = packed[first + swapped];
    host.first[1] = packed[first + !swapped];
    CUstream stream = context->streams[GP_STREAM_NOW];
    return device.pitch && gp_rows_queue(stream, device, host, 1, 2) == CUDA_SUCCESS &&
           gp_cu.stream_wait(stream) == CUDA_SUCCESS;
}

/* With no context, the CPU copies. */
static CUresult move_runs(gp_context_t *context, const gp_spread_t *spread,
                          gp_direction_t direction, char *packed, size_t bytes)
{
    const gp_step_t root = gp_layout_times(spread->layout, spread->count).step;
    CUresult result = CUDA_SUCCESS;
    for (uint64_t at = 0, run; at < bytes && result == CUDA_SUCCESS; at += run) {
        char *there =
            gp_displaced(spread->base, gp_step_locate(&root, spread->layout->table, at, &run));
        char *to = direction == GP_PACK ? packed + at : there;
        char *from = direction == GP_PACK ? there : packed + at;
        run = gp_min(run, bytes - at);
        const bool spares_cores = context && direction == GP_UNPACK && gp_queues_are_held();
        if (spares_cores && run == 1 && bytes > 1 && context->pinned &&
            write_pair(context, spread, &root, packed, at - (at > 0)))
            continue;
        if (spares_cores)
            result = gp_context_write(context, to, from, run);
        else if (context)
            result = gp_copy_queue(context->streams[GP_STREAM_NOW], to, from, run);
        else
            memcpy(to, from, run);
    }
    return result;
}

void gp_spread_move_on_host(const gp_spread_t *spread, gp_direction_t direction, void *packed,
                            size_t bytes)
{
    move_runs(NULL, spread, direction, packed, bytes);
}

static CUresult move_piecemeal(gp_context_t *context, const gp_spread_t *spread,
                               gp_direction_t direction, void *packed, size_t bytes)
{
    CUresult result = gp_context_enter(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = move_runs(context, spread, direction, packed, bytes);
    CUresult waited = gp_cu.stream_wait(context->streams[GP_STREAM_NOW]);
    gp_context_leave();
    return result != CUDA_SUCCESS ? result : waited;
}

uint64_t gp_spread_job(const gp_spread_t *spread, gp_direction_t direction, gp_pack_job_t *job)
{
    const gp_layout_t *layout = spread->layout;
    *job = (gp_pack_job_t){.base = gp_address(spread->base),
                           .unpack = direction == GP_UNPACK,
                           .root = gp_layout_times(layout, spread->count).step};
    if (layout->steps && layout->steps <= GP_FEW_STEPS)
        memcpy(job->few, layout->table, layout->steps * sizeof *layout->table);
    return layout->bits | job->base | job->root.size | (uint64_t)job->root.offset |
           (uint64_t)job->root.stride;
}

/* Each context keeps its copy for as long as the layout lives, since queued kernels read it. */
static bool add_table(gp_context_t *context, gp_layout_t *layout, gp_pack_job_t *job)
{
    size_t bytes = layout->steps * sizeof *layout->table;
    if (layout->steps <= GP_FEW_STEPS)
        return true;
    gp_scratch_t *copy = layout->on_gpu;
    while (copy && copy->context != context)
        copy = copy->next;
    if (!copy) {
        copy = gp_scratch_take(context, bytes);
        if (!copy ||
            gp_context_write(context, copy->buffer.address, layout->table, bytes) != CUDA_SUCCESS) {
            gp_scratch_give(copy);
            return false;
        }
        copy->next = layout->on_gpu;
        layout->on_gpu = copy;
    }
    job->table = gp_address(copy->buffer.address);
    job->table_bytes = bytes;
    return true;
}

/* In the largest words that every address involved is aligned for. */
static void aim(gp_pack_job_t *job, uint64_t bits, const void *packed, size_t begin, size_t bytes)
{
    job->packed = gp_address(packed);
    job->begin = begin;
    bits |= job->packed | begin | bytes | LARGEST_WORD;
    job->word_bytes = (uint32_t)(bits & -bits);
    job->words = bytes / job->word_bytes;
}

static bool launch(gp_context_t *context, gp_pack_job_t *job, uint64_t bits, const void *packed,
                   size_t begin, size_t bytes)
{
    aim(job, bits, packed, begin, bytes);
    return gp_kernel_launch(context, GP_KERNEL_PACK, GP_STREAM_NOW, job, job->words) ==
               CUDA_SUCCESS &&
           gp_kernel_wait(context) == CUDA_SUCCESS;
}

/* Through memory that both the kernel and a copy can reach. */
static bool move_through_window(gp_context_t *context, gp_pack_job_t *job, uint64_t bits,
                                char *packed, size_t bytes)
{
    size_t room = gp_min(bytes, LARGEST_WINDOW);
    gp_scratch_t *scratch =
        bytes > GP_EAGER_MAX || !context->pinned ? gp_scratch_take(context, room) : NULL;
    char *window = scratch           ? scratch->buffer.address
                   : context->pinned ? context->pinned->bounce
                                     : NULL;
    bool moved = window != NULL;
    room = scratch ? room : GP_EAGER_MAX;
    for (size_t at = 0; at < bytes && moved; at += room) {
        size_t part = gp_min(room, bytes - at);
        moved =
            (!job->unpack || gp_context_move(context, window, packed + at, part) == CUDA_SUCCESS) &&
            launch(context, job, bits, window, at, part) &&
            (job->unpack || gp_context_move(context, packed + at, window, part) == CUDA_SUCCESS);
    }
    gp_scratch_give(scratch);
    return moved;
}

static bool prepare_job(gp_context_t *context, const gp_spread_t *spread, gp_direction_t direction,
                        gp_pack_job_t *job, uint64_t *bits)
{
    *bits = gp_spread_job(spread, direction, job);
    return !spread->piecemeal && !gp_queues_are_held() &&
           gp_kernels_need(context) == CUDA_SUCCESS && add_table(context, spread->layout, job);
}

static bool move_by_kernel(gp_context_t *context, const gp_spread_t *spread,
                           gp_direction_t direction, char *packed, bool near, size_t bytes)
{
    gp_pack_job_t job;
    uint64_t bits;
    return prepare_job(context, spread, direction, &job, &bits) &&
           (near ? launch(context, &job, bits, packed, 0, bytes)
                 : move_through_window(context, &job, bits, packed, bytes));
}

bool gp_spread_queue(gp_context_t *context, const gp_spread_t *spread, gp_direction_t direction,
                     void *packed, size_t bytes, gp_event_t **ended)
{
    gp_pack_job_t job;
    uint64_t bits;
    if (!prepare_job(context, spread, direction, &job, &bits) ||
        gp_context_enter(context) != CUDA_SUCCESS)
        return false;
    aim(&job, bits, packed, 0, bytes);
    const bool queued = gp_kernel_launch(context, GP_KERNEL_PACK, GP_STREAM_PACK, &job,
                                         job.words) == CUDA_SUCCESS &&
                        gp_event_record(context, GP_STREAM_PACK, false, ended) == CUDA_SUCCESS;
    gp_context_leave();
    return queued;
}

/* A short column goes to or from the host by a copy engine, which waits for no kernel. */
static bool move_by_rows(gp_context_t *context, const gp_spread_t *spread, gp_direction_t direction,
                         void *packed, size_t bytes)
{
    enum { MOST_ROWS = 2048 }; /* each costs up to 7 ns, so beyond this a kernel is far quicker */
    const gp_step_t root = gp_layout_times(spread->layout, spread->count).step;
    const bool up = direction == GP_UNPACK;
    if (spread->piecemeal || !context->pinned || bytes > GP_EAGER_MAX || root.count || !root.size ||
        bytes <= root.size || bytes % root.size || bytes / root.size > MOST_ROWS ||
        root.stride < (int64_t)root.size || gp_context_enter(context) != CUDA_SUCCESS)
        return false;
    CUstream stream = context->streams[GP_STREAM_NOW];
    const gp_rows_t host = {context->pinned->bounce, root.size};
    const gp_rows_t device = {gp_displaced(spread->base, root.offset), (size_t)root.stride};
    if (up)
        memcpy(host.first, packed, bytes);
    const bool moved = gp_rows_queue(stream, up ? device : host, up ? host : device, root.size,
                                     bytes / root.size) == CUDA_SUCCESS &&
                       gp_cu.stream_wait(stream) == CUDA_SUCCESS;
    gp_context_leave();
    if (moved && !up)
        memcpy(packed, host.first, bytes);
    return moved;
}

/* Every queue has come to be held since `packed` was placed on a GPU, so no copy within one runs.
 */
static CUresult move_through_host(gp_context_t *context, const gp_spread_t *spread,
                                  gp_direction_t direction, void *packed, size_t bytes)
{
    void *host = malloc(bytes);
    CUresult result = host ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    if (result == CUDA_SUCCESS && direction == GP_UNPACK)
        result = gp_context_read(context, host, packed, bytes);
    if (result == CUDA_SUCCESS)
        result = move_piecemeal(context, spread, direction, host, bytes);
    if (result == CUDA_SUCCESS && direction == GP_PACK)
        result = gp_context_write(context, packed, host, bytes);
    free(host);
    return result;
}

CUresult gp_spread_move(gp_context_t *context, gp_spread_t *spread, gp_direction_t direction,
                        void *packed, gp_packed_place_t place, size_t bytes)
{
    const bool near = place == GP_PACKED_NEAR;
    spread->by_rows =
        place == GP_PACKED_ON_HOST && move_by_rows(context, spread, direction, packed, bytes);
    if (spread->by_rows || move_by_kernel(context, spread, direction, packed, near, bytes))
        return CUDA_SUCCESS;
    spread->piecemeal = true;
    return (place != GP_PACKED_ON_HOST && gp_queues_are_held()
                ? move_through_host
                : move_piecemeal)(context, spread, direction, packed, bytes);
}
