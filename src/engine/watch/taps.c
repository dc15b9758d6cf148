/* Only those libraries' imports are rebound. So the program's own copies are never taken for MPI's,
 * and gpupath exports no name of the driver's. */
#include "engine/watch/taps.h"

#include "base/status.h"
#include "cuda/driver.h"
#include "engine/watch/sightings.h"
#include "loader/mpi_library.h"
#include "loader/objects.h"

#include <dlfcn.h>
#include <string.h>

typedef CUresult copy_t(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream);

static copy_t *real_copy, *real_device_copy;
static __typeof__(cuIpcOpenMemHandle_v2) *real_open;
static __typeof__(cuIpcCloseMemHandle) *real_close;

/* The transfer cannot end before this returns, since MPI has yet to learn that the copy is queued.
 */
#define COPY_TAP(name, real, copier)                                                      \
    static CUresult name(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) \
    {                                                                                     \
        CUresult result = real(to, from, bytes, stream);                                  \
        if (result == CUDA_SUCCESS && bytes)                                              \
            gp_sightings_copy(copier, to, from, bytes);                                   \
        return result;                                                                    \
    }

COPY_TAP(ucx_copy, real_copy, GP_COPIER_UCX)
COPY_TAP(ucx_device_copy, real_device_copy, GP_COPIER_UCX)
COPY_TAP(open_mpi_copy, real_copy, GP_COPIER_OPEN_MPI)

static CUresult open_mapping(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    CUdeviceptr base;
    size_t bytes;
    CUresult result = real_open(address, handle, flags);
    if (result == CUDA_SUCCESS && gp_cu.address_range(&base, &bytes, *address) == CUDA_SUCCESS)
        gp_sightings_map(base, bytes);
    return result;
}

/* It is forgotten first: once it is closed, another thread may be given its address. */
static CUresult close_mapping(CUdeviceptr address)
{
    gp_sightings_unmap(address);
    return real_close(address);
}

static const struct tap {
    const char *name;
    void *real;    /* the variable that holds the driver's function */
    void *taps[2]; /* by gp_copier_t */
} taps[] = {
    {"cuMemcpyAsync", &real_copy, {ucx_copy, open_mpi_copy}},
    {"cuMemcpyDtoDAsync_v2", &real_device_copy, {ucx_device_copy, NULL}},
    {"cuIpcOpenMemHandle_v2", &real_open, {open_mapping, open_mapping}},
    {"cuIpcCloseMemHandle", &real_close, {close_mapping, close_mapping}},
};

static void *to_tap(const char *name, bool weak, void *bound, void *copier)
{
    (void)weak;
    for (const struct tap *tap = taps; tap < taps + GP_COUNT(taps); tap++) {
        void *replacement = tap->taps[*(gp_copier_t *)copier];
        if (replacement && *(void **)tap->real && strcmp(name, tap->name) == 0)
            return replacement;
    }
    return bound;
}

static bool file_starts_with(const gp_object_t *object, const void *start)
{
    return strncmp(basename(object->path), start, strlen(start)) == 0;
}

void gp_taps_open(void)
{
    static const struct {
        const char *file;
        gp_copier_t copier;
    } libraries[] = {{"libuct_cuda.", GP_COPIER_UCX},
                     {"mca_", GP_COPIER_OPEN_MPI},
                     {"libopen-pal.", GP_COPIER_OPEN_MPI}};
    void *driver = gp_cu.loaded ? dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!driver)
        return;
    /* Another tool's wrapper comes first, as it would have for those libraries. */
    for (const struct tap *tap = taps; tap < taps + GP_COUNT(taps); tap++)
        if (!(*(void **)tap->real = gp_real_dlsym()(RTLD_DEFAULT, tap->name)))
            *(void **)tap->real = gp_real_dlsym()(driver, tap->name);
    dlerror(); /* a failed lookup is no error of the program's */
    for (size_t i = 0; i < GP_COUNT(libraries); i++) {
        gp_object_t object;
        gp_copier_t copier = libraries[i].copier;
        for (const void *after = NULL;
             gp_object_find(file_starts_with, libraries[i].file, after, &object);
             after = object.dynamic)
            gp_object_rebind(&object, to_tap, &copier);
    }
}
