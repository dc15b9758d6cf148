/* The CUDA IPC handles that MPI has made and opened in this process.
 *
 * MPI keeps a mapping after its memory has been freed, until it needs that address itself.
 * Meanwhile the driver refuses gpupath whatever the exporter has allocated there since. So the
 * exporter names the stale handles, and they are closed in MPI's stead. Thread-safe. */
#ifndef GP_ENGINE_TAPS_IPC_H
#define GP_ENGINE_TAPS_IPC_H

#include "cuda/buffer.h"

void gp_ipc_exported(const CUipcMemHandle *handle, CUdeviceptr address);
/* In the current context. */
void gp_ipc_opened(const CUipcMemHandle *handle, CUdeviceptr address);
/* The driver has said that the handle's address is mapped already. Returns whether to try again. */
bool gp_ipc_refused(const CUipcMemHandle *handle);
/* False if it has been closed already. */
bool gp_ipc_closing(CUdeviceptr address);

/* The next handle of memory that lay where this buffer does. The cursor starts at 0. */
bool gp_ipc_next_stale(const gp_buffer_t *buffer, size_t *cursor, CUipcMemHandle *handle);
/* The message is such a handle. */
void gp_ipc_on_stale(int rank, const void *message);
/* Those of the current context. Returns whether there were any. */
bool gp_ipc_close_stale(void);

#endif
