/* gpupath: GPU buffers for MPI programs, with a receipt for each transfer.
 *
 * An MPI program needs nothing from this header: link libgpupath-mpi before MPI, or start the
 * program with `gpupath run`. */
#ifndef GPUPATH_H
#define GPUPATH_H

#ifdef __cplusplus
extern "C" {
#endif

/** The result of a call. Values are never renumbered. */
typedef enum gpupath_status {
    GPUPATH_OK = 0,
    GPUPATH_ERR_INVALID = 1,     /**< A bad argument, setting or file. */
    GPUPATH_ERR_NO_MEMORY = 2,   /**< An allocation failed. */
    GPUPATH_ERR_UNAVAILABLE = 3, /**< A library or device is not on this machine. */
    GPUPATH_ERR_SYSTEM = 4,      /**< The operating system refused. */
    GPUPATH_ERR_CUDA = 5         /**< The CUDA driver refused. */
} gpupath_status_t;

/**
 * The release of the library that is loaded, as "MAJOR.MINOR.PATCH".
 *
 * Thread-safe, and needs no MPI_Init. The string is static.
 */
const char *gpupath_version(void);

#ifdef __cplusplus
}
#endif

#endif
