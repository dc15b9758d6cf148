#include "engine/core/job.h"

gp_engine_t gp_engine;
