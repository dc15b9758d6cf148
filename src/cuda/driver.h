/* The CUDA driver behind one table. gpupath never calls cuInit: until the program has, there is
 * no device memory to move. */
#ifndef GP_CUDA_DRIVER_H
#define GP_CUDA_DRIVER_H

#include <cuda.h>
#include <gpupath.h>
#include <stdbool.h>
#include <stdint.h>

/* Field, and the symbol that pins its ABI. Each is the same in CUDA 12 and 13. */
#define GP_DRIVER_CALLS(X)                                  \
    X(error_name, cuGetErrorName)                           \
    X(pointer_attributes, cuPointerGetAttributes)           \
    X(pointer_set, cuPointerSetAttribute)                   \
    X(address_range, cuMemGetAddressRange_v2)               \
    X(device_count, cuDeviceGetCount)                       \
    X(device_get, cuDeviceGet)                              \
    X(device_uuid, cuDeviceGetUuid_v2)                      \
    X(device_bus_id, cuDeviceGetPCIBusId)                   \
    X(device_attribute, cuDeviceGetAttribute)               \
    X(flush_rdma, cuFlushGPUDirectRDMAWrites)               \
    X(can_access_peer, cuDeviceCanAccessPeer)               \
    X(primary_state, cuDevicePrimaryCtxGetState)            \
    X(primary_retain, cuDevicePrimaryCtxRetain)             \
    X(primary_release, cuDevicePrimaryCtxRelease_v2)        \
    X(context_current, cuCtxGetCurrent)                     \
    X(context_device, cuCtxGetDevice)                       \
    X(context_flags, cuCtxGetFlags)                         \
    X(context_id, cuCtxGetId)                               \
    X(context_push, cuCtxPushCurrent_v2)                    \
    X(context_pop, cuCtxPopCurrent_v2)                      \
    X(context_wait, cuCtxSynchronize)                       \
    X(swap_capture_mode, cuThreadExchangeStreamCaptureMode) \
    X(stream_context, cuStreamGetCtx)                       \
    X(stream_id, cuStreamGetId)                             \
    X(stream_is_capturing, cuStreamIsCapturing)             \
    X(stream_hold, cuStreamWaitValue32_v2)                  \
    X(stream_create, cuStreamCreateWithPriority)            \
    X(stream_destroy, cuStreamDestroy_v2)                   \
    X(stream_query, cuStreamQuery)                          \
    X(stream_wait, cuStreamSynchronize)                     \
    X(event_create, cuEventCreate)                          \
    X(event_destroy, cuEventDestroy_v2)                     \
    X(event_record, cuEventRecord)                          \
    X(event_query, cuEventQuery)                            \
    X(copy, cuMemcpyAsync)                                  \
    X(copy_rows, cuMemcpy2DAsync_v2)                        \
    X(stream_write, cuStreamWriteValue32_v2)                \
    X(copy_peer, cuMemcpyPeerAsync)                         \
    X(module_load, cuModuleLoadData)                        \
    X(module_function, cuModuleGetFunction)                 \
    X(module_unload, cuModuleUnload)                        \
    X(launch, cuLaunchKernel)                               \
    X(device_alloc, cuMemAlloc_v2)                          \
    X(device_free, cuMemFree_v2)                            \
    X(host_alloc, cuMemHostAlloc)                           \
    X(host_free, cuMemFreeHost)                             \
    X(host_register, cuMemHostRegister_v2)                  \
    X(host_device_address, cuMemHostGetDevicePointer_v2)    \
    X(host_unregister, cuMemHostUnregister)                 \
    X(vmm_retain, cuMemRetainAllocationHandle)              \
    X(vmm_release, cuMemRelease)                            \
    X(vmm_export, cuMemExportToShareableHandle)             \
    X(vmm_import, cuMemImportFromShareableHandle)           \
    X(vmm_reserve, cuMemAddressReserve)                     \
    X(vmm_unreserve, cuMemAddressFree)                      \
    X(vmm_map, cuMemMap)                                    \
    X(vmm_unmap, cuMemUnmap)                                \
    X(vmm_allow, cuMemSetAccess)                            \
    X(pool_export, cuMemPoolExportToShareableHandle)        \
    X(pool_import, cuMemPoolImportFromShareableHandle)      \
    X(pool_export_pointer, cuMemPoolExportPointer)          \
    X(pool_import_pointer, cuMemPoolImportPointer)          \
    X(pool_allow, cuMemPoolSetAccess)                       \
    X(pool_free, cuMemFreeAsync)                            \
    X(pool_destroy, cuMemPoolDestroy)                       \
    X(ipc_export, cuIpcGetMemHandle)                        \
    X(ipc_open, cuIpcOpenMemHandle_v2)                      \
    X(ipc_close, cuIpcCloseMemHandle)

typedef struct gp_driver {
    bool loaded, simulated;
#define GP_FIELD(field, symbol) __typeof__(symbol) *(field);
    GP_DRIVER_CALLS(GP_FIELD)
#undef GP_FIELD
    /* The first version, which every driver has; newer headers declare only its successor. */
    CUresult (*event_elapsed)(float *milliseconds, CUevent start, CUevent end);
    /* From CUDA 12.1; else NULL. */
    CUresult (*context_set_flags)(unsigned flags);
    /* From CUDA 12.5; else NULL. */
    CUresult (*context_record)(CUcontext context, CUevent event);
} gp_driver_t;

extern gp_driver_t gp_cu;

/* GPUPATH_ERR_UNAVAILABLE where there is no driver. */
gpupath_status_t gp_driver_load(void);
/* Waits for the calling thread's context, and every primary one that is in use. Thread-safe. */
void gp_driver_synchronise(void);
const char *gp_driver_error(CUresult result);

/* While any thread captures a graph, the driver refuses to wait, query or allocate for a thread
 * that has not relaxed that rule, and spoils the capture. These two nest. */
int gp_driver_relax(void);
void gp_driver_unrelax(const int *unused);
#define GP_RELAXED __attribute__((cleanup(gp_driver_unrelax))) int relaxed = gp_driver_relax()

/* Under unified addressing a device pointer is an address like any other. */
static inline CUdeviceptr gp_address(const void *pointer)
{
    return (CUdeviceptr)(uintptr_t)pointer;
}

static inline void *gp_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
