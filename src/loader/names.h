/* The wrapped calls, by number and by name. */
#ifndef GP_LOADER_NAMES_H
#define GP_LOADER_NAMES_H

#include "loader/calls.h"

#define GP_ENUMERATE(name, arguments) GP_ID_##name,
typedef enum gp_call_id { GP_WRAPPED_CALLS(GP_ENUMERATE) GP_CALL_IDS } gp_call_id_t;

/* For a name that is wrapped, with or without its P; else GP_CALL_IDS. */
gp_call_id_t gp_call_id_of(const char *name);
const char *gp_profiled_name(gp_call_id_t id);

#endif
