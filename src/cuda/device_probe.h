/* The GPUs that CUDA would show this process. The driver is asked in a child, since it reads
 * CUDA_VISIBLE_DEVICES once, and a sick one can hang. */
#ifndef GP_CUDA_DEVICE_PROBE_H
#define GP_CUDA_DEVICE_PROBE_H

#include "base/bus_id.h"

enum { GP_DEVICE_PROBE_MOST = 128 };

typedef struct gp_device_probe {
    char problem[256];  /* why there are no GPUs to count; else empty */
    int error;          /* of cuInit */
    bool loaded, stuck; /* `stuck`: it hung or crashed */
    int version;        /* of the driver: 12040 for CUDA 12.4 */
    int count;
    struct {
        gp_bus_id_t bus_id;
        gp_answer_t rdma, dma_buf;
    } gpus[GP_DEVICE_PROBE_MOST]; /* by ordinal */
    struct {
        const void *image;
        gp_answer_t load;
        char error[64];
    } kernels;
} gp_device_probe_t;

enum { GP_DEVICE_PROBE_NO_DEVICE = 100, GP_DEVICE_PROBE_NO_FABRIC = 802 };

/* With an image of `kernels`, it tries to load them too. */
void gp_device_probe_take(gp_device_probe_t *probe, const void *kernels);
/* Whether this process has already started the driver, which fixes the order of its GPUs. */
bool gp_device_probe_is_too_late(void);

#endif
