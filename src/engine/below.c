/* Calls that gpupath does not carry: whether the MPI below can be given their device memory. */
#include "base/status.h"
#include "engine/comm.h"
#include "engine/view.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

bool gpupath_engine_load_driver(void)
{
    /* No driver is normal on a CPU node; one that is too old is not. */
    static atomic_bool warned;
    if (gp_driver_load() == GPUPATH_ERR_INVALID && !atomic_exchange(&warned, true))
        gp_log("device buffers will be left to MPI: %s (CUDA 12 or later is needed)", gp_cause());
    return gp_cu.loaded;
}

/* Asked of MPI's own library, since gpupath stands in for this name. */
static bool below_knows_cuda(void)
{
    int (*query)(void) = NULL;
    int (*any_call)(int *) = PMPI_Initialized;
    void *address;
    Dl_info where;
    memcpy(&address, &any_call, sizeof address);
    void *library =
        dladdr(address, &where) ? dlopen(where.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library)
        return false;
    address = dlsym(library, "MPIX_Query_cuda_support");
    memcpy(&query, &address, sizeof query);
    dlclose(library);
    return query && query();
}

bool gpupath_engine_on_device(const void *buffer, MPI_Count count, MPI_Datatype type)
{
    gp_view_t view;
    if (!gp_cu.loaded || count <= 0 || buffer == MPI_IN_PLACE || gp_type_is_null(type))
        return false;
    gp_view_of(buffer, count, type, &view);
    return view.by_gpu && (view.buffer.memory != GP_MEMORY_MANAGED || view.spread.piecemeal);
}

/* NULL if nothing stands against it. */
static const char *objection(gp_use_t use)
{
    static atomic_int knows_cuda;
    if (use == GP_USE_BY_CPU)
        return "which only the CPU would use; give it host memory";
    if (gp_engine.settings.pass_through == GP_YES)
        return NULL;
    if (gp_engine.settings.pass_through == GP_NO)
        return "and GPUPATH_PASS_THROUGH is off";
    if (!knows_cuda)
        knows_cuda = below_knows_cuda() ? GP_YES : GP_NO;
    if (knows_cuda == GP_NO)
        return use == GP_USE_BEFORE_INIT
                   ? "which gpupath moves only between MPI_Init and MPI_Finalize, and the MPI "
                     "below is not CUDA-aware; call MPI_Init as well as MPI_Session_init"
                   : "which gpupath does not move in this call, and the MPI below is not "
                     "CUDA-aware; use host or managed memory";
#ifdef OPEN_MPI
    const char *component = getenv("OMPI_MCA_osc");
    bool by_ucx = component && strcmp(component, "ucx") == 0 && OMPI_MAJOR_VERSION >= 5;
    if (use == GP_USE_ATOMIC)
        return "on which Open MPI's accumulating calls crash; use host or managed memory";
    if (use == GP_USE_ONE_SIDED && !by_ucx)
        return "which Open MPI's one-sided components may hand to the CPU; use host or managed "
               "memory, or Open MPI 5 with --mca osc ucx";
#endif
    return NULL;
}

int gpupath_engine_admit(const char *call, gp_use_t use)
{
    const char *why = objection(use);
    if (!why)
        return MPI_SUCCESS;
    if (use == GP_USE_BEFORE_INIT) /* there may be no error handler to call */
        gp_die("%s was given device memory, %s", call, why);
    gp_log("%s was given device memory, %s", call, why);
    return MPI_ERR_BUFFER;
}

static atomic_int window_key = MPI_KEYVAL_INVALID;

static void make_window_key(void)
{
    int key;
    PMPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &key, NULL);
    window_key = key;
}

/* A rank that refused alone would leave the others waiting in the call. */
int gpupath_engine_admit_window(const char *call, bool *on_device, MPI_Comm comm)
{
    enum { HOST, ADMITTED, REFUSED };
    int mine = !*on_device                                    ? HOST
               : gpupath_engine_admit(call, GP_USE_ONE_SIDED) ? REFUSED
                                                              : ADMITTED;
    int worst = mine;
    if (gpupath_engine_running() && gp_engine.any_driver && comm != MPI_COMM_NULL && comm &&
        gp_comm_of(comm)->id != GP_COMM_FOREIGN)
        PMPI_Allreduce(&mine, &worst, 1, MPI_INT, MPI_MAX, comm);
    if (worst == REFUSED && mine != REFUSED)
        gp_log("%s was given device memory on another rank", call);
    *on_device = worst != HOST;
    return worst == REFUSED ? MPI_ERR_BUFFER : MPI_SUCCESS;
}

void gpupath_engine_mark_window(MPI_Win win)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_window_key);
    PMPI_Win_set_attr(win, window_key, NULL);
}

bool gpupath_engine_window_is_marked(MPI_Win win)
{
    void *unused;
    int found = 0;
    if (window_key != MPI_KEYVAL_INVALID && win != MPI_WIN_NULL)
        PMPI_Win_get_attr(win, window_key, &unused, &found);
    return found;
}
