/* Calls that UCX and Open MPI link against, for what the simulated GPUs cannot do: sharing pools
 * and VMM allocations between processes. They take no notice of their arguments, so this
 * file does without their declarations. */
enum { CUDA_ERROR_NOT_SUPPORTED = 801 };

#define ABSENT(name)                                       \
    __attribute__((visibility("default"))) int name(void); \
    int name(void)                                         \
    {                                                      \
        return CUDA_ERROR_NOT_SUPPORTED;                   \
    }

ABSENT(cuMemExportToShareableHandle)
ABSENT(cuMemImportFromShareableHandle)
ABSENT(cuMemPoolDestroy)
ABSENT(cuMemPoolExportPointer)
ABSENT(cuMemPoolExportToShareableHandle)
ABSENT(cuMemPoolImportFromShareableHandle)
ABSENT(cuMemPoolImportPointer)
ABSENT(cuMemPoolSetAccess)
