#ifndef GP_CLI_TOPO_H
#define GP_CLI_TOPO_H

#include "cli/machine.h"

#include <jansson.h>

void gp_topo_print_text(const gp_subject_t *subject);
json_t *gp_topo_to_json(const gp_subject_t *subject);
void gp_topo_write_svg(const gp_topo_t *topo, FILE *to);

#endif
