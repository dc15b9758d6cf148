/* MPI_Pack and MPI_Unpack by a kernel. */
#ifndef GP_ENGINE_FALLBACK_PACK_H
#define GP_ENGINE_FALLBACK_PACK_H

#include "engine/core/operation.h"

/* Packs device data, or unpacks to it, at byte `at` of the other side's buffer. False if it is no
 * such case; else the operation's `code` is set. */
bool gp_engine_pack(gp_operation_t *operation, bool unpack, MPI_Count room, MPI_Count at,
                    MPI_Count *bytes);

#endif
