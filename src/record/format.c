#include "record/format.h"

#include "base/status.h"

const char *gp_state_name(unsigned state)
{
    static const char *const names[] = {NULL,        "pending",   "done",
                                        "truncated", "cancelled", "failed"};
    return gp_name_in(names, GP_COUNT(names), state);
}

const char *gp_op_name(unsigned op)
{
    static const char *const names[] = {"send", "recv", "collective"};
    return gp_name_in(names, GP_COUNT(names), op);
}

const char *gp_timing_name(unsigned timing)
{
    static const char *const names[] = {"whole", "gpu_copies", "shared", "includes_wait"};
    return gp_name_in(names, GP_COUNT(names), timing);
}

const char *gp_call_name(unsigned call)
{
#define NAME(name) "MPI_" #name,
    static const char *const names[] = {GP_CALLS(NAME)};
    return gp_name_in(names, GP_COUNT(names), call);
}
