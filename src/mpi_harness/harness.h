/* What gpupath's own MPI programs share. They use the driver alone, so they need no CUDA runtime,
 * and they learn what ran from their receipts, as a user would. A failure here ends the job. */
#ifndef GP_MPI_HARNESS_HARNESS_H
#define GP_MPI_HARNESS_HARNESS_H

#include "base/settings.h"
#include "record/reader.h"

/* Starts MPI, with receipts in a temporary folder. */
void gp_harness_start(const char *command, const char *receipt_limit);
/* This rank's file, as it stands. */
void gp_harness_open_receipts(gp_run_t *run);
/* Removes the receipts, and ends MPI. */
void gp_harness_finish(void);

/* By rank on the node, as `--bind=by-rank` expects. */
void gp_harness_open_gpu(void);
unsigned char *gp_harness_allocate(size_t bytes);
/* These return when it is done. */
void gp_harness_copy(void *to, const void *from, size_t bytes);
void gp_harness_clear(void *device, size_t bytes);

/* As GPUPATH_PATH, and who is to move what either could. No transfer may be under way. */
void gp_harness_prefer(gp_path_t path, gp_mover_mode_t mover);
/* Whether the job would hand device messages to the MPI below, and a clause that says why. */
bool gp_harness_trusts_mpi(const char **why);
/* Writes whole words, so up to 7 bytes more. */
void gp_harness_pattern(unsigned char *host, size_t bytes, uint64_t seed);

#endif
