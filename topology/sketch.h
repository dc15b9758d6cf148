#ifndef GP_TOPOLOGY_SKETCH_H
#define GP_TOPOLOGY_SKETCH_H

#include "topology/topo.h"

/* For a machine known only by its matrix: a copy with the simplest tree and NUMA nodes that would
 * give those classes. It is for drawing. An NVLink hides its pair's PCIe class, so devices that
 * share a switch may be put apart. */
gp_topo_t *gp_topo_sketch(const gp_topo_t *topo);

#endif
