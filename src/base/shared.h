/* What libgpupath keeps for the program, and an engine of the same release reaches. Thread-safe. */
#ifndef GP_BASE_SHARED_H
#define GP_BASE_SHARED_H

#include <stdint.h>

/* A region that the program has named. It lasts as long as the process. */
typedef struct gp_region {
    const struct gp_region *outer;
    struct gp_region *same_hash;
    uint32_t number; /* from 1 */
    char name[];     /* with those of the regions around it */
} gp_region_t;

/* This thread's innermost region, or NULL. */
extern _Thread_local const gp_region_t *gpupath_private_region;

/* Sets what gpupath_last_error() gives on this thread. */
void gpupath_private_set_cause(const char *cause);

#endif
