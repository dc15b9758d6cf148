/* Only those libraries' imports are rebound. So the program's own copies are never taken for MPI's,
 * and gpupath exports no name of CUDA's. */
#include "engine/taps/copies.h"

#include "base/status.h"
#include "cuda/driver.h"
#include "engine/taps/ipc.h"
#include "engine/taps/uct.h"
#include "loader/mpi_library.h"
#include "loader/objects.h"
#include "transport/memory/mappings.h"

#include <dlfcn.h>
#include <string.h>

typedef enum copier { UCX, OPEN_MPI_ITSELF, MPICH_ITSELF, UCC, COPIERS } copier_t;

static const gp_lane_t ipc_lanes[] = {
    [OPEN_MPI_ITSELF] = {"open_mpi/cuda_ipc", .kind = GP_LANE_IPC},
    [MPICH_ITSELF] = {"mpich/cuda_ipc", .kind = GP_LANE_IPC},
    [UCC] = {"ucc/cuda_ipc", .kind = GP_LANE_IPC},
    [UCX] = {"cuda_ipc/cuda", .kind = GP_LANE_IPC}};
static const gp_lane_t lanes[] = {
    [OPEN_MPI_ITSELF] = {"open_mpi/cuda_copy", GP_LANE_COPY, .ipc = &ipc_lanes[OPEN_MPI_ITSELF],
                         .above_transports = true},
    [MPICH_ITSELF] = {"mpich/cuda_copy", GP_LANE_COPY, .ipc = &ipc_lanes[MPICH_ITSELF],
                      .above_transports = true},
    [UCC] = {"ucc/cuda_copy", GP_LANE_COPY, .ipc = &ipc_lanes[UCC]},
    [UCX] = {"cuda_copy/cuda", GP_LANE_COPY, .ipc = &ipc_lanes[UCX]}};

/* The runtime's results are the driver's for success, and its addresses are passed alike. */
#define DRIVER_COPY       (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
#define RUNTIME_COPY      (CUdeviceptr to, CUdeviceptr from, size_t bytes, int kind, CUstream stream)
#define RUNTIME_SYNC_COPY (CUdeviceptr to, CUdeviceptr from, size_t bytes, int kind)

static CUresult(*real_copy) DRIVER_COPY, (*real_device_copy)DRIVER_COPY;
static CUresult(*real_runtime_copy) RUNTIME_COPY, (*real_sync_copy)RUNTIME_SYNC_COPY;
static __typeof__(cuIpcGetMemHandle) *real_export, *real_runtime_export;
static __typeof__(cuIpcOpenMemHandle_v2) *real_open, *real_runtime_open;
static __typeof__(cuIpcCloseMemHandle) *real_close, *real_runtime_close;

/* The transfer cannot end before this returns, since MPI has yet to learn that the copy is queued.
 */
#define COPY_TAP(name, copier, parameters, call)                            \
    static CUresult name parameters                                         \
    {                                                                       \
        CUresult result = call;                                             \
        if (result == CUDA_SUCCESS && bytes)                                \
            gp_sightings_copy(&lanes[copier], gp_uct_use, to, from, bytes); \
        return result;                                                      \
    }

COPY_TAP(ucx_copy, UCX, DRIVER_COPY, real_copy(to, from, bytes, stream))
COPY_TAP(ucx_device_copy, UCX, DRIVER_COPY, real_device_copy(to, from, bytes, stream))
COPY_TAP(open_mpi_copy, OPEN_MPI_ITSELF, DRIVER_COPY, real_copy(to, from, bytes, stream))
COPY_TAP(mpich_copy, MPICH_ITSELF, RUNTIME_COPY, real_runtime_copy(to, from, bytes, kind, stream))
COPY_TAP(mpich_sync_copy, MPICH_ITSELF, RUNTIME_SYNC_COPY, real_sync_copy(to, from, bytes, kind))
COPY_TAP(ucc_copy, UCC, RUNTIME_COPY, real_runtime_copy(to, from, bytes, kind, stream))

/* MPI may be refused because gpupath still maps freed memory at that address, and UCX would then
 * end the job. The runtime has the driver's number for that error. */
static CUresult open_mapping(__typeof__(cuIpcOpenMemHandle_v2) *open, CUdeviceptr *address,
                             CUipcMemHandle handle, unsigned flags)
{
    CUresult opened = open(address, handle, flags);
    if (opened == CUDA_ERROR_ALREADY_MAPPED && gp_mappings_close_idle())
        opened = open(address, handle, flags);
    if (opened == CUDA_ERROR_ALREADY_MAPPED && gp_ipc_refused(&handle))
        opened = open(address, handle, flags);
    if (opened == CUDA_SUCCESS)
        gp_ipc_opened(&handle, *address);
    return opened;
}

/* A mapping is forgotten first: once it is closed, another thread may be given its address. */
#define MAPPING_TAPS(export, open, close)                                                   \
    static CUresult export##_tap(CUipcMemHandle *handle, CUdeviceptr address)               \
    {                                                                                       \
        CUresult result = real_##export(handle, address);                                   \
        if (result == CUDA_SUCCESS)                                                         \
            gp_ipc_exported(handle, address);                                               \
        return result;                                                                      \
    }                                                                                       \
    static CUresult open##_tap(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) \
    {                                                                                       \
        return open_mapping(real_##open, address, handle, flags);                           \
    }                                                                                       \
    static CUresult close##_tap(CUdeviceptr address)                                        \
    {                                                                                       \
        return gp_ipc_closing(address) ? real_##close(address) : CUDA_SUCCESS;              \
    }

MAPPING_TAPS(export, open, close)
MAPPING_TAPS(runtime_export, runtime_open, runtime_close)

static const struct tap {
    const char *name;
    void *real; /* the variable that holds CUDA's function */
    void *taps[COPIERS];
} taps[] = {
    {"cuMemcpyAsync", &real_copy, {ucx_copy, open_mpi_copy}},
    {"cuMemcpyDtoDAsync_v2", &real_device_copy, {ucx_device_copy}},
    {"cuIpcGetMemHandle", &real_export, {export_tap, export_tap}},
    {"cuIpcOpenMemHandle_v2", &real_open, {open_tap, open_tap}},
    {"cuIpcCloseMemHandle", &real_close, {close_tap, close_tap}},
    {"cudaMemcpyAsync", &real_runtime_copy, {[MPICH_ITSELF] = mpich_copy, ucc_copy}},
    {"cudaMemcpy", &real_sync_copy, {[MPICH_ITSELF] = mpich_sync_copy}},
    {"cudaIpcGetMemHandle",
     &real_runtime_export,
     {[MPICH_ITSELF] = runtime_export_tap, runtime_export_tap}},
    {"cudaIpcOpenMemHandle",
     &real_runtime_open,
     {[MPICH_ITSELF] = runtime_open_tap, runtime_open_tap}},
    {"cudaIpcCloseMemHandle",
     &real_runtime_close,
     {[MPICH_ITSELF] = runtime_close_tap, runtime_close_tap}},
};

typedef struct importer {
    gp_object_t object;
    copier_t copier;
    void *handle;
} importer_t;

/* What the import is bound to. One that is still lazy leads back into its own library. */
static void *resolve(const importer_t *importer, const char *name, void *bound)
{
    if (!gp_object_holds(&importer->object, bound))
        return bound;
    void *global = gp_real_dlsym()(RTLD_DEFAULT, name);
    return global ? global : gp_real_dlsym()(importer->handle, name);
}

/* A library that uses another CUDA runtime than the first one did is left alone. */
static void *to_tap(const char *name, bool weak, void *bound, void *argument)
{
    const importer_t *importer = argument;
    (void)weak;
    for (const struct tap *tap = taps; tap < taps + GP_COUNT(taps); tap++) {
        void **real = tap->real;
        if (!tap->taps[importer->copier] || strcmp(name, tap->name) != 0)
            continue;
        void *function = resolve(importer, name, bound);
        *real = *real ? *real : function;
        return function && function == *real ? tap->taps[importer->copier] : bound;
    }
    return bound;
}

static bool file_starts_with(const gp_object_t *object, const void *start)
{
    return strncmp(basename(object->path), start, strlen(start)) == 0;
}

static void tap_libraries(const char *file, copier_t copier)
{
    importer_t importer = {.copier = copier};
    for (const void *after = NULL; gp_object_find(file_starts_with, file, after, &importer.object);
         after = importer.object.dynamic) {
        if (!(importer.handle = dlopen(importer.object.path, RTLD_LAZY | RTLD_NOLOAD)))
            continue;
        gp_object_rebind(&importer.object, to_tap, &importer);
        dlclose(importer.handle);
    }
}

void gp_copy_taps_open(void)
{
    gp_mpi_library_t mpi;
    if (!gp_cu.loaded)
        return;
    gp_mappings_make_way_by(gp_ipc_close_stale);
    if (!gp_uct_census().unknown_release)
        tap_libraries("libuct_cuda.", UCX);
    tap_libraries("mca_", OPEN_MPI_ITSELF);
    tap_libraries("libopen-pal.", OPEN_MPI_ITSELF);
    if (gp_mpi_library_find(&mpi))
        tap_libraries(basename(mpi.object.path), MPICH_ITSELF);
    tap_libraries("libmpi_gtl_", MPICH_ITSELF); /* Cray MPICH's GPU layer */
    tap_libraries("libucc_", UCC);
    dlerror(); /* a failed lookup is no error of the program's */
}
