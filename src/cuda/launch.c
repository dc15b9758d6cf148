#include "cuda/launch.h"

#include "base/clock.h"
#include "base/status.h"

/* Enough to fill a large GPU, where a block would have little to do for its atomic. */
enum { MOST_BLOCKS = 1024 };
/* A kernel that faults gives no signal, so the driver is asked as well. */
enum { ASK_EVERY_NS = 20000 };

bool gp_launch_is_possible(const gp_context_t *context)
{
    return context->pinned && context->kernels.tried && context->kernels.error == CUDA_SUCCESS &&
           !gp_queues_are_held();
}

bool gp_copy_job_add(gp_copy_job_t *job, uint64_t to, uint64_t from, size_t bytes)
{
    if (job->count == GP_MANY_COPIES)
        return false;
    job->copies[job->count++] = (gp_copy_t){to, from, (uint32_t)bytes, job->tiles};
    job->tiles += (uint32_t)((bytes + GP_TILE_BYTES - 1) / GP_TILE_BYTES);
    return true;
}

static uint64_t blocks_for(uint64_t items)
{
    return gp_min((items + GP_THREADS - 1) / GP_THREADS, MOST_BLOCKS);
}

/* `signal` is the first member of the job. */
static CUresult start(gp_context_t *context, gp_kernel_t kernel, uint64_t *signal, uint64_t blocks,
                      gp_launch_t *launch)
{
    unsigned slot = (unsigned)__builtin_ctzll(~context->signals_taken);
    uint64_t now = gp_now();
    *launch = (gp_launch_t){context, slot, now, now, now, now, now, 0, false};
    context->pinned->signals[slot].ended = 0;
    *signal = gp_address((const void *)&context->pinned->signals[slot]);
    CUresult result = gp_kernel_queue(context, kernel, GP_STREAM_DIRECT, signal, (unsigned)blocks);
    if (result == CUDA_SUCCESS)
        context->signals_taken |= UINT64_C(1) << slot;
    return result;
}

CUresult gp_launch_copies(gp_context_t *context, gp_copy_job_t *job, gp_launch_t *launch)
{
    return start(context, job->count <= GP_FEW_COPIES ? GP_KERNEL_COPY_FEW : GP_KERNEL_COPY_MANY,
                 &job->signal, job->tiles, launch);
}

CUresult gp_launch_restride(gp_context_t *context, uint64_t to, const gp_shape_t *to_shape,
                            uint64_t from, const gp_shape_t *from_shape, size_t bytes,
                            gp_launch_t *launch)
{
    const gp_shape_t run = {.root.size = bytes};
    gp_restride_job_t job = {.to = to,
                             .from = from,
                             .to_shape = to_shape ? *to_shape : run,
                             .from_shape = from_shape ? *from_shape : run};
    uint64_t bits =
        to | from | bytes | job.to_shape.bits | job.from_shape.bits | sizeof(gp_wide_word_t);
    job.word_bytes = bits & -bits;
    job.words = bytes / job.word_bytes;
    return start(context, GP_KERNEL_RESTRIDE, &job.signal, blocks_for(job.words), launch);
}

CUresult gp_launch_gather(gp_context_t *context, gp_gather_job_t *job, gp_launch_t *launch)
{
    uint64_t longest = 0;
    for (gp_gather_part_t *part = job->parts; part < job->parts + job->part_count; part++) {
        uint64_t bits = part->offset;
        for (int i = 0; i < part->participants + job->paired; i++)
            bits |= job->operands[i];
        for (int i = 0; i < part->result_count; i++)
            bits |= job->results[part->first_result + i];
        part->aligned = bits % sizeof(gp_wide_word_t) == 0;
        longest = gp_max(longest, part->count);
    }
    return start(context, GP_GATHER_IS_PLAIN(job) ? GP_KERNEL_GATHER : GP_KERNEL_GATHER_OTHER,
                 &job->signal, blocks_for(longest), launch);
}

static CUresult look(gp_launch_t *launch, uint64_t now)
{
    /* A device reset takes the pinned memory along. Asking takes longer than the rest of a look. */
    enum { SHORTER_THAN_A_RESET_NS = 2000 };
    if (now - launch->alive_ns > SHORTER_THAN_A_RESET_NS) {
        if (!gp_context_alive(launch->context))
            return CUDA_ERROR_CONTEXT_IS_DESTROYED;
        launch->alive_ns = now;
    }
    const volatile gp_signal_t *signal = &launch->context->pinned->signals[launch->slot];
    CUstream stream = launch->context->streams[GP_STREAM_DIRECT];
    CUresult result = CUDA_ERROR_NOT_READY;
    if (!signal->ended && now - launch->asked_ns > ASK_EVERY_NS) {
        GP_RELAXED;
        launch->asked_ns = now;
        result = gp_cu.stream_query(stream);
        if (result != CUDA_ERROR_NOT_READY && result != CUDA_SUCCESS)
            gp_cu.stream_wait(stream);
    }
    uint64_t ended = __atomic_load_n(&signal->ended, __ATOMIC_ACQUIRE);
    if (!ended)
        return result == CUDA_SUCCESS ? CUDA_ERROR_LAUNCH_FAILED : result;
    launch->gpu_ns = ended > signal->began + 1 ? ended - signal->began : 0;
    return CUDA_SUCCESS;
}

CUresult gp_launch_query(gp_launch_t *launch)
{
    uint64_t now = gp_now();
    CUresult result = look(launch, now);
    uint64_t seen = result == CUDA_SUCCESS && launch->asked_ns == now ? gp_now() : now;
    launch->watched = gp_was_watched(launch->queued_ns, launch->looked_ns, now);
    launch->looked_ns = seen;
    if (result == CUDA_ERROR_NOT_READY)
        launch->unfinished_ns = now;
    else
        launch->context->signals_taken &= ~(UINT64_C(1) << launch->slot);
    return result;
}
