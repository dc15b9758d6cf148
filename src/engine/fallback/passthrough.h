/* Calls that gpupath does not carry. Their device memory goes to the MPI below, as it would without
 * gpupath, unless nothing suggests that this MPI could survive it. */
#ifndef GP_ENGINE_FALLBACK_PASSTHROUGH_H
#define GP_ENGINE_FALLBACK_PASSTHROUGH_H

#include "engine/core/message.h"

/* Returns whether there is a driver. */
bool gp_engine_load_driver(void);
/* Whether the CPU would fault on this buffer. */
bool gp_engine_on_device(const void *buffer, MPI_Count count, MPI_Datatype type);
/* MPI_SUCCESS if `call` may be given device memory. Else it says why not, and returns the code to
 * raise; or with no engine running, ends the process. The second is collective. */
int gp_engine_check_support(const char *call);
int gp_engine_check_support_window(const char *call, bool on_device, MPI_Comm comm);
bool gp_passthrough_takes_device_memory(void);

#endif
