/* Whether a kernel is worth using for a collective below GPUPATH_COLLECTIVE_MIN. The other way is
 * through the host, which combines numbers in the same order, so history and timing may decide.
 * Needs the lock. */
#ifndef GP_ENGINE_COLLECTIVE_SMALL_H
#define GP_ENGINE_COLLECTIVE_SMALL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Counts a use of that allocation, and says whether it has had enough to be mapped. */
bool gp_small_is_familiar(uint64_t allocation);
/* Counts a call, and says whether kernels are left alone for it. */
bool gp_small_is_paused(void);
/* How long this rank's kernels took, at least, for blocks of that size. */
void gp_small_learn(size_t bytes, uint64_t ns);

#endif
