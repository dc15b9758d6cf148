#include "base/status.h"
#include "topology/sources.h"

#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <string.h>

enum { VENDOR_NVIDIA = 0x10de, CLASS_VGA = 0x0300, CLASS_3D = 0x0302, CLASS_OTHER_BRIDGE = 0x0680 };

/* GPUs with their own NUMA nodes (POWER9, Grace) list those too; they have no CPUs of their own. */
static bool is_gpu_memory(hwloc_obj_t node)
{
    return node->subtype && strcmp(node->subtype, "GPUMemory") == 0;
}

static int nearest_numa(hwloc_topology_t machine, hwloc_obj_t device)
{
    hwloc_const_cpuset_t near = hwloc_get_non_io_ancestor_obj(machine, device)->cpuset;
    hwloc_obj_t found = NULL;
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, node));) {
        if (is_gpu_memory(node) || !hwloc_bitmap_intersects(node->cpuset, near))
            continue;
        if (found && !hwloc_bitmap_intersects(found->cpuset, node->cpuset))
            return GP_NONE; /* the firmware does not say which */
        if (!found || node->os_index < found->os_index)
            found = node;
    }
    return found ? (int)found->os_index : GP_NONE;
}

static void read_numa(hwloc_topology_t machine, gp_topo_t *topo)
{
    topo->numa_count = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_NUMANODE);
    topo->numa = gp_alloc((size_t)topo->numa_count * sizeof *topo->numa);
    for (int i = 0; i < topo->numa_count; i++) {
        hwloc_obj_t node = hwloc_get_obj_by_type(machine, HWLOC_OBJ_NUMANODE, (unsigned)i);
        size_t room = (size_t)hwloc_bitmap_list_snprintf(NULL, 0, node->cpuset) + 1;
        topo->numa[i] =
            (gp_numa_t){(int)node->os_index, node->attr->numanode.local_memory, gp_alloc(room)};
        if (!is_gpu_memory(node))
            hwloc_bitmap_list_snprintf(topo->numa[i].cpus, room, node->cpuset);
    }
}

/* Adds a device with the bridges above it. An object's userdata points to its entry. */
static int add_pci(hwloc_topology_t machine, hwloc_obj_t object, gp_pci_kind_t kind,
                   gp_topo_t *topo)
{
    if (object->userdata)
        return (int)((gp_pci_t *)object->userdata - topo->pci);

    gp_pci_t pci = {.kind = kind, .parent = GP_NONE, .numa = nearest_numa(machine, object)};
    if (object->parent->type == HWLOC_OBJ_BRIDGE)
        pci.parent = add_pci(machine, object->parent, GP_PCI_BRIDGE, topo);
    const struct hwloc_bridge_attr_s *bridge = &object->attr->bridge;
    if (kind == GP_PCI_BRIDGE && bridge->upstream_type == HWLOC_OBJ_BRIDGE_HOST) {
        pci.kind = GP_PCI_HOST_BRIDGE;
        pci.bus_id =
            gp_bus_id(bridge->downstream.pci.domain, bridge->downstream.pci.secondary_bus, 0, 0);
    } else {
        const struct hwloc_pcidev_attr_s *device =
            kind == GP_PCI_BRIDGE ? &bridge->upstream.pci : &object->attr->pcidev;
        pci.bus_id = gp_bus_id(device->domain, device->bus, device->dev, device->func);
        pci.gb_per_s = device->linkspeed;
    }
    topo->pci[topo->pci_count] = pci;
    object->userdata = &topo->pci[topo->pci_count];
    return topo->pci_count++;
}

static void add_nic(gp_topo_t *topo, int pci, const char *device)
{
    int at = topo->nic_count++;
    for (; at > 0 && topo->pci[topo->nics[at - 1].pci].bus_id > topo->pci[pci].bus_id; at--)
        topo->nics[at] = topo->nics[at - 1];
    topo->nics[at].pci = pci;
    snprintf(topo->nics[at].device, sizeof topo->nics[at].device, "%s", device);
}

static const char *rdma_device_of(hwloc_obj_t device)
{
    for (hwloc_obj_t child = device->io_first_child; child; child = child->next_sibling)
        if (child->type == HWLOC_OBJ_OS_DEVICE &&
            child->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS)
            return child->name;
    return NULL;
}

static void read_devices(hwloc_topology_t machine, gp_topo_t *topo)
{
    size_t devices = (size_t)hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PCI_DEVICE);
    size_t bridges = (size_t)hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_BRIDGE);
    topo->pci = gp_alloc((devices + bridges) * sizeof *topo->pci);
    topo->nics = gp_alloc(devices * sizeof *topo->nics);

    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(machine, device));) {
        unsigned class_ = device->attr->pcidev.class_id;
        bool nvidia = device->attr->pcidev.vendor_id == VENDOR_NVIDIA;
        const char *rdma = rdma_device_of(device);
        if (nvidia && (class_ == CLASS_VGA || class_ == CLASS_3D)) {
            int pci = add_pci(machine, device, GP_PCI_GPU, topo);
            gp_topo_add_gpu(topo, topo->pci[pci].bus_id, pci);
        } else if ((nvidia && class_ == CLASS_OTHER_BRIDGE) ||
                   (device->subtype && strcmp(device->subtype, "NVSwitch") == 0)) {
            add_pci(machine, device, GP_PCI_NVSWITCH, topo);
        } else if (rdma) {
            add_nic(topo, add_pci(machine, device, GP_PCI_NIC, topo), rdma);
        }
    }
}

gpupath_status_t gp_topo_read_hwloc(gp_topo_t *topo)
{
    /* The GPU back ends initialise vendor runtimes, and x86 moves the caller from core to core. */
    static const char *const unwanted[] = {"cuda", "nvml",      "opencl", "gl",
                                           "rsmi", "levelzero", "x86"};
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine) != 0)
        return gp_fail(GPUPATH_ERR_SYSTEM, "starting hwloc: %s", strerror(errno));
    for (size_t i = 0; i < GP_COUNT(unwanted); i++)
        hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    hwloc_topology_set_io_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);

    gpupath_status_t status = GPUPATH_OK;
    if (hwloc_topology_load(machine) == 0) {
        read_numa(machine, topo);
        read_devices(machine, topo);
    } else {
        status = gp_fail(GPUPATH_ERR_SYSTEM, "hwloc cannot read this machine: %s", strerror(errno));
    }
    hwloc_topology_destroy(machine);
    return status;
}
