/* Allocation and copies. Addresses are unified, so a copy's stated direction is not needed. */
#include "runtime.h"

#include <stdint.h>
#include <string.h>

static CUdeviceptr at(const void *pointer)
{
    return (uintptr_t)pointer;
}

static cudaError_t give(cudaError_t error, void **pointer, const CUdeviceptr *address)
{
    if (error == cudaSuccess)
        memcpy(pointer, address, sizeof *pointer);
    return error;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes)
{
    CUdeviceptr address = 0;
    return give(IN_CONTEXT(bytes ? cuMemAlloc(&address, bytes) : CUDA_SUCCESS), pointer, &address);
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    *pitch = (width + 511) / 512 * 512;
    return cudaMalloc(pointer, *pitch * height);
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream)
{
    CUdeviceptr address = 0;
    return give(IN_CONTEXT(bytes ? cuMemAllocAsync(&address, bytes, stream) : CUDA_SUCCESS),
                pointer, &address);
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags)
{
    CUdeviceptr address = 0;
    return give(IN_CONTEXT(bytes ? cuMemAllocManaged(&address, bytes, flags) : CUDA_SUCCESS),
                pointer, &address);
}

cudaError_t cudaFree(void *pointer)
{
    return IN_CONTEXT(pointer ? cuMemFree(at(pointer)) : CUDA_SUCCESS);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    return IN_CONTEXT(pointer ? cuMemFreeAsync(at(pointer), stream) : CUDA_SUCCESS);
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    return IN_CONTEXT(cuMemHostAlloc(pointer, bytes, flags));
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes)
{
    return cudaHostAlloc(pointer, bytes, 0);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return IN_CONTEXT(pointer ? cuMemFreeHost(pointer) : CUDA_SUCCESS);
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags)
{
    return IN_CONTEXT(cuMemHostRegister(pointer, bytes, flags));
}

cudaError_t cudaHostUnregister(void *pointer)
{
    return IN_CONTEXT(cuMemHostUnregister(pointer));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    return IN_CONTEXT(cuMemGetInfo(available, total));
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    unsigned type = 0;
    unsigned managed = 0;
    *attributes = (struct cudaPointerAttributes){0};
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &managed, &attributes->device};
    cudaError_t error = IN_CONTEXT(cuPointerGetAttributes(3, asked, answers, at(pointer)));
    attributes->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    attributes->devicePointer = type ? (void *)pointer : NULL;
    attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return error;
}

cudaError_t cudaHostGetDevicePointer(void **device, void *host, unsigned flags)
{
    struct cudaPointerAttributes attributes;
    cudaError_t error = cudaPointerGetAttributes(&attributes, host);
    *device = attributes.devicePointer;
    return error == cudaSuccess && (flags || !*device) ? sim_invalid() : error;
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    (void)kind;
    return IN_CONTEXT(cuMemcpy(at(to), at(from), bytes));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    (void)kind;
    return IN_CONTEXT(cuMemcpyAsync(at(to), at(from), bytes, stream));
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    (void)to_device, (void)from_device;
    return cudaMemcpy(to, from, bytes, cudaMemcpyDefault);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t bytes, cudaStream_t stream)
{
    (void)to_device, (void)from_device;
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

cudaError_t cudaMemset(void *to, int value, size_t bytes)
{
    return IN_CONTEXT(cuMemsetD8(at(to), (unsigned char)value, bytes));
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream)
{
    return IN_CONTEXT(cuMemsetD8Async(at(to), (unsigned char)value, bytes, stream));
}

/* With no source it fills; with no stream it makes the synchronous calls. */
static cudaError_t by_rows(char *to, size_t to_pitch, const char *from, size_t from_pitch,
                           int value, size_t width, size_t height, const cudaStream_t *stream)
{
    cudaError_t error = width > to_pitch || width > from_pitch ? sim_invalid() : cudaSuccess;
    for (size_t row = 0; row < height && error == cudaSuccess; row++, to += to_pitch) {
        if (!from)
            error =
                stream ? cudaMemsetAsync(to, value, width, *stream) : cudaMemset(to, value, width);
        else if (stream)
            error = cudaMemcpyAsync(to, from + row * from_pitch, width, cudaMemcpyDefault, *stream);
        else
            error = cudaMemcpy(to, from + row * from_pitch, width, cudaMemcpyDefault);
    }
    return error;
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind)
{
    (void)kind;
    return by_rows(to, to_pitch, from, from_pitch, 0, width, height, NULL);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    (void)kind;
    return by_rows(to, to_pitch, from, from_pitch, 0, width, height, &stream);
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height)
{
    return by_rows(to, pitch, NULL, pitch, value, width, height, NULL);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    return by_rows(to, pitch, NULL, pitch, value, width, height, &stream);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *box, struct cudaExtent extent)
{
    *box = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
    return cudaMallocPitch(&box->ptr, &box->pitch, extent.width, extent.height * extent.depth);
}

static char *corner_of(struct cudaPitchedPtr box, struct cudaPos position, size_t slice)
{
    return (char *)box.ptr + ((position.z + slice) * box.ysize + position.y) * box.pitch +
           position.x;
}

/* Linear memory only: CUDA arrays are of use to kernels alone. */
static cudaError_t by_slices(const struct cudaMemcpy3DParms *p, const cudaStream_t *stream)
{
    cudaError_t error = p->srcPtr.ptr && p->dstPtr.ptr ? cudaSuccess : sim_invalid();
    for (size_t z = 0; z < p->extent.depth && error == cudaSuccess; z++)
        error = by_rows(corner_of(p->dstPtr, p->dstPos, z), p->dstPtr.pitch,
                        corner_of(p->srcPtr, p->srcPos, z), p->srcPtr.pitch, 0, p->extent.width,
                        p->extent.height, stream);
    return error;
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *parameters)
{
    return by_slices(parameters, NULL);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *parameters, cudaStream_t stream)
{
    return by_slices(parameters, &stream);
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *pointer)
{
    CUipcMemHandle made = {{0}};
    cudaError_t error = IN_CONTEXT(cuIpcGetMemHandle(&made, at(pointer)));
    memcpy(handle, &made, sizeof made);
    return error;
}

cudaError_t cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags)
{
    CUipcMemHandle given;
    CUdeviceptr address = 0;
    memcpy(&given, &handle, sizeof given);
    return give(IN_CONTEXT(cuIpcOpenMemHandle(&address, given, flags)), pointer, &address);
}

cudaError_t cudaIpcCloseMemHandle(void *pointer)
{
    return IN_CONTEXT(cuIpcCloseMemHandle(at(pointer)));
}

PER_THREAD(cudaMemcpy, ptds);
PER_THREAD(cudaMemcpy2D, ptds);
PER_THREAD(cudaMemcpy3D, ptds);
PER_THREAD(cudaMemset, ptds);
PER_THREAD(cudaMemset2D, ptds);
PER_THREAD(cudaMemcpyAsync, ptsz);
PER_THREAD(cudaMemcpy2DAsync, ptsz);
PER_THREAD(cudaMemcpy3DAsync, ptsz);
PER_THREAD(cudaMemsetAsync, ptsz);
PER_THREAD(cudaMemset2DAsync, ptsz);
PER_THREAD(cudaMallocAsync, ptsz);
PER_THREAD(cudaFreeAsync, ptsz);
