/* Taps on the driver's calls that MPI's own libraries make. They pass every call on as it is. */
#ifndef GP_ENGINE_WATCH_TAPS_H
#define GP_ENGINE_WATCH_TAPS_H

/* After MPI_Init, which has loaded those libraries. The taps stay until the process ends. */
void gp_taps_open(void);

#endif
