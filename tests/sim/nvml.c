/* The stand-in for libnvidia-ml.so.1. */
#include "cuda/nvml_abi.h"
#include "faults.h"
#include "machine.h"

#include <limits.h>
#include <stdio.h>

#pragma GCC visibility push(default)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list cannot be wrapped */
#define DECLARE(field, symbol, optional, parameters) int symbol parameters;
GP_NVML_CALLS(DECLARE)
const char *nvmlErrorString(int status);
int nvmlDeviceGetGpuFabricInfoV(gp_nvml_device_t device, void *info);
#pragma GCC visibility pop

enum { NO_PERMISSION = 4, C2C_MB_PER_S = 45000 };

static const sim_gpu_t *gpu_of(gp_nvml_device_t device)
{
    return (const sim_gpu_t *)(void *)device;
}

static int index_of(gp_nvml_device_t device)
{
    return (int)(gpu_of(device) - sim_machine()->gpus);
}

static int link_status(const char *call, gp_nvml_device_t device, unsigned link)
{
    int fault = sim_fault(call);
    if (fault)
        return fault;
    int links = gpu_of(device)->links + gpu_of(device)->links_down;
    if (!links)
        return GP_NVML_NOT_SUPPORTED;
    return link < (unsigned)links ? GP_NVML_SUCCESS : GP_NVML_INVALID_ARGUMENT;
}

const char *nvmlErrorString(int status)
{
    return status ? "a simulated failure" : "Success";
}

int nvmlInit_v2(void)
{
    return sim_fault(__func__);
}

int nvmlShutdown(void)
{
    return sim_fault(__func__);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = (unsigned)sim_machine()->count;
    return sim_fault(__func__);
}

/* Backwards, since nothing promises that NVML's order is anyone else's. */
int nvmlDeviceGetHandleByIndex_v2(unsigned index, gp_nvml_device_t *device)
{
    const sim_machine_t *machine = sim_machine();
    if (index >= (unsigned)machine->count)
        return GP_NVML_INVALID_ARGUMENT;
    *device = (gp_nvml_device_t)(void *)&machine->gpus[(unsigned)machine->count - 1 - index];
    return gpu_of(*device)->forbidden ? NO_PERMISSION : sim_fault(__func__);
}

int nvmlDeviceGetUUID(gp_nvml_device_t device, char *uuid, unsigned room)
{
    snprintf(uuid, room, "%s", gpu_of(device)->uuid);
    return sim_fault(__func__);
}

int nvmlDeviceGetName(gp_nvml_device_t device, char *name, unsigned room)
{
    snprintf(name, room, "%s", gpu_of(device)->model);
    return sim_fault(__func__);
}

static void describe_bus(const char *bus_id, gp_nvml_pci_t *pci)
{
    *pci = (gp_nvml_pci_t){0};
    snprintf(pci->bus_id, sizeof pci->bus_id, "%s", bus_id);
}

int nvmlDeviceGetPciInfo_v3(gp_nvml_device_t device, gp_nvml_pci_t *pci)
{
    describe_bus(gpu_of(device)->bus_id, pci);
    return sim_fault(__func__);
}

int nvmlSystemGetDriverVersion(char *version, unsigned room)
{
    snprintf(version, room, "999.1");
    return sim_fault(__func__);
}

int nvmlDeviceGetCudaComputeCapability(gp_nvml_device_t device, int *major, int *minor)
{
    *major = gpu_of(device)->capability / 10;
    *minor = gpu_of(device)->capability % 10;
    return sim_fault(__func__);
}

int nvmlDeviceGetMigMode(gp_nvml_device_t device, unsigned *current, unsigned *pending)
{
    *current = *pending = (unsigned)gpu_of(device)->mig;
    return sim_fault(__func__);
}

#define MEMORY_CALL(name, mib)                                                  \
    int name(gp_nvml_device_t device, gp_nvml_memory_t *memory)                 \
    {                                                                           \
        (void)device;                                                           \
        *memory = (gp_nvml_memory_t){.total = (unsigned long long)(mib) << 20}; \
        return sim_fault(__func__);                                             \
    }
MEMORY_CALL(nvmlDeviceGetMemoryInfo, SIM_MEMORY_MIB)
MEMORY_CALL(nvmlDeviceGetBAR1MemoryInfo, gpu_of(device)->bar1_mib)

#define NUMBER_CALL(name, value)                        \
    int name(gp_nvml_device_t device, unsigned *number) \
    {                                                   \
        (void)device;                                   \
        *number = (unsigned)(value);                    \
        return sim_fault(__func__);                     \
    }
NUMBER_CALL(nvmlDeviceGetCurrPcieLinkWidth, gpu_of(device)->pcie_width)
NUMBER_CALL(nvmlDeviceGetMaxPcieLinkWidth, SIM_PCIE_WIDTH)
NUMBER_CALL(nvmlDeviceGetMaxPcieLinkGeneration, gpu_of(device)->pcie_generation)
NUMBER_CALL(nvmlDeviceGetGpuMaxPcieLinkGeneration, gpu_of(device)->pcie_full_generation)

/* Like the real one, it succeeds even if single fields fail. */
int nvmlDeviceGetFieldValues(gp_nvml_device_t device, int count, gp_nvml_field_t *fields)
{
    for (gp_nvml_field_t *field = fields; field < fields + count; field++) {
        bool speed =
            field->id == GP_NVML_FIELD_LINK_SPEED || field->id == GP_NVML_FIELD_COMMON_SPEED;
        field->result = speed || field->id == GP_NVML_FIELD_LINK_STATE
                            ? link_status(__func__, device, field->scope)
                            : GP_NVML_NOT_SUPPORTED;
        field->value.wide =
            speed ? sim_machine()->link_mb_per_s : field->scope < (unsigned)gpu_of(device)->links;
        bool received = field->id == GP_NVML_FIELD_KIB_RECEIVED;
        if ((received || field->id == GP_NVML_FIELD_KIB_SENT) && field->scope == UINT_MAX &&
            sim_traffic(index_of(device), received, &field->value.wide)) {
            field->result = GP_NVML_SUCCESS;
            field->value.wide >>= 10;
        }
        if (field->id >= GP_NVML_FIELD_C2C_LINKS && field->id <= GP_NVML_FIELD_C2C_SPEED &&
            gpu_of(device)->c2c_links) {
            const int answers[] = {gpu_of(device)->c2c_links, 1, C2C_MB_PER_S};
            field->result = GP_NVML_SUCCESS;
            field->value.wide = (unsigned)answers[field->id - GP_NVML_FIELD_C2C_LINKS];
        }
    }
    return GP_NVML_SUCCESS;
}

int nvmlDeviceGetP2PStatus(gp_nvml_device_t a, gp_nvml_device_t b, int capability, int *status)
{
    (void)capability;
    *status = sim_peer_access(index_of(a), index_of(b)) ? GP_NVML_P2P_OK : GP_NVML_P2P_NO_ROUTE;
    return sim_fault(__func__);
}

int nvmlDeviceGetNvLinkState(gp_nvml_device_t device, unsigned link, int *active)
{
    *active = link < (unsigned)gpu_of(device)->links;
    return link_status(__func__, device, link);
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(gp_nvml_device_t device, unsigned link, gp_nvml_pci_t *pci)
{
    int status = link_status(__func__, device, link);
    if (status == GP_NVML_SUCCESS) {
        int to = (int)gpu_of(device)->link_to[link];
        describe_bus(to < 0 ? "FFFFFFFF:FF:FF.0" : sim_machine()->gpus[to].bus_id, pci);
    }
    return status;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(gp_nvml_device_t device, unsigned link, int *type)
{
    int status = link_status(__func__, device, link);
    if (status == GP_NVML_SUCCESS) {
        int to = (int)gpu_of(device)->link_to[link];
        *type = to == SIM_TO_SWITCH ? GP_NVML_REMOTE_SWITCH
                : to == SIM_TO_CPU  ? GP_NVML_REMOTE_CPU
                                    : GP_NVML_REMOTE_GPU;
    }
    return status;
}

/* No machine here has NVLink between nodes. UCX does without NVML altogether if this is missing. */
int nvmlDeviceGetGpuFabricInfoV(gp_nvml_device_t device, void *info)
{
    (void)device, (void)info;
    return GP_NVML_NOT_SUPPORTED;
}
