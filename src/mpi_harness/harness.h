/* What gpupath's own MPI programs share. They use the driver alone, so they need no CUDA runtime,
 * and they learn what ran from their receipts, as a user would. A failure here ends the job. */
#ifndef GP_MPI_HARNESS_HARNESS_H
#define GP_MPI_HARNESS_HARNESS_H

#include "record/reader.h"

/* Starts MPI, with receipts in a temporary folder. */
void gp_rig_start(const char *command, const char *receipt_limit);
/* This rank's file, as it stands. */
void gp_rig_open_receipts(gp_run_t *run);
/* Removes the receipts, and ends MPI. */
void gp_rig_finish(void);

/* By rank on the node, as `--bind=by-rank` expects. */
void gp_rig_open_gpu(void);
unsigned char *gp_rig_allocate(size_t bytes);
/* These return when it is done. */
void gp_rig_copy(void *to, const void *from, size_t bytes);
void gp_rig_clear(void *device, size_t bytes);

/* As GPUPATH_PATH, while no transfer is under way. */
void gp_rig_prefer(gp_path_t path);
/* Writes whole words, so up to 7 bytes more. */
void gp_rig_pattern(unsigned char *host, size_t bytes, uint64_t seed);

#endif
