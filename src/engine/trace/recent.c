#include "engine/trace/recent.h"

gp_recent_t gp_recent[GP_RECENT_BUFFERS];
