/* Tells the engine of each interface that UCX opens or closes. Only its opening names the transport
 * and device, and that happens inside MPI_Init, in a library that may not be loaded before. */
#include "base/status.h"
#include "loader/engines.h"
#include "loader/routes.h"

#include <dlfcn.h>

int8_t uct_iface_open(void *domain, void *worker, const void *parameters, const void *settings,
                      void **interface);
void uct_iface_close(void *interface);

/* The name in `scope`, or else as the library at `caller` sees it: a UCX that was opened privately
 * is outside the global scope. */
static void *find_for(const void *caller, void *scope, const char *name)
{
    gp_object_t object;
    void *found = gp_real_dlsym()(scope, name);
    void *handle = !found && gp_object_at(caller, &object) && *object.path
                       ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    if (handle) {
        found = gp_real_dlsym()(handle, name);
        dlclose(handle);
    }
    dlerror(); /* a failed lookup is no error of the program's */
    return found;
}

/* After a tail call the caller is not the library that meant it. */
static void *real_for(const void *caller, const char *name)
{
    gp_object_t definer;
    void *real = find_for(caller, RTLD_NEXT, name);
    if (!real && gp_object_defining(name, gp_routes, &definer))
        real = find_for(definer.dynamic, RTLD_NEXT, name);
    if (!real)
        gp_die("%s was called, and no library has it", name);
    return real;
}

/* A program that uses UCX and has not called MPI is left alone. */
static void *engine_symbol(const char *name)
{
    return gp_attached() ? gpupath_loader_symbol(name) : NULL;
}

int8_t uct_iface_open(void *domain, void *worker, const void *parameters, const void *settings,
                      void **interface)
{
    const void *caller = __builtin_return_address(0);
    __typeof__(uct_iface_open) *real = real_for(caller, "uct_iface_open");
    __typeof__(gpupath_engine_uct_opened) *tell = engine_symbol("gpupath_engine_uct_opened");
    void (*version)(unsigned *, unsigned *, unsigned *) =
        find_for(caller, RTLD_DEFAULT, "ucp_get_version");
    unsigned major = 1, minor = 0, patch;
    int8_t status = real(domain, worker, parameters, settings, interface);
    if (version)
        version(&major, &minor, &patch);
    if (status == 0 && tell)
        tell(*interface, parameters, 1000 * major + minor);
    return status;
}

void uct_iface_close(void *interface)
{
    __typeof__(uct_iface_close) *real = real_for(__builtin_return_address(0), "uct_iface_close");
    __typeof__(gpupath_engine_uct_closing) *tell = engine_symbol("gpupath_engine_uct_closing");
    if (tell)
        tell(interface);
    real(interface);
}
