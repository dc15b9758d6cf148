/* NVML behind one table. It reads the GPUs without creating a CUDA context. */
#ifndef GP_CUDA_NVML_H
#define GP_CUDA_NVML_H

#include "base/bus_id.h"
#include "cuda/nvml_abi.h"

#include <gpupath.h>
#include <stdbool.h>

typedef struct gp_nvml {
    bool simulated;
    const char *(*error_text)(int status);
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list cannot be wrapped */
#define GP_FIELD(field, symbol, optional, parameters) int(*field) parameters;
    GP_NVML_CALLS(GP_FIELD)
#undef GP_FIELD
} gp_nvml_t;

/* Loads and initialises it. After success, call nvml->shutdown when done. */
gpupath_status_t gp_nvml_open(gp_nvml_t *nvml);

typedef struct gp_nvml_gpu {
    gp_nvml_device_t device;
    gp_bus_id_t bus_id; /* NVML's indices are its own, so match by this */
} gp_nvml_gpu_t;

/* The GPUs that this process may read. */
size_t gp_nvml_list(const gp_nvml_t *nvml, gp_nvml_gpu_t *gpus, size_t room);
bool gp_nvml_field(const gp_nvml_t *nvml, gp_nvml_device_t device, unsigned id, unsigned link,
                   unsigned *value);

/* Above any GPU so far. Asking for a link that is not there is a harmless error. */
enum { GP_NVML_MOST_LINKS = 64 };

typedef enum gp_nvml_link {
    GP_NVML_LINK_UNREADABLE,
    GP_NVML_NO_SUCH_LINK,
    GP_NVML_LINK_DOWN,
    GP_NVML_LINK_UP
} gp_nvml_link_t;

gp_nvml_link_t gp_nvml_link(const gp_nvml_t *nvml, gp_nvml_device_t device, unsigned link);

#endif
