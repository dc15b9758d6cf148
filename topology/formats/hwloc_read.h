/* Shared by the files that read hwloc's XML.
 *
 * hwloc has no word for "unknown", and no place for some of what gpupath knows. So gpupath's own
 * files carry <info> elements whose names begin "gpupath", and these outrank the tree. */
#ifndef GP_TOPOLOGY_HWLOC_READ_H
#define GP_TOPOLOGY_HWLOC_READ_H

#include "topology/formats/xml.h"

typedef struct gp_hwloc_device {
    const gp_xml_t *object; /* a PCI device, or an OS device that has none */
    gp_place_t at;
    bool is_gpu;
    int device_id;
} gp_hwloc_device_t;

typedef struct gp_hwloc {
    gp_reader_t *reader;
    const gp_xml_t *root, *machine;
    int version;
    gp_hwloc_device_t *devices; /* in the end, in the topology's order */
    int device_count;
} gp_hwloc_t;

/* The <info> element of that name, whose "value" is the value; NULL if there is none. */
const gp_xml_t *gp_hwloc_info(const gp_xml_t *object, const char *name);

bool gp_hwloc_read_nvlinks(const gp_hwloc_t *file);
bool gp_hwloc_read_extras(const gp_hwloc_t *file);

#endif
