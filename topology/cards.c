#include "topology/cards.h"

#include "base/status.h"

#include <string.h>

int gp_card_kind(unsigned vendor, unsigned class_)
{
    enum { VGA = 0x0300, THREE_D = 0x0302, OTHER_BRIDGE = 0x0680 };
    if (vendor != GP_VENDOR_NVIDIA)
        return GP_NONE;
    if (class_ == VGA || class_ == THREE_D)
        return GP_PCI_GPU;
    return class_ == OTHER_BRIDGE ? GP_PCI_NVSWITCH : GP_NONE;
}

int gp_card_capability(int device_id)
{
    static const struct {
        int first, last, capability;
    } chips[] = {{0x15f0, 0x15ff, 60}, {0x1b00, 0x1d7f, 61},  {0x1d80, 0x1dff, 70},
                 {0x1e00, 0x1fff, 75}, {0x2080, 0x20ff, 80},  {0x2180, 0x21ff, 75},
                 {0x2200, 0x227f, 86}, {0x2300, 0x237f, 90},  {0x2400, 0x25ff, 86},
                 {0x2680, 0x28ff, 89}, {0x2900, 0x297f, 100}, {0x2b80, 0x2dff, 120}};
    for (size_t i = 0; i < GP_COUNT(chips); i++)
        if (device_id >= chips[i].first && device_id <= chips[i].last)
            return chips[i].capability;
    return 0;
}

bool gp_card_is_geforce(const gp_gpu_t *gpu)
{
    /* The desktop cards that people put several of in a machine, for files that name no model. */
    static const int ids[] = {0x1b00, 0x1b02, 0x1b06, 0x1b80, 0x1b81, 0x1b82, 0x1d81, 0x1e02,
                              0x1e04, 0x1e07, 0x1e81, 0x1e82, 0x1e84, 0x1e87, 0x1f02, 0x1f07,
                              0x2203, 0x2204, 0x2206, 0x2208, 0x220a, 0x2216, 0x2482, 0x2484,
                              0x2486, 0x2487, 0x2488, 0x2489, 0x2503, 0x2504, 0x2684, 0x2685,
                              0x2702, 0x2704, 0x2782, 0x2786, 0x2803, 0x2b85, 0x2b87, 0x2c02};
    for (size_t i = 0; i < GP_COUNT(ids); i++)
        if (gpu->device_id == ids[i])
            return true;
    return strcasestr(gpu->model, "GeForce") || strcasestr(gpu->model, "TITAN");
}

bool gp_card_bars_pcie_peers(const gp_gpu_t *gpu)
{
    return gp_card_is_geforce(gpu) && (gpu->capability >= 75 || strstr(gpu->model, "RTX"));
}

gp_nvlink_kind_t gp_card_nvlink(int capability)
{
    switch (capability) {
    case 60:
        return (gp_nvlink_kind_t){4, 20};
    case 70:
        return (gp_nvlink_kind_t){6, 25};
    case 75:
        return (gp_nvlink_kind_t){2, 25};
    case 80:
        return (gp_nvlink_kind_t){12, 25};
    case 86:
        return (gp_nvlink_kind_t){4, 14.062};
    case 90:
        return (gp_nvlink_kind_t){GP_MOST_NVLINKS, 25};
    case 100:
    case 103:
        return (gp_nvlink_kind_t){GP_MOST_NVLINKS, 50};
    default:
        return (gp_nvlink_kind_t){0, 0};
    }
}

double gp_pcie_gb_per_s(double gigatransfers, unsigned lanes)
{
    double coding = gigatransfers < 8 ? 8.0 / 10 : gigatransfers < 64 ? 128.0 / 130 : 242.0 / 256;
    return gigatransfers * coding * lanes / 8;
}

static bool begins(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

bool gp_nic_is_efa(const gp_nic_t *nic)
{
    return begins(nic->device, "efa") || begins(nic->device, "rdmap");
}

void gp_topo_set_cpu(gp_topo_t *topo, const char *architecture, const char *vendor,
                     const char *family, const char *model)
{
    uint64_t number;
    if (begins(vendor, "GenuineIntel"))
        topo->cpu_maker = GP_CPU_INTEL;
    else if (begins(vendor, "AuthenticAMD"))
        topo->cpu_maker = GP_CPU_AMD;
    else if (begins(architecture, "ppc64"))
        topo->cpu_maker = GP_CPU_POWER;
    else if (begins(architecture, "aarch64") || begins(architecture, "arm64"))
        topo->cpu_maker = GP_CPU_ARM;
    if (topo->cpu_maker == GP_CPU_INTEL && family && strcmp(family, "6") == 0 && model &&
        gp_number_parse(model, false, &number) && number <= UINT8_MAX)
        topo->cpu_model = (int)number;
}
