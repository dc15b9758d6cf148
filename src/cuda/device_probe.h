/* The GPUs that CUDA would show this process. The driver is asked in a child, since it reads
 * CUDA_VISIBLE_DEVICES once, and a sick one can hang. */
#ifndef GP_CUDA_DEVICE_PROBE_H
#define GP_CUDA_DEVICE_PROBE_H

#include "base/bus_id.h"

enum { GP_CENSUS_MOST = 128 };

typedef struct gp_census {
    char problem[256];  /* why there are no GPUs to count; else empty */
    int error;          /* of cuInit */
    bool loaded, stuck; /* `stuck`: it hung or crashed */
    int version;        /* of the driver: 12040 for CUDA 12.4 */
    int count;
    struct {
        gp_bus_id_t bus_id;
        gp_answer_t rdma, dma_buf;
    } gpus[GP_CENSUS_MOST]; /* by ordinal */
    struct {
        const void *image;
        gp_answer_t load;
        char error[64];
    } kernels;
} gp_census_t;

enum { GP_CENSUS_NO_DEVICE = 100, GP_CENSUS_NO_FABRIC = 802 };

/* With an image of `kernels`, it tries to load them too. */
void gp_census_take(gp_census_t *census, const void *kernels);
/* Whether this process has already started the driver, which fixes the order of its GPUs. */
bool gp_census_is_too_late(void);

#endif
