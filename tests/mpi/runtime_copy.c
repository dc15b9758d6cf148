#include "runtime_copy.h"

#include <cuda_runtime_api.h>

int runtime_copy(void *to, const void *from, size_t bytes)
{
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, NULL) || cudaStreamSynchronize(NULL);
}
