#include "topology/machine.h"

#include "base/status.h"

#include <errno.h>
#include <string.h>

gpupath_status_t gp_machine_load(bool with_devices, hwloc_topology_t *machine)
{
    /* The GPU back ends initialise vendor runtimes, and x86 moves the caller from core to core. */
    static const char *const unwanted[] = {"cuda", "nvml",      "opencl", "gl",
                                           "rsmi", "levelzero", "x86"};
    hwloc_topology_t loaded;
    if (hwloc_topology_init(&loaded) != 0)
        return gp_fail(GPUPATH_ERR_SYSTEM, "starting hwloc: %s", strerror(errno));
    for (size_t i = 0; i < GP_COUNT(unwanted); i++)
        hwloc_topology_set_components(loaded, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    if (with_devices)
        hwloc_topology_set_io_types_filter(loaded, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_flags(loaded, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(loaded) != 0) {
        gp_set_cause("hwloc cannot read this machine: %s", strerror(errno));
        hwloc_topology_destroy(loaded);
        return GPUPATH_ERR_SYSTEM;
    }
    *machine = loaded;
    return GPUPATH_OK;
}

gp_cpus_t gp_machine_cpus(hwloc_const_bitmap_t set)
{
    gp_cpus_t cpus = {0};
    for (int cpu = -1; (cpu = hwloc_bitmap_next(set, cpu)) >= 0 && cpu < GP_MAX_CPUS;)
        gp_cpus_add(&cpus, cpu);
    return cpus;
}
