/* Vendor libraries, opened at run time so that the same binaries load where they are absent. */
#ifndef GP_BASE_LIBRARY_H
#define GP_BASE_LIBRARY_H

#include <gpupath.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct gp_symbol {
    const char *name;
    size_t offset; /* of the function pointer in the table to fill */
    bool optional; /* left NULL if missing */
} gp_symbol_t;

/* Fills `table`; the library stays loaded. `simulated` says whether it is the simulator's. */
gpupath_status_t gp_library_open(const char *file, const gp_symbol_t *symbols, size_t count,
                                 void *table, bool *simulated);

#endif
