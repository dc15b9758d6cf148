#include "base/safe_text.h"
#include "base/status.h"
#include "cuda/nvml.h"
#include "topology/build.h"
#include "topology/cards.h"

#include <stdio.h>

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
        (gp_nvml_field(nvml, device, GP_NVML_FIELD_LINK_SPEED, link, &mb_per_s) ||
         gp_nvml_field(nvml, device, GP_NVML_FIELD_COMMON_SPEED, 0, &mb_per_s)))
        gpu->nvlink_gb_per_s = mb_per_s / 1000.0;
}

static double c2c_gb_per_s(const gp_nvml_t *nvml, gp_nvml_device_t device)
{
    unsigned links = 0;
    double total = 0;
    gp_nvml_field(nvml, device, GP_NVML_FIELD_C2C_LINKS, 0, &links);
    for (unsigned link = 0, up, mb_per_s; link < gp_min(links, GP_NVML_MOST_LINKS); link++)
        if (gp_nvml_field(nvml, device, GP_NVML_FIELD_C2C_STATE, link, &up) && up &&
            gp_nvml_field(nvml, device, GP_NVML_FIELD_C2C_SPEED, link, &mb_per_s))
            total += mb_per_s / 1000.0;
    return total;
}

/* An idle GPU slows its link, so what sysfs shows is not what a transfer gets. */
static void read_pcie(const gp_nvml_t *nvml, gp_nvml_device_t device, gp_pci_t *pci)
{
    static const double gigatransfers[] = {0, 2.5, 5, 8, 16, 32, 64};
    unsigned generation;
    unsigned lanes;
    if (nvml->pcie_generation(device, &generation) == GP_NVML_SUCCESS && generation &&
        generation < GP_COUNT(gigatransfers) &&
        nvml->pcie_width(device, &lanes) == GP_NVML_SUCCESS && lanes)
        pci->gb_per_s = gp_pcie_gb_per_s(gigatransfers[generation], lanes);
}

static void read_gpu(const gp_nvml_t *nvml, gp_nvml_device_t device, gp_topo_t *topo, gp_gpu_t *gpu)
{
    char text[GP_NVML_TEXT_BYTES];
    int major;
    int minor;
    if (nvml->uuid(device, text, sizeof text) == GP_NVML_SUCCESS)
        gp_name_set(gpu->uuid, text);
    if (nvml->model(device, text, sizeof text) == GP_NVML_SUCCESS)
        gp_name_set(gpu->model, text);
    if (nvml->capability(device, &major, &minor) == GP_NVML_SUCCESS)
        gpu->capability = 10 * major + minor;
    if (gpu->at.pci != GP_NONE)
        read_pcie(nvml, device, &topo->pci[gpu->at.pci]);
    gpu->c2c_gb_per_s = c2c_gb_per_s(nvml, device);
    gpu->nvlink_known = true;
    for (unsigned link = 0; link < GP_NVML_MOST_LINKS; link++) {
        gp_nvml_link_t state = gp_nvml_link(nvml, device, link);
        if (state == GP_NVML_LINK_UP)
            read_link(nvml, device, link, topo, gpu);
        gpu->nvlink_known &= state != GP_NVML_LINK_UNREADABLE;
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

static void match_devices(const gp_nvml_t *nvml, gp_topo_t *topo, gp_nvml_device_t *by_gpu)
{
    gp_nvml_gpu_t found[GP_MAX_GPUS];
    size_t count = gp_nvml_list(nvml, found, GP_COUNT(found));
    for (size_t i = 0; i < count; i++)
        if (gp_topo_find_gpu(topo, found[i].bus_id) == GP_NONE)
            gp_topo_add_gpu(topo, (gp_place_t){found[i].bus_id, GP_NONE, GP_NONE});
    for (size_t i = 0; i < count; i++) {
        int gpu = gp_topo_find_gpu(topo, found[i].bus_id);
        if (gpu != GP_NONE)
            by_gpu[gpu] = found[i].device;
    }
}

void gp_topo_read_nvml(gp_topo_t *topo)
{
    gp_nvml_t nvml = {0};
    gpupath_status_t status = gp_nvml_open(&nvml);
    topo->simulated = nvml.simulated;
    if (status != GPUPATH_OK) {
        snprintf(topo->nvml_problem, sizeof topo->nvml_problem, "%s", gp_cause());
        gp_text_make_printable(topo->nvml_problem);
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
