/* The engine's interface, for src/interpose and src/api.
 *
 * Each function behaves as the MPI call of the same name, and raises its own errors through the
 * communicator's handler. Those for messages and requests need a running engine. */
#ifndef GP_ENGINE_ENGINE_H
#define GP_ENGINE_ENGINE_H

#include "engine/calls/post.h"
#include "engine/calls/probe.h"
#include "engine/calls/wait.h"
#include "engine/core/comm.h"
#include "engine/core/operation.h"
#include "engine/datatype/datatype.h"
#include "engine/fallback/pack.h"
#include "engine/fallback/passthrough.h"
#include "engine/trace/sites.h"
#include "engine/watch/watch.h"

int gp_engine_init(int *argc, char ***argv, int required, int *provided);
int gp_engine_finalize(void);
/* gpupath_init. */
gpupath_status_t gp_engine_join(void);

/* True if the caller is to make MPI's own call, on the buffers that the sides now have, and then,
 * if there is a `host_op` or a `persistent`, to call the second. False if all is over, with `code`.
 */
bool gp_engine_operation_begin(gp_operation_t *operation);
int gp_engine_operation_end(const gp_operation_t *operation, int code, const MPI_Request *request);
/* After MPI's own _end, which returned `code`. */
int gp_engine_split_end(MPI_File file, int code);
/* For `gpupath accept`, `bench` and `doctor`. The first changes GPUPATH_PATH, a gp_path_t, and who
 * moves what either could, a gp_mover_mode_t, while no transfer is under way. */
void gpupath_engine_prefer(int path, int mover);
bool gpupath_engine_trusts_mpi(const char **why);

#endif
