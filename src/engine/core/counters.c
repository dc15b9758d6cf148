#include "engine/core/counters.h"

gp_counters_t gp_counters;
