/* libgpupath-mpi's MPI_ and PMPI_ names. Each is a jump through a table. */
#include "loader/routes.h"
#include "loader/words.h"

static inline void *route(gp_entry_t entry, gp_call_id_t id)
{
    void *function = atomic_load_explicit(&gp_routes[entry][id], memory_order_acquire);
    return __builtin_expect(function != 0, 1) ? function : gp_route_find(entry, id);
}

#define DEFINE(name, arguments)                                                    \
    int name(GP_PARAMETERS(arguments));                                            \
    int name(GP_PARAMETERS(arguments))                                             \
    {                                                                              \
        return GP_PASS_ON(route(GP_ENTRY_PLAIN, GP_ID_##name), arguments);         \
    }                                                                              \
    int P##name(GP_PARAMETERS(arguments));                                         \
    int P##name(GP_PARAMETERS(arguments))                                          \
    {                                                                              \
        bool internal = gp_is_internal(__builtin_return_address(0), GP_ID_##name); \
        gp_entry_t entry = internal ? GP_ENTRY_INTERNAL : GP_ENTRY_PROFILED;       \
        return GP_PASS_ON(route(entry, GP_ID_##name), arguments);                  \
    }

GP_WRAPPED_CALLS(DEFINE)
