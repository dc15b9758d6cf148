#include "engine/fallback/passthrough.h"

#include "base/status.h"
#include "engine/core/comm.h"
#include "engine/datatype/view.h"

#include <dlfcn.h>
#include <stdlib.h>

bool gp_engine_load_driver(void)
{
    /* No driver is normal on a CPU node; one that is too old is not. */
    static atomic_bool warned;
    if (gp_driver_load() == GPUPATH_ERR_INVALID && !atomic_exchange(&warned, true))
        gp_log("device buffers will be left to MPI: %s (CUDA 12 or later is needed)", gp_cause());
    return gp_cu.loaded;
}

/* An MPI that was built without CUDA can still move device memory through a UCX that has it, and
 * some vendors' MPIs have a switch and no query. */
static bool shows_signs_of_cuda(void)
{
    static const char *const switches[] = {"MPICH_GPU_SUPPORT_ENABLED", "MV2_USE_CUDA",
                                           "MVP_ENABLE_GPU", "I_MPI_OFFLOAD"};
    int (*query)(void) = gp_mpi_symbol("MPIX_Query_cuda_support");
    void *ucx_module = gp_cu.simulated ? NULL : dlopen("libuct_cuda.so.0", RTLD_LAZY | RTLD_NOLOAD);
    bool any = ucx_module || (query && query());
    for (size_t i = 0; i < GP_COUNT(switches); i++) {
        const char *value = getenv(switches[i]);
        any |= value && strcmp(value, "0") != 0;
    }
    if (ucx_module)
        dlclose(ucx_module);
    return any;
}

bool gp_passthrough_takes_device_memory(void)
{
    static atomic_int answer;
    if (!answer)
        answer = gp_engine.settings.pass_through ? (int)gp_engine.settings.pass_through
                 : shows_signs_of_cuda()         ? GP_YES
                                                 : GP_NO;
    return answer == GP_YES;
}

bool gp_engine_on_device(const void *buffer, MPI_Count count, MPI_Datatype type)
{
    gp_view_t view;
    if (gp_engine.watching || !gp_cu.loaded || count <= 0 || buffer == MPI_IN_PLACE ||
        gp_type_is_null(type))
        return false;
    gp_view_of(buffer, count, type, &view);
    return view.by_gpu && (view.buffer.memory != GP_MEMORY_MANAGED || view.spread.piecemeal);
}

static const char *objection(void)
{
    if (gp_engine.settings.pass_through == GP_NO)
        return "and GPUPATH_PASS_THROUGH is off";
    return gp_engine_running()
               ? "which gpupath does not move in this call, and the MPI below is not CUDA-aware; "
                 "use host or managed memory"
               : "which gpupath moves only between MPI_Init and MPI_Finalize, and the MPI below is "
                 "not CUDA-aware; call MPI_Init as well as MPI_Session_init";
}

int gp_engine_check_support(const char *call)
{
    if (gp_engine_only_watches() || gp_passthrough_takes_device_memory())
        return MPI_SUCCESS;
    if (!gp_engine_running()) /* there may be no error handler to call */
        gp_die("%s was given device memory, %s", call, objection());
    gp_log("%s was given device memory, %s", call, objection());
    return MPI_ERR_BUFFER;
}

/* A rank that refused alone would leave the others waiting in the call. */
int gp_engine_check_support_window(const char *call, bool on_device, MPI_Comm comm)
{
    int refused = on_device && gp_engine_check_support(call) != MPI_SUCCESS;
    int any = refused;
    if (gp_engine_running() && gp_engine.any_driver && comm != MPI_COMM_NULL && comm &&
        gp_comm_of(comm)->id != GP_COMM_FOREIGN)
        PMPI_Allreduce(&refused, &any, 1, MPI_INT, MPI_MAX, comm);
    if (any && !refused)
        gp_log("%s was given device memory on another rank", call);
    return any ? MPI_ERR_BUFFER : MPI_SUCCESS;
}
