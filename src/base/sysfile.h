/* The kernel's small files in /sys and /proc, looked for under GPUPATH_SYSROOT. */
#ifndef GP_BASE_SYSFILE_H
#define GP_BASE_SYSFILE_H

#include "base/status.h"

#include <stdbool.h>

typedef struct gp_sysfile {
    int error; /* errno, or 0 */
    size_t bytes;
    char text[4097]; /* a PCI configuration space fits; empty after an error */
} gp_sysfile_t;

typedef struct gp_syspath {
    char text[4096];
} gp_syspath_t;

gp_syspath_t gp_syspath(const char *format, ...) GP_PRINTF(1);
gp_sysfile_t gp_sysfile_read(gp_syspath_t path);
bool gp_sysfile_exists(gp_syspath_t path);

#endif
