/* Puts host buffers in the place of an operation's device buffers, so that MPI can be given it. */
#ifndef GP_ENGINE_FALLBACK_SUBSTITUTE_H
#define GP_ENGINE_FALLBACK_SUBSTITUTE_H

#include "engine/fallback/host_op.h"
#include "engine/fallback/inspect.h"

/* Sets the operation's `host_op` if anything is to be copied. That is not started, and leaves no
 * receipt. Call without the lock, unless the datatypes are plain. */
gp_error_t gp_substitute_host_buffers(gp_operation_t *operation, const gp_inspection_t *seen);

#endif
