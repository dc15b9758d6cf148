#include "loader/routes.h"

#include "base/status.h"
#include "loader/engines.h"
#include "loader/objects.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_REFUSED = 2 };

/* From their second letter on, these are the plain names. */
#define PROFILED_NAME(name, arguments) "P" #name,
static const char *const profiled_names[] = {GP_WRAPPED_CALLS(PROFILED_NAME)};

void *_Atomic gp_routes[GP_ENTRIES][GP_CALL_IDS];

typedef struct attachment {
    gp_mpi_library_t mpi;
    gp_object_t engine_object;
    void *engine;
    char *refusal; /* why there is no engine */
    bool has[GP_CALL_IDS];
} attachment_t;

static const attachment_t *_Atomic attached;

gp_call_id_t gp_call_id_of(const char *name)
{
    gp_call_id_t id = strncmp(name + (*name == 'P'), "MPI", strlen("MPI")) == 0 ? 0 : GP_CALL_IDS;
    while (id < GP_CALL_IDS && strcmp(name, profiled_names[id] + (*name != 'P')) != 0)
        id++;
    return id;
}

/* A program that tests a weak reference must not find a call that its MPI lacks. */
static void *unbind_if_absent(const char *name, bool weak, void *bound, void *argument)
{
    const attachment_t *a = argument;
    gp_object_t own;
    gp_call_id_t id = weak ? gp_call_id_of(name) : GP_CALL_IDS;
    bool absent = id < GP_CALL_IDS && !a->has[id] && gp_object_at(&attached, &own) &&
                  gp_object_holds(&own, bound);
    return absent ? NULL : bound;
}

/* It takes no lock, since a library's constructor may call MPI while dlopen holds its own. Threads
 * that race do the same work, and one result is kept. NULL while the process has no MPI. */
static const attachment_t *attach(void)
{
    const attachment_t *first = attached;
    gp_mpi_library_t mpi;
    if (first || !gp_mpi_library_find(&mpi))
        return first;
    attachment_t *a = gp_alloc(sizeof *a);
    a->mpi = mpi;
    a->engine = gp_engine_open(&mpi);
    if (a->engine)
        gp_object_at(gp_real_dlsym()(a->engine, "gpupath_engine_bind"), &a->engine_object);
    else
        a->refusal = gp_text_copy(gp_cause());
    for (gp_call_id_t id = 0; id < GP_CALL_IDS; id++)
        a->has[id] = gp_object_defines(&mpi.object, profiled_names[id] + 1) ||
                     (id == GP_ID_MPIX_Query_cuda_support && a->engine);
    gp_imports_rebind(NULL, unbind_if_absent, a);
    if (!atomic_compare_exchange_strong(&attached, &first, a)) {
        free(a->refusal);
        free(a);
    }
    return attached;
}

void *gpupath_loader_symbol(const char *name)
{
    const attachment_t *a = attach();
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
    const attachment_t *a = attach();
    if (!a || !a->has[id])
        return NULL;
    if (!a->engine && starts_mpi(id))
        return refuse_to_start;
    void *wrapper = gpupath_loader_symbol(profiled_names[id] + 1);
    void *function = wrapper ? wrapper : gp_real_dlsym()(a->mpi.handle, profiled_names[id]);
    dlerror(); /* a failed lookup is no error of the program's */
    return function;
}

/* The definition that follows this library's, if that is a tool's and not MPI's. */
static void *next_tool(const attachment_t *a, const char *name)
{
    void *next = gp_real_dlsym()(RTLD_NEXT, name);
    dlerror();
    return gp_object_holds(&a->mpi.object, next) ? NULL : next;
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
    const attachment_t *a = attach();
    const char *name = profiled_names[id] + (entry == GP_ENTRY_PLAIN);
    if (!a) {
        gp_log("%s was called, but the program has loaded no MPI library. Link a shared one after "
               "libgpupath-mpi, with -Wl,--no-as-needed",
               name);
        exit(EXIT_REFUSED);
    }
    void *tool = next_tool(a, name);
    void *function = tool                         ? through(tool, entry, id)
                     : entry == GP_ENTRY_INTERNAL ? gp_real_dlsym()(a->mpi.handle, name)
                                                  : gp_route_beneath_tools(id);
    if (!function)
        gp_die("%s was called, but %s does not have it", name, a->mpi.object.path);
    return gp_routes[entry][id] = function;
}

/* Open MPI's components are files of their own, and ROMIO's sends and waits by PMPI_ names. */
static bool is_component(const char *path)
{
    const char *file = basename(path);
    return strncmp(file, "mca_", strlen("mca_")) == 0 ||
           strncmp(file, "libmca_", strlen("libmca_")) == 0;
}

enum { MOST_CALLERS = 64 };

/* Only ever appended to, so that readers need no lock. */
static struct {
    gp_object_t object;
    bool inside_mpi;
} callers[MOST_CALLERS];
static atomic_size_t caller_count;

__attribute__((noinline)) static bool meet_caller(const void *caller)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const attachment_t *a = attach();
    gp_object_t object;
    if (!a || !gp_object_at(caller, &object))
        return false;
    /* The engine counts, since a tail call inside MPI returns to it. */
    bool inside = gp_object_holds(&a->mpi.object, caller) ||
                  gp_object_holds(&a->engine_object, caller) || is_component(object.path);
    if (inside) /* it stays loaded, or the program's code could take its addresses */
        dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
    pthread_mutex_lock(&mutex);
    if (caller_count < MOST_CALLERS) {
        callers[caller_count].object = object;
        callers[caller_count].inside_mpi = inside;
        caller_count++;
    }
    pthread_mutex_unlock(&mutex);
    return inside;
}

bool gp_is_inside_mpi(const void *caller)
{
    size_t count = atomic_load_explicit(&caller_count, memory_order_acquire);
    for (size_t i = 0; i < count; i++)
        if (gp_object_holds(&callers[i].object, caller))
            return callers[i].inside_mpi;
    return meet_caller(caller);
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
