/* Host memory on which a device receive is posted, in case the sender's buffer is host memory.
 * Its pages cost nothing until such a message really arrives. Needs the lock. */
#ifndef GP_ENGINE_PT2PT_BOUNCE_H
#define GP_ENGINE_PT2PT_BOUNCE_H

#include "engine/datatype/datatype.h"

typedef struct gp_landing {
    struct gp_landing *next;
    char *data; /* aligned to GP_LANDING_ALIGNMENT */
    unsigned size_class;
    size_t touched;
} gp_landing_t;

enum { GP_LANDING_ALIGNMENT = 64 };

/* NULL if there is no address space for it. */
gp_landing_t *gp_landing_take(size_t bytes);
/* For a message that may never come. It is NULL too if the program could come to miss the address
 * space or the mapping. */
gp_landing_t *gp_landing_reserve(size_t bytes);
void gp_landing_give(gp_landing_t *landing, size_t bytes_landed);
/* How to post a receive of `bytes` on it. Give the result to gp_landing_posted afterwards. */
gp_packed_t gp_landing_post(const gp_landing_t *landing, size_t bytes);
void gp_landing_posted(const gp_landing_t *landing, gp_packed_t *packed);
void gp_landings_close(void);

#endif
