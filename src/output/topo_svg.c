/* The machine from left to right: sockets, NUMA nodes, host bridges, switches, devices, NVLinks.
 * Each device has a row, so a large machine grows taller and its labels keep their size. */
#include "output/svg.h"
#include "output/topo.h"
#include "topology/sketch.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROW = 44,
    BOX = 36,
    NUMA_X = 48,
    NUMA_WIDTH = 166,
    TREE_X = NUMA_X + NUMA_WIDTH + 26,
    BRIDGE_WIDTH = 92,
    COLUMN = BRIDGE_WIDTH + 62,
    DEVICE_WIDTH = 250,
    LANE = 44,
    TRAFFIC_LANE = 76
};

static const char styles[] =
    "text{font:13px "
    "Helvetica,Arial,sans-serif;fill:#1b1f24}.title{font-size:17px;font-weight:bold}\n"
    ".name{font-weight:bold}.small,.rate,.count{font-size:11px;fill:#454c55}.rate{text-anchor:end}"
    "\n"
    ".count{text-anchor:middle;font-weight:bold;fill:#1d6b1d}.middle{text-anchor:middle;font-"
    "weight:bold}\n"
    "path{fill:none}.pcie{stroke:#57606a;stroke-width:1.5}.unknown{stroke:#57606a;stroke-dasharray:"
    "4 4}\n"
    ".cpu{stroke:#9a6700;stroke-width:3}.rail{stroke:#a9d3a9}.nvlink{stroke:#2f8f2f;stroke-width:3}"
    "\n"
    ".end{fill:#2f8f2f}.tag{fill:#fff;stroke:#2f8f2f}.socket{fill:#eaeef2;stroke:#afb8c1}\n"
    ".area{fill:#fafbfc;stroke:#d0d7de}.numa{fill:#fff3c4;stroke:#9a6700}.bridge{fill:#fff;stroke:#"
    "57606a}\n"
    ".gpu{fill:#d9f2d0;stroke:#2f8f2f}.nic{fill:#d8ebff;stroke:#0969da}\n";

typedef struct picture {
    const gp_traffic_t *traffic; /* may be NULL */
    uint64_t busiest;            /* of the GPUs, on NVLink */
    gp_svg_t svg;
    const gp_topo_t *topo;
    const gp_topo_t *tree; /* the topology, or a sketch of it if it has no tree */
    int device_x, right;   /* `right` is the edge of the sockets */
    int y;                 /* of the next row */
    int gpu_y[GP_MAX_GPUS];
    int last_numa_y;
} picture_t;

static int columns_needed(const gp_topo_t *tree)
{
    int most = 0;
    for (int device = 0; device < gp_device_count(tree); device++) {
        int columns = -1;
        for (int pci = gp_device_place(tree, device)->pci; pci != GP_NONE;
             pci = tree->pci[pci].parent)
            columns += !gp_topo_is_port(tree, pci);
        most = columns > most ? columns : most;
    }
    return most;
}

/* Both ways; with GP_NONE, to and from all others. */
static uint64_t nvlink_bytes(const picture_t *p, int gpu, int other)
{
    const int count = p->topo->gpu_count;
    uint64_t bytes = 0;
    for (int i = 0; i < count && p->traffic; i++)
        if (other == GP_NONE || i == other)
            bytes += p->traffic->nvlink[gpu * count + i] + p->traffic->nvlink[i * count + gpu];
    return bytes;
}

static const char *nvlink_style(const picture_t *p, uint64_t bytes)
{
    return !p->traffic               ? "nvlink"
           : !bytes                  ? "idle"
           : bytes > p->busiest / 4  ? "heavy"
           : bytes > p->busiest / 32 ? "nvlink"
                                     : "light";
}

static void describe_traffic(const picture_t *p, int device, char *text, size_t room)
{
    uint64_t nvlink = device < p->topo->gpu_count ? nvlink_bytes(p, device, GP_NONE) : 0;
    uint64_t pcie = p->traffic->pcie[device];
    *text = '\0';
    if (nvlink)
        gp_text_append(text, room, "%s on NVLink%s", gp_size_name(nvlink).text, pcie ? ", " : "");
    if (pcie)
        gp_text_append(text, room, "%s on PCIe", gp_size_name(pcie).text);
    if (!*text)
        gp_text_append(text, room,
                       device < p->topo->gpu_count ? "nothing in or out" : "no GPUDirect RDMA");
}

static int draw_device(picture_t *p, int device)
{
    const gp_topo_t *topo = p->topo;
    const gp_gpu_t *gpu = device < topo->gpu_count ? &topo->gpus[device] : NULL;
    const gp_nic_t *nic = gpu ? NULL : &topo->nics[device - topo->gpu_count];
    char detail[128] = "";
    int y = p->y + ROW / 2;
    int nearest = gpu ? topo->gpus[device].nic : GP_NONE;
    gp_text_append(detail, sizeof detail, "%s",
                   gp_bus_id_name(gp_device_place(topo, device)->bus_id).text);
    if (nearest != GP_NONE)
        gp_text_append(detail, sizeof detail, "%suses NIC%d", *detail ? ", " : "", nearest);
    if (nic && nic->gb_per_s > 0)
        gp_text_append(detail, sizeof detail, "%s%g Gb/s", *detail ? ", " : "", 8 * nic->gb_per_s);
    if (gpu && gpu->c2c_gb_per_s > 0)
        gp_text_append(detail, sizeof detail, "%sC2C", *detail ? ", " : "");
    if (p->traffic)
        describe_traffic(p, device, detail, sizeof detail);
    if (gpu)
        p->gpu_y[device] = y;
    if (p->traffic)
        p->svg.subject = gp_device_name(topo, device);
    gp_svg_box(&p->svg, GP_FRONT, gpu ? "gpu" : "nic", p->device_x, y - BOX / 2, DEVICE_WIDTH, BOX);
    int first_line = *detail ? y - 3 : y + 5;
    gp_svg_text(&p->svg, "name", p->device_x + 8, first_line, 8, "%s",
                gp_device_name(topo, device).text);
    gp_svg_text(&p->svg, "small", p->device_x + 64, first_line, 28, "%s",
                gpu ? gpu->model : nic->device);
    gp_svg_text(&p->svg, "small", p->device_x + 8, y + 12, 40, "%s", detail);
    p->y += ROW;
    return y;
}

typedef struct ends {
    int count;
    struct end {
        int x, y;
        double gb_per_s;
        const char *style;
    } * list;
} ends_t;

static void add_end(ends_t *ends, struct end end)
{
    ends->list = gp_grow(ends->list, (size_t)ends->count, sizeof end);
    ends->list[ends->count++] = end;
}

/* Wires the ends to a box whose right edge is `x`, and returns that box's height on the page. */
static int join(picture_t *p, ends_t *ends, int x, int y_if_none)
{
    int y = ends->count ? (ends->list[0].y + ends->list[ends->count - 1].y) / 2 : y_if_none;
    for (int i = 0; i < ends->count; i++) {
        const struct end *end = &ends->list[i];
        gp_svg_wire(&p->svg, end->style, x, y, x + 13, end->x, end->y);
        if (end->gb_per_s > 0)
            gp_svg_text(&p->svg, "rate", end->x - 5, end->y - 4, 8, "%.1f", end->gb_per_s);
    }
    free(ends->list);
    return y;
}

static struct end device_end(picture_t *p, int device, double gb_per_s, const char *style)
{
    return (struct end){p->device_x, draw_device(p, device), gb_per_s,
                        p->traffic && p->traffic->pcie[device] ? "busy" : style};
}

static void draw_pci(picture_t *p, int index, int x, ends_t *above)
{
    const gp_topo_t *tree = p->tree;
    const gp_pci_t *pci = &tree->pci[index];
    if (pci->kind == GP_PCI_GPU || pci->kind == GP_PCI_NIC) {
        add_end(above, device_end(p, gp_device_at(tree, index), pci->gb_per_s, "pcie"));
        return;
    }
    bool port = gp_topo_is_port(tree, index);
    ends_t below = {0};
    for (int child = index + 1; child < tree->pci_count; child++)
        if (tree->pci[child].parent == index && gp_topo_leads_to_device(tree, child))
            draw_pci(p, child, port ? x : x + COLUMN, port ? above : &below);
    if (port)
        return;
    int y = join(p, &below, x + BRIDGE_WIDTH, p->y);
    bool addressed = pci->bus_id != GP_BUS_ID_NONE;
    gp_svg_box(&p->svg, GP_FRONT, "bridge", x, y - BOX / 2, BRIDGE_WIDTH, BOX);
    gp_svg_text(&p->svg, "plain", x + 7, addressed ? y - 3 : y + 5, 16, "%s",
                pci->kind == GP_PCI_HOST_BRIDGE ? "Host bridge" : "PCIe switch");
    gp_svg_text(&p->svg, "small", x + 7, y + 12, 14, "%s", gp_bus_id_name(pci->bus_id).text);
    add_end(above, (struct end){x, y, pci->gb_per_s, "pcie"});
}

static bool is_in(const picture_t *p, int numa, const gp_numa_t *node)
{
    return gp_topo_find_numa(p->tree, numa) == node;
}

/* A sketch numbers every node; the picture shows only the numbers that the source gave. */
static bool is_numbered(const picture_t *p, const gp_numa_t *node)
{
    bool numbered = node && gp_topo_find_numa(p->topo, node->index);
    for (int device = 0; node && device < gp_device_count(p->topo); device++)
        numbered |= gp_device_place(p->topo, device)->numa == node->index;
    return numbered;
}

/* With no node, what is near none in particular. */
static void draw_numa(picture_t *p, const gp_numa_t *node)
{
    const gp_topo_t *tree = p->tree;
    ends_t ends = {0};
    int top = p->y;
    p->y += 4;
    for (int i = 0; i < tree->pci_count; i++)
        if (tree->pci[i].parent == GP_NONE && is_in(p, tree->pci[i].numa, node) &&
            gp_topo_leads_to_device(tree, i))
            draw_pci(p, i, TREE_X, &ends);
    for (int device = 0; device < gp_device_count(tree); device++)
        if (gp_device_place(tree, device)->pci == GP_NONE &&
            is_in(p, gp_device_place(tree, device)->numa, node))
            add_end(&ends, device_end(p, device, 0, "unknown"));
    if (!ends.count && (!node || gp_cpus_empty(&node->cpus))) {
        p->y = top;
        return;
    }
    p->y += 4 + (ends.count ? 0 : ROW);
    int y = join(p, &ends, NUMA_X + NUMA_WIDTH, (top + p->y) / 2);
    bool has_cpus = node && !gp_cpus_empty(&node->cpus);
    gp_svg_box(&p->svg, GP_AREAS, "area", NUMA_X - 8, top, p->right - NUMA_X, p->y - top);
    gp_svg_box(&p->svg, GP_FRONT, "numa", NUMA_X, y - BOX / 2, NUMA_WIDTH, BOX);
    if (is_numbered(p, node))
        gp_svg_text(&p->svg, "name", NUMA_X + 8, has_cpus ? y - 3 : y + 5, 18, "NUMA %d",
                    node->index);
    else
        gp_svg_text(&p->svg, "name", NUMA_X + 8, has_cpus ? y - 3 : y + 5, 18, "NUMA unknown");
    if (has_cpus)
        gp_svg_text(&p->svg, "small", NUMA_X + 8, y + 12, 24, "CPUs %s",
                    gp_cpus_list(&node->cpus).text);
    if (p->last_numa_y)
        gp_svg_wire(&p->svg, "cpu", NUMA_X, p->last_numa_y, 18, NUMA_X, y);
    p->last_numa_y = y;
    p->y += 8;
}

static void draw_sockets(picture_t *p)
{
    const gp_topo_t *tree = p->tree;
    for (int first = 0; first < tree->numa_count; first++) {
        int socket = tree->numa[first].socket;
        bool drawn = false;
        for (int i = 0; i < first && socket != GP_NONE; i++)
            drawn |= tree->numa[i].socket == socket;
        if (socket == GP_NONE)
            draw_numa(p, &tree->numa[first]);
        if (socket == GP_NONE || drawn)
            continue;
        int top = p->y;
        gp_svg_text(&p->svg, "name", NUMA_X - 8, top + 17, 24, "Socket %d", socket);
        p->y += 24;
        for (int i = first; i < tree->numa_count; i++)
            if (tree->numa[i].socket == socket)
                draw_numa(p, &tree->numa[i]);
        gp_svg_box(&p->svg, GP_BACK, "socket", NUMA_X - 16, top, p->right - NUMA_X + 16,
                   p->y - top);
        p->y += 12;
    }
    draw_numa(p, NULL);
}

/* `other` is as for nvlink_bytes. */
static void tag(picture_t *p, int x, int y, int links, int gpu, int other)
{
    const uint64_t bytes = nvlink_bytes(p, gpu, other);
    int width = p->traffic ? TRAFFIC_LANE - 4 : LANE - 4;
    if (p->traffic && !bytes)
        return;
    if (p->traffic)
        snprintf(p->svg.subject.text, sizeof p->svg.subject.text,
                 other == GP_NONE ? "GPU%hhu-" : "GPU%hhu-GPU%hhu", (uint8_t)gpu, (uint8_t)other);
    gp_svg_box(&p->svg, GP_FRONT, "tag", x - width / 2, y - 8, width, 16);
    if (p->traffic)
        gp_svg_text(&p->svg, "count", x, y + 4, 12, "%s", gp_size_name(bytes).text);
    else
        gp_svg_text(&p->svg, "count", x, y + 4, 8, "NV%d", links);
}

/* Each direct link stands between the rails of its two GPUs, in the first lane that is free there.
 */
static int draw_direct_links(picture_t *p, int x)
{
    const gp_topo_t *topo = p->topo;
    int order[GP_MAX_GPUS] = {0};
    int rail_ends[GP_MAX_GPUS] = {0};
    int count = topo->gpu_count;
    int *busy_to = gp_alloc((size_t)count * (size_t)count * sizeof *busy_to);
    int lanes = 0;
    const int pitch = p->traffic ? TRAFFIC_LANE : LANE;
    for (int gpu = 0; gpu < count; gpu++) {
        int at = gpu;
        for (; at > 0 && p->gpu_y[order[at - 1]] > p->gpu_y[gpu]; at--)
            order[at] = order[at - 1];
        order[at] = gpu;
    }
    for (int pair = 0; pair < count * count; pair++) {
        int a = order[pair / count];
        int b = order[pair % count];
        if (p->gpu_y[a] >= p->gpu_y[b] || !topo->gpus[a].links_to[b] ||
            (topo->origin == GP_ORIGIN_SMI && gp_topo_switch_links(topo, a)))
            continue;
        int lane = 0;
        while (busy_to[lane] >= p->gpu_y[a])
            lane++;
        busy_to[lane] = p->gpu_y[b];
        lanes = lane < lanes ? lanes : lane + 1;
        int at = x + pitch / 2 + lane * pitch;
        gp_svg_wire(&p->svg, nvlink_style(p, nvlink_bytes(p, a, b)), at, p->gpu_y[a], at, at,
                    p->gpu_y[b]);
        gp_svg_dot(&p->svg, "end", at, p->gpu_y[a]);
        gp_svg_dot(&p->svg, "end", at, p->gpu_y[b]);
        tag(p, at, p->gpu_y[a] + ROW / 2, topo->gpus[a].links_to[b], a, b);
        rail_ends[a] = at > rail_ends[a] ? at : rail_ends[a];
        rail_ends[b] = at > rail_ends[b] ? at : rail_ends[b];
    }
    for (int gpu = 0; gpu < count; gpu++)
        if (rail_ends[gpu])
            gp_svg_wire(&p->svg, "rail", p->device_x + DEVICE_WIDTH, p->gpu_y[gpu], rail_ends[gpu],
                        rail_ends[gpu], p->gpu_y[gpu]);
    free(busy_to);
    return x + lanes * pitch;
}

static void draw_switched_links(picture_t *p, int x)
{
    enum { WIDTH = 96 };
    x += p->traffic ? (TRAFFIC_LANE - LANE) / 2 : 0;
    const int left = x + (p->traffic ? 86 : 70);
    int top = 0;
    int bottom = 0;
    int switches = 0;
    for (int gpu = 0; gpu < p->topo->gpu_count; gpu++) {
        int y = p->gpu_y[gpu];
        if (!gp_topo_switch_links(p->topo, gpu))
            continue;
        gp_svg_wire(&p->svg, nvlink_style(p, nvlink_bytes(p, gpu, GP_NONE)),
                    p->device_x + DEVICE_WIDTH, y, x, left, y);
        tag(p, x + 32, y, gp_topo_switch_links(p->topo, gpu), gpu, GP_NONE);
        top = top && top < y ? top : y;
        bottom = bottom > y ? bottom : y;
    }
    for (int i = 0; i < p->topo->pci_count; i++)
        switches += p->topo->pci[i].kind == GP_PCI_NVSWITCH;
    if (!top)
        return;
    gp_svg_box(&p->svg, GP_FRONT, "gpu", left, top - BOX / 2, WIDTH, bottom - top + BOX);
    gp_svg_text(&p->svg, "middle", left + WIDTH / 2, (top + bottom) / 2, 12, "NVSwitch");
    if (switches)
        gp_svg_text(&p->svg, "count", left + WIDTH / 2, (top + bottom) / 2 + 14, 12, "%d chip%s",
                    switches, gp_plural(switches));
}

static void add_note(picture_t *p, const char *note)
{
    p->y += 16;
    gp_svg_text(&p->svg, "small", 16, p->y, 200, "%s", note);
}

static void draw_notes(picture_t *p)
{
    const gp_topo_t *topo = p->topo;
    const char *gaps[GP_MOST_GAPS];
    add_note(p, p->traffic
                    ? "A boxed figure is an NVLink's bytes, both ways. A line is thicker where it "
                      "carried more. A dashed NVLink carried nothing."
                    : "Grey: PCIe, in GB/s one way. Green: NVLinks, and how many. Brown: "
                      "the link between NUMA nodes.");
    for (int gpu = 0; gpu < topo->gpu_count; gpu++) {
        if (topo->gpus[gpu].cpu_links) {
            add_note(p, "GPUs marked \"CPU\" also have that many NVLinks to their own socket.");
            break;
        }
    }
    for (int gpu = 0; gpu < topo->gpu_count; gpu++)
        if (topo->gpus[gpu].cpu_links)
            gp_svg_text(&p->svg, "count", p->device_x + DEVICE_WIDTH - 32, p->gpu_y[gpu] + 12, 12,
                        "CPU NV%d", topo->gpus[gpu].cpu_links);
    for (int i = 0, count = gp_topo_gaps(topo, gaps); i < count; i++)
        add_note(p, gaps[i]);
    if (*topo->nvml_problem && topo->gpu_count)
        add_note(p, "NVML was not available, so NVLinks are unknown.");
    if (p->tree != topo)
        add_note(p, "The tree is inferred from the matrix. GPUs on NVLink may be nearer on PCIe "
                    "than drawn.");
}

void gp_topo_write_traffic(const gp_topo_t *topo, const gp_traffic_t *traffic, FILE *to)
{
    gp_topo_t *sketch = topo->stated ? gp_topo_sketch(topo) : NULL;
    picture_t p = {.traffic = traffic, .topo = topo, .tree = sketch ? sketch : topo, .y = 46};
    char title[128];
    for (int gpu = 0; gpu < topo->gpu_count; gpu++)
        p.busiest = gp_max(p.busiest, nvlink_bytes(&p, gpu, GP_NONE));
    gp_topo_headline(topo, title, sizeof title);
    gp_svg_begin(&p.svg);
    p.device_x = TREE_X + columns_needed(p.tree) * COLUMN;
    p.right = (int)gp_max((size_t)p.device_x + DEVICE_WIDTH + 16, 640);
    p.svg.width = p.right;
    gp_svg_text(&p.svg, "title", 16, 30, sizeof title, "%s", title);
    draw_sockets(&p);
    draw_switched_links(&p, draw_direct_links(&p, p.right + 8));
    draw_notes(&p);
    gp_svg_finish(&p.svg, title, traffic ? NULL : styles, p.y + 16, to);
    gp_topo_destroy(sketch);
}

void gp_topo_write_svg(const gp_topo_t *topo, FILE *to)
{
    gp_topo_write_traffic(topo, NULL, to);
}
