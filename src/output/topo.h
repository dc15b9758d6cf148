#ifndef GP_OUTPUT_TOPO_H
#define GP_OUTPUT_TOPO_H

#include "output/machine.h"

#include <jansson.h>

void gp_topo_print_text(const gp_subject_t *subject);
json_t *gp_topo_to_json(const gp_subject_t *subject);
void gp_topo_write_svg(const gp_topo_t *topo, FILE *to);

/* Bytes that a job moved. */
typedef struct gp_traffic {
    uint64_t *nvlink; /* at from * gpu_count + to */
    uint64_t *pcie;   /* over each device's own link, both ways */
} gp_traffic_t;

/* For a report's page, which has the styles. */
void gp_topo_write_traffic(const gp_topo_t *topo, const gp_traffic_t *traffic, FILE *to);

#endif
