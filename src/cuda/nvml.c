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

size_t gp_nvml_list(const gp_nvml_t *nvml, gp_nvml_gpu_t *gpus, size_t room)
{
    unsigned count = 0;
    size_t found = 0;
    nvml->count(&count);
    for (unsigned i = 0; i < count && found < room; i++) {
        gp_nvml_pci_t pci;
        if (nvml->device(i, &gpus[found].device) != GP_NVML_SUCCESS ||
            nvml->pci(gpus[found].device, &pci) != GP_NVML_SUCCESS)
            continue;
        gpus[found].bus_id = gp_bus_id_parse(pci.bus_id);
        found += gpus[found].bus_id != GP_BUS_ID_NONE;
    }
    return found;
}

bool gp_nvml_field(const gp_nvml_t *nvml, gp_nvml_device_t device, unsigned id, unsigned link,
                   unsigned *value)
{
    gp_nvml_field_t field = {.id = id, .scope = link};
    if (nvml->fields(device, 1, &field) != GP_NVML_SUCCESS || field.result != GP_NVML_SUCCESS)
        return false;
    *value = field.value.number;
    return true;
}

/* From Hopper on the field answers, and a link asleep to save power counts; before, the call. */
gp_nvml_link_t gp_nvml_link(const gp_nvml_t *nvml, gp_nvml_device_t device, unsigned link)
{
    unsigned state;
    if (gp_nvml_field(nvml, device, GP_NVML_FIELD_LINK_STATE, link, &state))
        return state != GP_NVML_LINK_INACTIVE ? GP_NVML_LINK_UP : GP_NVML_LINK_DOWN;
    int active;
    int result = nvml->link_state(device, link, &active);
    if (result == GP_NVML_SUCCESS)
        return active ? GP_NVML_LINK_UP : GP_NVML_LINK_DOWN;
    bool absent = result == GP_NVML_NOT_SUPPORTED || result == GP_NVML_INVALID_ARGUMENT;
    return absent ? GP_NVML_NO_SUCH_LINK : GP_NVML_LINK_UNREADABLE;
}
