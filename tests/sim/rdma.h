/* What the stand-in driver gives the stand-in for peermem. */
#ifndef GPUSIM_RDMA_H
#define GPUSIM_RDMA_H

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(default)

/* A second mapping of device memory, which a NIC can register. Like a real registration, it goes on
 * showing the old pages when the address is freed and used again. NULL if that is not device memory
 * that a NIC may have, or if BAR1 has no room. */
char *gpusim_rdma_pin(const void *address, size_t bytes);
void gpusim_rdma_unpin(char *window, size_t bytes);
/* Says that a NIC's write has ended. Unless the GPU orders such writes, the last byte stays wrong
 * until they are flushed. */
void gpusim_rdma_written(char *window, size_t bytes);
int gpusim_set_context_flags(unsigned flags);
/* GPUSIM_FAIL and the counts of calls, for other stand-ins. */
int gpusim_fault(const char *call);

#pragma GCC visibility pop

#endif
