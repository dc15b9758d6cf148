/* Writes a machine as hwloc's XML. hwloc needs CPUs, a NUMA node, and an address and a place for
 * every device. What the source did not give is made up, and marked so that reading leaves it out
 * again. */
#include "base/status.h"
#include "topology/cards.h"
#include "topology/export/export.h"
#include "topology/export/hwloc_layout.h"
#include "topology/sketch.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { MADE_UP_DOMAIN = 0xfe00 };

typedef struct writer {
    FILE *to;
    const gp_topo_t *topo;
    const gp_topo_t *tree; /* the topology, or a sketch of it if it has no tree */
    gp_hwloc_node_t *nodes;
    int node_count, depth, objects, made_up, switch_object;
    int gpu_objects[GP_MAX_GPUS];
} writer_t;

GP_PRINTF(2) static void line(writer_t *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(out->to, "%*s", 2 * out->depth, "");
    vfprintf(out->to, format, args);
    va_end(args);
}

static void info(writer_t *out, const char *name, const char *value)
{
    line(out, "<info name=\"%s\" value=\"", name);
    gp_xml_write_text(value, out->to);
    fputs("\"/>\n", out->to);
}

static void info_number(writer_t *out, const char *name, double value)
{
    line(out, "<info name=\"%s\" value=\"%.10g\"/>\n", name, value);
}

/* The caller adds attributes, then calls `enter`. */
static int begin(writer_t *out, const char *type)
{
    line(out, "<object type=\"%s\" gp_index=\"%d\"", type, ++out->objects);
    return out->objects;
}

static void enter(writer_t *out, const char *invented)
{
    fputs(">\n", out->to);
    out->depth++;
    if (invented)
        info(out, "gpupathInvented", invented);
}

static void leave(writer_t *out)
{
    out->depth--;
    line(out, "</object>\n");
}

/* Of `count` nodes from `first`; hwloc writes sets of nodes as it writes sets of CPUs. */
static void sets(writer_t *out, const gp_hwloc_node_t *first, int count, const gp_cpus_t *only,
                 const char *also)
{
    gp_cpus_t set[2] = {0};
    for (const gp_hwloc_node_t *node = first; node < first + count; node++) {
        gp_cpus_join(&set[0], only ? only : &node->numa.cpus);
        gp_cpus_add(&set[1], node->numa.index % GP_MAX_CPUS);
    }
    const char *prefixes[] = {"", "complete_", also};
    for (size_t i = 0; i < GP_COUNT(prefixes) && prefixes[i]; i++)
        fprintf(out->to, " %scpuset=\"%s\" %snodeset=\"%s\"", prefixes[i],
                gp_cpus_mask(&set[0]).text, prefixes[i], gp_cpus_mask(&set[1]).text);
}

static gp_bus_id_t make_up(int domain, int number)
{
    return gp_bus_id((unsigned)(MADE_UP_DOMAIN + domain + number / 256), (unsigned)number % 256, 0,
                     0);
}

static void begin_bridge(writer_t *out, bool host, gp_bus_id_t bus_id, double gb_per_s)
{
    bus_id = bus_id == GP_BUS_ID_NONE ? make_up(16, out->made_up++) : bus_id;
    unsigned bus = (unsigned)(bus_id >> 8 & 0xff);
    begin(out, "Bridge");
    fprintf(out->to, " bridge_type=\"%d-1\" bridge_pci=\"%04x:[%02x-%02x]\"", !host,
            (unsigned)(bus_id >> 16), bus, bus);
    if (!host)
        fprintf(out->to,
                " pci_busid=\"%s\" pci_type=\"0604 [0000:0000] [0000:0000] 00\" "
                "pci_link_speed=\"%.3f\"",
                gp_bus_id_name(bus_id).text, gb_per_s);
}

static int begin_device(writer_t *out, gp_bus_id_t bus_id, unsigned class_, unsigned vendor,
                        unsigned id, double gb_per_s)
{
    int object = begin(out, "PCIDev");
    fprintf(
        out->to,
        " pci_busid=\"%s\" pci_type=\"%04x [%04x:%04x] [0000:0000] 00\" pci_link_speed=\"%.3f\"",
        gp_bus_id_name(bus_id).text, class_, vendor, id, gb_per_s);
    return object;
}

static void info_digits(writer_t *out, const char *name, const uint8_t *values, int count)
{
    line(out, "<info name=\"%s\" value=\"", name);
    for (int i = 0; i < count; i++)
        fputc('0' + values[i], out->to);
    fputs("\"/>\n", out->to);
}

static void describe_gpu(writer_t *out, int index)
{
    const gp_gpu_t *gpu = &out->topo->gpus[index];
    info(out, "gpupathCpus", gp_cpus_list(&gpu->cpus).text);
    info_number(out, "gpupathCapability", gpu->capability);
    info_number(out, "gpupathRdma", gpu->rdma);
    info_number(out, "gpupathNVLinksKnown", gpu->nvlink_known);
    info_number(out, "gpupathCpuNVLinks", gpu->cpu_links);
    info_number(out, "gpupathNVLinkGBps", gpu->nvlink_gb_per_s);
    info_number(out, "gpupathC2CGBps", gpu->c2c_gb_per_s);
    if (gpu->own_numa)
        info(out, "gpupathOwnNumaNode", "1");
    info_digits(out, "gpupathPeerAccess", gpu->peer_access, out->topo->gpu_count);
    if (out->topo->origin == GP_ORIGIN_SMI && gp_topo_switch_links(out->topo, index)) {
        char links[4 * GP_MAX_GPUS + 1] = "";
        for (int other = 0; other < out->topo->gpu_count; other++)
            gp_text_append(links, sizeof links, "%d ", gpu->links_to[other]);
        info(out, "gpupathMatrixRow", links);
    }
    out->gpu_objects[index] = begin(out, "OSDev");
    fprintf(out->to, " name=\"nvml%d\" osdev_type=\"1\"", index);
    enter(out, NULL);
    if (*gpu->model)
        info(out, "GPUModel", gpu->model);
    if (*gpu->uuid)
        info(out, "NVIDIAUUID", gpu->uuid);
    leave(out);
}

static void describe_nic(writer_t *out, int index)
{
    const gp_nic_t *nic = &out->topo->nics[index];
    info_number(out, "gpupathRdma", nic->rdma);
    info_number(out, "gpupathNetworkGBps", nic->gb_per_s);
    begin(out, "OSDev");
    fputs(" osdev_type=\"3\" name=\"", out->to);
    if (*nic->device)
        gp_xml_write_text(nic->device, out->to);
    else
        fprintf(out->to, "nic%d", index);
    fputc('"', out->to);
    enter(out, *nic->device ? NULL : "name");
    leave(out);
}

static void write_device(writer_t *out, int device)
{
    const gp_topo_t *topo = out->topo;
    const gp_place_t *at = gp_device_place(topo, device);
    bool gpu = device < topo->gpu_count;
    bool addressed = at->bus_id != GP_BUS_ID_NONE;
    begin_device(out, addressed ? at->bus_id : make_up(0, device), gpu ? 0x0302 : 0x0207,
                 gpu ? GP_VENDOR_NVIDIA : 0, gpu ? (unsigned)topo->gpus[device].device_id : 0,
                 at->pci == GP_NONE ? 0 : topo->pci[at->pci].gb_per_s);
    if (at->pci == GP_NONE)
        enter(out, addressed ? "bridges" : "place");
    else
        enter(out, addressed ? NULL : "address");
    info_number(out, "gpupathNuma", at->numa);
    if (topo->stated)
        info_digits(out, "gpupathPcieClasses", topo->stated + device * gp_device_count(topo),
                    gp_device_count(topo));
    if (gpu)
        describe_gpu(out, device);
    else
        describe_nic(out, device - topo->gpu_count);
    leave(out);
}

static void write_nvswitch(writer_t *out, const gp_pci_t *pci)
{
    bool addressed = pci && pci->bus_id != GP_BUS_ID_NONE;
    int object = begin_device(out, addressed ? pci->bus_id : make_up(16, out->made_up++), 0x0680,
                              GP_VENDOR_NVIDIA, 0, pci ? pci->gb_per_s : 0);
    out->switch_object = out->switch_object ? out->switch_object : object;
    fputs(" subtype=\"NVSwitch\"", out->to);
    enter(out, !pci ? "object" : addressed ? NULL : "address");
    if (pci)
        info_number(out, "gpupathNuma", pci->numa);
    leave(out);
}

static void write_pci(writer_t *out, int index)
{
    const gp_topo_t *tree = out->tree;
    const gp_pci_t *pci = &tree->pci[index];
    /* hwloc shows the port above a switch, and the switch's own ports. */
    bool port = pci->kind == GP_PCI_SWITCH ||
                (pci->parent != GP_NONE && tree->pci[pci->parent].kind == GP_PCI_SWITCH);
    if (port) {
        begin_bridge(out, false, GP_BUS_ID_NONE, 0);
        enter(out, "object");
    }
    if (pci->kind == GP_PCI_NVSWITCH) {
        write_nvswitch(out, pci);
    } else if (pci->kind == GP_PCI_GPU || pci->kind == GP_PCI_NIC) {
        write_device(out, gp_device_at(tree, index));
    } else {
        begin_bridge(out, pci->kind == GP_PCI_HOST_BRIDGE, pci->bus_id, pci->gb_per_s);
        enter(out, tree != out->topo ? "object" : pci->bus_id == GP_BUS_ID_NONE ? "address" : NULL);
        info_number(out, "gpupathNuma", pci->numa);
        if (pci->kind == GP_PCI_SWITCH)
            info(out, "gpupathWholeSwitch", "1");
        for (int child = index + 1; child < tree->pci_count; child++)
            if (tree->pci[child].parent == index)
                write_pci(out, child);
        leave(out);
    }
    if (port)
        leave(out);
}

static bool belongs(const writer_t *out, int numa, const gp_hwloc_node_t *node)
{
    bool listed = gp_topo_find_numa(out->tree, numa);
    return node ? listed && numa == node->numa.index : !listed;
}

/* With no node, what is near none in particular. */
static void write_devices(writer_t *out, const gp_hwloc_node_t *node)
{
    const gp_topo_t *tree = out->tree;
    for (int i = 0; i < tree->pci_count; i++)
        if (tree->pci[i].parent == GP_NONE && belongs(out, tree->pci[i].numa, node))
            write_pci(out, i);
    for (int device = 0; device < gp_device_count(tree); device++)
        if (gp_device_place(tree, device)->pci == GP_NONE &&
            belongs(out, gp_device_place(tree, device)->numa, node))
            write_device(out, device);
}

static void write_node(writer_t *out, const gp_hwloc_node_t *node)
{
    begin(out, "Group");
    sets(out, node, 1, NULL, NULL);
    enter(out, NULL);
    begin(out, "NUMANode");
    fprintf(out->to, " os_index=\"%d\" local_memory=\"%" PRIu64 "\"", node->numa.index,
            node->numa.bytes);
    sets(out, node, 1, NULL, NULL);
    enter(out, node->real ? NULL : "object");
    if (node->real)
        info(out, "gpupathCpus", gp_cpus_list(&node->real->cpus).text);
    leave(out);
    for (int cpu = -1; (cpu = gp_cpus_next(&node->numa.cpus, cpu + 1)) >= 0;) {
        gp_cpus_t one = {0};
        gp_cpus_add(&one, cpu);
        begin(out, "PU");
        fprintf(out->to, " os_index=\"%d\"", cpu);
        sets(out, node, 1, &one, NULL);
        fputs("/>\n", out->to);
    }
    write_devices(out, node);
    leave(out);
}

static void write_sockets(writer_t *out)
{
    for (int first = 0, count; first < out->node_count; first += count) {
        const gp_hwloc_node_t *node = &out->nodes[first];
        for (count = 1; node->numa.socket != GP_NONE && first + count < out->node_count &&
                        node[count].numa.socket == node->numa.socket;)
            count++;
        if (node->numa.socket != GP_NONE) {
            begin(out, "Package");
            fprintf(out->to, " os_index=\"%d\"", node->numa.socket);
            sets(out, node, count, NULL, NULL);
            enter(out, NULL);
        }
        for (int i = 0; i < count; i++)
            write_node(out, node + i);
        if (node->numa.socket != GP_NONE)
            leave(out);
    }
}

/* The number after the last GPU's stands for the switches. */
static int links_between(const gp_topo_t *topo, int low, int high)
{
    if (low == high)
        return 0;
    if (high == topo->gpu_count)
        return gp_topo_switch_links(topo, low);
    bool switched = topo->origin == GP_ORIGIN_SMI && gp_topo_switch_links(topo, low) &&
                    gp_topo_switch_links(topo, high);
    return switched ? 0 : topo->gpus[low].links_to[high];
}

/* All of a GPU's links to switches go to the first, as after hwloc's own merging of switch ports.
 */
static void write_nvlinks(writer_t *out, uint64_t unit)
{
    const gp_topo_t *topo = out->topo;
    int gpus = topo->gpu_count;
    int size = gpus + (out->switch_object != 0);
    if (size < 2)
        return;
    line(out, "<distances2hetero nbobjs=\"%d\" kind=\"25\" name=\"NVLinkBandwidth\">\n", size);
    for (int row = -1; row < size; row++) {
        char text[16 * (GP_MAX_GPUS + 1)] = "";
        for (int column = 0; column < size; column++) {
            if (row < 0) {
                gp_text_append(text, sizeof text, "%s:%d ", column < gpus ? "OSDev" : "PCIDev",
                               column < gpus ? out->gpu_objects[column] : out->switch_object);
                continue;
            }
            int links =
                links_between(topo, row < column ? row : column, row < column ? column : row);
            gp_text_append(text, sizeof text, "%" PRIu64 " ", unit * (uint64_t)links);
        }
        const char *name = row < 0 ? "indexes" : "u64values";
        line(out, "  <%s length=\"%zu\">%s</%s>\n", name, strlen(text), text, name);
    }
    line(out, "</distances2hetero>\n");
}

static void describe_machine(writer_t *out, uint64_t nvlink_unit)
{
    const gp_topo_t *topo = out->topo;
    info_number(out, "gpupathFormat", 1);
    info_number(out, "gpupathOrigin", topo->origin);
    info_number(out, "gpupathCpuMaker", topo->cpu_maker);
    info_number(out, "gpupathCpuModel", topo->cpu_model);
    if (topo->simulated)
        info(out, "gpupathSimulated", "simulated");
    if (*topo->nvml_problem)
        info(out, "gpupathNvmlProblem", topo->nvml_problem);
    info_number(out, "NVLinkMBps", (double)nvlink_unit);
}

void gp_topo_write_hwloc(const gp_topo_t *topo, FILE *to)
{
    gp_topo_t *sketch = topo->stated ? gp_topo_sketch(topo) : NULL;
    writer_t out = {.to = to, .topo = topo, .tree = sketch ? sketch : topo, .depth = 1};
    uint64_t unit = 25000; /* MB/s, if no GPU's rate is known */
    bool switched = false;
    for (int i = 0; i < topo->gpu_count; i++) {
        double rate = topo->gpus[i].nvlink_gb_per_s;
        unit = rate >= 1 && rate <= 1000 ? (uint64_t)(rate * 1000) : unit;
        switched |= gp_topo_switch_links(topo, i) > 0;
    }
    out.nodes = gp_hwloc_lay_out(topo, out.tree, &out.node_count);

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n"
          "<topology version=\"2.0\">\n",
          to);
    begin(&out, "Machine");
    fputs(" os_index=\"0\"", to);
    sets(&out, out.nodes, out.node_count, NULL, "allowed_");
    enter(&out, NULL);
    describe_machine(&out, unit);
    write_sockets(&out);
    write_devices(&out, NULL);
    if (switched && !out.switch_object)
        write_nvswitch(&out, NULL);
    leave(&out);
    write_nvlinks(&out, unit);
    fputs("</topology>\n", to);
    free(out.nodes);
    gp_topo_destroy(sketch);
}
