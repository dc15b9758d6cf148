#include "cuda/nvml.h"

#include "base/library.h"
#include "base/status.h"

gpupath_status_t gp_nvml_open(gp_nvml_t *nvml)
{
#define SYMBOL(field, symbol, optional, parameters) {#symbol, offsetof(gp_nvml_t, field), optional},
    static const gp_symbol_t symbols[] = {
        {"nvmlErrorString", offsetof(gp_nvml_t, error_text), false}, GP_NVML_CALLS(SYMBOL)};
    gpupath_status_t status =
        gp_library_open("libnvidia-ml.so.1", symbols, GP_COUNT(symbols), nvml, &nvml->simulated);
    if (status != GPUPATH_OK)
        return status;
    int result = nvml->init();
    if (result != GP_NVML_SUCCESS)
        return gp_fail(GPUPATH_ERR_UNAVAILABLE, "nvmlInit: %s", nvml->error_text(result));
    return GPUPATH_OK;
}
