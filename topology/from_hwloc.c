#include "topology/build.h"
#include "topology/cards.h"
#include "topology/machine.h"

#include <string.h>

static bool has_subtype(hwloc_obj_t object, const char *subtype)
{
    return object->subtype && strcmp(object->subtype, subtype) == 0;
}

static void read_numa(hwloc_topology_t machine, gp_topo_t *topo)
{
    for (hwloc_obj_t node = NULL;
         (node = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, node));) {
        hwloc_obj_t socket = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, node);
        gp_numa_t numa = {.index = (int)node->os_index,
                          .socket = socket ? (int)socket->os_index : GP_NONE,
                          .bytes = node->attr->numanode.local_memory};
        /* GPUs with NUMA nodes of their own (POWER9, Grace) are listed with their socket's CPUs. */
        if (!has_subtype(node, "GPUMemory"))
            numa.cpus = gp_machine_cpus(node->cpuset);
        gp_topo_add_numa(topo, &numa);
    }
}

static void read_cpu(hwloc_topology_t machine, gp_topo_t *topo)
{
    hwloc_obj_t root = hwloc_get_root_obj(machine);
    hwloc_obj_t socket = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0);
    socket = socket ? socket : root;
    gp_topo_set_cpu(topo, hwloc_obj_get_info_by_name(root, "Architecture"),
                    hwloc_obj_get_info_by_name(socket, "CPUVendor"),
                    hwloc_obj_get_info_by_name(socket, "CPUFamilyNumber"),
                    hwloc_obj_get_info_by_name(socket, "CPUModelNumber"));
}

static gp_cpus_t cpus_near(hwloc_topology_t machine, hwloc_obj_t device)
{
    return gp_machine_cpus(hwloc_get_non_io_ancestor_obj(machine, device)->cpuset);
}

/* Adds a device with the bridges above it. An object's userdata is its index plus one. */
static int add_pci(hwloc_topology_t machine, hwloc_obj_t object, gp_pci_kind_t kind,
                   gp_topo_t *topo)
{
    if (object->userdata)
        return (int)(uintptr_t)object->userdata - 1;

    gp_cpus_t near = cpus_near(machine, object);
    gp_pci_t pci = {.kind = kind, .parent = GP_NONE, .numa = gp_topo_numa_near(topo, &near)};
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
    int index = gp_topo_add_pci(topo, pci);
    object->userdata = (void *)(uintptr_t)(index + 1); /* NOLINT(performance-no-int-to-ptr) */
    return index;
}

static const char *rdma_device_of(hwloc_obj_t device)
{
    for (hwloc_obj_t child = device->io_first_child; child; child = child->next_sibling)
        if (child->type == HWLOC_OBJ_OS_DEVICE &&
            child->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS)
            return child->name;
    return NULL;
}

static void read_device(hwloc_topology_t machine, hwloc_obj_t device, gp_topo_t *topo)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    int kind = gp_card_kind(pci->vendor_id, pci->class_id);
    const char *rdma = rdma_device_of(device);
    if (kind == GP_PCI_GPU) {
        gp_gpu_t *gpu = gp_topo_add_gpu(
            topo, gp_topo_place_of(topo, add_pci(machine, device, GP_PCI_GPU, topo)));
        if (gpu) {
            gpu->cpus = cpus_near(machine, device);
            gpu->device_id = pci->device_id;
        }
    } else if (kind == GP_PCI_NVSWITCH || has_subtype(device, "NVSwitch")) {
        add_pci(machine, device, GP_PCI_NVSWITCH, topo);
    } else if (rdma) {
        gp_place_t at = gp_topo_place_of(topo, add_pci(machine, device, GP_PCI_NIC, topo));
        gp_name_set(gp_topo_add_nic(topo, at)->device, rdma);
    }
}

gpupath_status_t gp_topo_read_hwloc(gp_topo_t *topo)
{
    hwloc_topology_t machine;
    gpupath_status_t status = gp_machine_load(true, &machine);
    if (status != GPUPATH_OK)
        return status;
    read_cpu(machine, topo);
    read_numa(machine, topo);
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(machine, device));)
        read_device(machine, device, topo);
    hwloc_topology_destroy(machine);
    return GPUPATH_OK;
}
