#include "engine/state.h"

gp_engine_t gp_engine;
