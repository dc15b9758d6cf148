/* gpupath's own JSON. Keys that follow from others, such as `nearest_nic`, are not read. */
#include "base/safe_text.h"
#include "topology/formats/json_in.h"

#include <string.h>

static bool get_cpus(const gp_json_in_t *in, gp_cpus_t *cpus)
{
    const char *text;
    return gp_json_get_text(in, "cpus", &text) &&
           (!text || gp_cpus_parse_list(text, cpus) ||
            gp_json_refuse(in, "cpus", "is not a list such as 0-7,16-23"));
}

static bool get_place(const gp_json_in_t *in, gp_place_t *at)
{
    const char *text;
    *at = (gp_place_t){GP_BUS_ID_NONE, GP_NONE, GP_NONE};
    return gp_json_get_int(in, "numa", GP_FILE_MOST_NUMA_INDEX, &at->numa) &&
           gp_json_get_text(in, "bus_id", &text) &&
           (!text || (at->bus_id = gp_bus_id_parse(text)) != GP_BUS_ID_NONE ||
            gp_json_refuse(in, "bus_id", "is not a PCI address"));
}

static bool get_device(const gp_json_in_t *in, const char *key, int *device)
{
    const gp_topo_t *topo = in->reader->topo;
    const char *name = json_string_value(gp_json_given(in, key));
    uint64_t number;
    *device = 0;
    bool gpu = name && strncmp(name, "GPU", 3) == 0;
    if (!name || (!gpu && strncmp(name, "NIC", 3) != 0) ||
        !gp_number_parse(name + 3, false, &number) ||
        number >= (uint64_t)(gpu ? topo->gpu_count : topo->nic_count))
        return gp_json_refuse(in, key, "is not the name of a listed GPU or NIC");
    *device = (int)number + (gpu ? 0 : topo->gpu_count);
    return true;
}

static bool is_in_order(const gp_json_in_t *in, bool last, int device)
{
    int named;
    return get_device(in, "name", &named) &&
           ((last && named == device) ||
            gp_json_refuse(in, "name", "is out of order; devices are numbered by bus id"));
}

static bool read_numa(gp_json_in_t *in)
{
    gp_numa_t numa = {.index = GP_NONE, .socket = GP_NONE};
    int64_t bytes = 0;
    if (!gp_json_get_int(in, "index", GP_FILE_MOST_NUMA_INDEX, &numa.index) ||
        !gp_json_get_int(in, "socket", INT32_MAX, &numa.socket) ||
        !gp_json_get_whole(in, "memory_bytes", INT64_MAX, &bytes) || !get_cpus(in, &numa.cpus))
        return false;
    numa.bytes = (uint64_t)bytes;
    if (numa.index == GP_NONE)
        return gp_json_refuse(in, "index", "is missing");
    return gp_reader_add_numa(in->reader, 0, &numa) || gp_json_locate(in);
}

static bool read_gpu(gp_json_in_t *in)
{
    gp_topo_t *topo = in->reader->topo;
    gp_place_t at;
    if (!get_place(in, &at))
        return false;
    gp_gpu_t *gpu = gp_reader_add_gpu(in->reader, 0, at);
    if (!gpu)
        return gp_json_locate(in);
    /* The first release had neither "cpus" nor "nvlinks_known". */
    const gp_numa_t *numa = gp_topo_find_numa(topo, at.numa);
    if (numa && !json_object_get(in->item, "cpus"))
        gpu->cpus = numa->cpus;
    gp_answer_t known = json_is_null(json_object_get(in->item, "nvswitch_links")) ? GP_NO : GP_YES;
    if (!is_in_order(in, gpu == &topo->gpus[topo->gpu_count - 1], topo->gpu_count - 1) ||
        !gp_json_get_answer(in, "nvlinks_known", &known))
        return false;
    gpu->nvlink_known = known == GP_YES;
    gpu->own_numa = json_is_true(gp_json_given(in, "own_numa_node"));
    return gp_json_get_name(in, "uuid", gpu->uuid) && gp_json_get_name(in, "model", gpu->model) &&
           get_cpus(in, &gpu->cpus) && gp_json_get_int(in, "device_id", 0xffff, &gpu->device_id) &&
           gp_json_get_int(in, "sm", 9999, &gpu->capability) &&
           gp_json_get_answer(in, "gpudirect_rdma", &gpu->rdma) &&
           gp_json_get_int(in, "nvswitch_links", UINT8_MAX, &gpu->switch_links) &&
           gp_json_get_int(in, "cpu_nvlinks", UINT8_MAX, &gpu->cpu_links) &&
           gp_json_get_rate(in, "nvlink_gb_per_s", &gpu->nvlink_gb_per_s) &&
           gp_json_get_rate(in, "c2c_gb_per_s", &gpu->c2c_gb_per_s);
}

static bool read_nic(gp_json_in_t *in)
{
    gp_topo_t *topo = in->reader->topo;
    gp_place_t at;
    if (!get_place(in, &at))
        return false;
    gp_nic_t *nic = gp_reader_add_nic(in->reader, 0, at);
    if (!nic)
        return gp_json_locate(in);
    return is_in_order(in, nic == &topo->nics[topo->nic_count - 1], gp_device_count(topo) - 1) &&
           gp_json_get_name(in, "device", nic->device) &&
           gp_json_get_rate(in, "gb_per_s", &nic->gb_per_s) &&
           gp_json_get_answer(in, "gpudirect_rdma", &nic->rdma);
}

static bool read_pci(gp_json_in_t *in)
{
    gp_topo_t *topo = in->reader->topo;
    gp_place_t at;
    int kind = GP_NONE;
    gp_pci_t pci = {.parent = GP_NONE};
    if (!get_place(in, &at) ||
        !gp_json_get_choice(in, "kind", gp_pci_kind_names, GP_PCI_KIND_COUNT, &kind) ||
        !gp_json_get_int(in, "parent", topo->pci_count - 1, &pci.parent) ||
        !gp_json_get_rate(in, "gb_per_s", &pci.gb_per_s))
        return false;
    if (kind == GP_NONE)
        return gp_json_refuse(in, "kind", "is missing");
    gp_pci_kind_t above = pci.parent == GP_NONE ? GP_PCI_BRIDGE : topo->pci[pci.parent].kind;
    if ((above > GP_PCI_BRIDGE && above != GP_PCI_SWITCH) ||
        (kind == GP_PCI_HOST_BRIDGE && pci.parent != GP_NONE))
        return gp_json_refuse(in, "parent", "cannot be above it");
    pci = (gp_pci_t){(gp_pci_kind_t)kind, at.bus_id, pci.parent, at.numa, pci.gb_per_s};
    if (kind == GP_PCI_HOST_BRIDGE) { /* it is known by its bus, and has no link above it */
        pci.bus_id = pci.bus_id == GP_BUS_ID_NONE ? pci.bus_id : pci.bus_id & ~(gp_bus_id_t)0xff;
        pci.gb_per_s = 0;
    }
    if (!gp_reader_add_pci(in->reader, 0, pci, &at.pci))
        return gp_json_locate(in);
    int device;
    if (kind != GP_PCI_GPU && kind != GP_PCI_NIC)
        return true;
    if (!get_device(in, "name", &device))
        return false;
    gp_place_t *listed = gp_device_place(topo, device);
    if ((device < topo->gpu_count) != (kind == GP_PCI_GPU) || listed->pci != GP_NONE ||
        listed->bus_id != at.bus_id || listed->numa != at.numa)
        return gp_json_refuse(in, "name",
                              "is of a device that is listed with another kind or place");
    *listed = at;
    return true;
}

static bool get_class(const gp_json_in_t *in, const char *key, gp_link_t *link)
{
    const char *text;
    return gp_json_get_text(in, key, &text) &&
           (!text || (*link = gp_link_parse(text)).class_ != GP_LINK_UNKNOWN ||
            gp_json_refuse(in, key, "is not NV#, PIX, PXB, PHB, NODE or SYS"));
}

static bool read_link(gp_json_in_t *in)
{
    gp_topo_t *topo = in->reader->topo;
    int a;
    int b;
    gp_link_t link = {0};
    gp_link_t pcie = {0};
    gp_answer_t access = GP_UNKNOWN;
    if (!get_device(in, "a", &a) || !get_device(in, "b", &b) || !get_class(in, "class", &link) ||
        !get_class(in, "pcie_class", &pcie) || !gp_json_get_answer(in, "peer_access", &access))
        return false;
    bool gpus = a < topo->gpu_count && b < topo->gpu_count;
    if (a == b || pcie.class_ == GP_LINK_NVLINK || (link.number && !gpus))
        return gp_json_refuse(in, "class", "cannot be so between these two");
    if (gpus) {
        topo->gpus[a].peer_access[b] = topo->gpus[b].peer_access[a] = (uint8_t)access;
        if (link.number && gp_topo_nvlinks(topo, a, b) != link.number)
            topo->gpus[a].links_to[b] = topo->gpus[b].links_to[a] = link.number;
    }
    if (!pcie.class_ && !link.number)
        pcie = link;
    if (!topo->pci_count)
        gp_topo_state_class(topo, a, b, pcie.class_);
    return true;
}

/* An edit to one key must not be silently outranked by another. */
static bool check_link(gp_json_in_t *in)
{
    const gp_topo_t *topo = in->reader->topo;
    int a;
    int b;
    gp_link_t link = {0};
    if (!get_device(in, "a", &a) || !get_device(in, "b", &b) || !get_class(in, "class", &link))
        return false;
    gp_link_t derived = gp_topo_link(topo, a, b);
    return !link.class_ || (link.class_ == derived.class_ && link.number == derived.number) ||
           gp_json_refuse(in, "class",
                          "contradicts the PCIe tree, the GPUs' NVLink counts or another link");
}

static bool read_machine(gp_json_in_t *in)
{
    gp_topo_t *topo = in->reader->topo;
    int schema = 0;
    int origin = GP_ORIGIN_LIVE;
    int maker = GP_CPU_UNKNOWN;
    gp_answer_t simulated = GP_NO;
    const char *problem;
    if (!gp_json_get_int(in, "schema", INT32_MAX, &schema))
        return false;
    if (schema != GP_TOPO_SCHEMA)
        return gp_json_refuse(in, "schema",
                              schema ? "is from a later release of gpupath"
                                     : "is missing, so this is not gpupath's JSON");
    if (!gp_json_get_choice(in, "origin", gp_origin_names, GP_ORIGIN_COUNT, &origin) ||
        !gp_json_get_choice(in, "cpu_maker", gp_cpu_maker_names, GP_CPU_COUNT, &maker) ||
        !gp_json_get_int(in, "cpu_model", UINT8_MAX, &topo->cpu_model) ||
        !gp_json_get_answer(in, "simulated", &simulated) ||
        !gp_json_get_text(in, "nvml_problem", &problem))
        return false;
    topo->origin = (gp_origin_t)origin;
    topo->cpu_maker = (gp_cpu_maker_t)maker;
    topo->simulated = simulated == GP_YES;
    snprintf(topo->nvml_problem, sizeof topo->nvml_problem, "%s", problem ? problem : "");
    gp_text_make_printable(topo->nvml_problem);
    return gp_json_each(in, "numa_nodes", false, read_numa) &&
           gp_json_each(in, "gpus", true, read_gpu) && gp_json_each(in, "nics", true, read_nic) &&
           gp_json_each(in, "pcie", false, read_pci) &&
           gp_json_each(in, "links", true, read_link) &&
           gp_json_each(in, "links", true, check_link);
}

bool gp_read_json(gp_reader_t *reader, const char *start, const char **end)
{
    return gp_json_read(reader, start, end, read_machine);
}
