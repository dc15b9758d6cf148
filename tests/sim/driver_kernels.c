/* Modules and launches. No GPU code is read: a kernel is found by its name, and its plain C body
 * runs on the CPU. An access that a GPU would fault on aborts the process. */
#include "driver.h"
#include "faults.h"

#include <string.h>
#include <time.h>

static void *reach(uint64_t address, size_t bytes);
#define GP_REACH(address, bytes) reach(address, bytes)
#include "cuda/direct_bodies.h"
#include "cuda/gather_bodies.h"
#include "examples/jacobi.h"

#define FAT_BINARY_MAGIC UINT32_C(0xba55ed50)

struct CUmod_st {
    CUcontext context;
    unsigned long long context_id;
};

struct CUfunc_st {
    const struct kernel *kernel;
    CUmodule module;
};

static void *reach(uint64_t address, size_t bytes)
{
    char *data = sim_region_at(address) ? sim_resolve(address, bytes) : NULL;
    if (!data)
        sim_abort("a kernel touched memory that the GPU does not have");
    return data;
}

static void require_aligned(uint64_t address, uint64_t bytes)
{
    if (address % bytes)
        sim_abort("a kernel made a misaligned access");
}

static void run_pack(const void *parameter)
{
    const gp_pack_job_t *job = parameter;
    const gp_step_t *table = job->table ? reach(job->table, job->table_bytes) : job->few;
    require_aligned(gp_pack_label(job).address, job->word_bytes);
    for (uint64_t at = 0, run; at < job->words * job->word_bytes; at += run) {
        int64_t offset = gp_step_locate(&job->root, table, job->begin + at, &run);
        bool last = at + run >= job->words * job->word_bytes;
        require_aligned((job->base + (uint64_t)offset) | (last ? 0 : run), job->word_bytes);
    }
    gp_pack_body(job, gp_pack_label(job), 0, 1);
}

#define ALIGNMENT(type) _Alignof(type),
static const size_t alignments[] = {GP_NUMBERS(ALIGNMENT)};

static void run_reduce(const void *parameter)
{
    const gp_reduce_job_t *job = parameter;
    require_aligned(job->result | job->left | job->right, alignments[job->number]);
    gp_reduce_body(job, 0, 1);
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void sim_await_turn(void)
{
    for (uint64_t until = now() + 1000 * (uint64_t)sim_fault("gpuIsBusy"); now() < until;)
        continue;
}

static uint64_t begin(void)
{
    sim_await_turn();
    return now();
}

static void end(uint64_t signal, uint64_t began)
{
    if (!sim_fault("kernelFaults"))
        *(gp_signal_t *)reach(signal, sizeof(gp_signal_t)) = (gp_signal_t){began, now()};
}

/* As with ACS or an IOMMU in the way, where a copy engine's requests may still get through. */
static bool is_lost(uint64_t address, const char *fault)
{
    const sim_region_t *region = sim_region_at(address);
    return region && region->kind == SIM_IMPORTED && sim_fault(fault);
}

static void run_copies(const void *parameter)
{
    gp_copy_job_t job = {0};
    memcpy(&job, parameter, offsetof(gp_copy_job_t, copies));
    memcpy(job.copies, (const char *)parameter + offsetof(gp_copy_job_t, copies),
           job.count * sizeof *job.copies);
    uint64_t began = begin();
    job.copies[0].bytes -= sim_fault("corruptPeerCopy") != 0;
    for (gp_copy_t *copy = job.copies; copy < job.copies + job.count; copy++)
        if (is_lost(copy->from, "kernelReadsAreLost") || is_lost(copy->to, "kernelWritesAreLost"))
            copy->bytes = 0;
    for (uint32_t tile = 0; tile < job.tiles; tile++)
        for (uint32_t lane = 0, lanes = 1 + tile % 3; lane < lanes; lane++)
            gp_copy_body(job.copies, job.count, tile, lane, lanes);
    end(job.signal, began);
}

static void require_shape_aligned(const gp_restride_job_t *job, uint64_t base,
                                  const gp_shape_t *shape)
{
    for (uint64_t at = 0, run; at < job->words * job->word_bytes; at += run) {
        int64_t offset = gp_step_locate(&shape->root, shape->table, at, &run);
        require_aligned((base + (uint64_t)offset) | run, job->word_bytes);
    }
}

static void run_restride(const void *parameter)
{
    const gp_restride_job_t *job = parameter;
    require_shape_aligned(job, job->to, &job->to_shape);
    require_shape_aligned(job, job->from, &job->from_shape);
    uint64_t began = begin();
    if (!is_lost(job->from, "kernelReadsAreLost"))
        gp_restride_body(job, 0, 1);
    end(job->signal, began);
}

static void run_gather(const void *parameter)
{
    const gp_gather_job_t *asked = parameter;
    gp_gather_job_t job = *asked;
    for (gp_gather_part_t *part = job.parts; part < job.parts + job.part_count; part++) {
        const size_t alignment = part->aligned ? sizeof(gp_wide_word_t) : alignments[job.number];
        const size_t end = (size_t)part->first_result + part->result_count;
        for (int i = 0; i < part->participants + job.paired; i++) {
            require_aligned(job.operands[i] + part->offset, alignment);
            if (is_lost(job.operands[i], "kernelReadsAreLost"))
                part->count = 0;
        }
        part->result_count = 0;
        for (size_t i = part->first_result; i < end; i++) {
            require_aligned(asked->results[i], alignment);
            if (!is_lost(asked->results[i], "kernelWritesAreLost"))
                job.results[part->first_result + part->result_count++] = asked->results[i];
        }
    }
    uint64_t began = begin();
    gp_gather_body(&job, 0, 1);
    end(job.signal, began);
}

static void run_jacobi(const void *parameter)
{
    sweep_t sweep = *(const sweep_t *)parameter;
    size_t bytes = cells_with_halo(sweep.tile) * sizeof(double);
    sweep.from = reach((uintptr_t)sweep.from, bytes);
    sweep.to = reach((uintptr_t)sweep.to, bytes);
    for (int row = 1; row <= sweep.tile.rows; row++)
        for (int column = 1; column <= sweep.tile.columns; column++)
            relax(&sweep, row, column);
}

/* Each takes one parameter. */
static const struct kernel {
    const char *name;
    void (*run)(const void *parameter);
    size_t parameter_bytes;
} kernels[] = {
    {"gpupath_pack", run_pack, sizeof(gp_pack_job_t)},
    {"gpupath_reduce", run_reduce, sizeof(gp_reduce_job_t)},
    {"gpupath_copy_few", run_copies, sizeof(gp_few_copies_job_t)},
    {"gpupath_copy_many", run_copies, sizeof(gp_copy_job_t)},
    {"gpupath_restride", run_restride, sizeof(gp_restride_job_t)},
    {"gpupath_gather", run_gather, sizeof(gp_gather_job_t)},
    {"gpupath_gather_other", run_gather, sizeof(gp_gather_job_t)},
    {"jacobi_sweep", run_jacobi, sizeof(sweep_t)},
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    SIM_CALL(SIM_CONTEXT);
    if (memcmp(image, &(uint32_t){FAT_BINARY_MAGIC}, sizeof(uint32_t)) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    /* Code loads on any driver of the major version that built it, and on no older one. */
    if (sim_machine()->cuda_version && sim_machine()->cuda_version / 1000 < CUDA_VERSION / 1000)
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    sim_await_held_streams(sim_current());
    *module = sim_alloc(sizeof **module);
    **module = (struct CUmod_st){sim_current(), sim_current()->id};
    return CUDA_SUCCESS;
}

static bool is_current(CUmodule module)
{
    return module->context == sim_current() && module->context_id == sim_current()->id;
}

CUresult cuModuleUnload(CUmodule module)
{
    SIM_CALL(SIM_CONTEXT);
    if (!is_current(module))
        return CUDA_ERROR_INVALID_HANDLE;
    module->context = NULL;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    SIM_CALL(SIM_CONTEXT);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        if (strcmp(kernels[i].name, name) == 0) {
            sim_current()->barrier = sim_current()->queued;
            *function = sim_alloc(sizeof **function);
            **function = (struct CUfunc_st){&kernels[i], module};
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    SIM_CALL(SIM_CONTEXT);
    if (!is_current(function->module))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!grid_x || !grid_y || !grid_z || !block_x || !block_y || !block_z || shared_bytes || extra)
        return CUDA_ERROR_INVALID_VALUE;
    const struct kernel *kernel = function->kernel;
    return sim_queue_kernel(stream, kernel->run, parameters[0], kernel->parameter_bytes);
}
