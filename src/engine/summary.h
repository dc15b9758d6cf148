/* What a job prints when it ends. */
#ifndef GP_ENGINE_SUMMARY_H
#define GP_ENGINE_SUMMARY_H

#include "engine/core/job.h"

/* Rank 0 prints what the whole job moved. Collective. */
void gp_summary_print(const char *run);

#endif
