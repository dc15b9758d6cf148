/* What the readers of all formats share. Each returns false once it has recorded why. */
#ifndef GP_TOPOLOGY_READER_H
#define GP_TOPOLOGY_READER_H

#include "base/status.h"
#include "topology/build.h"
#include "topology/formats/formats.h"

typedef struct gp_reader {
    const char *text; /* the whole file, cleaned */
    gp_topo_t *topo;
    int line; /* of the fault */
    char cause[400];
} gp_reader_t;

void gp_reader_fault(gp_reader_t *reader, int line, const char *format, ...) GP_PRINTF(3);
#define gp_refuse(...) (gp_reader_fault(__VA_ARGS__), false)
int gp_reader_line(const gp_reader_t *reader, const char *at);

/* These add as gp_topo_add_* do, within the limits on files, and refuse an address that is taken.
 */
bool gp_reader_add_pci(gp_reader_t *reader, int line, gp_pci_t pci, int *index);
gp_gpu_t *gp_reader_add_gpu(gp_reader_t *reader, int line, gp_place_t at);
gp_nic_t *gp_reader_add_nic(gp_reader_t *reader, int line, gp_place_t at);
bool gp_reader_add_numa(gp_reader_t *reader, int line, const gp_numa_t *numa);

enum { GP_FILE_MOST_GB_PER_S = 100000, GP_FILE_MOST_NUMA_INDEX = 65535 };

/* It begins at `start`, and leaves `end` after what it has read. */
bool gp_read_json(gp_reader_t *reader, const char *start, const char **end);
/* This one finds its own matrix among other text. */
bool gp_read_smi(gp_reader_t *reader);
/* The line of the first row of a matrix in a text, counted from 1; 0 if there is none. */
int gp_smi_find(const char *text);

#endif
