#include "loader/names.h"

#include <string.h>

/* From their second letter on, these are the plain names. */
#define PROFILED_NAME(name, arguments) "P" #name,
static const char *const profiled_names[] = {GP_WRAPPED_CALLS(PROFILED_NAME)};

gp_call_id_t gp_call_id_of(const char *name)
{
    gp_call_id_t id = strncmp(name + (*name == 'P'), "MPI", strlen("MPI")) == 0 ? 0 : GP_CALL_IDS;
    while (id < GP_CALL_IDS && strcmp(name, profiled_names[id] + (*name != 'P')) != 0)
        id++;
    return id;
}

const char *gp_profiled_name(gp_call_id_t id)
{
    return profiled_names[id];
}
