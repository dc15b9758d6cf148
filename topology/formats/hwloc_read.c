/* hwloc's XML, formats 1 to 3. hwloc itself reads only formats up to its own, names no line when it
 * fails, and trusts its input. */
#include "topology/formats/hwloc_read.h"

#include "topology/cards.h"
#include "topology/formats/text.h"

#include <stdlib.h>
#include <string.h>

static const char *info_text(const gp_xml_t *object, const char *name)
{
    return gp_xml_get(gp_hwloc_info(object, name), "value");
}

static bool is_type(const gp_xml_t *object, const char *type)
{
    return gp_xml_is(object, "object") && gp_xml_has(object, "type", type);
}

static bool is_socket(const gp_xml_t *object)
{
    return is_type(object, "Package") || is_type(object, "Socket");
}

/* Format 1 has no subtypes, and may carry one as an <info>. */
static bool has_subtype(const gp_xml_t *object, const char *subtype)
{
    return gp_xml_has(object, "subtype", subtype) ||
           gp_xml_has(gp_hwloc_info(object, "Type"), "value", subtype);
}

static bool is_invented(const gp_xml_t *object, const char *what)
{
    return gp_xml_has(gp_hwloc_info(object, "gpupathInvented"), "value", what);
}

/* In format 1 a socket may be inside its NUMA node. */
static const gp_xml_t *socket_of(const gp_xml_t *node)
{
    const gp_xml_t *socket = node->parent;
    while (socket && !is_socket(socket))
        socket = socket->parent;
    int inside = 0;
    GP_XML_EACH (child, node)
        if (is_socket(child))
            socket = inside++ ? NULL : child;
    return socket;
}

static bool read_numa(gp_reader_t *reader, const gp_xml_t *node)
{
    gp_numa_t numa = {.index = GP_NONE, .socket = GP_NONE};
    const char *memory = gp_xml_get(node, "local_memory");
    const char *cpus = info_text(node, "gpupathCpus");
    if (!gp_xml_int(reader, node, "os_index", 0, GP_FILE_MOST_NUMA_INDEX, &numa.index) ||
        !gp_xml_int(reader, socket_of(node), "os_index", GP_NONE, INT32_MAX, &numa.socket) ||
        (!has_subtype(node, "GPUMemory") && !gp_xml_mask(reader, node, "cpuset", &numa.cpus)))
        return false;
    if (memory && (!gp_number_parse(memory, false, &numa.bytes) || numa.bytes > INT64_MAX))
        return gp_xml_refuse(reader, node, "local_memory", "a number of bytes");
    if (cpus && !gp_cpus_parse_list(cpus, &numa.cpus))
        return gp_xml_refuse(reader, gp_hwloc_info(node, "gpupathCpus"), "value", "a list of CPUs");
    if (numa.index == GP_NONE)
        return gp_xml_refuse(reader, node, "os_index", "a number");
    return gp_reader_add_numa(reader, node->line, &numa);
}

static void read_cpu(const gp_hwloc_t *file, const gp_xml_t *object)
{
    const char *architecture =
        info_text(file->version < 3 ? file->machine : file->root, "Architecture");
    gp_topo_set_cpu(file->reader->topo, architecture, info_text(object, "CPUVendor"),
                    info_text(object, "CPUFamilyNumber"), info_text(object, "CPUModelNumber"));
}

/* Devices are placed by their CPUs, so the NUMA nodes are read first. */
static bool read_processors(const gp_hwloc_t *file, const gp_xml_t *object)
{
    if (is_type(object, "NUMANode") && !is_invented(object, "object") &&
        !read_numa(file->reader, object))
        return false;
    if (object == file->machine || (is_socket(object) && !file->reader->topo->cpu_maker))
        read_cpu(file, object);
    GP_XML_EACH (child, object)
        if (gp_xml_is(child, "object") && !read_processors(file, child))
            return false;
    return true;
}

/* Format 3 made a device's type a set of bits. */
static const char *rdma_device_of(const gp_hwloc_t *file, const gp_xml_t *device)
{
    enum { OPENFABRICS = 3, OPENFABRICS_BIT = 1 << 5 };
    GP_XML_EACH (child, device) {
        const char *type = gp_xml_get(child, "osdev_type");
        const char *name = gp_xml_get(child, "name");
        unsigned long number = type ? strtoul(type, NULL, 10) : 0;
        if (is_type(child, "OSDev") &&
            (gp_hwloc_info(child, "NodeGUID") ||
             (file->version < 3 ? number == OPENFABRICS : number & OPENFABRICS_BIT)))
            return is_invented(child, "name") || !name ? "" : name;
    }
    return NULL;
}

/* What the walk knows of the place that it has come to. */
typedef struct where {
    const gp_xml_t *bridge; /* the nearest one above, not yet in the tree if `index` is unset */
    struct where *above;
    int numa, index;
} where_t;

static bool read_address(gp_reader_t *reader, const gp_xml_t *object, gp_pci_t *pci)
{
    const char *type = gp_xml_get(object, "bridge_type");
    const char *range = gp_xml_get(object, "bridge_pci");
    if (pci->kind == GP_PCI_BRIDGE && type && *type == '0' && pci->parent == GP_NONE) {
        char *end = NULL; /* "0000:[2b-3b]" */
        unsigned long domain = range ? strtoul(range, &end, 16) : 0;
        if (!range || !gp_text_begins(end, ":["))
            return gp_xml_refuse(reader, object, "bridge_pci", "a range of buses");
        pci->kind = GP_PCI_HOST_BRIDGE;
        pci->bus_id =
            gp_bus_id((unsigned)domain, (unsigned)strtoul(end + 2, NULL, 16) & 0xff, 0, 0);
    } else if (!gp_xml_get(object, "pci_busid")) {
        return gp_xml_refuse(reader, object, "pci_busid", "a PCI address");
    } else if (!gp_xml_bus_id(reader, object, "pci_busid", &pci->bus_id)) {
        return false;
    }
    if (is_invented(object, "address") || is_invented(object, "place"))
        pci->bus_id = GP_BUS_ID_NONE;
    if (pci->kind == GP_PCI_BRIDGE && gp_hwloc_info(object, "gpupathWholeSwitch"))
        pci->kind = GP_PCI_SWITCH;
    return gp_xml_rate(reader, object, "pci_link_speed", &pci->gb_per_s);
}

static bool read_own_numa(gp_reader_t *reader, const gp_xml_t *object, int *numa)
{
    return gp_xml_int(reader, gp_hwloc_info(object, "gpupathNuma"), "value", GP_NONE,
                      GP_FILE_MOST_NUMA_INDEX, numa);
}

/* Bridges join the tree only once a device is found below them, since most lead to disks. */
static bool add_pci(gp_reader_t *reader, const gp_xml_t *object, gp_pci_kind_t kind, where_t *where,
                    int *index)
{
    if (where->bridge && where->index == GP_NONE &&
        !add_pci(reader, where->bridge, GP_PCI_BRIDGE, where->above, &where->index))
        return false;
    gp_pci_t pci = {kind, GP_BUS_ID_NONE, where->index, where->numa, 0};
    return read_address(reader, object, &pci) && read_own_numa(reader, object, &pci.numa) &&
           gp_reader_add_pci(reader, object->line, pci, index);
}

static bool note_device(gp_hwloc_t *file, gp_hwloc_device_t device)
{
    if (file->device_count == GP_MAX_GPUS + GP_FILE_NICS)
        return gp_refuse(file->reader, device.object->line,
                         "there are more than %d GPUs or %d NICs, which is the limit", GP_MAX_GPUS,
                         GP_FILE_NICS);
    file->devices = gp_grow(file->devices, (size_t)file->device_count, sizeof device);
    file->devices[file->device_count++] = device;
    return true;
}

static bool read_device(gp_hwloc_t *file, const gp_xml_t *object, where_t *where)
{
    gp_reader_t *reader = file->reader;
    const char *type = gp_xml_get(object, "pci_type"); /* "0302 [10de:1db8] [10de:131d] a1" */
    unsigned class_;
    unsigned vendor;
    unsigned id;
    int length = 0;
    /* NOLINTNEXTLINE(cert-err34-c): four digits cannot overflow */
    if (!type || sscanf(type, "%4x [%4x:%4x]%n", &class_, &vendor, &id, &length) != 3 || !length)
        return gp_xml_refuse(reader, object, "pci_type", "a class followed by [vendor:device]");
    int kind = has_subtype(object, "NVSwitch") ? GP_PCI_NVSWITCH : gp_card_kind(vendor, class_);
    if (kind == GP_NONE && rdma_device_of(file, object))
        kind = GP_PCI_NIC;
    if (kind == GP_NONE || is_invented(object, "object"))
        return true;

    gp_hwloc_device_t device = {
        object, {GP_BUS_ID_NONE, GP_NONE, where->numa}, kind == GP_PCI_GPU, (int)(id & 0xffff)};
    if (is_invented(object, "place") || is_invented(object, "bridges")) {
        if (!read_own_numa(reader, object, &device.at.numa) ||
            (is_invented(object, "bridges") &&
             !gp_xml_bus_id(reader, object, "pci_busid", &device.at.bus_id)))
            return false;
    } else if (add_pci(reader, object, (gp_pci_kind_t)kind, where, &device.at.pci)) {
        device.at = gp_topo_place_of(reader->topo, device.at.pci);
    } else {
        return false;
    }
    return kind == GP_PCI_NVSWITCH || note_device(file, device);
}

/* In a file saved inside a job, a socket that the job was not given has no CPUs. */
static bool read_cpus(gp_reader_t *reader, const gp_xml_t *object, gp_cpus_t *cpus)
{
    return gp_xml_mask(reader, object, "cpuset", cpus) &&
           (!gp_cpus_empty(cpus) || gp_xml_mask(reader, object, "complete_cpuset", cpus));
}

static bool read_locality(gp_reader_t *reader, const gp_xml_t *object, int *numa)
{
    gp_cpus_t cpus = {0};
    gp_cpus_t nodes = {0};
    if (!gp_xml_mask(reader, object, "cpuset", &cpus))
        return false;
    *numa = object->first ? gp_topo_numa_near(reader->topo, &cpus) : GP_NONE;
    if (!gp_cpus_empty(&cpus))
        return true;
    if (!gp_xml_mask(reader, object, "nodeset", &nodes) ||
        (gp_cpus_empty(&nodes) && !gp_xml_mask(reader, object, "complete_nodeset", &nodes)))
        return false;
    *numa = gp_cpus_count(&nodes) == 1 ? gp_cpus_next(&nodes, 0) : GP_NONE;
    return true;
}

static bool read_devices(gp_hwloc_t *file, const gp_xml_t *object, where_t *where)
{
    where_t inside = {.numa = where->numa, .index = GP_NONE, .above = where};
    const char *name = gp_xml_get(object, "name");
    if (is_type(object, "PCIDev"))
        return read_device(file, object, where);
    /* Where the PCI bus is hidden, as under WSL, NVML still shows the GPU. */
    if (is_type(object, "OSDev") && name && gp_text_begins(name, "nvml"))
        return note_device(
            file, (gp_hwloc_device_t){object, {GP_BUS_ID_NONE, GP_NONE, where->numa}, true, 0});
    if (is_type(object, "Bridge") && !is_invented(object, "object")) {
        inside.bridge = object;
        where = &inside;
    } else if (gp_xml_get(object, "cpuset") && !is_type(object, "PU")) {
        if (!read_locality(file->reader, object, &inside.numa))
            return false;
        where = &inside;
    }
    GP_XML_EACH (child, object)
        if (gp_xml_is(child, "object") && !read_devices(file, child, where))
            return false;
    return true;
}

/* GPUs first, then by address; invented addresses keep the order of devices that have none. */
static int in_device_order(const void *left, const void *right)
{
    const gp_hwloc_device_t *a = left;
    const gp_hwloc_device_t *b = right;
    if (a->is_gpu != b->is_gpu)
        return b->is_gpu - a->is_gpu;
    if (a->at.bus_id != b->at.bus_id)
        return a->at.bus_id < b->at.bus_id ? -1 : 1;
    const char *names[] = {gp_xml_get(a->object, "pci_busid"), gp_xml_get(b->object, "pci_busid")};
    if (names[0] && names[1])
        return strcmp(names[0], names[1]);
    return names[0] || names[1] ? !names[0] - !names[1] : a->object->line - b->object->line;
}

static bool add_gpu(gp_reader_t *reader, const gp_hwloc_device_t *device)
{
    gp_gpu_t *gpu = gp_reader_add_gpu(reader, device->object->line, device->at);
    if (!gpu)
        return false;
    gpu->device_id = device->device_id;
    gp_name_set(gpu->model, info_text(device->object, "PCIDevice"));
    gp_name_set(gpu->model, info_text(device->object, "GPUModel"));
    gp_name_set(gpu->uuid, info_text(device->object, "NVIDIAUUID"));
    GP_XML_EACH (child, device->object) {
        gp_name_set(gpu->model, info_text(child, "GPUModel"));
        gp_name_set(gpu->uuid, info_text(child, "NVIDIAUUID"));
    }
    const gp_xml_t *near = device->object;
    while (near && !gp_xml_get(near, "cpuset"))
        near = near->parent;
    return read_cpus(reader, near, &gpu->cpus);
}

static bool add_devices(gp_hwloc_t *file)
{
    if (file->devices)
        qsort(file->devices, (size_t)file->device_count, sizeof *file->devices, in_device_order);
    for (int i = 0; i < file->device_count; i++) {
        const gp_hwloc_device_t *device = &file->devices[i];
        if (device->is_gpu) {
            if (!add_gpu(file->reader, device))
                return false;
            continue;
        }
        gp_nic_t *nic = gp_reader_add_nic(file->reader, device->object->line, device->at);
        if (!nic)
            return false;
        gp_name_set(nic->device, rdma_device_of(file, device->object));
    }
    return true;
}

bool gp_read_hwloc(gp_reader_t *reader, const gp_xml_t *root)
{
    const char *version = gp_xml_get(root, "version");
    gp_hwloc_t file = {reader, root, gp_xml_child(root, "object"), 1, NULL, 0};
    if (version && (version[0] < '1' || version[0] > '3' || (version[1] && version[1] != '.')))
        return gp_xml_refuse(reader, root, "version", "hwloc's format 1, 2 or 3");
    file.version = version ? *version - '0' : 1;
    if (!is_type(file.machine, "Machine"))
        return gp_refuse(
            reader, file.machine ? file.machine->line : root->line,
            "<topology> does not begin with a Machine, so this is not hwloc's XML of one machine");
    if (gp_xml_is(file.machine->next, "object"))
        return gp_refuse(reader, file.machine->next->line, "there is a second machine; keep one");
    reader->topo->origin = GP_ORIGIN_HWLOC;
    where_t top = {.numa = GP_NONE, .index = GP_NONE};
    bool read = read_processors(&file, file.machine) && read_devices(&file, file.machine, &top) &&
                add_devices(&file) && gp_hwloc_read_nvlinks(&file) && gp_hwloc_read_extras(&file);
    free(file.devices);
    return read;
}
