/* Saving a machine and reading it back, for the property tests and the fuzzer. */
#ifndef TESTS_UNIT_ROUND_TRIP_H
#define TESTS_UNIT_ROUND_TRIP_H

#include "topology/formats/formats.h"

/* Free what these return. */
char *as_json(const gp_topo_t *topo);
char *as_written(void (*write)(const gp_topo_t *, FILE *), const gp_topo_t *topo);

/* Whether `text` reads as that machine. If not, it prints why. */
bool reads_as(const char *text, size_t bytes, const gp_topo_t *topo);
/* Through JSON, and through hwloc's XML. */
bool survives_saving(const gp_topo_t *topo);

#endif
