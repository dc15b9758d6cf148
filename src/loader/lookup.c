/* dlsym, so that a function which is looked up is the one that a call by name would reach.
 *
 * A tool that comes after libgpupath-mpi finds MPI's own functions by RTLD_NEXT, and ctypes or
 * Julia finds them on MPI's handle. A receive made that way would take a placeholder for the
 * message. Every other lookup goes to the next dlsym by a tail call, because dlsym searches from
 * the library that its return address lies in. The Makefile has this file optimised for that. */
#include "loader/mpi_library.h"
#include "loader/objects.h"
#include "loader/routes.h"

#include <dlfcn.h>
#include <stddef.h>

/* On POWER a call through a pointer is never a tail call. */
#if defined __x86_64__ || defined __aarch64__

/* The library whose definition the C library would give. */
static bool find_definer(void *handle, const char *name, const void *caller, gp_object_t *definer)
{
    return handle == RTLD_NEXT ? gp_object_defining(name, caller, definer)
                               : gp_object_at(gp_real_dlsym()(handle, name), definer);
}

/* This library's own PMPI_ name, if a call of it would reach MPI through no tool. Unlike the
 * engine's function it does not settle on this MPI, which the program may only be looking at. */
static void *unsettled_entry(gp_call_id_t id)
{
    gp_object_t first, next;
    const char *name = gp_profiled_name(id);
    bool direct = gp_object_defining(name, NULL, &first) && gp_object_holds(&first, gp_routes) &&
                  gp_object_defining(name, gp_routes, &next) &&
                  gp_object_defines(&next, GP_MPI_MARK);
    return direct ? gp_real_dlsym()(RTLD_DEFAULT, name) : NULL;
}

/* False if the C library's answer stands. */
__attribute__((noinline)) static bool amend(void *handle, const char *name, const void *caller,
                                            void **answer)
{
    gp_call_id_t id = gp_call_id_of(name);
    gp_object_t definer;
    if (id == GP_CALL_IDS || !find_definer(handle, name, caller, &definer))
        return false;
    bool is_own = gp_object_holds(&definer, gp_routes);
    if (!is_own && !gp_object_defines(&definer, GP_MPI_MARK))
        return false;
    const gp_attachment_t *a = gp_attached();
    if (!is_own && a && definer.from != a->mpi.object.from) /* it is a second MPI */
        return false;
    *answer = is_own || a ? NULL : unsettled_entry(id);
    if (!*answer)
        *answer = gp_route_beneath_tools(id);
    /* A program that probes must not find a call that its MPI lacks. This sets dlerror. */
    if (!*answer)
        *answer = gp_real_dlsym()(RTLD_NEXT, name);
    return !*answer || !is_own;
}

/* By hand, since an allocator or a sanitizer that is setting itself up can be the caller. */
static bool may_be_mpi(const char *name)
{
    name += *name == 'P';
    return name[0] == 'M' && name[1] == 'P' && name[2] == 'I';
}

void *dlsym(void *restrict handle, const char *restrict name)
{
    static gp_dlsym_t *_Atomic next_dlsym;
    static _Thread_local void
        *answer; /* a local whose address is taken would forbid the tail call */
    if (may_be_mpi(name) && amend(handle, name, __builtin_return_address(0), &answer))
        return answer;
    if (!next_dlsym)
        next_dlsym = (gp_dlsym_t *)gp_real_dlsym()(RTLD_NEXT, "dlsym");
    return next_dlsym(handle, name);
}

#endif
