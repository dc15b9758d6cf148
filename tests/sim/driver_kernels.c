/* Modules and launches. No GPU code is read: a kernel is found by its name, and its plain C body
 * runs on the CPU. An access that a GPU would fault on aborts the process. */
#include "driver.h"

#include <string.h>

static void *reach(uint64_t address, size_t bytes);
#define GP_REACH(address, bytes) reach(address, bytes)
#include "cuda/kernel_bodies.h"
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
    require_aligned(job->packed, job->word_bytes);
    for (uint64_t at = 0, run; at < job->words * job->word_bytes; at += run) {
        int64_t offset = gp_step_locate(&job->root, table, job->begin + at, &run);
        require_aligned((job->base + (uint64_t)offset) | run, job->word_bytes);
    }
    gp_pack_body(job, 0, 1);
}

static void run_reduce(const void *parameter)
{
#define SIZE(type) sizeof(type),
    static const size_t sizes[] = {GP_INTEGERS(SIZE) GP_REALS(SIZE)};
    const gp_reduce_job_t *job = parameter;
    require_aligned(job->result | job->left | job->right, sizes[job->number]);
    gp_reduce_body(job, 0, 1);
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
    {"jacobi_sweep", run_jacobi, sizeof(sweep_t)},
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    SIM_CALL(SIM_CONTEXT);
    if (memcmp(image, &(uint32_t){FAT_BINARY_MAGIC}, sizeof(uint32_t)) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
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
