#include "base/library.h"

#include "base/status.h"

#include <dlfcn.h>
#include <string.h>

gpupath_status_t gp_library_open(const char *file, const gp_symbol_t *symbols, size_t count,
                                 void *table, bool *simulated)
{
    /* UCX's memory hooks may replace dlopen with one that searches the library path, and so passes
     * over a library of that name that is already loaded. They leave this call alone. */
    void *library = dlmopen(LM_ID_BASE, file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function && !symbols[i].optional)
            return gp_fail(GPUPATH_ERR_INVALID, "%s is too old: it has no %s", file,
                           symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    *simulated = dlsym(library, "gpusim_stand_in") != NULL;
    return GPUPATH_OK;
}
