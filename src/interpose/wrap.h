#ifndef GP_INTERPOSE_WRAP_H
#define GP_INTERPOSE_WRAP_H

#include "config.h"

#include "engine/engine.h"

/* Defines MPI_name as `engine_call`, or as MPI's own while the engine is not running. */
#define WRAP(name, parameters, arguments, engine_call)                           \
    int MPI_##name parameters                                                    \
    {                                                                            \
        return gpupath_engine_running() ? (engine_call) : PMPI_##name arguments; \
    }

#endif
