/* Writes down the circumstances that a report needs beside the receipts. Needs the lock. */
#ifndef GP_ENGINE_TRACE_METADATA_H
#define GP_ENGINE_TRACE_METADATA_H

#include "cuda/context.h"
#include "topology/topo.h"

void gp_metadata_machine(const gp_topo_t *topo);
/* When this rank first has a buffer there. `gpu` is its number, or GP_NO_GPU. */
void gp_metadata_gpu(const gp_topo_t *topo, uint8_t gpu, const gp_gpu_id_t *id, gp_answer_t mps);
/* Notes whether the program uses CUDA, though it may give MPI only host buffers. */
void gp_metadata_cuda(void);
/* After the job's last transfer. */
void gp_metadata_close(void);

#endif
