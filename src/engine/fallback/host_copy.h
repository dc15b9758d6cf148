/* A host buffer that stands in for a device one, with every byte at the same displacement. MPI is
 * given the program's own counts, datatypes and operation, so it does exactly what it would on
 * host memory. Gaps cost only address space. Functions need the lock. */
#ifndef GP_ENGINE_FALLBACK_HOST_COPY_H
#define GP_ENGINE_FALLBACK_HOST_COPY_H

#include "engine/datatype/view.h"

typedef struct gp_mirror {
    gp_spread_t device; /* has no layout if nothing is mirrored, or `run` is */
    gp_buffer_t run;
    size_t run_bytes;
    char *host; /* stands for its base */
    struct gp_landing *landing;
} gp_mirror_t;

/* Takes the layout over. False if there is no address space. */
bool gp_mirror_open(gp_mirror_t *mirror, const void *buffer, gp_layout_t *layout);
/* The same for one run of bytes, whose memory will stay as it is. */
bool gp_mirror_open_run(gp_mirror_t *mirror, const gp_buffer_t *run, size_t bytes);
/* GP_PACK copies to the host. Adds to the receipt's time and flags, and sets its GPU. */
CUresult gp_mirror_copy(const gp_mirror_t *mirror, gp_direction_t direction, gp_receipt_t *receipt);
void gp_mirror_close(gp_mirror_t *mirror);

#endif
