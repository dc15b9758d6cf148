/* Calls that tune a real GPU. There is nothing here to tune, so each checks its arguments, and
 * remembers what the program may ask for again. */
#include "runtime.h"

#include <stdint.h>

static cudaError_t check_device(int device)
{
    int multiprocessors;
    return cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
}

static unsigned device_flags;

cudaError_t cudaSetDeviceFlags(unsigned flags)
{
    device_flags = flags;
    return sim_report(sim_attach());
}

cudaError_t cudaGetDeviceFlags(unsigned *flags)
{
    *flags = device_flags;
    return sim_report(sim_attach());
}

static size_t limits[cudaLimitPersistingL2CacheSize + 1];

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    if (limit > cudaLimitPersistingL2CacheSize)
        return sim_invalid();
    limits[limit] = value;
    return sim_report(sim_attach());
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit)
{
    if (limit > cudaLimitPersistingL2CacheSize)
        return sim_invalid();
    *value = limits[limit];
    return sim_report(sim_attach());
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference)
{
    return preference > cudaFuncCachePreferEqual ? sim_invalid() : sim_report(sim_attach());
}

static cudaError_t check_managed(const void *pointer)
{
    struct cudaPointerAttributes attributes;
    cudaError_t error = cudaPointerGetAttributes(&attributes, pointer);
    return error == cudaSuccess && attributes.type != cudaMemoryTypeManaged ? sim_invalid() : error;
}

#if CUDART_VERSION >= 13000
typedef struct cudaMemLocation place_t;
#define PREFETCH_FLAGS unsigned flags __attribute__((unused)),
#else
typedef int place_t;
#define PREFETCH_FLAGS
#endif

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, place_t place,
                                 PREFETCH_FLAGS cudaStream_t stream)
{
    (void)bytes, (void)place, (void)stream;
    return check_managed(pointer);
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice,
                          place_t place)
{
    (void)bytes, (void)advice, (void)place;
    return check_managed(pointer);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes,
                                     unsigned flags)
{
    (void)stream, (void)bytes, (void)flags;
    return check_managed(pointer);
}

/* Every pool is the one pool, which keeps nothing back. */
static struct CUmemPoolHandle_st {
    uint64_t release_threshold;
} the_pool;

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device)
{
    *pool = &the_pool;
    return check_device(device);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device)
{
    return cudaDeviceGetDefaultMemPool(pool, device);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties)
{
    return cudaDeviceGetDefaultMemPool(pool, properties->location.id);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes)
{
    (void)bytes;
    return pool == &the_pool ? cudaSuccess : sim_invalid();
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool)
{
    return cudaMemPoolTrimTo(pool, 0);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    if (attribute == cudaMemPoolAttrReleaseThreshold)
        the_pool.release_threshold = *(uint64_t *)value;
    return cudaMemPoolTrimTo(pool, 0);
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value)
{
    if (pool != &the_pool || attribute != cudaMemPoolAttrReleaseThreshold)
        return sim_report(CUDA_ERROR_NOT_SUPPORTED);
    *(uint64_t *)value = pool->release_threshold;
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream)
{
    return pool == &the_pool ? cudaMallocAsync(pointer, bytes, stream) : sim_invalid();
}

/* No program here has variables on the device. */
cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol)
{
    (void)symbol;
    *bytes = 0;
    return sim_report((CUresult)cudaErrorInvalidSymbol);
}
