/* Reads back what hwloc_write.c keeps in <info> elements. */
#include "base/safe_text.h"
#include "topology/formats/hwloc_read.h"

#include <stdlib.h>
#include <string.h>

static const char *text_of(const gp_xml_t *object, const char *name)
{
    return gp_xml_get(gp_hwloc_info(object, name), "value");
}

static bool read_int(gp_reader_t *reader, const gp_xml_t *object, const char *name, int most,
                     int *value)
{
    return gp_xml_int(reader, gp_hwloc_info(object, name), "value", 0, most, value);
}

static bool read_rate(gp_reader_t *reader, const gp_xml_t *object, const char *name, double *value)
{
    return gp_xml_rate(reader, gp_hwloc_info(object, name), "value", value);
}

/* One digit for each GPU or device. */
static bool read_digits(gp_reader_t *reader, const gp_xml_t *info, const char *allowed, int count,
                        const char **digits)
{
    *digits = gp_xml_get(info, "value");
    if (!*digits || (strspn(*digits, allowed) == (size_t)count && !(*digits)[count]))
        return true;
    return gp_xml_refuse(reader, info, "value",
                         "a digit for each device; the file was changed after gpupath wrote it");
}

/* The distances show the switches that a pasted matrix only implied; this is what it said. */
static bool read_matrix_row(gp_reader_t *reader, const gp_xml_t *info, gp_gpu_t *gpu)
{
    char *at = (char *)gp_xml_get(info, "value");
    for (int other = 0; at && other < reader->topo->gpu_count; other++) {
        unsigned long links = strtoul(at, &at, 10);
        if (*at != ' ' || links > UINT8_MAX || (links && gpu == &reader->topo->gpus[other]))
            return gp_xml_refuse(reader, info, "value", "a count of NVLinks to each GPU");
        gpu->links_to[other] = (uint8_t)links;
        gpu->switch_links = 0;
    }
    return true;
}

static bool read_gpu(gp_reader_t *reader, const gp_xml_t *object, gp_gpu_t *gpu)
{
    const char *cpus = text_of(object, "gpupathCpus");
    const char *access;
    int known = gpu->nvlink_known;
    int rdma = GP_UNKNOWN;
    if (cpus && !gp_cpus_parse_list(cpus, &gpu->cpus))
        return gp_xml_refuse(reader, gp_hwloc_info(object, "gpupathCpus"), "value",
                             "a list of CPUs");
    if (!read_matrix_row(reader, gp_hwloc_info(object, "gpupathMatrixRow"), gpu) ||
        !read_int(reader, object, "gpupathCapability", 9999, &gpu->capability) ||
        !read_int(reader, object, "gpupathRdma", GP_YES, &rdma) ||
        !read_int(reader, object, "gpupathNVLinksKnown", 1, &known) ||
        !read_int(reader, object, "gpupathCpuNVLinks", UINT8_MAX, &gpu->cpu_links) ||
        !read_rate(reader, object, "gpupathNVLinkGBps", &gpu->nvlink_gb_per_s) ||
        !read_rate(reader, object, "gpupathC2CGBps", &gpu->c2c_gb_per_s) ||
        !read_digits(reader, gp_hwloc_info(object, "gpupathPeerAccess"), "012",
                     reader->topo->gpu_count, &access))
        return false;
    gpu->nvlink_known = known;
    gpu->own_numa = gp_hwloc_info(object, "gpupathOwnNumaNode");
    gpu->rdma = (gp_answer_t)rdma;
    for (int other = 0; access && access[other]; other++)
        gpu->peer_access[other] = (uint8_t)(access[other] - '0');
    return true;
}

static bool read_nic(gp_reader_t *reader, const gp_xml_t *object, gp_nic_t *nic)
{
    int rdma = GP_UNKNOWN;
    bool read = read_int(reader, object, "gpupathRdma", GP_YES, &rdma) &&
                read_rate(reader, object, "gpupathNetworkGBps", &nic->gb_per_s);
    nic->rdma = (gp_answer_t)rdma;
    return read;
}

static bool read_classes(gp_reader_t *reader, const gp_xml_t *object, int device)
{
    const char *classes;
    if (!read_digits(reader, gp_hwloc_info(object, "gpupathPcieClasses"), "034567",
                     gp_device_count(reader->topo), &classes))
        return false;
    for (int other = 0; classes && !reader->topo->pci_count && classes[other]; other++)
        gp_topo_state_class(reader->topo, device, other, (gp_link_class_t)(classes[other] - '0'));
    return true;
}

static bool read_machine(gp_reader_t *reader, const gp_xml_t *machine)
{
    gp_topo_t *topo = reader->topo;
    const char *problem = text_of(machine, "gpupathNvmlProblem");
    int format = 1;
    int origin = topo->origin;
    int maker = topo->cpu_maker;
    if (!read_int(reader, machine, "gpupathFormat", INT32_MAX, &format))
        return false;
    if (format > 1)
        return gp_refuse(reader, gp_hwloc_info(machine, "gpupathFormat")->line,
                         "a later release of gpupath wrote this file");
    if (!read_int(reader, machine, "gpupathOrigin", GP_ORIGIN_COUNT - 1, &origin) ||
        !read_int(reader, machine, "gpupathCpuMaker", GP_CPU_COUNT - 1, &maker) ||
        !read_int(reader, machine, "gpupathCpuModel", UINT8_MAX, &topo->cpu_model))
        return false;
    topo->origin = (gp_origin_t)origin;
    topo->cpu_maker = (gp_cpu_maker_t)maker;
    topo->simulated = gp_hwloc_info(machine, "gpupathSimulated");
    snprintf(topo->nvml_problem, sizeof topo->nvml_problem, "%s", problem ? problem : "");
    gp_text_make_printable(topo->nvml_problem);
    return true;
}

bool gp_hwloc_read_extras(const gp_hwloc_t *file)
{
    gp_reader_t *reader = file->reader;
    gp_topo_t *topo = reader->topo;
    bool read = read_machine(reader, file->machine);
    for (int i = 0; i < file->device_count && read; i++) {
        const gp_xml_t *object = file->devices[i].object;
        read = read_classes(reader, object, i) &&
               (i < topo->gpu_count ? read_gpu(reader, object, &topo->gpus[i])
                                    : read_nic(reader, object, &topo->nics[i - topo->gpu_count]));
    }
    return read;
}

const gp_xml_t *gp_hwloc_info(const gp_xml_t *object, const char *name)
{
    for (const gp_xml_t *child = object ? object->first : NULL; child; child = child->next)
        if (gp_xml_is(child, "info") && gp_xml_has(child, "name", name))
            return child;
    return NULL;
}
