#include "engine/core/job.h"

gp_engine_t gp_engine;

bool gp_engine_only_watches(void)
{
    gp_settings_t settings;
    if (gp_engine_recording())
        return gp_engine.watching;
    return gp_settings_load(&settings) == GPUPATH_OK && settings.mover == GP_MOVE_BY_MPI;
}
