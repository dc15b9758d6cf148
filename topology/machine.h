/* This machine as hwloc sees it. */
#ifndef GP_TOPOLOGY_MACHINE_H
#define GP_TOPOLOGY_MACHINE_H

#include "base/cpus.h"

#include <gpupath.h>
#include <hwloc.h>

/* It includes CPUs and memory that this process may not use. Free with hwloc_topology_destroy. */
gpupath_status_t gp_machine_load(bool with_devices, hwloc_topology_t *machine);
gp_cpus_t gp_machine_cpus(hwloc_const_bitmap_t set);

#endif
