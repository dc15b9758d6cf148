/* Taps on the CUDA calls by which MPI's own libraries copy and map. They pass every call on as it
 * is. */
#ifndef GP_ENGINE_TAPS_COPIES_H
#define GP_ENGINE_TAPS_COPIES_H

#include <stdbool.h>

/* After MPI_Init, which has loaded those libraries. The taps stay until the process ends. */
void gp_copy_taps_open(void);

#endif
