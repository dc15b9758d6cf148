/* Random machines, and the text that other programs would print for them. */
#ifndef TESTS_UNIT_MACHINES_H
#define TESTS_UNIT_MACHINES_H

#include "topology/topo.h"

#include <stdio.h>

void seed_with(uint64_t seed);
int below(int limit);

/* With `for_nccl`, it has only what NCCL's XML can hold. */
gp_topo_t *random_machine(bool for_nccl);
/* What is left of a machine in the matrix of nvidia-smi. */
gp_topo_t *as_matrix(const gp_topo_t *machine);

/* Of a matrix, in the style of a random release. */
void write_smi(const gp_topo_t *matrix, FILE *to);
void write_nccl(const gp_topo_t *machine, FILE *to);

#endif
