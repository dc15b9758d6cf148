#include "topology/ports.h"

#include "base/sysfile.h"

#include <stdlib.h>
#include <string.h>

static gp_sysfile_t read_port(const char *device, int port, const char *file)
{
    return gp_sysfile_read(gp_syspath("/sys/class/infiniband/%s/ports/%d/%s", device, port, file));
}

gp_ports_t gp_ports_read(const char *device)
{
    gp_ports_t ports = {.first = 1};
    for (int port = 1;; port++) {
        gp_sysfile_t state = read_port(device, port, "state");
        if (state.error)
            return ports;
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
