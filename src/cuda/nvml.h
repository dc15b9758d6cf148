/* NVML behind one table. It reads the GPUs without creating a CUDA context. */
#ifndef GP_CUDA_NVML_H
#define GP_CUDA_NVML_H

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

#endif
