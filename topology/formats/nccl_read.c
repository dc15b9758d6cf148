/* NCCL's topology XML: a dump from NCCL_TOPO_DUMP_FILE, or a hint file that a cloud provides.
 * It records neither host bridges nor ports: each <pci> with children is one whole switch. */
#include "topology/cards.h"
#include "topology/formats/text.h"
#include "topology/formats/xml.h"

#include <stdlib.h>
#include <string.h>

enum { NETWORK = 0x02, DISPLAY = 0x03, INFINIBAND = 0x0207, SERIAL_INFINIBAND = 0x0c06 };
enum { TO_NVSWITCH = 0x068000, TO_CPU = 0x068001 };

typedef struct nccl {
    gp_reader_t *reader;
    int numa;
    gp_cpus_t cpus;
    int gpu_count;
    struct {
        const gp_xml_t *element;
        gp_bus_id_t bus_id;
    } gpus[GP_MAX_GPUS];
} nccl_t;

typedef struct identity {
    int class_, vendor, device; /* GP_NONE where a hint file leaves them out */
} identity_t;

/* NCCL's socket transport lists ordinary interfaces, with port 0. */
static bool is_rdma_net(const gp_xml_t *net)
{
    static const char *const drivers[] = {"mlx",     "rdma",  "roce", "efa",
                                          "bnxt_re", "irdma", "hfi",  "ionic"};
    const char *name = gp_xml_get(net, "name");
    const char *port = gp_xml_get(net, "port");
    for (size_t i = 0; name && i < GP_COUNT(drivers); i++)
        if (gp_text_begins(name, drivers[i]))
            return true;
    return gp_xml_has(net, "gdr", "1") || (port && strtol(port, NULL, 10) > 0);
}

/* A hint file lists the NICs that NCCL should use, which is not true of the clouds' plain ones. */
static bool is_rdma_without_nets(identity_t id)
{
    enum { AMAZON = 0x1d0f, ENA = 0xec20, GOOGLE = 0x1ae0, VIRTIO = 0x1af4 };
    return id.class_ >> 8 == NETWORK && !(id.vendor == AMAZON && (id.device & ~1) == ENA) &&
           id.vendor != GOOGLE && id.vendor != VIRTIO;
}

static bool is_rdma(const gp_xml_t *nic, identity_t id)
{
    if (id.class_ == INFINIBAND || id.class_ == SERIAL_INFINIBAND)
        return true;
    if (!gp_xml_child(nic, "net"))
        return is_rdma_without_nets(id);
    GP_XML_EACH (net, nic)
        if (gp_xml_is(net, "net") && is_rdma_net(net))
            return true;
    return false;
}

/* The ports of one card are listed together, so they make one NIC. */
static bool read_nic(gp_reader_t *reader, int line, const gp_xml_t *element, gp_place_t at)
{
    gp_nic_t *nic = gp_reader_add_nic(reader, line, at);
    if (!nic)
        return false;
    for (const gp_xml_t *net = element ? element->first : NULL; net; net = net->next) {
        int megabits = 0;
        if (!gp_xml_is(net, "net") || !is_rdma_net(net))
            continue;
        if (!gp_xml_int(reader, net, "speed", -1, 100000000, &megabits))
            return false;
        if (megabits > 0 && nic->gb_per_s < GP_FILE_MOST_GB_PER_S / 2.0)
            nic->gb_per_s += megabits / 8000.0;
        if (nic->rdma != GP_YES && gp_xml_get(net, "gdr"))
            nic->rdma = gp_xml_has(net, "gdr", "0") ? GP_NO : GP_YES;
        if (!*nic->device)
            gp_name_set(nic->device, gp_xml_get(net, "name"));
    }
    return true;
}

static bool read_gpu(nccl_t *nccl, const gp_xml_t *pci, gp_place_t at, identity_t id)
{
    gp_reader_t *reader = nccl->reader;
    const gp_xml_t *element = gp_xml_child(pci, "gpu");
    const gp_xml_t *c2c = gp_xml_child(element, "c2c");
    gp_gpu_t *gpu = gp_reader_add_gpu(reader, pci->line, at);
    int gdr = GP_NONE;
    int c2c_links = 0;
    int c2c_megabytes = 0;
    if (!gpu || !gp_xml_int(reader, element, "sm", 0, 9999, &gpu->capability) ||
        !gp_xml_int(reader, element, "gdr", -1, 1, &gdr) ||
        !gp_xml_int(reader, c2c, "count", 0, 64, &c2c_links) ||
        !gp_xml_int(reader, c2c, "bw", 0, 1000000, &c2c_megabytes))
        return false;
    gpu->cpus = nccl->cpus;
    gpu->device_id = id.device == GP_NONE ? 0 : id.device;
    gpu->rdma = gdr == GP_NONE ? GP_UNKNOWN : gdr ? GP_YES : GP_NO;
    gpu->c2c_gb_per_s = c2c_links * (c2c_megabytes / 1000.0);
    nccl->gpus[nccl->gpu_count].element = element;
    nccl->gpus[nccl->gpu_count++].bus_id = at.bus_id;
    return true;
}

/* "16.0 GT/s PCIe"; where sysfs did not know, it is empty or "Unknown". */
static bool read_link(gp_reader_t *reader, const gp_xml_t *element, double *gb_per_s)
{
    const char *speed = gp_xml_get(element, "link_speed");
    double gigatransfers = speed ? strtod(speed, NULL) : 0;
    int lanes = 0;
    if (!gp_xml_int(reader, element, "link_width", -1, 255, &lanes))
        return false;
    if (gigatransfers > 0 && gigatransfers <= 256 && lanes > 0 && lanes <= 32)
        *gb_per_s = gp_pcie_gb_per_s(gigatransfers, (unsigned)lanes);
    return true;
}

static int kind_of(const gp_xml_t *element, identity_t id)
{
    int kind =
        gp_card_kind(id.vendor > 0 ? (unsigned)id.vendor : GP_VENDOR_NVIDIA, (unsigned)id.class_);
    const gp_xml_t *gpu = gp_xml_child(element, "gpu");
    if (kind == GP_PCI_GPU ||
        (gp_xml_get(gpu, "sm") && (id.vendor <= 0 || id.vendor == GP_VENDOR_NVIDIA)))
        return GP_PCI_GPU;
    if (gp_xml_child(element, "pci"))
        return GP_PCI_SWITCH;
    return is_rdma(gp_xml_child(element, "nic"), id) ? GP_PCI_NIC : kind;
}

static bool read_pci(nccl_t *nccl, const gp_xml_t *element, int parent)
{
    gp_reader_t *reader = nccl->reader;
    gp_pci_t pci = {.bus_id = GP_BUS_ID_NONE, .parent = parent, .numa = nccl->numa};
    identity_t id = {GP_NONE, GP_NONE, GP_NONE};
    if (!gp_xml_bus_id(reader, element, "busid", &pci.bus_id) ||
        !gp_xml_int(reader, element, "class", 0, 0xffffff, &id.class_) ||
        !gp_xml_int(reader, element, "vendor", 0, 0xffff, &id.vendor) ||
        !gp_xml_int(reader, element, "device", 0, 0xffff, &id.device) ||
        !read_link(reader, element, &pci.gb_per_s))
        return false;
    if (pci.bus_id == GP_BUS_ID_NONE)
        return gp_xml_refuse(reader, element, "busid", "a PCI address");
    if (id.class_ == GP_NONE && !element->first)
        return gp_refuse(reader, element->line,
                         "%s has no class, so it may be a GPU or a NIC; dump the topology with "
                         "NCCL_TOPO_DUMP_FILE",
                         gp_bus_id_name(pci.bus_id).text);
    if (gp_xml_get(gp_xml_child(element, "gpu"), "gcn"))
        return gp_refuse(reader, element->line,
                         "this is RCCL's topology of AMD GPUs; gpupath is for NVIDIA's");
    id.class_ = id.class_ == GP_NONE ? 0 : id.class_ >> 8;
    int kind = kind_of(element, id);
    if (kind == GP_NONE)
        return true;

    int index;
    gp_pci_t host = {GP_PCI_HOST_BRIDGE, GP_BUS_ID_NONE, GP_NONE, nccl->numa, 0};
    pci.kind = (gp_pci_kind_t)kind;
    if ((parent == GP_NONE && !gp_reader_add_pci(reader, element->line, host, &pci.parent)) ||
        !gp_reader_add_pci(reader, element->line, pci, &index))
        return false;
    gp_place_t at = gp_topo_place_of(reader->topo, index);
    if (kind == GP_PCI_GPU)
        return read_gpu(nccl, element, at, id);
    if (kind == GP_PCI_NIC)
        return read_nic(reader, element->line, gp_xml_child(element, "nic"), at);
    GP_XML_EACH (child, element)
        if (gp_xml_is(child, "pci") && !read_pci(nccl, child, index))
            return false;
    return true;
}

static bool read_cpu(nccl_t *nccl, const gp_xml_t *cpu)
{
    gp_reader_t *reader = nccl->reader;
    gp_numa_t numa = {.index = GP_NONE, .socket = GP_NONE};
    if (!gp_xml_int(reader, cpu, "numaid", GP_NONE, GP_FILE_MOST_NUMA_INDEX, &numa.index) ||
        !gp_xml_mask(reader, cpu, "affinity", &numa.cpus))
        return false;
    if (numa.index != GP_NONE && !gp_topo_find_numa(reader->topo, numa.index) &&
        !gp_reader_add_numa(reader, cpu->line, &numa))
        return false;
    gp_topo_set_cpu(reader->topo, gp_xml_get(cpu, "arch"), gp_xml_get(cpu, "vendor"),
                    gp_xml_get(cpu, "familyid"), gp_xml_get(cpu, "modelid"));
    nccl->numa = numa.index;
    nccl->cpus = numa.cpus;
    GP_XML_EACH (child, cpu) {
        if (gp_xml_is(child, "pci") && !read_pci(nccl, child, GP_NONE))
            return false;
        /* Where NCCL puts a NIC that it cannot find on the bus. */
        if (gp_xml_is(child, "nic") && is_rdma(child, (identity_t){0}) &&
            !read_nic(reader, child->line, child,
                      (gp_place_t){GP_BUS_ID_NONE, GP_NONE, numa.index}))
            return false;
    }
    return true;
}

static bool read_nvlinks(gp_reader_t *reader, const gp_xml_t *element, int index)
{
    gp_gpu_t *gpu = &reader->topo->gpus[index];
    int total = 0;
    bool counted = false;
    /* A dump gives each GPU's generation, and lists every link. A hint file need do neither. */
    gpu->nvlink_known = gpu->capability || gp_xml_child(element, "nvlink");
    GP_XML_EACH (link, element) {
        int count = 1;
        int class_ = GP_NONE;
        if (!gp_xml_is(link, "nvlink"))
            continue;
        if (!gp_xml_int(reader, link, "count", 0, UINT8_MAX, &count) ||
            !gp_xml_int(reader, link, "tclass", 0, 0xffffff, &class_))
            return false;
        if ((total += count) > UINT8_MAX)
            return gp_refuse(reader, link->line, "one GPU has more than %d NVLinks", UINT8_MAX);
        const char *target = gp_xml_get(link, "target");
        int other = gp_topo_find_gpu(reader->topo, gp_bus_id_parse(target ? target : ""));
        counted |=
            class_ == TO_CPU || class_ == TO_NVSWITCH || (other != GP_NONE && other != index);
        if (class_ == TO_CPU)
            gpu->cpu_links += count;
        else if (class_ == TO_NVSWITCH)
            gpu->switch_links += count;
        else if (other != GP_NONE && other != index)
            gpu->links_to[other] = (uint8_t)(gpu->links_to[other] + count);
        else if (other == index || class_ >> 16 != DISPLAY)
            gpu->nvlink_known = false; /* some virtual machines show a GPU as its own peer */
    }
    if (counted)
        gpu->nvlink_gb_per_s =
            gp_card_nvlink(gpu->capability ? gpu->capability : gp_card_capability(gpu->device_id))
                .gb_per_s;
    return true;
}

bool gp_read_nccl(gp_reader_t *reader, const gp_xml_t *root)
{
    nccl_t nccl = {.reader = reader};
    const gp_xml_t *first = gp_xml_child(root, "cpu");
    const char *host = gp_xml_get(first, "host_hash");
    reader->topo->origin = GP_ORIGIN_NCCL;
    if (!first)
        return gp_refuse(reader, root->line,
                         "<system> has no <cpu>, so this is not NCCL's topology");
    GP_XML_EACH (cpu, root) {
        if (!gp_xml_is(cpu, "cpu"))
            continue;
        if (host && gp_xml_get(cpu, "host_hash") && !gp_xml_has(cpu, "host_hash", host))
            return gp_refuse(
                reader, cpu->line,
                "this <cpu> is of another host than the one at line %d; keep one host's",
                first->line);
        if (!read_cpu(&nccl, cpu))
            return false;
    }
    for (int i = 0; i < nccl.gpu_count; i++)
        if (nccl.gpus[i].element &&
            !read_nvlinks(reader, nccl.gpus[i].element,
                          gp_topo_find_gpu(reader->topo, nccl.gpus[i].bus_id)))
            return false;
    return true;
}
