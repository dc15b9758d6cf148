/* gpupath topo */
#include "cli/topo.h"

#include "cli/cli.h"

int gp_device_count(const gp_topo_t *topo)
{
    return topo->gpu_count + topo->nic_count;
}

gp_word_t gp_device_name(const gp_topo_t *topo, int device)
{
    gp_word_t word = {""};
    if (device >= topo->gpu_count)
        snprintf(word.text, sizeof word.text, "NIC%d", device - topo->gpu_count);
    else if (device != GP_NONE)
        snprintf(word.text, sizeof word.text, "GPU%d", device);
    return word;
}

int gp_device_pci(const gp_topo_t *topo, int device)
{
    return device < topo->gpu_count ? topo->gpus[device].pci
                                    : topo->nics[device - topo->gpu_count].pci;
}

gp_link_t gp_device_link(const gp_topo_t *topo, int a, int b)
{
    if (a < topo->gpu_count && b < topo->gpu_count)
        return gp_topo_gpu_link(topo, a, b);
    return (gp_link_t){gp_topo_pcie_class(topo, gp_device_pci(topo, a), gp_device_pci(topo, b)), 0};
}

int gp_device_at(const gp_topo_t *topo, int pci)
{
    for (int device = 0; device < gp_device_count(topo); device++)
        if (gp_device_pci(topo, device) == pci)
            return device;
    return GP_NONE;
}

int gp_device_nearest_nic(const gp_topo_t *topo, int gpu)
{
    int nic = gp_topo_nearest_nic(topo, gpu);
    return nic == GP_NONE ? GP_NONE : topo->gpu_count + nic;
}

int gp_cli_topo(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    while (gp_cli_option(argc, argv, options, false) == 'j')
        json = true;
    if (optind < argc)
        return gp_cli_misuse("topo takes no \"%s\"", argv[optind]);

    gp_topo_t *topo;
    if (gp_topo_discover(&topo) != GPUPATH_OK) {
        gp_log("%s", gp_cause());
        return GP_EXIT_USAGE;
    }
    (json ? gp_topo_print_json : gp_topo_print_text)(topo);
    gp_topo_destroy(topo);
    return GP_EXIT_OK;
}
