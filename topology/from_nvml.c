#include "base/status.h"
#include "cuda/nvml.h"
#include "topology/sources.h"

#include <stdio.h>

/* Above any GPU so far. Asking for a link that is not there is a harmless error. */
enum { MOST_LINKS = 64 };

static bool read_field(const gp_nvml_t *nvml, gp_nvml_device_t device, unsigned id, unsigned link,
                       unsigned *value)
{
    gp_nvml_field_t field = {.id = id, .scope = link};
    if (nvml->fields(device, 1, &field) != GP_NVML_SUCCESS || field.result != GP_NVML_SUCCESS)
        return false;
    *value = field.value.number;
    return true;
}

/* From Hopper on the field answers, and a link asleep to save power counts; before, the call. */
static gp_answer_t link_is_up(const gp_nvml_t *nvml, gp_nvml_device_t device, unsigned link)
{
    unsigned state;
    if (read_field(nvml, device, GP_NVML_FIELD_LINK_STATE, link, &state))
        return state != GP_NVML_LINK_INACTIVE ? GP_YES : GP_NO;
    int active;
    int result = nvml->link_state(device, link, &active);
    if (result == GP_NVML_SUCCESS)
        return active ? GP_YES : GP_NO;
    bool absent = result == GP_NVML_NOT_SUPPORTED || result == GP_NVML_INVALID_ARGUMENT;
    return absent ? GP_NO : GP_UNKNOWN;
}

static void read_link(const gp_nvml_t *nvml, gp_nvml_device_t device, unsigned link,
                      const gp_topo_t *topo, gp_gpu_t *gpu)
{
    int type = GP_NVML_REMOTE_UNKNOWN;
    if (nvml->link_remote_type)
        nvml->link_remote_type(device, link, &type);
    gp_nvml_pci_t remote;
    int other = GP_NONE;
    if (nvml->link_remote(device, link, &remote) == GP_NVML_SUCCESS)
        other = gp_topo_find_gpu(topo, gp_bus_id_parse(remote.bus_id));

    /* A virtual machine hides its switches, leaving an address that leads nowhere. */
    if (type == GP_NVML_REMOTE_CPU)
        gpu->cpu_links++;
    else if (type != GP_NVML_REMOTE_SWITCH && other != GP_NONE)
        gpu->links_to[other]++;
    else if (type != GP_NVML_REMOTE_GPU)
        gpu->switch_links++;

    unsigned mb_per_s;
    if (gpu->nvlink_gb_per_s == 0 &&
        (read_field(nvml, device, GP_NVML_FIELD_LINK_SPEED, link, &mb_per_s) ||
         read_field(nvml, device, GP_NVML_FIELD_COMMON_SPEED, 0, &mb_per_s)))
        gpu->nvlink_gb_per_s = mb_per_s / 1000.0;
}

static void read_gpu(const gp_nvml_t *nvml, gp_nvml_device_t device, const gp_topo_t *topo,
                     gp_gpu_t *gpu)
{
    if (nvml->uuid(device, gpu->uuid, sizeof gpu->uuid) != GP_NVML_SUCCESS)
        gpu->uuid[0] = '\0';
    if (nvml->model(device, gpu->model, sizeof gpu->model) != GP_NVML_SUCCESS)
        gpu->model[0] = '\0';
    gpu->nvlink_known = true;
    for (unsigned link = 0; link < MOST_LINKS; link++) {
        gp_answer_t up = link_is_up(nvml, device, link);
        if (up == GP_YES)
            read_link(nvml, device, link, topo, gpu);
        gpu->nvlink_known &= up != GP_UNKNOWN;
    }
}

static gp_answer_t peer_access(const gp_nvml_t *nvml, gp_nvml_device_t a, gp_nvml_device_t b)
{
    int reads;
    int writes;
    if (nvml->p2p(a, b, GP_NVML_P2P_READ, &reads) != GP_NVML_SUCCESS ||
        nvml->p2p(a, b, GP_NVML_P2P_WRITE, &writes) != GP_NVML_SUCCESS ||
        reads == GP_NVML_P2P_UNKNOWN || writes == GP_NVML_P2P_UNKNOWN)
        return GP_UNKNOWN;
    return reads == GP_NVML_P2P_OK && writes == GP_NVML_P2P_OK ? GP_YES : GP_NO;
}

/* NVML's indices are its own, so devices are matched by bus id. */
static void match_devices(const gp_nvml_t *nvml, gp_topo_t *topo, gp_nvml_device_t *by_gpu)
{
    gp_nvml_device_t devices[GP_MAX_GPUS];
    gp_bus_id_t bus_ids[GP_MAX_GPUS];
    unsigned count = 0;
    int found = 0;
    nvml->count(&count);
    for (unsigned i = 0; i < count && found < GP_MAX_GPUS; i++) {
        gp_nvml_pci_t pci;
        if (nvml->device(i, &devices[found]) != GP_NVML_SUCCESS ||
            nvml->pci(devices[found], &pci) != GP_NVML_SUCCESS)
            continue;
        bus_ids[found] = gp_bus_id_parse(pci.bus_id);
        if (bus_ids[found] != GP_BUS_ID_NONE &&
            (gp_topo_find_gpu(topo, bus_ids[found]) != GP_NONE ||
             gp_topo_add_gpu(topo, bus_ids[found], GP_NONE)))
            found++;
    }
    for (int i = 0; i < found; i++)
        by_gpu[gp_topo_find_gpu(topo, bus_ids[i])] = devices[i];
}

void gp_topo_read_nvml(gp_topo_t *topo)
{
    gp_nvml_t nvml = {0};
    gpupath_status_t status = gp_nvml_open(&nvml);
    topo->simulated = nvml.simulated;
    if (status != GPUPATH_OK) {
        snprintf(topo->nvml_problem, sizeof topo->nvml_problem, "%s", gp_cause());
        return;
    }
    gp_nvml_device_t devices[GP_MAX_GPUS] = {0};
    match_devices(&nvml, topo, devices);
    for (int a = 0; a < topo->gpu_count; a++) {
        if (!devices[a])
            continue;
        read_gpu(&nvml, devices[a], topo, &topo->gpus[a]);
        for (int b = 0; b < topo->gpu_count; b++)
            if (b != a && devices[b])
                topo->gpus[a].peer_access[b] = peer_access(&nvml, devices[a], devices[b]);
    }
    nvml.shutdown();
}
