/* Topologies in files. Reading is for the command alone: it needs Expat and Jansson. */
#ifndef GP_TOPOLOGY_FORMATS_H
#define GP_TOPOLOGY_FORMATS_H

#include "topology/export/export.h"

/* Of `topo --json`. Keys are only ever added under one number. */
enum { GP_TOPO_SCHEMA = 1 };

/* Each is several times what the largest real machine needs. GP_MAX_GPUS and GP_MAX_CPUS hold too.
 */
enum {
    GP_FILE_MIB = 64,
    GP_FILE_DEPTH = 128,
    GP_FILE_ELEMENTS = 500000,
    GP_FILE_VALUES = 4000000,
    GP_FILE_NICS = 512,
    GP_FILE_NUMA_NODES = 1024,
    GP_FILE_PCI_NODES = 8192,
    GP_FILE_PCI_DEPTH = 32
};

/* The format is told by the content. A failure's cause begins "NAME:LINE: ". */
gpupath_status_t gp_topo_parse(const char *name, const void *bytes, size_t count, gp_topo_t **topo);
/* "-" is standard input. */
gpupath_status_t gp_topo_load(const char *path, gp_topo_t **topo);

#endif
