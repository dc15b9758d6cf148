/* Writing a machine as hwloc XML, which receipts hold too. */
#ifndef GP_TOPOLOGY_EXPORT_EXPORT_H
#define GP_TOPOLOGY_EXPORT_EXPORT_H

#include "topology/topo.h"

#include <stdio.h>

/* Format 2, which every hwloc from 2.0 reads. */
void gp_topo_write_hwloc(const gp_topo_t *topo, FILE *to);
/* As the text of an element or of an attribute. */
void gp_xml_write_text(const char *text, FILE *to);

#endif
