#include "loader/routes.h"

#include "base/status.h"
#include "loader/engines.h"
#include "loader/internal.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_REFUSED = 2 };

void *_Atomic gp_routes[GP_ENTRIES][GP_CALL_IDS];

static const gp_attachment_t *_Atomic attached;

/* A program that tests a weak reference must not find a call that only this library has. */
static void *unbind_if_absent(const char *name, bool weak, void *bound, void *own)
{
    gp_object_t other;
    gp_call_id_t id = weak && gp_object_holds(own, bound) ? gp_call_id_of(name) : GP_CALL_IDS;
    if (id == GP_CALL_IDS)
        return bound;
    name = id == GP_ID_MPIX_Query_cuda_support ? GP_MPI_MARK : name; /* every engine answers that */
    return gp_object_defining(name, gp_routes, &other) ? bound : NULL;
}

static bool unbind_in(const gp_object_t *object, const void *own)
{
    gp_object_rebind(object, unbind_if_absent, (void *)own);
    return false;
}

__attribute__((constructor)) static void unbind_absent_calls(void)
{
    gp_object_t own, visited;
    if (gp_object_at(gp_routes, &own))
        gp_object_find(unbind_in, &own, NULL, &visited);
}

const gp_attachment_t *gp_attached(void)
{
    return attached;
}

/* It takes no lock, since a library's constructor may call MPI while dlopen holds its own. Threads
 * that race do the same work, and the first result stands. */
const gp_attachment_t *gp_attach(void)
{
    const gp_attachment_t *first = attached;
    gp_mpi_library_t mpi;
    if (first || !gp_mpi_library_find(&mpi))
        return first;
    gp_attachment_t *a = gp_alloc(sizeof *a);
    a->mpi = mpi;
    a->engine = gp_engine_open(&mpi);
    if (a->engine)
        gp_object_at(gp_real_dlsym()(a->engine, "gpupath_engine_bind"), &a->engine_object);
    else
        a->refusal = gp_text_copy(gp_cause());
    for (gp_call_id_t id = 0; id < GP_CALL_IDS; id++)
        if (gp_object_defines(&mpi.object, gp_profiled_name(id)))
            a->own[id] = gp_real_dlsym()(mpi.handle, gp_profiled_name(id));
    gp_internal_open(a);
    unbind_absent_calls(); /* in libraries that were opened since the start */
    atomic_compare_exchange_strong(&attached, &first, a);
    return attached;
}

void *gpupath_loader_symbol(const char *name)
{
    const gp_attachment_t *a = gp_attach();
    return a && a->engine ? gp_real_dlsym()(a->engine, name) : NULL;
}

static int refuse_to_start(void)
{
    gp_log("%s", attached->refusal);
    exit(EXIT_REFUSED);
}

static bool starts_mpi(gp_call_id_t id)
{
    return id == GP_ID_MPI_Init || id == GP_ID_MPI_Init_thread || id == GP_ID_MPI_Session_init;
}

void *gp_route_beneath_tools(gp_call_id_t id)
{
    const gp_attachment_t *a = gp_attach();
    if (!a || !(gp_object_defines(&a->mpi.object, gp_profiled_name(id) + 1) ||
                (id == GP_ID_MPIX_Query_cuda_support && a->engine)))
        return NULL;
    if (!a->engine && starts_mpi(id))
        return refuse_to_start;
    void *wrapper = gpupath_loader_symbol(gp_profiled_name(id) + 1);
    void *function = wrapper ? wrapper : a->own[id];
    dlerror(); /* a failed lookup is no error of the program's */
    return function;
}

static void *note_profiling(const char *name, bool weak, void *bound, void *found)
{
    (void)weak;
    *(bool *)found |= strncmp(name, "PMPI_", strlen("PMPI_")) == 0;
    return bound;
}

/* The definition that follows this library's. Where the search order has none but MPI's, it may be
 * in a module that was opened privately, as Python opens them. */
static void *next_definition(const gp_attachment_t *a, const char *name)
{
    gp_object_t object;
    bool is_tool = false;
    void *next = gp_real_dlsym()(RTLD_NEXT, name);
    dlerror();
    if ((next && !(a && gp_object_holds(&a->mpi.object, next))) ||
        !gp_object_defining(name, gp_routes, &object))
        return next;
    if (a && object.from != a->mpi.object.from && object.from != a->engine_object.from)
        gp_object_rebind(&object, note_profiling, &is_tool);
    void *module = is_tool || !a ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return module ? gp_real_dlsym()(module, name) : next;
}

static bool engine_has_run(void)
{
    __typeof__(gpupath_engine_has_run) *has_run = gpupath_loader_symbol("gpupath_engine_has_run");
    return has_run && has_run();
}

static void *tools_init[2];

/* A tool can reach MPI in a way that no library can come between. Every later call would too. */
static int check_return_from(const void *tool, int code)
{
    gp_object_t object;
    if (code != 0 || engine_has_run() || !gp_object_at(tool, &object))
        return code;
    gp_log("%s passed MPI_Init straight to MPI, so gpupath cannot work beneath it. Put it before "
           "libgpupath-mpi in LD_PRELOAD, or run without one of the two",
           object.path);
    exit(EXIT_REFUSED);
}

static int init_through_tool(int *argc, char ***argv)
{
    return check_return_from(tools_init[0], ((int (*)(int *, char ***))tools_init[0])(argc, argv));
}

static int init_thread_through_tool(int *argc, char ***argv, int required, int *provided)
{
    int (*init)(int *, char ***, int, int *) = tools_init[1];
    return check_return_from(tools_init[1], init(argc, argv, required, provided));
}

static void *through(void *tool, gp_entry_t entry, gp_call_id_t id)
{
    if (entry != GP_ENTRY_PLAIN || (id != GP_ID_MPI_Init && id != GP_ID_MPI_Init_thread))
        return tool;
    tools_init[id == GP_ID_MPI_Init_thread] = tool;
    return id == GP_ID_MPI_Init ? (void *)init_through_tool : (void *)init_thread_through_tool;
}

void *gp_route_find(gp_entry_t entry, gp_call_id_t id)
{
    const gp_attachment_t *a = gp_attach();
    const char *name = gp_profiled_name(id) + (entry == GP_ENTRY_PLAIN);
    void *next = next_definition(a, name);
    if (!a && next) /* a serial program's stand-in for MPI */
        return next;
    if (!a) {
        gp_log("%s was called, but the program has loaded no MPI library. Link a shared one after "
               "libgpupath-mpi, with -Wl,--no-as-needed",
               name);
        exit(EXIT_REFUSED);
    }
    bool is_tool = next && !gp_object_holds(&a->mpi.object, next);
    void *function = entry == GP_ENTRY_INTERNAL ? a->own[id]
                     : is_tool                  ? through(next, entry, id)
                                                : gp_route_beneath_tools(id);
    if (!function)
        gp_die("%s was called, but %s does not have it", name, a->mpi.object.path);
    gp_routes[entry][id] = function;
    return function;
}

__attribute__((destructor)) static void warn_if_bypassed(void)
{
    int (*is_initialized)(int *) = gp_real_dlsym()(RTLD_DEFAULT, "PMPI_Initialized");
    int initialized = 0;
    if (is_initialized && is_initialized(&initialized) == 0 && initialized &&
        !(attached && engine_has_run()))
        gp_log("nothing was moved or recorded: this program's MPI_Init did not pass through "
               "gpupath. Link libgpupath-mpi before MPI, and MPI as a shared library");
}
