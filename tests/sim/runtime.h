/* Inside the stand-in for libcudart, which is a thin layer over the stand-in driver. */
#ifndef GPUSIM_RUNTIME_H
#define GPUSIM_RUNTIME_H

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

/* Makes the chosen device's primary context current, creating it if need be. */
CUresult sim_attach(void);
/* Notes an error for cudaGetLastError. The two APIs number their errors alike. */
cudaError_t sim_report(CUresult result);

static inline cudaError_t sim_invalid(void)
{
    return sim_report(CUDA_ERROR_INVALID_VALUE);
}

/* The name that a call has under --default-stream per-thread. All threads share one stream here. */
#define PER_THREAD(name, suffix) \
    __attribute__((visibility("default"), alias(#name))) __typeof__(name) name##_##suffix

/* Evaluates a driver call in that context. */
#define IN_CONTEXT(call) sim_report(sim_attach() == CUDA_SUCCESS ? (call) : sim_attach())

#endif
