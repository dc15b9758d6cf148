#include "topology/ports.h"

#include "base/sysfile.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static gp_sysfile_t read_port(const char *device, int port, const char *file)
{
    return gp_sysfile_read(gp_syspath("/sys/class/infiniband/%s/ports/%d/%s", device, port, file));
}

/* A container may show a device in /sys, and yet lack its file in /dev. */
static bool is_locked(const char *device)
{
    glob_t found;
    bool locked = true;
    if (glob(gp_syspath("/sys/class/infiniband_verbs/uverbs*").text, 0, NULL, &found) != 0)
        return true;
    for (size_t i = 0; i < found.gl_pathc && locked; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        gp_sysfile_t owner =
            gp_sysfile_read(gp_syspath("/sys/class/infiniband_verbs/%s/ibdev", name));
        owner.text[strcspn(owner.text, "\n")] = '\0';
        locked = strcmp(owner.text, device) != 0 ||
                 access(gp_syspath("/dev/infiniband/%s", name).text, R_OK | W_OK) != 0;
    }
    globfree(&found);
    return locked;
}

/* The functions through which an HGX board manages its NVSwitches look like InfiniBand ports. */
static bool manages_switch(const char *device)
{
    static const char mark[] = "SW_MNG";
    gp_sysfile_t vpd = gp_sysfile_read(gp_syspath("/sys/class/infiniband/%s/device/vpd", device));
    return memmem(vpd.text, vpd.bytes, mark, sizeof mark - 1);
}

gp_ports_t gp_ports_read(const char *device)
{
    gp_ports_t ports = {.first = 1};
    for (int port = 1;; port++) {
        gp_sysfile_t state = read_port(device, port, "state");
        if (state.error)
            return ports;
        ports.locked = port == 1 ? is_locked(device) : ports.locked;
        bool active = strstr(state.text, "ACTIVE");
        if (active && ports.up != GP_YES) {
            ports.first = port;
            ports.infiniband = strstr(read_port(device, port, "link_layer").text, "InfiniBand");
        }
        if (active) /* "200 Gb/sec (4X HDR)" */
            ports.gb_per_s += (double)strtoul(read_port(device, port, "rate").text, NULL, 10) / 8;
        ports.up = active || ports.up == GP_YES ? GP_YES : GP_NO;
    }
}

/* Lower is nearer. */
static int distance_to_gpus(const gp_topo_t *topo, const bool *nics)
{
    int sum = 0;
    for (int gpu = 0; gpu < topo->gpu_count; gpu++) {
        int nearest = 2 * GP_LINK_SYS;
        for (int nic = 0; nic < topo->nic_count; nic++) {
            int class_ = gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, nic));
            nearest = nics[nic] && class_ != GP_LINK_UNKNOWN && class_ < nearest ? class_ : nearest;
        }
        sum += nearest;
    }
    return sum;
}

/* Whether every GPU has a faster one that is as near. Such a NIC is mostly there for storage. */
static bool is_outdone(const gp_topo_t *topo, const bool *usable, const double *speeds, int nic)
{
    bool outdone = topo->gpu_count > 0;
    for (int gpu = 0; gpu < topo->gpu_count && outdone; gpu++) {
        gp_link_class_t its = gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, nic));
        outdone = false;
        for (int other = 0; other < topo->nic_count; other++) {
            gp_link_class_t class_ = gp_topo_pcie_class(topo, gpu, gp_device_of_nic(topo, other));
            outdone |= usable[other] && speeds[other] > speeds[nic] && class_ != GP_LINK_UNKNOWN &&
                       class_ <= its;
        }
    }
    return outdone;
}

bool *gp_ports_usable(const gp_topo_t *topo)
{
    bool *ethernet = gp_alloc((size_t)topo->nic_count * sizeof *ethernet);
    bool *infiniband = gp_alloc((size_t)topo->nic_count * sizeof *infiniband);
    double *speeds = gp_alloc((size_t)topo->nic_count * sizeof *speeds);
    for (int nic = 0; nic < topo->nic_count; nic++) {
        gp_ports_t ports = gp_ports_read(topo->nics[nic].device);
        speeds[nic] = ports.gb_per_s;
        (ports.infiniband ? infiniband : ethernet)[nic] =
            ports.up != GP_NO && !ports.locked &&
            !(ports.infiniband && manages_switch(topo->nics[nic].device));
    }
    bool nearer = distance_to_gpus(topo, ethernet) < distance_to_gpus(topo, infiniband);
    bool *usable = nearer ? ethernet : infiniband;
    for (int nic = 0; nic < topo->nic_count; nic++)
        usable[nic] &= !is_outdone(topo, usable, speeds, nic);
    free(nearer ? infiniband : ethernet);
    free(speeds);
    return usable;
}

bool gp_peer_memory_is_loaded(void)
{
    return gp_sysfile_exists(gp_syspath("/sys/module/nvidia_peermem/version")) ||
           gp_sysfile_exists(gp_syspath("/sys/kernel/mm/memory_peers/nv_mem/version")) ||
           gp_sysfile_exists(gp_syspath("/sys/module/efa_nv_peermem/version"));
}

gp_answer_t gp_kernel_has_dma_buf(void)
{
    gp_sysfile_t release = gp_sysfile_read(gp_syspath("/proc/sys/kernel/osrelease"));
    return release.error ? GP_UNKNOWN : strverscmp(release.text, "5.12") >= 0 ? GP_YES : GP_NO;
}
