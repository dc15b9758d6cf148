/* A host buffer that stands in for a device one, with every byte at the same displacement. MPI is
 * given the program's own counts, datatypes and operation, so it does exactly what it would on
 * host memory. Gaps cost only address space. Functions need the lock. */
#ifndef GP_ENGINE_FALLBACK_HOST_COPY_H
#define GP_ENGINE_FALLBACK_HOST_COPY_H

#include "engine/datatype/view.h"

typedef struct gp_host_copy {
    gp_spread_t device; /* has no layout if there is nothing to copy, or only `run` */
    gp_buffer_t run;
    size_t run_bytes;
    char *host; /* stands for its base */
    struct gp_bounce *bounce;
} gp_host_copy_t;

/* Takes the layout over. False if there is no address space. */
bool gp_host_copy_open(gp_host_copy_t *host_copy, const void *buffer, gp_layout_t *layout);
/* The same for one run of bytes, whose memory will stay as it is. */
bool gp_host_copy_open_run(gp_host_copy_t *host_copy, const gp_buffer_t *run, size_t bytes);
/* GP_PACK copies to the host. Adds to the receipt's time and flags, and sets its GPU. */
CUresult gp_host_copy_move(const gp_host_copy_t *host_copy, gp_direction_t direction,
                           gp_receipt_t *receipt);
void gp_host_copy_close(gp_host_copy_t *host_copy);

#endif
