/* A range for each transfer in Nsight Systems, or any other tool that reads NVTX. */
#ifndef GP_ENGINE_TRACE_NVTX_H
#define GP_ENGINE_TRACE_NVTX_H

#include "record/format.h"

/* Returns whether a tool is listening. Without one, nothing else here may be called. */
bool gp_nvtx_open(void);
uint64_t gp_nvtx_begin(const gp_receipt_t *receipt);
/* Also marks the path that ran, which is not known when a range begins. */
void gp_nvtx_end(uint64_t range, const gp_receipt_t *receipt);

#endif
